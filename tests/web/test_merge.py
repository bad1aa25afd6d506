import asyncio
import json
import os
import subprocess

import pytest

from tailsess.errors import TailsessError
from tailsess.web.merge import as_table, merge
from tests.analytics.logs import MIDNIGHT, Hit, address, log_of
from tests.web.daemons import TAILSESS, Daemon, until

TOKEN = "sesame"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


def anonymizing(folder, hits, secret="a secret that both of them have"):
    (folder / "log").write_bytes(log_of(hits))
    return Daemon(
        folder, folder / "log", "--anonymize", "hash", TAILSESS_TOKEN=TOKEN, TAILSESS_ANONYMIZE_SECRET=secret
    )


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Thirty users in the first hour and fifty in all, and one posted to both."""

    def hits(first):
        return [
            Hit(MIDNIGHT + day * 86400, address(first + 10 * day + n)) for day in range(3) for n in range(20)
        ]

    folders = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("other")
    with anonymizing(folders[0], hits(0)) as one, anonymizing(folders[1], hits(10)) as other:
        for daemon in one, other:
            until(lambda daemon=daemon: len(daemon.get("/overview", AUTHORIZED)["recent"]) == 40)
            assert daemon.post(MIDNIGHT + 3600, "both", headers=AUTHORIZED) == 200
        yield one, other


def merged(urls, token=TOKEN, by="day", since=None, until=None):
    return asyncio.run(merge(urls, token, by, since, until))


def test_users_are_joined_and_the_rest_is_summed(pair):
    command = [
        *TAILSESS,
        "merge",
        pair[0].url,
        f"127.0.0.1:{pair[1].port}",
        "--since",
        "2026-05-29",
        "--json",
    ]
    answer = json.loads(subprocess.check_output(command, env=os.environ | {"TAILSESS_TOKEN": TOKEN}))
    assert [period["unique_users"] for period in answer["periods"]] == [30, 1, *[0] * 22, 30, *[0] * 23, 30]
    assert [answer["total"][name] for name in ("unique_users", "impressions", "clicks")] == [51, 120, 2]
    assert answer["statistics"]["entries"] == [{"name": "/", "count": 80}]


def test_the_table(pair):
    table = as_table(merged([daemon.url for daemon in pair], since="2026-05-29", until="2026-05-31"), "day")
    assert [line.split()[:3] for line in table.splitlines()[1:]] == [
        ["2026-05-29", "31", "40"],
        ["2026-05-30", "30", "40"],
        ["Total", "41", "80"],
    ]


def test_only_health_and_the_empty_page_need_no_token(pair):
    assert [pair[0].ask(path).status for path in ("/healthz", "/")] == [200, 200]
    for path in (
        "analytics",
        "analytics/range",
        "stats",
        "online",
        "overview",
        "sketches",
        "counters",
        "metrics",
        "events",
    ):
        assert pair[0].ask(f"/{path}").status == 401
    assert pair[0].post(MIDNIGHT, "someone") == 401


def test_what_would_give_a_wrong_answer_is_refused(pair, tmp_path):
    url = pair[0].url
    with pytest.raises(TailsessError, match="same daemon"):
        merged([url, url + "/"])
    with pytest.raises(TailsessError, match="TAILSESS_TOKEN"):
        merged([url], token=None)
    with pytest.raises(TailsessError, match="--until"):
        merged([url], until="tomorrow")
    with pytest.raises(TailsessError, match="status 404"):
        merged([url + "/elsewhere"])
    with (
        anonymizing(tmp_path, [], "a secret that it alone has") as stranger,
        pytest.raises(TailsessError, match="TAILSESS_ANONYMIZE_SECRET"),
    ):
        merged([url, stranger.url])
