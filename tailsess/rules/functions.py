"""The functions that a rule can call. Each gives null if any argument is null."""

import ipaddress
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import DecodeError, json

from tailsess.rules.limits import MAX_NESTING, MAX_TEXT, longest_match
from tailsess.rules.nodes import TOO_LONG, Refusal
from tailsess.rules.values import EQUAL, in_range, kind_of, order, to_number, to_text

_URL = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*)?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?")
_URL_START = re.compile(r"[/?]|[A-Za-z][A-Za-z0-9+.-]*://")


class Function(NamedTuple):
    run: Callable[..., object]
    usage: str
    kinds: str
    """A letter an argument: a `t`ext, a `n`umber, `a`ny value, or a constant `p`attern or net`w`ork."""
    optional: int = 0


def _whole(number: float) -> int:
    if number != int(number) or not in_range(int(number)):
        raise Refusal("expected a whole number")
    return int(number)


def _length(value: object) -> int:
    if not isinstance(value, str | list | dict):
        raise Refusal(f"{kind_of(value)} has no length")
    return len(value)


def _substring(text: str, start: float, length: float = MAX_TEXT) -> str:
    first = _whole(start)
    return text[first - 1 if first > 0 else first :][: max(0, _whole(length))]


def _replace(text: str, old: str, new: str) -> str:
    if old and text.count(old) * (len(new) - len(old)) > MAX_TEXT:
        raise Refusal(TOO_LONG)
    return text.replace(old, new) if old else text


def _split(text: str, separator: str) -> list[str]:
    return text.split(separator) if separator else list(text)


def _join(items: object, separator: str) -> str:
    if not isinstance(items, list):
        raise Refusal(f"expected a list, not {kind_of(items)}")
    if len(items) * len(separator) > MAX_TEXT:
        raise Refusal(TOO_LONG)
    return separator.join(_to_string(item) for item in items if item is not None)


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, list):
        return any(item is not None and order(item, part) == EQUAL for item in whole)
    if isinstance(whole, str | dict) and (text := to_text(part)) is not None:
        return text in whole
    raise Refusal(f"cannot look for {kind_of(part)} in {kind_of(whole)}")


def _get(whole: object, which: object) -> object:
    if isinstance(whole, dict) and isinstance(which, str):
        return whole.get(which)
    if isinstance(whole, list) and (number := to_number(which)) is not None:
        position = _whole(number)
        return whole[position - (position > 0)] if 0 < abs(position) <= len(whole) else None
    raise Refusal(f"cannot look up {kind_of(which)} in {kind_of(whole)}")


def _extract(text: str, pattern: Any) -> str | None:
    if len(text) > (longest := longest_match(pattern.programsize)):
        raise Refusal(f"this pattern reads at most {longest:,} characters")
    match = pattern.search(text.encode())
    found: bytes | None = match and match[1 if pattern.groups else 0]
    return None if found is None else found.decode(errors="replace")


def _round(number: float, digits: float = 0) -> float:
    """Halves go away from zero, as in SQL."""
    from decimal import ROUND_HALF_UP, Context, Decimal

    if not 0 <= (places := _whole(digits)) <= 15:
        raise Refusal("expected 0 to 15 digits")
    if isinstance(number, int):
        return number
    rounded = Decimal(str(number)).quantize(Decimal(10) ** -places, ROUND_HALF_UP, Context(prec=400))
    return float(rounded) if places else _whole(int(rounded))


def _to_string(value: object) -> str:
    return value if isinstance(value, str) else _to_json(value)


def _to_json(value: object) -> str:
    try:
        return json.encode(value).decode()
    except RecursionError:
        raise Refusal("the value is nested too deeply") from None


def _from_json(text: str) -> object:
    try:
        value = json.decode(text)
    except (DecodeError, RecursionError):
        raise Refusal("the text is not JSON") from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [item for item in level if isinstance(item, list | dict)]
        if not nested:
            return value
        level = [inner for item in nested for inner in (item.values() if isinstance(item, dict) else item)]
    raise Refusal(f"the JSON is nested more than {MAX_NESTING} deep")


def _url_part(url: str, part: str) -> str | None:
    # Not urlsplit, which takes a request for //a/b to be one for /b on the host a.
    match = _URL.match(url)
    return match[part] or None if match else None


def _url_host(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        raise Refusal("the text is not a URL") from None


def _path_segment(url: str, position: float) -> object:
    return _get([segment for segment in (_url_part(url, "path") or "").split("/") if segment], position)


def _query_param(url_or_query: str, name: str) -> str | None:
    query = _url_part(url_or_query, "query") if _URL_START.match(url_or_query) else url_or_query
    if not query:
        return None
    return next((value for key, value in parse_qsl(query, keep_blank_values=True) if key == name), None)


def _cookie(header: str, name: str) -> str | None:
    # Not http.cookies, which drops the whole header at the first value that it dislikes.
    for pair in header.split(";"):
        key, equals, value = pair.partition("=")
        if equals and key.strip() == name:
            return value.strip().strip('"')
    return None


def _in_network(address: str, network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> bool:
    try:
        return ipaddress.ip_address(address) in network
    except ValueError:
        return False  # Some logs name the client's host.


FUNCTIONS = {
    function.usage.partition("(")[0]: function
    for function in (
        Function(str.lower, "lower(text)", "t"),
        Function(str.upper, "upper(text)", "t"),
        Function(str.strip, "trim(text)", "t"),
        Function(_length, "length(text or list)", "a"),
        Function(_substring, "substring(text, start[, length])", "tnn", optional=1),
        Function(_replace, "replace(text, old, new)", "ttt"),
        Function(str.startswith, "startsWith(text, prefix)", "tt"),
        Function(str.endswith, "endsWith(text, suffix)", "tt"),
        Function(_contains, "contains(text or list, part)", "aa"),
        Function(_extract, "regexpExtract(text, 'pattern')", "tp"),
        Function(_split, "split(text, separator)", "tt"),
        Function(_join, "join(list, separator)", "at"),
        Function(_get, "get(list or object, position or key)", "aa"),
        Function(_url_host, "urlHost(url)", "t"),
        Function(lambda url: _url_part(url, "path"), "urlPath(url)", "t"),
        Function(lambda url: _url_part(url, "query"), "urlQuery(url)", "t"),
        Function(unquote, "urlDecode(text)", "t"),
        Function(_path_segment, "pathSegment(url, position)", "tn"),
        Function(_query_param, "queryParam(url or query, name)", "tt"),
        Function(_cookie, "cookie(header, name)", "tt"),
        Function(_in_network, "inNetwork(address, 'network')", "tw"),
        Function(abs, "abs(number)", "n"),
        Function(lambda number: _whole(math.floor(number)), "floor(number)", "n"),
        Function(_round, "round(number[, digits])", "nn", optional=1),
        Function(lambda number: number, "toNumber(text)", "n"),
        Function(_to_string, "toString(value)", "a"),
        Function(_to_json, "toJson(value)", "a"),
        Function(_from_json, "fromJson(text)", "t"),
    )
}
