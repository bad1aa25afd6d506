"""Options for the HTTP API and the hourly figures."""

from dataclasses import dataclass

from tailsess.config.option import option, text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ServingOptions:
    listen: str | None = option(None, text, "HOST:PORT", "Serve the API, metrics and page.", commands="run")
