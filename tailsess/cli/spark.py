"""`tailsess spark`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags

_PATH = click.Path(readable=False)


@click.command("spark")
@click.option("-o", "--output", "folder", required=True, type=_PATH, metavar="DIR", help="Where records go.")
@click.option("--parquet", is_flag=True, help="Write Parquet in place of JSON lines.")
@click.option(
    "--hourly", "hourly_file", type=_PATH, metavar="FILE", help="Write the hourly figures to this local file."
)
@click.option(
    "--checkpoint", type=_PATH, metavar="DIR", help="Run as a stream over new files, with its state here."
)
@click.option("--trigger", default="10s", metavar="D", help="The time between micro-batches. Default: 10s.")
@click.option("--master", metavar="URL", help="A Spark master. Default: all local cores.")
@click.option("--conf", multiple=True, metavar="KEY=VALUE", help="A Spark setting. Repeatable.")
@schema_flags("spark")
def command(
    folder: str,
    parquet: bool,
    hourly_file: str | None,
    checkpoint: str | None,
    trigger: str,
    master: str | None,
    conf: tuple[str, ...],
    **flags: Any,
) -> None:
    """Make sessions on Apache Spark.

    Reads folders of logs once, or with --checkpoint follows them as new files arrive. Needs Java, and
    pip install '.[spark]'.

    \b
    Examples:
      tailsess spark archive/ -o sessions/ --parquet --hourly hourly.jsonl
      tailsess spark incoming/ -o sessions/ --checkpoint state/ --master spark://leader:7077
    """
    from tailsess.config.load import load_settings
    from tailsess.config.option import duration

    settings = load_settings(flags)
    if not all("=" in setting for setting in conf):
        raise click.UsageError("--conf takes KEY=VALUE, such as spark.executor.memory=4g.")
    try:
        interval = duration(trigger)
    except ValueError as error:
        raise click.UsageError(f"--trigger is {trigger!r}: {error}.") from None

    from tailsess.spark.launch import Launch, launch

    pairs = dict(setting.split("=", 1) for setting in conf)
    launch(settings, Launch(folder, parquet, hourly_file, checkpoint, interval, master, pairs))
