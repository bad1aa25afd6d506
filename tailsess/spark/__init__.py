"""The same pipeline on Apache Spark, as a batch or as a stateful stream."""

from typing import Any


def sessionize(lines: Any, **options: Any) -> Any:
    """A DataFrame of sessions, from a batch or streaming DataFrame whose column `value` holds log lines.

    `options` are named and spelt as in the config file, such as `timeout="10m"` or `config="site.toml"`.
    """
    from tailsess.config.load import load_settings
    from tailsess.config.settings import SPECS
    from tailsess.spark.job import Job

    if unknown := options.keys() - SPECS.keys() - {"config"}:
        raise TypeError(f"sessionize() has no option {min(unknown)!r}: see docs/options.md")
    job = Job(load_settings(options))
    return job.table(job.run(lines))
