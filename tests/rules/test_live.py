"""Rules in the real daemon."""

import json
import random
import time
from contextlib import ExitStack

import pytest

from tests.daemon.test_process import NOON, Process, append, much_later, until, written
from tests.reference import Hit, records_in
from tests.rules.support import EVERYTHING, EXAMPLES, of_type, tailsess

COUNTING = """
@UpdateCounter("{0}") select * from Request;
@DecorateEvent select session.int('old') as old, session.int('new') as new from SessionEndEvent;
"""


def test_sighup_swaps_in_only_rules_that_compile(tmp_path):
    log, rules, output = tmp_path / "access.log", tmp_path / "site.epl", tmp_path / "out.jsonl"
    rules.write_text(COUNTING.format("old"))
    append(log, Hit(NOON))
    with ExitStack() as stack:
        daemon = Process(stack, [log, "--rules", rules, "-o", output], tmp_path / "stderr")
        daemon.says("1 lines read")

        rules.write_text(COUNTING.format("new") + "@Debug select * from Nowhere;")
        daemon.reload()
        assert "site.epl:4:22: unknown stream" in daemon.errors.read_text()
        append(log, Hit(NOON + 1))
        daemon.says("2 lines read")

        rules.write_text(COUNTING.format("new"))
        daemon.reload()
        append(log, Hit(NOON + 2), *much_later())
        assert [(r["requests"], r["old"], r["new"]) for r in written(output, 1)] == [(3, 2, 1)]
        daemon.stop()


def canonical(output):
    """Without what differs between a replay and a live run, and the visitor who only moves time on."""
    records = records_in(output.rpartition(b"\n")[0])
    latest = max(record.get("start", "") for record in records)
    closers = {record.get("session", record["id"]) for record in records if record.get("start") == latest}
    kept = [record for record in records if record.get("session", record["id"]) not in closers]
    return sorted(json.dumps(record | {"reason": None}, sort_keys=True) for record in kept)


@pytest.mark.slow
def test_kill_9_loses_and_repeats_no_record_and_no_state(tmp_path):
    log, rules, output = tmp_path / "access.log", tmp_path / "site.epl", tmp_path / "out.jsonl"
    examples = ("click_path", "checkout_funnel", "campaign_attribution", "site_sections")
    profiles = """@Session("Address") select ip as _pk_, 600000 as _duration_ from Request;
        @Session("Network") select substring(ip, -1) as _pk_, 120000 as _duration_
        from Request(status = 200);"""
    rules.write_text(profiles + "".join((EXAMPLES / f"{name}.epl").read_text() for name in examples))
    options = ["--rules", rules, "--emit", EVERYTHING]
    rng, now = random.Random(1), NOON
    paths = ["/", "/cart", "/checkout/address", "/blog/a?utm_campaign=x", "/blog/b", "/static/a.css"]
    log.touch()
    with ExitStack() as stack:
        for _ in range(12):
            daemon = Process(stack, [log, *options, "-o", output], tmp_path / "stderr")
            daemon.says("READY=1")
            for _ in range(rng.randint(3, 8)):
                hits = []
                for _ in range(60):
                    now += rng.randrange(12)
                    visitor = f"192.0.2.{rng.randrange(60)}"
                    hits.append(
                        Hit(now - rng.randrange(20), visitor, rng.choice(paths), rng.choice([200, 404]))
                    )
                append(log, *hits)
                time.sleep(rng.random() * 0.1)  # So that the kill finds it at a different step each time.
            daemon.popen.kill()
            daemon.popen.wait()
        assert of_type(records_in(output.read_bytes().rpartition(b"\n")[0]), "session")

        append(log, *much_later(now))
        expected = canonical(tailsess("replay", log, *options).stdout.encode())
        daemon = Process(stack, [log, *options, "-o", output], tmp_path / "stderr")
        daemon.says("READY=1")
        until(lambda: output.read_bytes().count(b"\n") > len(expected))
        daemon.stop()
    assert canonical(output.read_bytes()) == expected
