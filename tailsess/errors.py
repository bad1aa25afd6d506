"""Errors that end a command with a message in place of a traceback, split by whose fault they are."""


class TailsessError(Exception):
    """The work could not be done. The message says where, and what to do."""

    exit_status = 1


class UsageError(TailsessError):
    """The options, the config or the rules are wrong. Holds every problem found, one sentence each."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems
