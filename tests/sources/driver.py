"""Drives a file source by `poll` alone, on a loop whose time is set by hand and which has no threads."""

import asyncio

from tailsess.sessions.chunk import Progress
from tailsess.sources.files import FileSource


class StillLoop(asyncio.SelectorEventLoop):
    now = 1000.0

    def time(self):
        return self.now

    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


class Driver:
    """Stands for the daemon: `lines` and `saved` are committed together, and a crash undoes the rest."""

    def __init__(self, *patterns, **options):
        self.loop = StillLoop()
        self.patterns = patterns
        self.options = options
        self.saved = {}
        self.chunks = []
        self.uncommitted = []
        self.source = None
        self.start()

    def start(self, *patterns):
        self.stop()
        self.patterns = patterns or self.patterns
        self.source = FileSource([str(pattern) for pattern in self.patterns], watch=False, **self.options)
        self.loop.run_until_complete(self.source.open(dict(self.saved), lambda: None))

    def stop(self):
        """Without a commit."""
        if self.source:
            self.loop.run_until_complete(self.source.close())
        self.source, self.uncommitted = None, []

    def poll(self, wanted=lambda stream: True):
        polled = self.loop.run_until_complete(self.source.poll(wanted))
        self.uncommitted += polled.chunks
        return polled

    def commit(self):
        self.saved = {name: value for name, value in (self.saved | self.source.changes()).items() if value}
        chunks, self.uncommitted = self.uncommitted, []
        self.chunks += chunks
        return b"".join(chunk.data for chunk in chunks)

    def read(self, after=0):
        """Everything new, once `after` seconds have passed."""
        self.loop.now += after
        for _ in range(2000):
            if self.poll().at_end:
                return self.commit()
            self.loop.now += 0.1
        raise AssertionError("the source never reached its end")

    @property
    def lines(self):
        return b"".join(chunk.data for chunk in self.chunks).splitlines(keepends=True)

    @property
    def open_streams(self):
        last = {chunk.stream: chunk.progress for chunk in self.chunks}
        return {stream for stream, progress in last.items() if progress is not Progress.FINISHED}

    def close(self):
        self.stop()
        self.loop.close()
