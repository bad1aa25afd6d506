import random

import pytest

from tailsess.errors import UsageError
from tests.rules.support import EXAMPLES, Run, tailsess


def problems(rules, /, **flags):
    with pytest.raises(UsageError) as raised:
        Run(rules, **flags)
    return list(raised.value.problems)


def test_every_mistake_is_reported_with_its_place_and_a_fix():
    rules = """\
@UpdateStat select path from Request;
@UpdateState select path, from Request; // A stray ; in a comment.
@UpdateState
select lowr(paht) as page, ';' as x from Request(status = null);
@Debug select * from Requests;
"""
    assert problems(rules, format="combined", rules="site.epl") == [
        "site.epl:1:1: unknown annotation '@UpdateStat': did you mean @UpdateState?",
        "site.epl:2:32: unexpected 'Request': expected an operator, ',', 'as' or 'from'.",
        "site.epl:4:8: unknown function 'lowr': did you mean lower?",
        "site.epl:4:13: unknown field 'paht': did you mean path?",
        "site.epl:4:57: a comparison with null is never true: write 'is null' or 'is not null'.",
        "site.epl:5:22: unknown stream 'Requests': did you mean Request?",
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("select a from Request;", "put an annotation"),
        ("@Debug select * from Request @Debug select * from Request;", "with a semicolon"),
        ("@Debug select 'a from Request;", "never closed"),
        ("/* @Debug select * from Request;", "end it with */"),
        ("@Debug select $a from Request;", "without its $"),
        ("@Debug select * from Request(a && b);", "write 'and'"),
        ("@Debug select * from Request('a');", "not a condition"),
        ("@Debug(1) select * from Request;", "no such argument"),
        ("@Session select a as _pk_ from Request;", "needs a name"),
        ("@Session('A') select * from Request;", "needs _pk_"),
        ("@Session('A') select a as _pk_, b as _timestmp_ from Request;", "did you mean _timestamp_?"),
        ("@Session('A') select session.identifier as _pk_ from Request;", "before there is a session"),
        ("@Session('A') @UpdateCounter('n') select a as _pk_ from Request;", "apart from @Session"),
        ("@Session('default') select a as _pk_ from Request;", "choose another"),
        ("@SubSession('default') select a as _pk_ from Request;", "name of a profile"),
        ("[S] @SubSession('S') select a as _pk_ from Request;", "above the heading"),
        ("@SubSession('Cart') select a as _pk_ from Request; [Kart]", "did you mean Cart?"),
        ("@Debug select parentSession.eventCount from Request;", "under a [SubSessionName] heading"),
        ("@Debug select session.eventcount from Request;", "did you mean eventCount?"),
        ("@Debug select sesion.int('a') from Request;", "did you mean session?"),
        ("@Debug select session.integer('a') from Request;", "unknown getter"),
        ("@Debug select path.trim() from Request;", "no methods"),
        ("@Debug select substring(a) from Request;", "write substring(text, start[, length])"),
        ("@Debug select a regexp b from Request;", "must be a constant"),
        (r"@Debug select a regexp '(a)\1' from Request;", "back-references"),
        (f"@Debug select a regexp '{'.{999}' * 4}' from Request;", "too large"),
        ("@Debug select inNetwork(a, '10/8') from Request;", "not a network"),
        (f"@Debug select {'not ' * 5000} a from Request;", "nested more than 64 deep"),
        (f"@Debug select {'9' * 5000} from Request;", "too large"),
        ("@UpdateState select * from Request;", "select them by name"),
        ("@UpdateState select a + 1 from Request;", "has no name"),
        ("@UpdateState select a, b as a from Request;", "two columns"),
        ("@UpdateState select pages from SessionEndEvent;", "needs a request"),
        ("@AppendState('l') select a, b from Request;", "which column"),
        ("@AppendState('l', colname='pge') select a as page from Request;", "did you mean page?"),
        ("@AppendState('l', maxLength=10001) select a from Request;", "from 1 to 10,000"),
        ("@AppendState('l', unique='maybe') select a from Request;", "true or false"),
        ("@AppendState('l', maxLen=3) select a from Request;", "did you mean maxLength?"),
        ("@DecorateEvent select 1 as id from Request;", "of its own"),
        ("@DecorateEvent select 1 as pages from SessionEndEvent;", "of its own"),
        ("@DecorateEvent select 1 as ip from SessionBeginEvent;", "of its own"),
        ("@DecorateEvent select pagse as p from SessionEndEvent;", "did you mean pages?"),
        ("@\0D\0", "save it as UTF-8"),
        (" " * 2**20 + ";", "longer than"),
    ],
    ids=lambda text: text[:40].strip().replace("\0", ""),
)
def test_a_mistake(rules, expected):
    (problem,) = problems(rules)
    assert expected in problem


def test_filters_know_their_fields():
    assert "did you mean duration?" in problems(None, where="duraton > 5")[0]
    assert "did you mean status?" in problems(None, ignore="staus = 404", format="combined")[0]


def test_mangled_rules_are_refused_or_taken_but_never_crash():
    rng, refused = random.Random(1), 0
    examples = [path.read_text() for path in sorted(EXAMPLES.glob("*.epl"))]
    for _ in range(150):
        text = rng.choice(examples)
        at = rng.randrange(text.index("\n@"), len(text))
        try:
            Run(
                text[:at]
                + rng.choice([*"'\"`;[]()@*,.\\\u201d", "", " end "])
                + text[at + rng.randrange(9) :]
            )
        except UsageError:
            refused += 1
    assert refused > 50


def test_the_command_stops_before_reading(tmp_path):
    (tmp_path / "bad.epl").write_text("@Debug\nselect * form Request;")
    (tmp_path / "empty.log").touch()
    result = tailsess("replay", tmp_path / "empty.log", "--rules", tmp_path / "bad.epl")
    assert result.returncode == 2
    assert "bad.epl:2:10: unexpected 'form': expected 'from'." in result.stderr
