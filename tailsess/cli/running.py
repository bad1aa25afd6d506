"""Putting together the daemon of `run` and `demo`."""

from collections.abc import Callable, Sequence

from tailsess.config.settings import Settings
from tailsess.daemon.daemon import Daemon
from tailsess.daemon.process import serve, state_folder
from tailsess.daemon.sessions import SessionJob
from tailsess.errors import UsageError
from tailsess.service import Service
from tailsess.sessions.extension import Extension
from tailsess.sessions.pipeline import Pipeline
from tailsess.sinks import setup as sink_setup
from tailsess.sinks.sink import Sink
from tailsess.sources.setup import make_sources
from tailsess.store.store import Store


def run(load: Callable[[], Settings], services: Sequence[Service] = ()) -> None:
    settings = load()
    if not make_sources(settings) and not settings.listen:
        raise UsageError("Name a log to follow, as in: tailsess run /var/log/nginx/access.log")
    shows_records = sink_setup.wants_terminal_view(settings)

    def make_sinks(settings: Settings) -> list[Sink]:
        return [sink for sink in sink_setup.make_sinks(settings) if not (shows_records and sink.name == "-")]

    def build(store: Store) -> Daemon[Pipeline]:
        extensions: Sequence[Extension] = ()
        serving: Sequence[Service] = ()
        if store.folder:
            from tailsess.web.setup import analytics_parts

            extensions, serving = analytics_parts(settings, store.values)
        if shows_records:
            from tailsess.tui.live import stream_view

            serving = [*serving, stream_view]
        job = SessionJob(settings, store, extensions, make_sinks)
        daemon = Daemon(job, settings, store, [*serving, *services])
        daemon.outlives_input = bool(settings.listen)
        return daemon

    serve(state_folder(settings, make_sinks(settings)), build, load)
