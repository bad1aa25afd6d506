"""What can be wrong with the state, and what to tell the operator."""

from pathlib import Path

from tailsess.errors import TailsessError


class Unwritable(TailsessError):
    """The disk is full or failing. The state is whole, and the same write may work later."""


class Damaged(TailsessError):
    """The state cannot be trusted. Only the operator may decide to go on without it."""


def damaged(path: Path | None, finding: str) -> Damaged:
    return Damaged(
        f"The state {path} is damaged: {finding}.\n"
        "Move its folder away to start afresh, which reads the logs from their beginning and so writes their"
        " sessions again (with the same ids). Add --from end to skip what the logs hold now."
    )


def newer(path: Path, version: int, known: int) -> TailsessError:
    return TailsessError(
        f"The state {path} is from a newer tailsess (format {version}; this one reads up to {known}).\n"
        "Upgrade tailsess, or move the folder away to start afresh."
    )
