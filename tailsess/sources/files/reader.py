"""Reads one log's contents from the file that now holds them."""

from tailsess.formats.lines import LineCutter
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sources.files.contents import Archive, Plain
from tailsess.sources.files.file import File
from tailsess.sources.files.position import WINDOW, Place, Position, digest


class Displaced(Exception):
    """The reader's file no longer holds what was being read: it was truncated or overwritten."""

    def __init__(self, reader: "Reader") -> None:
        self.reader = reader


class Reader:
    def __init__(self, file: File, position: Position, *, backlog: bool) -> None:
        self.file = file
        self.position = position
        self.progress: Progress | None = None
        """As last reported."""
        self.last_read = float("-inf")
        self.copies: set[File] = set()
        """Files taken for copies of this one. If it goes, one of them may have the rest."""
        self.behind = 0
        self._backlog = backlog
        """Its lines were there at start-up."""
        self._cutter = LineCutter()
        self._reached = position.place
        """Past the position by any half-written line."""
        contents = file.contents()
        self._hole = contents.hole if isinstance(contents, Plain) else None

    @property
    def length(self) -> int:
        """Of the text, as far as is known without reading."""
        return self._reached.offset if self._hole is None else self.file.status.st_size - self._hole

    def check(self) -> None:
        contents = self.file.contents()
        if isinstance(contents, Plain):
            if contents.place_at(self._reached.offset) != self._reached:
                raise Displaced(self)
            self._check_head(contents)

    def read(self, size: int, now: float) -> Chunk:
        contents, offset = self.file.contents(), self._reached.offset
        # One read takes the block with the bytes before it, so no truncation can come between the two.
        overlap = min(offset, WINDOW)
        span = contents.read(offset - overlap, overlap + size)
        if digest(span[:overlap]) != self._reached.tail:
            raise Displaced(self)
        if isinstance(contents, Plain) and offset < self.position.head.length:
            self._check_head(contents)
        if len(span) > overlap:
            self.last_read = now
        progress = Progress.MORE if len(span) == overlap + size else Progress.AT_END
        done = contents.packed_offset() if isinstance(contents, Archive) else offset + size
        self.behind = max(0, self.file.status.st_size - done) if progress is Progress.MORE else 0
        head = self._head()
        lines, too_long = self._take(span, overlap)
        written = self.file.modified() if self._backlog and lines else None
        self._backlog &= progress is Progress.MORE
        return self.report(progress)._replace(data=lines, written=written, too_long=too_long, head=head)

    def report(self, progress: Progress) -> Chunk:
        self.progress = progress
        return Chunk(self.position.stream, self.file.label, b"", progress)

    def finish(self, *, complete: bool) -> Chunk:
        """Only a `complete` file gives up a last line that lacks its newline."""
        chunk = self.report(Progress.FINISHED)
        if not (complete and self._cutter.pending):
            return chunk
        line, too_long = self._cutter.finish()
        self.position.advance(self._reached)
        return chunk._replace(data=line, too_long=too_long)

    def _take(self, span: bytes, overlap: int) -> tuple[bytes, int]:
        first = self._reached.offset - overlap
        lines, too_long = self._cutter.feed(span[overlap:])
        self._reached = Place(first + len(span), digest(span[-WINDOW:]))
        if lines or too_long:
            position, cut = self.position, len(span) - self._cutter.pending
            if not too_long and 0 <= (known := position.head.length - position.place.offset) < len(lines):
                position.head = position.head.extended(lines[known:])
            position.advance(Place(first + cut, digest(span[max(0, cut - WINDOW) : cut])))
        return lines, too_long

    def _head(self) -> bytes:
        """The core needs a header from before the position only if it does not know the stream."""
        known, self.position.active = self.position.active, True
        if not known:
            self.position.entered = self.position.place
        if known or not self.position.place.offset:
            return b""
        start = self.file.contents().start()[: self.position.place.offset]
        return start[: start.rfind(b"\n") + 1]

    def _check_head(self, contents: Plain) -> None:
        head = self.position.head
        if not head.describes(contents.read(0, head.length)):
            raise Displaced(self)
