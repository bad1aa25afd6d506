"""A record that spans several lines, held until it is whole."""

from tailsess.formats.lines import MAX_LINE


class Pieces:
    def __init__(self, text: bytes = b"", lines: int = 0) -> None:
        self.text = bytearray(text)
        """Stops growing just past the length limit."""
        self.lines = lines

    def add(self, piece: bytes) -> None:
        self.text += piece[: MAX_LINE + 1 - len(self.text)]
        self.lines += 1
