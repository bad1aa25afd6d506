"""Following files. A stream is one file's contents, under whatever name and in whatever form they now are."""

from tailsess.sources.files.source import FileSource

__all__ = ["FileSource"]
