"""The sources that the settings name."""

import os
import resource
import stat
from contextlib import suppress

from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.sources.pipe import STDIN, PipeSource
from tailsess.sources.source import Source

MOST_DESCRIPTORS = 65536


def make_sources(settings: Settings) -> list[Source]:
    """Opens nothing."""
    sources: list[Source] = []
    patterns: list[str] = []
    problems: list[str] = []
    for name in dict.fromkeys(settings.logs):
        kind = _kind(name)
        if name == STDIN or kind in (stat.S_IFIFO, stat.S_IFCHR):
            sources.append(PipeSource(name))
        elif kind == stat.S_IFDIR:
            problems.append(f"{name} is a folder: name its logs, as in '{os.path.join(name, '*.log')}'.")
        elif kind in (None, stat.S_IFREG):
            patterns.append(os.path.abspath(os.path.expanduser(name)))
        else:
            problems.append(f"{name} is neither a file nor a pipe.")
    if problems:
        raise UsageError(*problems)
    _allow_more_descriptors()
    if patterns:
        from tailsess.sources.files import FileSource

        sources.append(FileSource(patterns, from_end=settings.from_ == "end"))
    return sources


def _kind(path: str) -> int | None:
    try:
        return stat.S_IFMT(os.stat(path).st_mode)
    except (OSError, ValueError):
        return None


def _allow_more_descriptors() -> None:
    """The usual soft limit of 1,024 is there for programs that call `select`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, MOST_DESCRIPTORS)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
