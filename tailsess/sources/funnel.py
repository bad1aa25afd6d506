"""Lines of many senders that arrive through few channels (sockets, partitions), as one stream a sender."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from tailsess import log
from tailsess.sessions.chunk import Chunk, Progress

MOST_SENDERS = 4096
MOST_MARKS = 65536
"""Past either limit, the one that has been silent longest is forgotten."""

_STREAM, _MARK = "stream:", "mark:"


class Run(NamedTuple):
    """Lines that came one after another from one sender."""

    sender: str
    lines: Sequence[bytes]
    """Without their newlines."""
    origin: bytes = b""
    """From `tailsess ship`: names one run of it."""
    offsets: Sequence[bytes] = ()
    """From `tailsess ship`: each line's number in that run."""
    head: bytes = b""


class Channel:
    """Its lines are roughly in time order, so while it is behind, its latest sender holds the merge back."""

    def __init__(self, name: str, *, scope: str | None, gapless: bool = False) -> None:
        self.name = name
        self.scope = scope
        """Within this, a shipper's offsets only ever rise. None where they may not."""
        self.gapless = gapless
        self.latest = name
        self.behind = False
        self.streams: set[str] = set()


class Funnel:
    def __init__(self, saved: Mapping[str, bytes]) -> None:
        self._streams = OrderedDict[str, tuple[str, Channel | None]](
            (name.removeprefix(_STREAM), (label.decode(), None))
            for name, label in saved.items()
            if name.startswith(_STREAM)
        )
        self._marks = OrderedDict((name, int(at)) for name, at in saved.items() if name.startswith(_MARK))
        """The last offset taken from each shipper."""
        self._changed: dict[str, bytes | None] = {}

    def resume(self, lasts: Callable[[str], bool]) -> list[Chunk]:
        """After a restart no stream is behind, and those that do not last are over."""
        return [
            self._report(s, Progress.AT_END) if lasts(s) else self._finish(s) for s in list(self._streams)
        ]

    def deliver(
        self, channel: Channel, runs: Iterable[Run], *, behind: bool, too_long: int = 0
    ) -> list[Chunk]:
        holder = channel.latest if channel.behind else None
        gathered: dict[str, list[bytes]] = {}
        heads: dict[str, bytes] = {}
        for run in runs:
            if lines := self._unseen(channel, run):
                stream = channel.latest = f"{channel.name} {run.sender} {crc32(run.head):x}"
                if run.head and stream not in channel.streams:
                    heads[stream] = run.head + b"\n"
                if stream not in gathered:
                    self._touch(stream, run.sender or channel.name, channel)
                gathered.setdefault(stream, []).extend(lines)
        if holder and holder in self._streams and (holder != channel.latest or not behind):
            gathered.setdefault(holder, [])
        if too_long or (behind and not holder):
            self._touch(channel.latest, channel.name, channel)
            gathered.setdefault(channel.latest, [])
        channel.behind = behind
        chunks: list[Chunk] = []
        for stream, lines in gathered.items():
            is_latest = stream == channel.latest
            chunk = self._report(stream, Progress.MORE if behind and is_latest else Progress.AT_END, lines)
            chunks.append(chunk._replace(too_long=too_long if is_latest else 0, head=heads.get(stream, b"")))
        while len(self._streams) > MOST_SENDERS:
            chunks.append(self._finish(next(iter(self._streams))))
        return chunks

    def end(self, channel: Channel) -> list[Chunk]:
        return [self._finish(stream) for stream in sorted(channel.streams)]

    def changes(self) -> dict[str, bytes | None]:
        changed, self._changed = self._changed, {}
        return changed

    def _unseen(self, channel: Channel, run: Run) -> Sequence[bytes]:
        if not run.origin or channel.scope is None:
            return run.lines
        name = f"{_MARK}{channel.scope} {run.origin.decode()}"
        mark, first, last = self._marks.get(name, -1), int(run.offsets[0]), int(run.offsets[-1])
        if last <= mark:
            return ()
        if channel.gapless and 0 <= mark < first - 1:
            log.warning("shipped lines were lost on the way", sender=run.sender, lines=first - mark - 1)
        self._marks[name], self._changed[name] = last, b"%d" % last
        self._marks.move_to_end(name)
        if len(self._marks) > MOST_MARKS:
            self._changed[self._marks.popitem(last=False)[0]] = None
        return run.lines if first > mark else run.lines[bisect_right(run.offsets, mark, key=int) :]

    def _touch(self, stream: str, label: str, channel: Channel) -> None:
        if stream in self._streams:
            label = self._streams.pop(stream)[0]
        else:
            self._changed[_STREAM + stream] = label.encode()
        self._streams[stream] = label, channel
        channel.streams.add(stream)

    def _report(self, stream: str, progress: Progress, lines: Sequence[bytes] = ()) -> Chunk:
        return Chunk(stream, self._streams[stream][0], b"\n".join([*lines, b""]), progress)

    def _finish(self, stream: str) -> Chunk:
        chunk = self._report(stream, Progress.FINISHED)
        if channel := self._streams.pop(stream)[1]:
            channel.streams.remove(stream)
            channel.behind &= stream != channel.latest
        self._changed[_STREAM + stream] = None
        return chunk
