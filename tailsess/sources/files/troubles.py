"""Files that cannot be read just now."""

from tailsess import log
from tailsess.sources.files.file import File

GRACE = 1.0
"""Seconds before a warning. logrotate creates a file first, and then sets who may read it."""
HOLD = 30.0
"""Seconds for which a file that cannot be read keeps the wall clock from closing sessions."""


class Troubles:
    def __init__(self) -> None:
        self.since: dict[File, float] = {}
        self._reported: set[File | str] = set()

    def cannot_reach(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._report(path, path, error)

    def cannot_read(self, file: File, error: OSError, now: float) -> None:
        if now >= self.since.setdefault(file, now) + GRACE:
            self._report(file, file.path, error)

    def clear(self, file: File) -> None:
        self.since.pop(file, None)
        self._reported.discard(file)

    def holding(self, now: float) -> bool:
        return any(now < since + HOLD and file.status.st_size for file, since in self.since.items())

    def _report(self, subject: File | str, path: str, error: OSError) -> None:
        if subject not in self._reported:
            self._reported.add(subject)
            log.warning("cannot read a log; it is read as soon as it can be", path=path, cause=error.strerror)
