"""Country, city and network, from files in MaxMind's format."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tailsess.errors import UsageError

try:
    import maxminddb
except ImportError:
    raise UsageError("--geoip needs an extra: in a clone, pip install '.[geoip]'.") from None

# Where each of `PLACE_FIELDS` is found: in MaxMind's own files first, then in the flat ones of others.
_PLACES = (
    ("country.iso_code", "country_code", "country"),
    ("city.names.en", "city"),
    ("autonomous_system_number", "traits.autonomous_system_number", "asn"),
    ("autonomous_system_organization", "traits.autonomous_system_organization", "as_name"),
)


class Atlas:
    """Several files read as one. For each field, the first file that has it wins."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._readers = [_open(path) for path in paths]
        self.locate = lru_cache(maxsize=65536)(self._locate)

    def _locate(self, address: str) -> tuple[Any, ...]:
        entries = [_entry(reader, address.removeprefix("::ffff:")) for reader in self._readers]
        country, city, asn, owner = (_first(entries, places) for places in _PLACES)
        if isinstance(asn, str):
            asn = int(digits) if (digits := asn.removeprefix("AS")).isdecimal() else None
        return country, city, asn, owner


def _open(path: str) -> maxminddb.Reader:
    try:
        return maxminddb.open_database(path)
    except OSError as error:
        raise UsageError(f"Cannot read the --geoip file {path}: {error.strerror}.") from None
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise UsageError(f"{path} is not a MaxMind-format database: give the unpacked .mmdb file.") from None


def _entry(reader: maxminddb.Reader, address: str) -> object:
    try:
        return reader.get(address)
    except (ValueError, TypeError, maxminddb.InvalidDatabaseError):
        return None  # A host name, IPv6 in a file without it, or a damaged entry.


def _first(entries: list[object], places: tuple[str, ...]) -> str | int | None:
    for entry in entries:
        for place in places:
            value = entry
            for step in place.split("."):
                value = value.get(step) if isinstance(value, dict) else None
            if value and isinstance(value, str | int):
                return value
    return None
