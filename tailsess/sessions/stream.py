"""One stream of lines: its parser, its lane, and the account of what it gave."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.msgpack import decode, encode

from tailsess.formats.parser import Parser
from tailsess.formats.plan import Plan, Skip
from tailsess.sessions.lane import Lane
from tailsess.sessions.packing import pack_requests, unpack_requests
from tailsess.sessions.records import Labeller


@dataclass
class Counts:
    """`lines` is `requests` plus all of `skipped` and `passed_over`."""

    lines: int = 0
    requests: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """Lines that could not be read, by reason."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """Lines that are no request, or that were ignored on purpose, by kind."""
    late: int = 0
    closed: dict[str, int] = field(default_factory=dict)
    """Sessions, by reason."""


class Stream:
    def __init__(self, plan: Plan, lane: Lane) -> None:
        self.parser = Parser(plan)
        self.lane = lane
        self.lines = 0
        self.has_requests = False
        self.reported_skips = 0
        self.first_skip: Skip | None = None
        """Kept until a line can be read, or the stream has been reported as unreadable."""

    def replan(self, plan: Plan, same_format: bool) -> None:
        parser = Parser(plan)
        if same_format:
            parser.restore(self.parser.save())
        self.parser = parser

    def save(self, labeller: Labeller) -> bytes:
        """The layout is part of the state format."""
        lane = self.lane
        lane.changed = False
        queued = [(read_at, pack_requests(requests)) for read_at, requests in lane.waiting()]
        times = (lane.first, lane.previous, lane.newest, lane.newest_read_at, lane.late_run, lane.late_since)
        reading = (self.lines, self.has_requests, self.parser.save(labeller.seal))
        return encode((lane.number, lane.label, lane.finished, times, queued, reading))

    @classmethod
    def restore(cls, plan: Plan, saved: bytes, same_format: bool, labeller: Labeller) -> "Stream":
        number, label, finished, times, queued, reading = decode(saved)
        lane = Lane(number, label)
        lane.finished = finished
        lane.first, lane.previous, lane.newest, lane.newest_read_at, lane.late_run, lane.late_since = times
        for read_at, packed in queued:
            lane.push(unpack_requests(packed), read_at)
        stream = cls(plan, lane)
        stream.lines, stream.has_requests, parser_state = reading
        if same_format:
            stream.parser.restore(parser_state, labeller.unseal)
        return stream


def gave_no_request(saved: bytes) -> bool:
    """Whether a saved stream has had lines, and not one request among them."""
    lines, has_requests, _ = decode(saved)[-1]
    return bool(lines) and not has_requests
