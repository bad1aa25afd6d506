"""The counters of @DebugSession."""

# Compiled by mypyc.

from typing import Final

from mypy_extensions import i64

from tailsess.rules.limits import MAX_COUNTER_VALUE_LENGTH, MAX_COUNTER_VALUES

_OTHER: Final = "(other)"


class Count:
    def __init__(self) -> None:
        self.total: i64 = 0


class Counter:
    def __init__(self) -> None:
        self.plain: i64 = 0
        self.has_plain = False
        """False if it is only ever counted by value."""
        self.by_value: dict[str, Count] = {}

    def add_value(self, value: str) -> None:
        if len(value) > MAX_COUNTER_VALUE_LENGTH:
            value = value[:MAX_COUNTER_VALUE_LENGTH]
        count = self.by_value.get(value)
        if count is None:
            is_full = len(self.by_value) >= MAX_COUNTER_VALUES
            count = self.by_value.setdefault(_OTHER if is_full else value, Count())
        count.total += 1

    def resume(self, earlier: "Counter") -> None:
        self.plain, self.by_value = earlier.plain, earlier.by_value

    def figures(self, name: str) -> dict[str, int]:
        figures: dict[str, int] = {name: self.plain} if self.has_plain else {}
        for value, count in self.by_value.items():
            figures[f"{name}-{value}"] = count.total
        return figures
