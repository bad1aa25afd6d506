"""The job of `run` and `top`: making sessions."""

import os
from collections.abc import Callable, Sequence

from tailsess.assemble import build_pipeline, reconfigure
from tailsess.config.settings import Settings
from tailsess.daemon.rereading import rewind_unread_logs
from tailsess.errors import UsageError
from tailsess.sessions.extension import Extension
from tailsess.sinks.sink import Sink
from tailsess.sources.setup import make_sources
from tailsess.sources.source import Source
from tailsess.status import Status, counted
from tailsess.store.store import Store


class SessionJob:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        extensions: Sequence[Extension] = (),
        make_sinks: Callable[[Settings], list[Sink]] = lambda settings: [],
    ) -> None:
        self._secret = None if settings.anonymize_secret else store.settle("secret", os.urandom(32))
        self._extensions = extensions
        self._make_sinks = make_sinks
        self.stage = build_pipeline(
            settings, secret=self._secret, durable=bool(store.folder), extensions=extensions
        )
        # Otherwise addresses already in the state would come out after they were meant to be hidden.
        if (kept := store.settle("anonymize", settings.anonymize.encode()).decode()) != settings.anonymize:
            raise UsageError(
                f"The state in {store.folder} was kept with --anonymize {kept}, and cannot go on with"
                f" {settings.anonymize}: delete it or name another --state-dir, and add --from end."
            )
        rewind_unread_logs(store, settings)

    def make_sources(self, settings: Settings) -> list[Source]:
        return make_sources(settings)

    def make_sinks(self, settings: Settings) -> list[Sink]:
        return self._make_sinks(settings)

    def reconfigure(self, settings: Settings) -> None:
        reconfigure(self.stage, settings, secret=self._secret, extensions=self._extensions)

    def figures(self) -> Status:
        return counted(self.stage)
