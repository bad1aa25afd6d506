import http.client
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.analytics.logs import MIDNIGHT, log_of, traffic
from tests.web.daemons import Daemon, until

CLIENTS = 8
HOURS = 40


def post_until_it_dies(daemon, numbers, answered):
    with suppress(OSError, http.client.HTTPException), daemon.connect() as connection:
        for number in numbers:
            hour = number // 50 % HOURS
            connection.request("POST", f"/analytics?timestamp={hour * 3600}&userId={number}&event=click")
            response = connection.getresponse()
            assert (response.status, response.read()) == (200, b"")
            answered.append(number)


@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_answered_posts_and_read_lines_count_once_through_kill_9(tmp_path, kills):
    hits, numbers, answered = traffic(1, 3000, hours=60), itertools.count(), []
    log = tmp_path / "log"
    for kill in range(kills):
        log.touch()
        with ThreadPoolExecutor(CLIENTS) as pool, Daemon(tmp_path, log) as daemon:
            enough = len(answered) + 300
            posting = [pool.submit(post_until_it_dies, daemon, numbers, answered) for _ in range(CLIENTS)]
            with log.open("ab") as file:
                file.write(log_of(hits[len(hits) * kill // kills : len(hits) * (kill + 1) // kills]))
            until(lambda enough=enough: len(answered) > enough)
        for client in posting:
            client.result()

    with Daemon(tmp_path, log) as daemon:
        posted = daemon.get(f"/analytics/range?from=0&to={HOURS * 3600}")["total"]
        # Those that were under way may have been saved without an answer.
        assert len(answered) <= posted["clicks"] == posted["unique_users"] <= len(answered) + kills * CLIENTS
        until(lambda: daemon.get(f"/stats?from={MIDNIGHT}")["total"]["requests"] >= len(hits))
        until(lambda: not daemon.get("/overview")["health"]["catching_up"])
        assert daemon.get(f"/stats?from={MIDNIGHT}")["total"]["requests"] == len(hits)


def test_retention_deletes_old_days_by_the_clock(tmp_path):
    old, recent, future = (int(time.time()) + days * 86400 for days in (-9, -6, 9000))
    with Daemon(tmp_path) as daemon:
        assert [daemon.post(when, "someone") for when in (old, recent, future)] == [200] * 3
    with Daemon(tmp_path, "--retention", "7d") as daemon:
        until(lambda: daemon.get(f"/analytics?timestamp={old}")["clicks"] == 0)
        assert daemon.get("/overview?window=0")["statistics"]["total"]["clicks"] == 2
