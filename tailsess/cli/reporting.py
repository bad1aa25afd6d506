"""The work of `report`: replay logs into the figures, and write the page."""

import dataclasses
import sys
import time
from pathlib import Path

from tailsess import log
from tailsess.analytics.figures import Figures
from tailsess.analytics.overview import Query
from tailsess.assemble import build_pipeline
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError, UsageError
from tailsess.replay.inputs import find_logs
from tailsess.replay.run import Replay
from tailsess.replay.summary import log_summary, progress_bar
from tailsess.status import counted
from tailsess.store.scratch import ScratchArchive
from tailsess.web.report import render_report

EVERYTHING = Query(window=0, hours=72, days=366)


def write_report(settings: Settings, destination: str) -> None:
    files = find_logs(settings.logs)
    if destination != "-":
        _check_destination(Path(destination))
    if settings.where:
        log.warning("--where filters only the listed sessions; to change the figures, use --ignore")
    settings = dataclasses.replace(settings, enrich=(*settings.enrich, "path"), emit=("sessions",))
    figures = Figures(settings, ScratchArchive())
    pipeline = build_pipeline(settings, extensions=figures.extensions)
    run = Replay(files, pipeline, settings.jobs)
    with progress_bar(run, wanted=True):
        for records in run.records():
            figures.note_records(records)
    log_summary(pipeline)
    if not pipeline.counts.requests:
        run.raise_faults()  # A page of zeros must not replace a good one.
    page = render_report(figures.overview(pipeline, EVERYTHING, time.time_ns() // 1000, counted(pipeline)))
    _write(page, destination)
    run.raise_faults()


def _check_destination(path: Path) -> None:
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    # `-o access.log*` is an easy slip.
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path} exists and is not an .html file. Name another with -o, or remove it.")


def _write(page: bytes, destination: str) -> None:
    if destination == "-":
        sys.stdout.buffer.write(page)
        sys.stdout.buffer.flush()
        return
    try:
        Path(destination).write_bytes(page)
    except OSError as error:
        raise TailsessError(f"Cannot write {destination}: {error.strerror}.") from None
    if sys.stderr.isatty():
        print(f"Open {Path(destination).absolute().as_uri()}", file=sys.stderr)
