"""What one commit writes."""

from dataclasses import dataclass, field

Values = dict[str, dict[str, bytes | None]]
"""By space, then by name. None deletes."""


@dataclass(kw_only=True)
class Transaction:
    """Writing it twice is the same as writing it once, so a commit of unknown outcome can be retried."""

    values: Values = field(default_factory=dict)
    journal: bytes = b""
    journal_number: int = 0
    keep_journal_from: int = 0
    records: bytes = b""
    records_start: int = 0
    """The outbox offset of `records`."""
    delivered: int = 0
    """Every sink is done with the outbox up to here."""

    def is_empty(self) -> bool:
        return not (self.journal or self.records or any(self.values.values()))
