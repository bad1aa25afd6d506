"""`tailsess demo`."""

from typing import Any

import click


@click.command()
@click.option("--timeout", metavar="D", default="3s", help="The longest gap within a session. Default: 3s.")
@click.option("--rules", metavar="FILE", type=click.Path(readable=False), help="Rules to try on the traffic.")
@click.option("--listen", metavar="HOST:PORT", help="Also serve the web page, the API and the metrics.")
@click.option(
    "--seconds", type=click.FloatRange(0), metavar="N", help="Stop after this long. Default: at Ctrl-C."
)
def command(seconds: float | None, **flags: Any) -> None:
    """Run the real daemon on a rotating log of made-up visitors.

    The log and any state are in a temporary folder, which is removed at the end.

    \b
    Examples:
      tailsess demo
      tailsess demo --listen 127.0.0.1:9001
      tailsess demo --seconds 10 | jq .entry
    """
    import os
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from tailsess.cli.running import run
    from tailsess.config.load import load_settings
    from tailsess.daemon.demo import DemoSite

    # Made-up sessions must never reach the outputs or the state that the environment configures.
    environ = {name: value for name, value in os.environ.items() if name == "TAILSESS_TOKEN"}
    with TemporaryDirectory(prefix="tailsess-demo-") as folder:
        site = DemoSite(Path(folder, "access.log"), seconds)
        flags["logs"] = [str(site.path)]
        if flags["listen"]:
            flags |= {"state_dir": f"{folder}/state", "enrich": "path"}  # The page shows a session's path.
        run(lambda: load_settings(flags, environ), [site.serve])
