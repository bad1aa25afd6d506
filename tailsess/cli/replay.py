from collections.abc import Callable
from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command("replay")
@schema_flags("replay")
def command(**flags: Any) -> None:
    """Make sessions from finished logs.

    Logs may be plain, gzip, bzip2, xz or zstd, and - is standard input. They are merged by time, whatever
    order they are named in.

    \b
    Examples:
      tailsess replay /var/log/nginx/access.log*
      tailsess replay access.log.gz --timeout 10m -o sessions.csv
      tailsess replay events.csv --key memberId --emit requests
    """
    import sys

    from tailsess.assemble import build_pipeline
    from tailsess.config.load import load_settings
    from tailsess.replay.inputs import find_logs
    from tailsess.replay.run import Replay
    from tailsess.replay.summary import log_summary, progress_bar
    from tailsess.sinks.direct import deliver
    from tailsess.sinks.setup import validate

    settings = load_settings(flags)
    files = find_logs(settings.logs)
    validate(settings)
    pipeline = build_pipeline(settings)
    run = Replay(files, pipeline, settings.jobs)
    on_screen = sys.stdout.isatty() and "-" in settings.output
    with progress_bar(run, wanted=not on_screen):
        deliver(settings, run.records(), _terminal_view() if on_screen else None)
    log_summary(pipeline)
    run.raise_faults()


def _terminal_view() -> Callable[[bytes], bytes]:
    from tailsess.tui.stream import Stream

    return Stream().render_block
