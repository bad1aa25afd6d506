"""From a parser's outcome to a lane: extensions prepare the rows, and every line is accounted for."""

from collections.abc import Callable

from tailsess.formats.batch import Batch
from tailsess.formats.lines import MAX_LINE
from tailsess.formats.plan import Parsed, Skip
from tailsess.sessions.extension import Extension
from tailsess.sessions.notices import Notice
from tailsess.sessions.stream import Counts, Stream
from tailsess.sessions.timed import only_timed

REPORTED_SKIPS = 5
"""How many of a stream's unreadable lines are shown."""
_SHOWN_LENGTH = 300
_REDACTED_LENGTH = 4096


class Intake:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self.redact = redact
        self.counts = Counts()
        self.notices: list[Notice] = []
        self.unreadable: list[str] = []
        """A sentence for each finished stream that had lines, but none that could be read."""

    def too_long(self, stream: Stream, count: int) -> None:
        for number in range(min(count, REPORTED_SKIPS)):
            self._report(stream, Skip(number, "too_long", f"it is over {MAX_LINE >> 20} MiB long", b""))
        self.counts.skipped["too_long"] += count
        self.counts.lines += count
        stream.lines += count

    def accept(self, stream: Stream, parsed: Parsed, extensions: list[Extension], read_at: int) -> None:
        counts, batch = self.counts, parsed.batch
        batch.first_line = stream.lines + 1
        for skip in parsed.samples:
            self._report(stream, skip)
        if parsed.skipped or parsed.passed_over:
            counts.skipped.update(parsed.skipped)
            counts.passed_over.update(parsed.passed_over)
        requests = batch.count()
        if requests and not stream.has_requests:
            self._check_fields(stream, extensions)
        if requests and extensions:
            batch, requests = self._prepare(stream, batch, extensions)
        else:
            stream.has_requests |= requests > 0
        counts.lines += parsed.lines
        counts.requests += requests
        stream.lines += parsed.lines
        stream.lane.push(batch, read_at)

    def _check_fields(self, stream: Stream, extensions: list[Extension]) -> None:
        if absent := set(stream.parser.absent_fields()).difference(*(e.added_fields for e in extensions)):
            details: dict[str, object] = {"file": stream.lane.label, "fields": ", ".join(sorted(absent))}
            self.notices.append(Notice("warning", "A log lacks fields that are asked for", details))

    def _prepare(self, stream: Stream, batch: Batch, extensions: list[Extension]) -> tuple[Batch, int]:
        requests, first_line = batch.count(), batch.first_line
        for extension in extensions:
            before = batch.count()
            batch = extension.prepare(batch)
            batch.first_line = first_line
            if (ignored := before - batch.count()) > 0:
                self.counts.passed_over["ignored"] += ignored
                requests -= ignored
                stream.has_requests = True
            if extension.supplies_time:
                batch, untimed = only_timed(batch)
                for line_number in untimed:
                    why = "it has no time, and @Session gives it no usable _timestamp_"
                    self._report(stream, Skip(line_number - first_line, "no_time", why, b""))
                    self.counts.skipped["no_time"] += 1
                requests -= len(untimed)
        stream.has_requests |= requests > 0
        return batch, requests

    def _report(self, stream: Stream, skip: Skip) -> None:
        if stream.reported_skips == REPORTED_SKIPS:
            return
        stream.reported_skips += 1
        skip = skip._replace(line_number=stream.lines + 1 + skip.line_number)
        stream.first_skip = stream.first_skip or skip
        self.notices.append(Notice("warning", "Skipped a line", self._details(stream, skip)))

    def _details(self, stream: Stream, skip: Skip) -> dict[str, object]:
        text = self.redact(skip.text[:_REDACTED_LENGTH].decode(errors="replace").rstrip("\r\n"))
        return {
            "file": stream.lane.label,
            "line": skip.line_number,
            "why": self.redact(skip.explanation),
            "text": text[:_SHOWN_LENGTH],
        }

    def check_readable(self, stream: Stream) -> None:
        """Call at the stream's end."""
        skip, stream.first_skip = stream.first_skip, None
        if skip is None or stream.has_requests:
            return
        details = self._details(stream, skip)
        advice = "Run `tailsess check` on it, or describe it with --format."
        if stream.lane.finished:
            sentence = "No line of {file} can be read (line {line}: {why}): {text!r}. ".format_map(details)
            self.unreadable = [*self.unreadable[-REPORTED_SKIPS:], sentence + advice]
        self.notices.append(Notice("error", f"No line of a log can be read. {advice}", details))
