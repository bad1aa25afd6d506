"""A second chance for logs that could not be read, once the options that read them have been corrected."""

from msgspec import msgpack

from tailsess import log
from tailsess.config.settings import Settings
from tailsess.sessions.stream import gave_no_request
from tailsess.sources.files.ledger import rewound
from tailsess.sources.files.source import FileSource
from tailsess.store.store import SPACE, Store


def rewind_unread_logs(store: Store, settings: Settings) -> None:
    """Call before the state is restored. No session has come of these logs, so none can repeat."""
    reading = msgpack.encode(
        (settings.format, settings.columns, settings.field, settings.date_order, settings.key)
    )
    if store.values(SPACE).get("reading") == reading:
        return
    saved = store.values(FileSource.space)
    unread = [
        name for name, data in store.values("streams").items() if name in saved and gave_no_request(data)
    ]
    store.amend(
        {
            SPACE: {"reading": reading},
            "streams": dict.fromkeys(unread),
            FileSource.space: {name: rewound(name, saved[name]) for name in unread},
        }
    )
    if unread:
        log.info("the options have changed, so logs that gave no request are read again", logs=len(unread))
