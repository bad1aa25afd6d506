"""What a source hands to the core."""

from enum import Enum
from typing import NamedTuple


class Progress(Enum):
    MORE = "more"
    """The stream has more to read. Other streams wait for it, so that they merge by time."""
    AT_END = "at_end"
    """Everything written so far has been read. The stream holds nothing back."""
    FINISHED = "finished"
    """Nothing more will come, and the stream is forgotten."""


class Chunk(NamedTuple):
    stream: str
    """Names one run of lines in time order (a file's contents, a sender, a partition) across restarts."""
    label: str
    """What messages call the stream now, such as its path."""
    data: bytes
    """Whole lines, each with its newline. Empty to report only a change of progress."""
    progress: Progress
    written: int | None = None
    """For lines found at start-up, the file's modification time in microseconds since 1970."""
    too_long: int = 0
    """How many lines over the length limit were dropped just before `data`."""
    head: bytes = b""
    """For a stream joined past its start: its first lines, read only for a header."""
