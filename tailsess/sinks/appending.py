"""Appending to an output file, for the daemon and for replay."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tailsess.errors import UsageError
from tailsess.sinks.encodings import Encoder

# Sessions hold addresses: for the owner and the group only.
FILE_MODE = 0o640
FOLDER_MODE = 0o750
LONGEST_HEADER = 1 << 16


@contextmanager
def appending(path: str) -> Iterator[int]:
    """Opened anew for every batch, so that whatever logrotate did in between, `path` is what is written."""
    _make_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, FILE_MODE)
    try:
        yield descriptor
    except OSError as error:
        error.filename = error.filename or path
        raise
    finally:
        os.close(descriptor)


def take_turn(descriptor: int) -> None:
    """Wait for a write that a cancelled sink left running in its thread. Some file systems have no locks."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def continue_file(descriptor: int, path: str, encoder: Encoder) -> None:
    """Make `encoder` carry on from what the file holds, on a line of its own."""
    size = os.fstat(descriptor).st_size
    try:
        encoder.begin(os.pread(descriptor, LONGEST_HEADER, 0).partition(b"\n")[0])
    except UsageError as error:
        raise UsageError(f"Cannot append to {path}: {error}.") from None
    if size and os.pread(descriptor, 1, size - 1) not in (b"\n", b""):
        os.write(descriptor, b"\n")


def append_lines(descriptor: int, lines: bytes) -> None:
    """If the disk fills up, the records that fitted stay and the half that followed them goes."""
    written = 0
    try:
        while written < len(lines):
            written += os.write(descriptor, lines[written:])
    except OSError:
        if torn := written - lines.rfind(b"\n", 0, written) - 1:
            os.ftruncate(descriptor, max(0, os.fstat(descriptor).st_size - torn))
        raise


def write_all(descriptor: int, data: bytes) -> None:
    """To a pipe or a terminal, which whoever shares it may have made non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


def sync_folder(path: str) -> None:
    with suppress(PermissionError):  # A folder that we may write in but not read.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _make_folder(path: str) -> None:
    if not os.path.isdir(path):
        _make_folder(os.path.dirname(path))
        os.makedirs(path, FOLDER_MODE, exist_ok=True)
        sync_folder(os.path.dirname(path))
