"""`tailsess ship`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command()
@schema_flags("ship")
def command(**flags: Any) -> None:
    """Forward raw lines from a web host to a tailsess elsewhere.

    Logs are followed as `run` follows them, and lines are spooled on disk while the destination is away.
    DEST is syslog+tcp://, syslog+tls:// or kafka://. A receiving tailsess drops what is sent twice.

    \b
    Examples:
      tailsess ship /var/log/nginx/access.log -o syslog+tcp://collector:5140
      tailsess ship '/var/log/nginx/*access.log' -o kafka://broker:9092/access
    """
    from tailsess.config.load import load_settings
    from tailsess.daemon.daemon import Daemon
    from tailsess.daemon.process import serve, state_folder
    from tailsess.shipping.job import ShippingJob

    settings = load_settings(flags)
    job = ShippingJob(settings)
    job.make_sources(settings)  # Refuse bad ones before any state is made.
    folder = state_folder(settings, job.make_sinks(settings))
    serve(folder, lambda store: Daemon(job, settings, store), lambda: load_settings(flags))
