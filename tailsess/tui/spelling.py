"""Figures and strangers' text, spelt to fit a terminal's cells."""

from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from tailsess.text import printable


def fit(text: str, width: int) -> str:
    """Harmless, and at most `width` cells wide."""
    # Cut before escaping, so that a huge value costs no more than a short one.
    longest = 4 * width + 1
    shown = printable(text[:longest])
    if len(text) < longest and cells(shown) <= width:
        return shown
    return set_cell_size(shown, width - 1).rstrip() + "…" if width > 0 else ""


@lru_cache(maxsize=2048)
def _padded(text: str, width: int) -> str:
    shown = fit(text, width)
    return shown + " " * (width - cells(shown))


def pad(text: str, width: int) -> str:
    """Harmless, and exactly `width` cells wide."""
    return _padded(text[: 4 * width + 1], width)


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def span(seconds: float) -> str:
    """`450ms`, `42s`, `4m22s`, `1h05m` or `2d03h`."""
    if 0 < seconds < 1:
        return f"{int(seconds * 1000)}ms"
    minutes, second = divmod(max(0, int(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d{hour:02}h" if days < 100 else f"{days}d"
    if hours:
        return f"{hour}h{minute:02}m"
    return f"{minute}m{second:02}s" if minute else f"{second}s"


def brief(count: float) -> str:
    """At most four characters, rounded down: `9999`, `12k`, `3.4M`."""
    if count < 10_000:
        return str(int(count))
    for unit in "kMG":
        count /= 1000
        if count < 1000:
            return f"{int(count * 10) / 10}{unit}" if count < 10 else f"{int(count)}{unit}"
    return f"{int(count / 1000)}T"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
