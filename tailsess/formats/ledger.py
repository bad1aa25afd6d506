"""The account of a chunk's lines that gave no row."""

# Compiled by mypyc.

from typing import Final, final

from mypy_extensions import i64

from tailsess.formats.plan import Skip

_SAMPLES: Final = 5
_SAMPLE_LENGTH: Final = 1000


@final
class Ledger:
    def __init__(self) -> None:
        self.skipped: dict[str, int] = {}
        self.passed_over: dict[str, int] = {}
        self.samples: list[Skip] = []

    def pass_over(self, kind: str, lines: i64) -> None:
        if lines:
            self.passed_over[kind] = self.passed_over.get(kind, 0) + lines

    def skip(self, reason: str) -> bool:
        """Count a line, and say whether it is wanted as a sample."""
        self.skipped[reason] = self.skipped.get(reason, 0) + 1
        return len(self.samples) < _SAMPLES

    def add_sample(self, line_number: i64, reason: str, explanation: str, line: bytes) -> None:
        self.samples.append(Skip(line_number, reason, explanation, line[:_SAMPLE_LENGTH]))
