"""`tailsess spark`: a session, a job over folders of logs, and its output."""

import os
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, NamedTuple

from msgspec import msgpack

from tailsess import log
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError, UsageError
from tailsess.spark.hourly import HourlyFile
from tailsess.spark.job import DataFrame, Job, read_logs
from tailsess.spark.messages import ACCOUNT, RECORDS, TALLY, Account


class Launch(NamedTuple):
    output: str
    parquet: bool
    hourly: str | None
    checkpoint: str | None
    """With one, the job is a stream."""
    trigger: int
    master: str | None
    conf: dict[str, str]


def launch(settings: Settings, how: Launch) -> None:
    job = Job(settings, hourly=how.hourly is not None)
    _check(settings, how, job)
    from py4j.protocol import Py4JError  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from pyspark.errors import PySparkException

    try:
        spark = _session(settings, how)
        # A handler that raised would break into a call to the JVM, and leave its connection unusable.
        stopping = Event()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: stopping.set())
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(_stream if how.checkpoint else _batch, job, spark, list(settings.logs), how)
            work.add_done_callback(lambda _: stopping.set())
            stopping.wait()
            was_stopped = not work.done()
            spark.sparkContext.setLogLevel("OFF")  # A micro-batch that is cut short runs again later.
            for query in spark.streams.active:
                query.stop()
            spark.stop()
        if not was_stopped:
            work.result()
    except (PySparkException, Py4JError) as error:
        raise TailsessError(_explain(error)) from None


def _check(settings: Settings, how: Launch, job: Job) -> None:
    if not settings.logs:
        raise UsageError("Name a folder of logs, as in: tailsess spark logs/ -o sessions/")
    if how.parquet and settings.emit != ("sessions",):
        raise UsageError("Parquet holds sessions only: leave out --parquet, or --emit.")
    if how.hourly and not os.path.isdir(os.path.dirname(how.hourly) or "."):
        raise UsageError(f"--hourly {how.hourly}: there is no such folder on this machine.")
    if how.checkpoint:
        job.check_fit_for_a_stream()
    for written in filter(None, (how.output, how.checkpoint, how.hourly)):
        for folder in settings.logs:
            if os.path.abspath(written).startswith(os.path.join(os.path.abspath(folder), "")):
                raise UsageError(
                    f"{written} is inside {folder}, and would be read as a log: put it elsewhere."
                )
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise UsageError("Spark needs Java 17 or later: install it, or set JAVA_HOME.")


def _session(settings: Settings, how: Launch) -> Any:
    from pyspark.sql import SparkSession

    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if how.master.startswith("local") if how.master else not submitted:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # Spark's ports ask for no password.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf = {
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(min(settings.shards, 64)),
        **how.conf,
    }
    if how.master:  # Otherwise spark-submit's, or all local cores.
        conf["spark.master"] = how.master
    return SparkSession.builder.appName("tailsess").config(map=conf).getOrCreate()


def _batch(job: Job, spark: Any, paths: list[str], how: Launch) -> None:
    results = job.run(read_logs(spark, paths)).persist()
    _write(job, results, how, how.output, "errorifexists")
    if how.hourly:
        HourlyFile(how.hourly).add(_of_kind(results, TALLY))
    if unreadable := _log_account(results).unreadable:
        raise TailsessError("\n".join(unreadable))


def _stream(job: Job, spark: Any, paths: list[str], how: Launch) -> None:
    def deliver(batch: DataFrame, number: int) -> None:
        """Spark may run a micro-batch again, with the same result, so each has a folder that it replaces."""
        kinds = {row.kind for row in batch.persist().select("kind").collect()}
        if RECORDS in kinds:
            _write(job, batch, how, f"{how.output}/batch={number}", "overwrite")
        if TALLY in kinds and how.hourly:
            HourlyFile(how.hourly).add(_of_kind(batch, TALLY), (str(how.checkpoint), number))
        if ACCOUNT in kinds:
            _log_account(batch)
        batch.unpersist()

    results = job.run(read_logs(spark, paths, stream=True))
    writer = results.writeStream.foreachBatch(deliver).option("checkpointLocation", how.checkpoint)
    writer.trigger(processingTime=f"{how.trigger // 1000} milliseconds").start().awaitTermination()


def _write(job: Job, results: DataFrame, how: Launch, folder: str, mode: str) -> None:
    if how.parquet:
        job.table(results).write.mode(mode).parquet(folder)
    else:
        job.records(results).write.mode(mode).text(folder)


def _of_kind(results: DataFrame, kind: str) -> Any:
    return (bytes(row.data) for row in results.where(results.kind == kind).toLocalIterator())


def _log_account(results: DataFrame) -> Account:
    total = Account()
    for row in results.where(results.kind == ACCOUNT).collect():
        total.add(msgpack.decode(row.data, type=Account))
    log.info(
        "Lines read",
        lines=total.lines,
        requests=total.requests,
        late=total.late,
        skipped=total.skipped,
        passed_over=total.passed_over,
    )
    return total


def _explain(error: Exception) -> str:
    """An error of ours from an executor comes wrapped in two tracebacks."""
    message = str(getattr(error, "java_exception", error))
    if "[PATH_ALREADY_EXISTS]" in message:
        return "The output folder exists: name a new one with -o, or delete it."
    ours = re.search(r"tailsess\.errors\.\w+: (.*)", message)
    return ours[1] if ours else "Spark failed: " + message.strip().partition("\n")[0]
