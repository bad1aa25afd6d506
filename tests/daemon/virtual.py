"""An event loop whose time jumps to the next timer, and whose threads are timers too."""

import asyncio
import selectors


class _Selector(selectors.SelectSelector):
    def __init__(self):
        super().__init__()
        self.time = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock: nothing is scheduled"
        self.time += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """`latency` gives the seconds before a blocking call takes effect, and again before it returns."""

    def __init__(self, latency=lambda: 0.0005):
        self._virtual = _Selector()
        super().__init__(self._virtual)
        self._latency = latency
        self._busy_until = {}
        self.around_call = lambda function, done: None

    def time(self):
        return self._virtual.time

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()

        def settle(outcome, value):
            if not future.done():
                outcome(value)

        def call():
            self.around_call(function, False)
            try:
                result = (future.set_result, function(*arguments))
            except Exception as error:
                result = (future.set_exception, error)
            self.around_call(function, True)
            self.call_later(self._latency(), settle, *result)

        # An executor of one's own has one thread, so its calls keep their order.
        start = max(self.time(), self._busy_until.get(executor, 0) if executor else 0) + self._latency()
        self._busy_until[executor] = start + 1e-6
        self.call_at(start, call)
        return future


def run_virtually(coroutine):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(coroutine)
