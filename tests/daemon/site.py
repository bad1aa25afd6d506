"""A web server and its logrotate, for tests that check the daemon against what was written."""

import gzip
import os
import shutil


class LogWriter:
    """`style` is rename, copytruncate, or holes: copytruncate under a writer that keeps its offset."""

    def __init__(self, path, style, compress, dated, now):
        self.path, self.style, self.compress, self.dated, self.now = path, style, compress, dated, now
        self.rotations = 0
        self.descriptor = None
        self.reopen()
        self._touch(path)

    def reopen(self):
        self.close()
        append = 0 if self.style == "holes" else os.O_APPEND
        self.descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | append)

    def close(self):
        if self.descriptor is not None:
            os.close(self.descriptor)

    def write(self, data):
        os.write(self.descriptor, data)
        self._touch(self.descriptor)

    def rotate(self):
        """After a rename, writing goes on in the old file until `reopen`."""
        if self.rotations and self.compress == "delayed":
            self._compress(self._newest_rotated())
        if not self.dated:
            for number in range(self.rotations, 0, -1):
                for suffix in ("", ".gz"):
                    if os.path.exists(old := f"{self.path}.{number}{suffix}"):
                        os.rename(old, f"{self.path}.{number + 1}{suffix}")
        self.rotations += 1
        if self.style == "rename":
            os.rename(self.path, self._newest_rotated())
            self.path.touch()
        else:
            shutil.copyfile(self.path, self._newest_rotated())
            self._touch(self._newest_rotated())
            os.truncate(self.path, 0)
        self._touch(self.path)

    def finish_rotation(self):
        if self.style == "rename":
            self.reopen()
        if self.compress == "at once":
            self._compress(self._newest_rotated())

    def _newest_rotated(self):
        if self.dated:
            return f"{self.path}-2030{self.rotations // 28 + 1:02}{self.rotations % 28 + 1:02}"
        return f"{self.path}.1"

    def _compress(self, name):
        with open(name, "rb") as plain, gzip.open(f"{name}.gz", "wb", 1) as packed:
            shutil.copyfileobj(plain, packed)
        shutil.copystat(name, f"{name}.gz")
        os.unlink(name)

    def _touch(self, file):
        os.utime(file, (self.now(), self.now()))
