"""The daemon's status in Prometheus' text format."""

from collections.abc import Iterator, Mapping

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tailsess.config.option import SECOND
from tailsess.status import Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def render(status: Status, counters: Mapping[str, int]) -> bytes:
    return generate_latest(_Snapshot(status, counters))


class _Snapshot(Collector):
    def __init__(self, status: Status, counters: Mapping[str, int]) -> None:
        self._status = status
        self._counters = counters

    def collect(self) -> Iterator[Metric]:
        status, counter, gauge = self._status, CounterMetricFamily, GaugeMetricFamily
        yield counter("tailsess_lines", "Lines read.", status.lines)
        yield counter("tailsess_requests", "Lines that were requests.", status.requests)
        yield _by("reason", counter, "skipped_lines", "Lines that could not be read.", status.skipped)
        yield _by(
            "kind", counter, "passed_over_lines", "Lines that are no request or fault.", status.passed_over
        )
        yield counter("tailsess_late_lines", "Lines more out of order than the lateness.", status.late)
        yield gauge("tailsess_open_sessions", "Sessions open now.", status.open_sessions)
        yield _by("reason", counter, "closed_sessions", "Sessions closed.", status.closed)
        yield _by("source", gauge, "bytes_behind", "Bytes written and not yet read.", status.bytes_behind)
        lag = (status.close_lag or 0) / SECOND
        yield gauge("tailsess_close_lag_seconds", "From deadline to commit, recent 99th percentile.", lag)
        yield gauge("tailsess_paused", "1 while a full spool or disk stops reading.", bool(status.paused))
        yield gauge("tailsess_start_time_seconds", "When the daemon started.", status.started / SECOND)
        if status.log_time is not None:
            yield gauge("tailsess_log_time_seconds", "Log time.", status.log_time / SECOND)
        backlog = {sink.name: sink.backlog for sink in status.sinks}
        yield _by("sink", gauge, "sink_backlog_bytes", "Bytes that a sink has yet to finish with.", backlog)
        up = {sink.name: sink.problem is None for sink in status.sinks}
        yield _by("sink", gauge, "sink_up", "0 while a sink cannot deliver.", up)
        refused = {sink.name: sink.set_aside for sink in status.sinks}
        yield _by("sink", counter, "sink_set_aside_records", "Records refused for good.", refused)
        yield _by("name", counter, "rule_counter", "The counters of rules.", self._counters)


def _by(
    label: str,
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    documentation: str,
    values: Mapping[str, int],
) -> Metric:
    family = kind(f"tailsess_{name}", documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
