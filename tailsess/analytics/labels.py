"""What every view calls a record's visitor and their software."""

from typing import Any

from tailsess.analytics.enrich_agent import browser_of


def text_of(record: dict[str, Any], name: str) -> str:
    """Rules can put any JSON value under any name."""
    value = record.get(name)
    return "" if value is None else str(value)


def client_label(record: dict[str, Any]) -> str:
    """The address; under another key, that key's first field; failing that, the visitor's hash."""
    if address := text_of(record, "ip"):
        return address
    if "visitor" not in record:
        return text_of(record, "session")[:12]
    names = list(record)
    for name in names[names.index("visitor") + 1 :]:
        if name == "start":
            break
        if name not in ("agent", "host", "profile") and (value := text_of(record, name)):
            return f"↳ {value}" if record.get("parent") else value
    return text_of(record, "visitor")[:12]


def software_label(record: dict[str, Any]) -> str:
    """The bot or the browser, with a question mark for a browser that behaves like a bot."""
    if bot := text_of(record, "bot"):
        return bot
    agent = text_of(record, "agent")
    browser = browser_of(agent) if agent else None
    # A narrow column would show "Mobile S…".
    name = browser.removeprefix("Mobile ").removesuffix(" Mobile") if browser else agent
    return f"{name or 'bot'}?" if record.get("suspect") else name
