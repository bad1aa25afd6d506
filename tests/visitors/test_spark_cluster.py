"""Real Spark. What needs no JVM is in test_spark_shards.py."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from tests.visitors.tools import RULES, TAILSESS, records, replayed, traffic, unordered

pytestmark = pytest.mark.slow
pytest.importorskip("pyspark")


@contextmanager
def streaming(folder, idle):
    """Ends with kill -9 of the driver, its JVM and the executors."""
    options = f"""in -o out --checkpoint state --hourly hourly.jsonl --rules rules.epl --timeout 10s
        --shards 2 --trigger 2s --idle {idle} --master local-cluster[2,1,1024]"""
    with (folder / "stderr").open("ab") as errors:
        job = subprocess.Popen(
            [*TAILSESS, "spark", *options.split()], cwd=folder, stderr=errors, process_group=0
        )

    def wait_until(condition):
        give_up = time.monotonic() + 900
        while not condition():
            assert job.poll() is None, (folder / "stderr").read_text()
            assert time.monotonic() < give_up
            time.sleep(0.2)

    try:
        yield wait_until
    finally:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.wait()


def written(folder):
    return [one for part in folder.glob("out/batch=*/part-*") for one in records(part.read_text())]


def hourly_total(folder, name):
    file = folder / "hourly.jsonl"
    return sum(hour[name] for hour in records(file.read_text())) if file.exists() else 0


def test_a_stream_on_two_executors_equals_replay_across_a_kill(tmp_path):
    lines = traffic(1500, step=0.4)
    (tmp_path / "rules.epl").write_text(RULES)
    expected = replayed(lines, rules=str(tmp_path / "rules.epl"), timeout="10s")
    visits = sum("parent" not in one for one in expected)
    (tmp_path / "in").mkdir()

    (tmp_path / "in/1.log").write_text("".join(lines[:700]))
    with streaming(tmp_path, idle="1h") as wait_until:
        wait_until((tmp_path / "state/commits/0").exists)
        assert 0 < len(written(tmp_path)) < len(expected)
        (tmp_path / "2.log").write_text("".join(lines[700:1100]))
        (tmp_path / "2.log").rename(tmp_path / "in/2.log")
        wait_until(lambda: hourly_total(tmp_path, "requests") == 1100)  # Written, and hardly yet committed.

    (tmp_path / "in/3.log").write_text("".join(lines[1100:]))
    with streaming(tmp_path, idle="0") as wait_until:
        wait_until(lambda: hourly_total(tmp_path, "sessions") >= visits)  # The last close by silence alone.

    assert unordered(written(tmp_path), ["reason"]) == unordered(expected, ["reason"])
    assert (hourly_total(tmp_path, "requests"), hourly_total(tmp_path, "sessions")) == (1500, visits)


OWN_JOB = """
import json, random
from pyspark.sql import SparkSession
from tailsess.spark import sessionize
from tailsess.spark.job import read_logs

small_parts = {"spark.sql.files.maxPartitionBytes": 2000, "spark.ui.enabled": False}
spark = SparkSession.builder.master("local[1]").config(map=small_parts).getOrCreate()
lines = open("site.log").read().splitlines()
random.Random(1).shuffle(lines)
shuffled = spark.sparkContext.parallelize([(line,) for line in lines], 2).toDF("value string")
sessionize(shuffled, timeout="10s", shards=2).write.parquet("out")
for frame in spark.read.parquet("out"), sessionize(read_logs(spark, ["table.csv"]), key="ip", shards=1):
    print(json.dumps(sorted((row.ip, row.duration, row.requests) for row in frame.collect())))
"""


def test_the_function_takes_rows_in_any_order_and_a_table_in_parts(tmp_path):
    lines = traffic(300)
    (tmp_path / "site.log").write_text("".join(lines))
    table = ["ip,time\n", *(f"192.0.2.{n % 3},2026-05-28T12:{n // 60:02}:{n % 60:02}Z\n" for n in range(150))]
    (tmp_path / "table.csv").write_text("".join(table))
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run([sys.executable, "-c", OWN_JOB], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert [json.loads(one) for one in done.stdout.splitlines()] == [
        sorted([one["ip"], one["duration"], one["requests"]] for one in sessions)
        for sessions in (replayed(lines, timeout="10s"), replayed(table, key="ip"))
    ]
