"""TLS towards a destination. The peer is always verified."""

import ssl

from tailsess.sinks.destination import Destination


def client_context(destination: Destination) -> ssl.SSLContext:
    """Trusts the setting `ca`, else the system's authorities, and presents `cert` and `key` if given."""
    context = ssl.create_default_context(cafile=destination.setting("ca"))
    if certificate := destination.setting("cert"):
        # With no password given, OpenSSL would stop to ask the terminal for one.
        context.load_cert_chain(certificate, destination.setting("key"), password="")
    return context
