"""What the core has to tell the operator. It cannot log, so its caller does."""

from typing import NamedTuple


class Notice(NamedTuple):
    level: str
    """info, warning or error."""
    message: str
    """A constant. What varies is in `details`."""
    details: dict[str, object]
