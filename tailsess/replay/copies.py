"""A log beside its own copy, as `gzip -k` or an interrupted rotation leaves it, must count once."""

from collections.abc import Iterator

from tailsess import log
from tailsess.replay.inputs import LogFile
from tailsess.sources.compressed import DAMAGE, open_log

_HEAD = 4096
_BLOCK = 1 << 20
_TELLING_SIZE = 1024
_TELLING_LINES = 3


def without_copies(files: list[LogFile]) -> list[LogFile]:
    """Leave out each file whose whole text is the start of another's."""
    if len(files) < 2:
        return files
    # In this order a file comes just before those that begin as it does.
    heads = sorted((_head(file), file.path) for file in files if file.size and file.path != "-")
    copies = dict(_copies([(head, path) for head, path in heads if head]))
    for copy, original in copies.items():
        log.warning("A log is a copy of another, and is read once", file=copy, original=original)
    return [file for file in files if file.path not in copies]


def _copies(heads: list[tuple[bytes, str]]) -> Iterator[tuple[str, str]]:
    kept_head, kept = b"", ""
    for head, path in heads:
        # Two servers can log the same line or two. So little counts only under a name that says it is a copy.
        is_telling = len(kept_head) >= _TELLING_SIZE and kept_head.count(b"\n") >= _TELLING_LINES
        if (
            kept
            and head.startswith(kept_head)
            and (is_telling or path.startswith(kept) or kept.startswith(path))
        ):
            shorter = _prefix_of_the_other(kept, path)
            if shorter == path:
                yield path, kept
                continue
            if shorter == kept:
                yield kept, path
        kept_head, kept = head, path


def _head(file: LogFile) -> bytes:
    try:
        with open_log(file.path) as contents:
            return contents.read(_HEAD)
    except DAMAGE:
        return b""  # It is reported when its turn comes.


def _prefix_of_the_other(one: str, other: str) -> str | None:
    try:
        with open_log(one) as first, open_log(other) as second:
            while (mine := first.read(_BLOCK)) == (theirs := second.read(_BLOCK)) and mine:
                pass
    except DAMAGE:
        return None
    return other if mine.startswith(theirs) else one if theirs.startswith(mine) else None
