"""What one commit has to store."""

from typing import NamedTuple


class Changes(NamedTuple):
    values: dict[str, dict[str, bytes | None]]
    """By space, then by name. None deletes."""
    journal: bytes = b""
    """The sessions that changed, to be kept under `journal_number`. Empty if none did."""
    journal_number: int = 0
    keep_from: int = 0
    """Journal entries with a lower number are no longer needed."""
