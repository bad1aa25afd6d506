"""What is added to records on request. An enricher's module is imported only when it is asked for."""

from tailsess.config.settings import Settings
from tailsess.sessions.extension import Extension

AGENT_FIELDS = ("browser", "browser_version", "os", "device")
CAMPAIGN_FIELDS = ("utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content")
PLACE_FIELDS = ("country", "city", "asn", "as_org")


def added_fields(settings: Settings) -> tuple[str, ...]:
    """The fields that session records gain. Requests gain them too, all but `click_path`."""
    return (
        *(AGENT_FIELDS if "browser" in settings.enrich else ()),
        *(CAMPAIGN_FIELDS if "campaign" in settings.enrich else ()),
        *(PLACE_FIELDS if settings.geoip else ()),
        *(("click_path",) if "path" in settings.enrich else ()),
    )


def enrichers(settings: Settings) -> list[Extension]:
    """These go before every other extension: rules may read their fields, and places need whole addresses."""
    found: list[Extension] = []
    if "browser" in settings.enrich:
        from tailsess.analytics.enrich_agent import describe_agent
        from tailsess.analytics.enrich_lookup import Lookup

        found.append(Lookup("agent", AGENT_FIELDS, describe_agent))
    if "campaign" in settings.enrich:
        from tailsess.analytics.enrich_campaign import campaign_of
        from tailsess.analytics.enrich_lookup import Lookup

        found.append(Lookup("query", CAMPAIGN_FIELDS, campaign_of))
    if settings.geoip:
        from tailsess.analytics.enrich_lookup import Lookup
        from tailsess.analytics.enrich_place import Atlas

        found.append(Lookup("ip", PLACE_FIELDS, Atlas(settings.geoip).locate))
    if "path" in settings.enrich:
        from tailsess.analytics.enrich_path import ClickPaths

        found.append(ClickPaths(settings.max_click_path))
    return found
