"""`top LOG`: the dashboard on a daemon of its own, which keeps no state and writes nothing."""

import dataclasses
import sys
from collections import deque

from rich.text import Text

from tailsess import log
from tailsess.analytics.figures import Figures
from tailsess.analytics.overview import Overview, Query
from tailsess.config.settings import Settings
from tailsess.daemon.daemon import Daemon
from tailsess.daemon.process import serve
from tailsess.daemon.sessions import SessionJob
from tailsess.service import Handle
from tailsess.sessions.pipeline import Pipeline
from tailsess.store.scratch import ScratchArchive
from tailsess.store.store import Store
from tailsess.tui.top.app import Top

MOST_MESSAGES = 50


def watch_logs(settings: Settings) -> None:
    settings = dataclasses.replace(settings, enrich=(*settings.enrich, "path"), emit=("sessions",))
    figures = Figures(settings, ScratchArchive())
    messages: deque[str] = deque(maxlen=MOST_MESSAGES)

    async def dashboard(handle: Handle) -> None:
        async def fetch(query: Query) -> Overview:
            return figures.overview(handle.pipeline, query, handle.now(), handle.status())

        def tell(line: str) -> None:
            messages.append(line)
            app.clear_notifications()  # A burst of warnings would cover the screen.
            app.notify(Text.from_ansi(line).plain, markup=False)

        app = Top(fetch, " ".join(settings.logs))
        log.redirect(tell)
        try:
            with handle.subscribe(figures.note_records):
                await app.show()
        finally:
            log.redirect(None)
            for line in messages:
                print(line, file=sys.stderr)

    def build(store: Store) -> Daemon[Pipeline]:
        return Daemon(SessionJob(settings, store, figures.extensions), settings, store, [dashboard])

    serve(None, build, lambda: settings)
