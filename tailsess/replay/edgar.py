"""The EDGAR sessionization job: a replay with that job's terms, files and output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tailsess.config.load import read_text
from tailsess.config.option import SECOND, integer
from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.formats.plan import Plan
from tailsess.replay.inputs import find_logs
from tailsess.replay.run import Replay
from tailsess.replay.summary import log_summary, progress_bar
from tailsess.sessions.pipeline import Parts, Pipeline
from tailsess.sessions.records import Labeller
from tailsess.sinks.encodings import to_edgar

LONGEST_PERIOD = 86_400


def sessionize(log_path: str, period_path: str, output_path: str, date_order: str | None) -> None:
    settings = Settings(
        format="edgar",
        timezone="UTC",
        date_order=date_order,
        key=("ip",),
        timeout=_read_period(period_path) * SECOND,
        lateness=0,
        max_duration=None,
        max_sessions=10**9,
    )
    files = find_logs([log_path])
    for path in (period_path, *(file.path for file in files)):
        with suppress(OSError):
            if os.path.samestat(os.fstat(0) if path == "-" else os.stat(path), os.stat(output_path)):
                raise UsageError(f"The output {output_path} is also an input: name another file.")
    plan = Plan(settings, settings.key, times_only=True)
    pipeline = Pipeline(Parts(settings, plan, [], Labeller()), trusts_every_stamp=True)
    run = Replay(files, pipeline, None)
    with _replacing(output_path) as output:
        with progress_bar(run, wanted=not output.isatty()):
            for lines in run.records():
                output.write(to_edgar(lines))
        log_summary(pipeline)
        run.raise_faults()


def _read_period(path: str) -> int:
    text = read_text(path, "period file").strip()
    try:
        return integer(1, LONGEST_PERIOD)(text)
    except ValueError as error:
        raise UsageError(f"The period file {path} holds {text[:40]!r}: {error}.") from None


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """An earlier result stays until the new one is whole."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    is_device = os.path.exists(path) and not os.path.isfile(path)
    target = os.path.realpath(path)
    draft = path if is_device else f"{target}.{os.getpid()}.tmp"
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        output = open(draft, "wb")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"Cannot write the output {path}: {error.strerror}.") from None
    try:
        with output:
            yield output
        if not is_device:
            os.replace(draft, target)
    finally:
        if not is_device:
            with suppress(FileNotFoundError):
                os.remove(draft)
