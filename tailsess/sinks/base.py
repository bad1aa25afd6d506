"""What every sink has: a name, and a way to report trouble and wait it out."""

import asyncio
import os
import random
import ssl

from tailsess import log

FIRST_DELAY = 0.1
LONGEST_DELAY = 5.0


class BaseSink:
    def __init__(self, name: str) -> None:
        self.name = name
        self.problem: str | None = None
        self._delay = FIRST_DELAY

    def failed(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("Cannot deliver; records are kept and retried", sink=self.name, problem=problem)
        self.problem = problem

    def recovered(self) -> None:
        if self.problem:
            log.info("Delivering again", sink=self.name)
        self.problem = None
        self._delay = FIRST_DELAY

    async def back_off(self) -> None:
        delay, self._delay = self._delay, min(2 * self._delay, LONGEST_DELAY)
        await asyncio.sleep(delay * random.uniform(0.8, 1))  # Many hosts should not all return at once.


def describe(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message.rstrip('.')}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason or error}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    return "timed out" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
