"""The Spark batch beside Spark's own `session_window`, and beside `replay`, on one machine."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row

SESSION_WINDOW = r"""
import sys
from pyspark.sql import SparkSession
conf = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": 16, "spark.sql.session.timeZone": "UTC"}
spark = SparkSession.builder.config(map=conf).getOrCreate()
columns = "ip ident user stamp zone request status size referrer agent".split()
spark.read.csv(sys.argv[1], ", ".join(f"{name} string" for name in columns), sep=" ").createTempView("lines")
spark.sql('''
    with hits as (
      select ip, agent, referrer, int(status) status, bigint(size) size,
             to_timestamp(substr(stamp, 2) || left(zone, 5), 'dd/MMM/yyyy:HH:mm:ssZ') t,
             split_part(split_part(request, ' ', 2), '?', 1) path from lines),
    classed as (select *, status < 300 and not path rlike '[.](css|js|png|ico)$' page from hits)
    select ip, agent, min(t) start, max(t) end, bigint(max(t)) - bigint(min(t)) duration, count(*) requests,
           count_if(page) pages, sum(size) bytes, count_if(status >= 400) errors,
           min_by(referrer, t) referrer,
           min_by(path, if(page, t, null)) entry, max_by(path, if(page, t, null)) exit
    from classed group by ip, agent, session_window(t, '30 minutes')''').write.json(sys.argv[2])
spark.stop()
"""


def measure(bench: Bench) -> Iterator[Row]:
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    count = bench.scaled(3_000_000)
    log, out = bench.traffic("combined", count), bench.folder / "spark-output"
    jobs = {
        "`tailsess spark`": [*bench.tailsess, "spark", log, "-o", out],
        "Spark's `session_window`": [sys.executable, "-c", SESSION_WINDOW, log, out],
        "`tailsess replay`": [*bench.tailsess, "replay", log, "-o", out / "part-0"],
    }
    for name, command in jobs.items():
        bench.fresh(out.name)
        if "replay" in command:
            out.mkdir()
        # Only the wall time: the JVM outlives the process that started it, so its CPU time is not reported.
        wall = bench.cost(command, repeats=1).wall
        yield Row(f"{name}, {count:,} lines, start-up included", f"{wall:.1f} s, {_lines(out):,} sessions")


def _lines(folder: Path) -> int:
    return sum(part.read_bytes().count(b"\n") for part in folder.glob("part-*"))
