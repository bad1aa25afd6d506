"""Every shipped example, and every one in the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tailsess.rules import limits
from tailsess.rules.functions import FUNCTIONS
from tailsess.rules.scope import BUILT_INS
from tests.reference import Hit, log_of, records_in
from tests.rules.support import EXAMPLES, START, Run, replayed, tailsess

GOLDEN = Path(__file__).parent / "golden"
MANUAL = (EXAMPLES.parents[1] / "docs" / "rules.md").read_text()
FORMAT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent" "$http_cookie"'
)
NOT_FROM_RULES = {
    "id",
    "visitor",
    "agent",
    "host",
    "end",
    "pages",
    "bytes",
    "errors",
    "entry",
    "exit",
    "referrer",
}
NOT_FROM_RULES |= {"bot", "bot_kind", "suspect", "reason", "type", "ip"}


def outcome(example):
    log = (GOLDEN / "shop.log").read_bytes()
    run = replayed(example.read_text(), log, format=FORMAT, lateness=None)
    assert "rules.errors" not in run.pipeline.counters()
    records = run.sessions
    starts = {record["id"]: record["start"] for record in records}
    for record in records:
        if "parent" in record:
            record["parent"] = starts[record["parent"]]
    return [
        {name: value for name, value in record.items() if name not in NOT_FROM_RULES} for record in records
    ]


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.epl")), ids=lambda path: path.stem)
def test_example(example):
    assert outcome(example) == records_in((GOLDEN / f"{example.stem}.jsonl").read_text())


def test_the_click_path_gives_each_request_its_previous_page():
    run = replayed(
        (EXAMPLES / "click_path.epl").read_text(), (GOLDEN / "shop.log").read_bytes(), format=FORMAT
    )
    pairs = [(request["path"], request.get("previous_page")) for request in run.requests[:3]]
    assert pairs == [("/", None), ("/static/app.css", "/"), ("/shop/kettle", "/")]


def test_replay_prints_the_counters():
    result = tailsess("replay", GOLDEN / "shop.log", "--rules", EXAMPLES / "checkout_funnel.epl")
    assert re.search(r"left_after-order\W+1\b", result.stderr)


def test_the_manual_is_true():
    first, *others = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    log = log_of(Hit(START // 1000, path=path) for path in ("/pricing", "/search", "/search"))
    gained = re.search(r"then gains `(.*?)`", MANUAL)[1]
    assert replayed(first, log).sessions[0].items() >= json.loads(f"{{{gained}}}").items()
    for rules in others:
        Run(rules)
    names = [f"`{name}(" for name in FUNCTIONS] + [f"`{name}`" for name in BUILT_INS]
    names += [f"`{path.name}`" for path in EXAMPLES.glob("*.epl")]
    names += [f"{getattr(limits, name):,}" for name in dir(limits) if name.isupper()]
    assert [name for name in names if name not in MANUAL] == []


def test_without_rules_the_language_is_not_loaded():
    command = [sys.executable, "-X", "importtime", "-m", "tailsess", "replay", GOLDEN / "shop.log"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"\blark\b|tailsess\.rules\.\w+", imported) == ["tailsess.rules.setup"]
