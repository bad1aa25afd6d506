"""Campaign parameters, from a request's query."""

from urllib.parse import unquote_plus

from tailsess.analytics.enrich import CAMPAIGN_FIELDS

LONGEST_VALUE = 256


def campaign_of(query: str) -> list[str | None]:
    """The first value of each of `CAMPAIGN_FIELDS`, in whatever case its name is written."""
    found: dict[str, str] = {}
    for parameter in query.removeprefix("?").split("&"):
        name, _, value = parameter.partition("=")
        # Links pasted from HTML keep their `&amp;`.
        if (name := name.lower().removeprefix("amp;")) in CAMPAIGN_FIELDS and value:
            found.setdefault(name, unquote_plus(value)[:LONGEST_VALUE])
    return [found.get(name) for name in CAMPAIGN_FIELDS]
