"""What a replay tells its user: progress while it runs, and an account at the end."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from msgspec.json import encode

from tailsess import log
from tailsess.replay.run import Replay
from tailsess.sessions.pipeline import Pipeline
from tailsess.text import printable

_PROGRESS_STEPS = 200


@contextmanager
def progress_bar(run: Replay, *, wanted: bool) -> Iterator[None]:
    if not (wanted and run.size and sys.stderr.isatty()):
        yield
        return
    step = run.size // _PROGRESS_STEPS + 1
    log.redirect(lambda line: click.echo(f"\r\x1b[K{line}", err=True))
    try:
        with click.progressbar(
            length=run.size, label="Reading", file=sys.stderr, update_min_steps=step
        ) as bar:
            run.on_progress = bar.update
            yield
            bar.make_step(run.size - bar.pos)
            bar.render_progress()
    finally:
        log.redirect(None)


def log_summary(pipeline: Pipeline) -> None:
    """Shaped like the program's log, but not through it: loading that would double a small replay's time."""
    counts = pipeline.counts
    totals = {
        "lines": counts.lines,
        "requests": counts.requests,
        "sessions": sum(counts.closed.values()),
        "skipped": counts.skipped.total(),
        "late": counts.late,
    }
    details = {
        "skipped_by_reason": dict(counts.skipped),
        "not_requests": dict(counts.passed_over),
        "counters": pipeline.counters(),
    }
    details = {name: parts for name, parts in details.items() if parts}
    if not sys.stderr.isatty():
        click.echo(encode({"event": "Replay finished", "level": "info", **totals, **details}), err=True)
        return
    click.echo(_listed(totals).replace("lines", "lines read", 1), err=True)
    for name, parts in details.items():
        click.echo(printable(f"  {name.replace('_', ' ')}: {_listed(parts)}"), err=True)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
