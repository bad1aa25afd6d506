"""What a replay tells its user: progress while it runs, and an account at the end."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tailsess import log
from tailsess.replay.run import Replay
from tailsess.sessions.pipeline import Pipeline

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
    counts = pipeline.counts
    details = {
        "skipped_by_reason": dict(counts.skipped),
        "not_requests": dict(counts.passed_over),
        "counters": pipeline.counters(),
    }
    log.info(
        "Replay finished",
        lines=counts.lines,
        requests=counts.requests,
        sessions=sum(counts.closed.values()),
        skipped=counts.skipped.total(),
        late=counts.late,
        **{name: value for name, value in details.items() if value},
    )
