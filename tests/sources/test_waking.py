"""The sources on a real event loop."""

import asyncio
import os
import subprocess

from tailsess.sources.files import FileSource, lookout, source
from tailsess.sources.pipe import PipeSource
from tests.reference import Hit, comparable, log_of, records_in, sessions
from tests.sources.servers import TAILSESS


async def next_lines(polled, woken):
    async with asyncio.timeout(20):
        while True:
            await woken.wait()
            woken.clear()
            if lines := b"".join(chunk.data for chunk in (await polled.poll(lambda stream: True)).chunks):
                return lines


async def test_the_timer_finds_what_no_notification_tells_of(tmp_path):
    (tmp_path / "first.log").write_bytes(b"first\n")
    files, woken = FileSource([str(tmp_path / "first.log"), str(tmp_path / "later" / "*")]), asyncio.Event()
    await files.open({}, woken.set)
    assert await next_lines(files, woken) == b"first\n"
    (tmp_path / "later").mkdir()
    (tmp_path / "later" / "a").write_bytes(b"later\n")
    assert await next_lines(files, woken) == b"later\n"
    await files.close()


async def test_notifications_find_lines_without_the_timer(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BRISK", 3600)
    monkeypatch.setattr(lookout, "REST", (3600, 3600))
    files, woken = FileSource([str(tmp_path / "a.log")]), asyncio.Event()
    (tmp_path / "a.log").write_bytes(b"first\n")
    await files.open({}, woken.set)
    assert await next_lines(files, woken) == b"first\n"
    reading = asyncio.create_task(next_lines(files, woken))
    with open(tmp_path / "a.log", "ab", buffering=0) as log:
        while not reading.done():  # Until the watch has been set up.
            log.write(b"more\n")
            await asyncio.wait([reading], timeout=0.1)
    assert reading.result().startswith(b"more\n")
    await files.close()


async def test_a_named_pipe_outlives_its_writers(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe, woken = PipeSource(str(tmp_path / "pipe")), asyncio.Event()
    await pipe.open({}, woken.set)
    for text in (b"one\n", b"two\n"):
        (tmp_path / "pipe").write_bytes(text)
        assert await next_lines(pipe, woken) == text
    assert not (await pipe.poll(lambda stream: True)).exhausted
    await pipe.close()


def test_standard_input_is_read_to_its_last_byte(tmp_path):
    hits = [Hit(1_700_000_000 + n, f"192.0.2.{n % 5}") for n in range(4000)]
    (tmp_path / "log").write_bytes(log_of(hits)[:-1])
    with open(tmp_path / "log", "rb") as file:
        for way in ({"stdin": file}, {"input": log_of(hits)[:-1]}):
            output = subprocess.check_output([*TAILSESS, "run", "-"], timeout=60, **way)
            assert comparable(records_in(output)) == sessions(hits)
