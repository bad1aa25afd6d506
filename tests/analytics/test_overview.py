import msgspec
import pytest

from tailsess.analytics.figures import Figures
from tailsess.analytics.overview import Overview, Query
from tailsess.analytics.sweep import Sweep
from tailsess.assemble import build_pipeline
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.store.scratch import ScratchArchive
from tests.analytics.logs import GOOGLEBOT, MIDNIGHT, SECOND, Hit, Rig, address, log_of, traffic

SCORES = {
    "newest": lambda record: record["end"],
    "longest": lambda record: record["duration"],
    "pages": lambda record: record["pages"],
}


@pytest.fixture(scope="module")
def busy():
    rig = Rig(timeout="2h")
    rig.feed(traffic(3, 3000, hours=3))
    rig.commit()
    return rig


def open_records(rig):
    engine = rig.pipeline.engine
    return [engine.recorder.describe(session) for session in engine.table.main_sessions()]


@pytest.mark.parametrize("sort", SCORES)
@pytest.mark.parametrize(
    ("who", "search"), [("all", ""), ("bots", ""), ("people", "B.EXAMPLE"), ("all", "10.0.1.")]
)
def test_who_is_online_equals_filtering_and_sorting_them_all(busy, sort, who, search):
    everyone = open_records(busy)
    kept = [
        record
        for record in everyone
        if who in ("all", "bots" if record["bot"] else "people")
        and search.lower() in f"{record['ip']} {record['referrer']}"
    ]
    online = busy.overview(sort=sort, who=who, search=search, limit=10).online
    assert len(kept) > 10
    assert (online.matching, online.complete) == (len(kept), True)
    assert (online.people + online.bots, online.bots) == (
        len(everyone),
        sum(bool(r["bot"]) for r in everyone),
    )
    scores = [SCORES[sort](visit.record) for visit in online.sessions]
    assert scores == sorted(map(SCORES[sort], kept), reverse=True)[:10]


def test_the_nearest_close_comes_first_with_its_countdown():
    rig = Rig(timeout="100s", lateness="5s")
    rig.feed([Hit(MIDNIGHT + number, address(number)) for number in range(3)])
    visits = rig.overview(sort="closing").online.sessions
    assert [(visit.client, visit.timeout) for visit in visits] == [(address(n), 100) for n in range(3)]
    assert [visit.closes_in for visit in visits] == [104, 105, 106]


def test_a_sweep_covers_everyone_a_slice_at_a_time(busy):
    engine, query = busy.pipeline.engine, Query(sort="longest", search="/a", limit=5)
    at_once, sliced, calls = Sweep(query), Sweep(query), 0
    expected = at_once.advance(engine, 10**6)
    while not sliced.complete:
        found, calls = sliced.advance(engine, 50), calls + 1
    assert calls > engine.table.visits // 50
    assert (found, sliced.matching) == (expected, at_once.matching)


def test_closed_sessions_move_from_online_to_recent():
    rig = Rig(emit="sessions,begins,requests")
    rig.feed([Hit(MIDNIGHT, address(1), "/Old"), Hit(MIDNIGHT + 1, address(2), agent=GOOGLEBOT)])
    assert len(rig.overview().online.sessions) == 2
    rig.feed([Hit(MIDNIGHT + 4000 + step, address(3)) for step in range(3)])
    rig.commit()
    assert [visit.client for visit in rig.overview().online.sessions] == [address(3)]
    assert [visit.client for visit in rig.overview().recent] == [address(2), address(1)]
    for query in {"who": "people"}, {"search": "/old"}:
        assert [visit.client for visit in rig.overview(**query).recent] == [address(1)]


@pytest.mark.parametrize("search", ["agent", "null", "192.0.2.77"])
def test_a_search_finds_neither_field_names_nor_hidden_addresses(search):
    rig = Rig(anonymize="mask")
    rig.feed([Hit(MIDNIGHT, "192.0.2.77")] * 3)
    assert rig.overview(search="192.0.2.").online.matching == 1
    assert rig.overview(search=search).online.matching == 0


def test_an_overview_has_no_gaps_and_survives_json(busy):
    overview = busy.overview(hours=30, days=3)
    assert (len(overview.hours), len(overview.days)) == (30, 3)
    assert overview.hours[-1].start <= overview.time < overview.hours[-1].end
    assert sum(hour.requests for hour in overview.hours) == overview.days[-1].requests >= 3000
    assert msgspec.json.decode(msgspec.json.encode(overview), type=Overview) == overview


def test_after_the_end_of_input_the_charts_end_where_the_log_does():
    rig, now = Rig(), MIDNIGHT + 400 * 86400
    rig.figures.hourly.post(MIDNIGHT * SECOND, b"someone", True)
    assert rig.overview(now * SECOND).time.timestamp() == now
    rig.feed([Hit(MIDNIGHT), Hit(now + 9000 * 86400), Hit(MIDNIGHT + 7300)])
    rig.finish()
    assert rig.overview(now * SECOND).time.timestamp() == MIDNIGHT + 7200


def test_without_state_the_figures_are_the_same():
    hits, rig = traffic(5, 1000, hours=200), Rig()
    rig.feed(hits)
    rig.finish()
    figures = Figures(rig.settings, ScratchArchive())
    pipeline = build_pipeline(rig.settings, extensions=figures.extensions)
    pipeline.feed(Chunk("log", "log", log_of(hits), Progress.FINISHED), 0)
    pipeline.finish("end_of_input")
    figures.note_records(pipeline.take_records())
    assert figures.overview(pipeline, Query(window=0, hours=300), 0) == rig.overview(window=0, hours=300)
