"""The counters of @DebugSession."""

# Compiled by mypyc.

from typing import Final

from tailsess.rules.limits import MAX_COUNTER_VALUE_LENGTH, MAX_COUNTER_VALUES

_OTHER: Final = "(other)"


class Counter:
    def __init__(self) -> None:
        self.plain: int | None = None
        """None if it is only ever counted by value."""
        self.by_value: dict[str, int] = {}

    def add(self) -> None:
        self.plain = (self.plain or 0) + 1

    def add_value(self, value: str) -> None:
        if len(value) > MAX_COUNTER_VALUE_LENGTH:
            value = value[:MAX_COUNTER_VALUE_LENGTH]
        count = self.by_value.get(value, 0)
        if not count and len(self.by_value) >= MAX_COUNTER_VALUES:
            value = _OTHER
            count = self.by_value.get(value, 0)
        self.by_value[value] = count + 1

    def resume(self, earlier: "Counter") -> None:
        self.by_value = earlier.by_value
        if earlier.plain:
            self.plain = earlier.plain

    def figures(self, name: str) -> dict[str, int]:
        figures = {} if self.plain is None else {name: self.plain}
        for value, count in self.by_value.items():
            figures[f"{name}-{value}"] = count
        return figures
