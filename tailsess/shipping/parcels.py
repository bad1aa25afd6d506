"""One log's lines, each with the time that it is merged by and the visitor that it is keyed by."""

from itertools import accumulate

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from tailsess.formats.batch import Request
from tailsess.formats.parser import Parser
from tailsess.formats.plan import Parsed, Plan
from tailsess.sources import envelope


class Backlog(Struct, array_like=True, tag=1):
    """Stored in this order, after the tag. Add fields only at the end, with defaults."""

    number: int
    """Among equal times the log that was seen first goes first."""
    parser: bytes = b""
    header: bytes = b""
    behind: bool = False
    finished: bool = False
    held: list[bytes] = []
    """Pieces of a record that is not yet whole, which must all go the same way."""
    times: list[int] = []
    """Never falling, so that lines keep their order."""
    tails: list[bytes] = []
    """What follows the offset in each line's message."""


class Packer:
    def __init__(self, plan: Plan, backlog: Backlog) -> None:
        self.backlog = backlog
        self._plan = plan
        self._parser = Parser(plan)
        if backlog.parser:
            self._parser.restore(backlog.parser)

    def save(self) -> Backlog:
        self.backlog.parser = self._parser.save()
        return self.backlog

    def prime(self, head: bytes) -> None:
        self._parser.prime(head)
        lines = head.split(b"\n")[:-1]
        parsed = Parser(self._plan).parse(head)
        if "header" in parsed.passed_over:
            rows = _rows(parsed)
            headers = [
                line for index, line in enumerate(lines) if index not in rows and self._is_header(line)
            ]
            self.backlog.header = headers[-1] if headers else b""

    def add(self, data: bytes) -> Parsed:
        parsed = self._parser.parse(data)
        self._pack(self.backlog.held + data.split(b"\n")[:-1], parsed)
        return parsed

    def flush(self) -> Parsed | None:
        if parsed := self._parser.flush():
            self._pack(self.backlog.held, parsed)
        return parsed

    def _pack(self, lines: list[bytes], parsed: Parsed) -> None:
        backlog, rows = self.backlog, _rows(parsed)
        lines, backlog.held = lines[: parsed.lines], lines[parsed.lines :]
        # A line that is no request goes with the next one that is: it may be a piece of it.
        row = rows[max(rows)] if rows else (0, b"")
        each = [row := rows.get(index, row) for index in reversed(range(len(lines)))][::-1]
        # Taking the earlier of two neighbours keeps one stamp from the far future from holding up the rest.
        times = [time for time, _ in each]
        earlier = [*map(min, times, times[1:]), *([min(times[-2:])] if times else [])]
        backlog.times += list(accumulate(earlier, max, initial=backlog.times[-1] if backlog.times else 0))[1:]
        has_header, data = "header" in parsed.passed_over, envelope.structured_data(backlog.header)
        for index, (line, (_, key)) in enumerate(zip(lines, each, strict=True)):
            if has_header and index not in rows and self._is_header(line):
                backlog.header, data = line, envelope.structured_data(line)
            backlog.tails.append(envelope.after_offset(key, data, line))

    def _is_header(self, line: bytes) -> bool:
        return "header" in Parser(self._plan).parse(line + b"\n").passed_over


def _rows(parsed: Parsed) -> dict[int, tuple[int, bytes]]:
    """The time and the hashed key of each request, by the index of its line."""
    batch, rows = parsed.batch, {}
    keys = [xxh3_64_hexdigest(key).encode() for key in batch.keys]
    request = Request(batch, 0)
    for request.index in range(batch.count()):
        rows[request.line_number() - batch.first_line] = request.time(), keys[request.key_index()]
    return rows
