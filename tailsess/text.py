"""A stranger's text, made safe to show."""


def printable(text: str) -> str:
    """Spell out control, direction and other invisible characters, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
