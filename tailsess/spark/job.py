"""The plan that Spark runs: read and part by visitor, shuffle, then one pipeline for each shard."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from tailsess.analytics.enrich import added_fields
from tailsess.config.load import read_text
from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.formats.plan import key_label
from tailsess.spark.messages import RECORDS
from tailsess.spark.recipe import Recipe, Worker

try:
    from pyspark.sql import functions as sql

    from tailsess.spark import tasks
except ImportError:
    raise UsageError("Spark needs an extra, and Java: in a clone, pip install '.[spark]'.") from None

DataFrame = Any

_LEADING = ("id", "visitor")
_STANDARD = ("start", "end", "duration", "requests", "pages", "bytes", "errors", "entry", "exit", "referrer",
             "bot", "bot_kind", "suspect", "reason")  # fmt: skip
_OF_RULES = ("profile", "identifier", "parent", "metadata")
_TYPES = {
    **dict.fromkeys(("start", "end"), "timestamp"),
    **dict.fromkeys(("requests", "pages", "bytes", "errors", "asn"), "long"),
    "duration": "double",
    "click_path": "array<string>",
}


def read_logs(spark: Any, paths: list[str], *, stream: bool = False) -> DataFrame:
    """Files or folders of logs, with the columns that let each file's lines keep their order."""
    if stream:
        parts = [spark.readStream.text(path, lineSep="\n", recursiveFileLookup=True) for path in paths]
    else:
        parts = [spark.read.text(paths, lineSep="\n", recursiveFileLookup=True)]
    columns = ("value", "_metadata.file_path as log_file", "_metadata.file_block_start as log_offset")
    lines, *others = (part.selectExpr(*columns) for part in parts)
    for other in others:
        lines = lines.union(other)
    return lines


class Job:
    def __init__(self, settings: Settings, *, hourly: bool = False) -> None:
        rules_text = read_text(settings.rules, "rules file") if settings.rules else None
        self._recipe = Recipe(settings, rules_text, os.urandom(32), hourly)
        # Also finds what is wrong with the settings, before any executor does.
        self._parts = Worker(self._recipe).pipeline.parts

    def check_fit_for_a_stream(self) -> None:
        settings = self._recipe.settings
        if settings.anonymize != "off" and not settings.anonymize_secret:
            raise UsageError(
                "A stream under --anonymize needs a lasting secret: set TAILSESS_ANONYMIZE_SECRET."
            )

    def run(self, lines: DataFrame) -> DataFrame:
        """From a column `value` of lines to results, which `records`, `table` and `HourlyFile` take."""
        recipe = self._recipe
        columns = [sql.concat(sql.col("value").cast("binary"), sql.lit(b"\n")).alias("line")]
        if "log_file" in lines.columns:
            columns += [sql.col("log_file").alias("file"), sql.col("log_offset").alias("offset")]

        # Spark tells by a function's signature how to call it, so these cannot be partial ones.
        def read_lines(tables: Iterable[Any]) -> Iterator[Any]:
            return tasks.read_lines(recipe, tables)

        pieces = lines.where("value is not null").select(*columns).mapInArrow(read_lines, tasks.PIECES)
        if not lines.isStreaming:
            # Left to itself Spark would merge the small packed shards into few tasks.
            shards = pieces.repartition(recipe.settings.shards, "shard").groupBy("shard")
            return shards.applyInPandas(lambda group: tasks.finish_shard(recipe, group), tasks.RESULTS)
        self.check_fit_for_a_stream()
        return pieces.groupBy("shard").applyInPandasWithState(
            lambda key, frames, state: tasks.step_shard(recipe, key, frames, state),
            tasks.RESULTS,
            tasks.STATE,
            "append",
            "ProcessingTimeTimeout",
        )

    def records(self, results: DataFrame) -> DataFrame:
        """One column, `value`, with each record as the JSON that `replay` writes."""
        blocks = results.where(sql.col("kind") == RECORDS)
        return blocks.select(sql.explode(sql.split(sql.col("data").cast("string"), "\n")).alias("value"))

    def table(self, results: DataFrame) -> DataFrame:
        """Sessions, with a column for each field. With rules, `record` has the JSON, decorations and all."""
        parts = self._parts
        names = [
            *_LEADING,
            *map(key_label, parts.plan.key),
            *_STANDARD,
            *(_OF_RULES if self._recipe.settings.rules else ()),
        ]
        names += added_fields(self._recipe.settings)
        schema = ", ".join(
            f"`{name.replace('`', '``')}` {_TYPES.get(name, 'string')}" for name in dict.fromkeys(names)
        )
        sessions = self.records(results).where(sql.col("value").startswith('{"type":"session"'))
        parsed = sessions.select(
            sql.from_json("value", schema).alias("session"), sql.col("value").alias("record")
        )
        return parsed.select("session.*", *(["record"] if self._recipe.settings.rules else []))
