"""What each annotation does, by example."""

import json

import pytest

from tests.reference import Hit, log_of
from tests.rules.support import BY_USER, START, Run, column, event, replayed

CRAWLER = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
NOW = START // 1000


def decorations(expression, log, rules=BY_USER, **flags):
    rules += f"@DecorateEvent select {expression} as seen from Request;"
    return column(replayed(rules, log, **flags).requests, "seen")


def test_a_stage_sees_the_state_from_before_the_event():
    rules = BY_USER + "@UpdateState select p as page from PULSAREvent;"
    events = [event(0, p="a"), event(1, p="b"), event(2), event(3, p="c")]
    assert decorations("session.string('page')", events, rules) == [None, "a", "b", None]


def test_getters_give_null_for_another_type():
    rules = BY_USER + "@UpdateState select '5' as s, 5 as n, true as b from Request;"
    expression = """toJson(session.int('s') is null and session.string('n') is null
        and session.int('b') is null
        and session.list('s') is null and session.long('n') = 5 and session.boolean('b'))"""
    assert decorations(expression, [event(0), event(1)], rules)[1] == "true"


def test_built_ins():
    names = "eventCount identifier duration creationTime firstEventTimestamp lastModifiedTime expirationTime"
    columns = ", ".join(f"session.{name} as {name}" for name in [*names.split(), "sessionId"])
    run = replayed(f"{BY_USER} @DecorateEvent select {columns} from Request;", [event(5), event(2), event(9)])
    last = run.requests[-1]
    expected = [3, "ann", 1_800_000, START + 5000, START + 2000, START + 9000, START + 1_809_000]
    assert [last[name] for name in names.split()] == expected
    assert last["sessionId"] == last["session"] == run.sessions[0]["id"]


def test_rules_without_a_profile_apply_to_the_usual_sessions():
    rules = """@UpdateMetadata select path as landing, session.identifier as who
        from Request(session.eventCount = 1);"""
    log = log_of([Hit(NOW, path="/a"), Hit(NOW + 1, path="/b")])
    run, (plain,) = replayed(rules, log), replayed(None, log).sessions
    metadata = {"landing": "/a", "who": plain["visitor"]}
    assert run.sessions == [plain | {"profile": "default", "metadata": metadata}]
    assert run.begins[0]["metadata"] == metadata


def test_each_profile_has_its_own_sessions_and_the_rest_passes_through():
    rules = f"""{BY_USER}
        @Session("Cart") select cart as _pk_, at as _timestamp_, ttl as _duration_ from Request;
        @DebugSession("events") select * from Request;
        [Cart] @UpdateMetadata select user as buyer from Request;"""
    events = [event(0, cart=7, ttl=1000), event(1, cart="7"), event(3, cart=7), event(4, user="")]
    run = replayed(rules, events)
    assert sorted(
        (s["profile"], s["identifier"], s["requests"], len(s["metadata"])) for s in run.sessions
    ) == [
        ("Cart", "7", 1, 1),
        ("Cart", "7", 2, 1),
        ("Visit", "ann", 3, 0),
    ]
    assert [request["time"] for request in run.requests if request["session"] is None] == [
        "2026-05-28T20:26:44Z"
    ]
    assert len(set(column(run.records, "id"))) == len(run.records)
    assert run.pipeline.counters() == {"events": 4}
    assert run.pipeline.counts.requests == 4


@pytest.mark.parametrize(
    "stamp", [START, str(START), NOW, START * 1000, START * 10**6, "2026-05-28T22:26:40+02:00"]
)
def test_timestamps(stamp):
    assert replayed(BY_USER, [{"user": "ann", "at": stamp}]).sessions[0]["start"] == "2026-05-28T20:26:40Z"


def test_an_event_without_a_time_is_counted_as_skipped():
    run = replayed(BY_USER, [event(0), {"user": "bo"}, {"user": "cy", "at": "soon"}])
    assert column(run.sessions, "identifier") == ["ann"]
    assert run.pipeline.counts.skipped == {"no_time": 2}
    assert run.pipeline.counters() == {"rules.errors": 1}


def test_a_sub_session_restarts_within_its_parent_and_ends_first():
    rules = f"""{BY_USER} @SubSession("App") select app as _pk_, 5000 as _duration_ from Request;
        @UpdateCounter("n") select * from Request;
        [App] @UpdateMetadata select parentSession.int('n') as opened_at
        from Request(session.eventCount = 1);"""
    events = [event(0, app="mail"), event(1, app="maps"), event(5, app="mail"), event(11, app="mail")]
    *children, parent = replayed(rules, events).sessions
    found = [(child["identifier"], child["requests"], child["metadata"]["opened_at"]) for child in children]
    assert found == [("maps", 1, 2), ("mail", 2, 1), ("mail", 1, 4)]
    assert set(column(children, "parent")) == {parent["id"]}


def test_pasted_annotations_may_have_curly_quotes_and_stray_spaces():
    rules = (
        BY_USER + '@AppendState(name="seen ", colname=" p", unique=\u201dfalse\u201d) select p from Request;'
    )
    events = [event(second, p="a") for second in range(3)]
    assert decorations("session.list('seen')", events, rules) == [None, ["a"], ["a", "a"]]


def test_a_long_unique_list_drops_its_oldest_and_survives_a_restart():
    rules = f"""{BY_USER} @AppendState("l", maxLength=30) select p from Request;
        @DecorateEvent select session.list('l') as l from SessionEndEvent;"""
    pages = [*range(40), 39, 10, 9]
    events = [event(second, p=page) for second, page in enumerate(pages)]
    for cut in (0, 35):
        run = Run(rules).feed(events[:cut]).restart().feed(events[cut:]).finish()
        assert run.sessions[0]["l"] == [*range(11, 40), 9]


def test_state_is_bounded_and_room_is_given_back():
    rules = f"""{BY_USER} @AppendState("l", unique=false) select p from Request;
        @UpdateState select null as l from Request(p is null);"""
    events = [event(second, p="x" * 400_000) for second in range(3)] + [
        event(3),
        event(4, p="x" * 900_000),
        event(5),
    ]
    assert decorations("length(session.list('l'))", events, rules) == [None, 1, 2, 2, None, 1]


def test_an_object_is_stored_only_as_json():
    rules = BY_USER + "@UpdateMetadata select o as raw, toJson(o) as json, big from Request;"
    run = replayed(rules, [event(0, o={"a": 1})])
    assert run.sessions[0]["metadata"] == {"json": '{"a":1}'}
    assert run.pipeline.counters() == {"rules.errors": 1}
    assert Run(rules).feed([event(0, big=10**30)]).restart().finish().sessions


def test_bots_are_counted_from_when_they_are_found():
    paths = ["/", "/robots.txt", "/a"]
    log = log_of([Hit(NOW, agent=CRAWLER), *(Hit(NOW + n, path=path) for n, path in enumerate(paths))])
    seen = decorations("session.botEventCount || coalesce(session.botType, '')", log, "")
    assert seen == ["1search", "0", "1suspect", "2suspect"]


def test_markers_see_the_record_and_the_metadata():
    rules = f"""{BY_USER} @UpdateMetadata select plan from Request;
        @DecorateEvent select plan || requests as opening from SessionBeginEvent;
        @DecorateEvent select plan || duration || reason as closing from SessionEndEvent(requests > 1);"""
    run = replayed(rules, [event(0, plan="free"), event(4, plan="pro"), event(5, "bo", plan="free")])
    assert column(run.begins, "opening") == ["free1", "free1"]
    assert column(run.sessions, "closing") == ["pro4end_of_input", None]


def test_counters_have_a_bounded_number_of_values():
    rules = BY_USER + '@DebugSession(counter="pages", colname="p") select p from Request;'
    counters = replayed(rules, [event(0, p=page) for page in [0, *range(1200)]]).pipeline.counters()
    assert (len(counters), counters["pages-0"], counters["pages-(other)"]) == (1001, 2, 200)


def test_debug_and_audit_log_each_match_and_an_error_warns_once():
    rules = f"""{BY_USER}@Debug select * from Request(p = 1);
@DebugSession("c", audit=true) select p + user as sum from Request;"""
    notices = replayed(rules, [event(0, p=1, q=2), event(1, p=2)], emit="sessions").pipeline.take_notices()
    assert [notice.details for notice in notices] == [
        {"rule": "rules:2:1", "row": event(0, p=1, q=2)},
        {"rule": "rules:3:1", "row": {"sum": None}},
        {"rule": "rules:3:1", "row": {"sum": None}},
        {"rule": "rules:3:43", "reason": "expected a number, not a text"},
    ]


def test_a_reload_keeps_sessions_state_and_counters():
    counting = '@UpdateCounter("n") @DebugSession("all") select * from Request;'
    showing = "@DecorateEvent select session.int('n') as n from SessionEndEvent;"
    cart = '@Session("Cart") select cart as _pk_, at as _timestamp_ from Request;'
    cart += "[Cart] @UpdateMetadata select user from Request;"
    run = Run(BY_USER + counting + cart).feed([event(0, cart="c"), event(1)])
    run.reload(BY_USER + counting + showing).feed([event(2, cart="c")]).finish()
    found = [(session["profile"], session["n"], session["metadata"]) for session in run.sessions]
    assert found == [("Visit", 3, {}), ("Cart", 1, {"user": "ann"})]
    assert run.pipeline.counters() == {"all": 4}


def test_rules_may_arrive_while_requests_are_held_back():
    run = Run(None, timeout="10s", lateness="5s", emit="sessions").feed(log_of([Hit(NOW), Hit(NOW + 12)]))
    run.restart().reload("@UpdateMetadata select 1 as ruled, path from Request;").finish()
    assert column(run.sessions, "metadata") == [{}, {"ruled": 1}]


def test_ignore_and_where():
    hits = [
        Hit(NOW, path="/health"),
        Hit(NOW, status=404),
        Hit(NOW + 1),
        Hit(NOW + 9),
        Hit(NOW + 9, "192.0.2.2"),
    ]
    rules = "@DecorateEvent select duration / requests as pace from SessionEndEvent;"
    ignore, where = ["path = '/health'", "status >= 400"], ["pace = 4", "bot is null"]
    run = replayed(rules, log_of(hits), ignore=ignore, where=where)
    assert [(session["ip"], session["requests"]) for session in run.sessions] == [("192.0.2.1", 2)]
    assert run.pipeline.counts.passed_over == {"ignored": 2}


@pytest.mark.parametrize("mode", ["mask", "hash"])
def test_no_address_gets_out_through_rules_and_no_visitors_merge(mode):
    rules = """
        @Debug @Session("Net") select replace(ip, '.', '-') as _pk_ from Request;
        @Debug @DebugSession("by", colname="ip") select * from Request;
        @SubSession("Sub") select ip as _pk_ from Request;
        @UpdateState @UpdateMetadata @DecorateEvent select replace(ip, '.', '-') as a, session.identifier as b
        from Request;"""
    midnight = NOW - NOW % 86400
    hits = [Hit(midnight - 1, "192.0.2.77"), Hit(midnight - 1, "192.0.2.78"), Hit(midnight + 1, "192.0.2.77")]
    hits += [Hit(midnight + 2, "192.0.2.79"), Hit(midnight + 1830, "192.0.2.77")]
    run = Run(rules, anonymize=mode, ignore="ip = '192.0.2.79'", lateness="60").feed(log_of(hits)).commit()
    stored = repr((run.values, run.journal))
    run.finish()
    everything = stored + json.dumps([run.records, run.pipeline.counters(), run.pipeline.take_notices()])
    assert not [form for form in ("192.0.2.7", "192-0-2-7") if form in everything]
    visits = [session for session in run.sessions if session["profile"] == "Net"]
    assert sorted(column(visits, "requests")) == [1, 1, 2]
    assert all(session["identifier"] == session["metadata"]["b"] for session in visits)
