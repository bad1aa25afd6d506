"""Lines that no format could read: which are no fault, and what is wrong with the rest."""

import re

from tailsess.formats.headers import split_names

_CHATTER = b"|".join(
    (
        rb"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d(?:\.\d+)?\s+(?:\[[a-z]+\]|[A-Z]{4,5}\t)",  # nginx, Caddy
        rb"nginx: |/docker-entrypoint\.sh: |\d\d-[\w.-]+\.(?:env)?sh: ",  # nginx's container
        rb"\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[|AH\d{5}: ",  # Apache's error log
        rb"\[(?:NOTICE|WARNING|ALERT)\] ",  # HAProxy
        rb"(?:Proxy|Server|backend) \S+ (?:started|stopped|is|has)\b",  # HAProxy
        rb"\S+:\d+ \[[\w/:.]+\] [^\s/]+/\S+: |Connect from \S+ to ",  # HAProxy, with no request
        rb"\[[\d :.-]+\]\[\d+\]\[[a-z]+\]",  # Envoy
        rb"[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ ",  # ingress-nginx
        rb'time="[^"]+" level=|\S+ (?:TRC|DBG|INF|WRN|ERR) ',  # Traefik
    )
)
_REQUEST = rb"\b(?:GET|POST|HEAD|PUT|DELETE|OPTIONS|PATCH)\W{1,3}(?:/|http)| HTTP/\d"
_LOOKED_AT = 4096


def harmless_kind(line: bytes, wrapped: bool) -> str | None:
    """A container or syslog carries all that a server says, so there only a failed request is a fault."""
    if not line.strip(b' \t\r,;|"'):
        return "blank"
    if line.startswith(b"#") or re.fullmatch(rb'"?sep=."?', line):
        return "header"
    if re.match(_CHATTER, line[:_LOOKED_AT]):
        return "chatter"
    is_event = line.startswith(b"{") or re.search(_REQUEST, line[:_LOOKED_AT])
    return "chatter" if wrapped and not is_event else None


def explain_unknown(line: bytes, family: str) -> str:
    start = line[:_LOOKED_AT]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or 0 < len(start) // 3 < start.count(0):
        return "it is UTF-16 or not text: save the file as UTF-8"
    if b"\r" in start.strip():
        return "lines end in a bare carriage return: save the file with LF or CRLF line ends"
    if re.match(rb"\[?\s*(\{|$)", start) and family in ("auto", "json"):
        return "it is not one whole JSON object: write each event on one line"
    if family in ("auto", "csv"):
        if not re.search(rb"\d\d", start) and split_names(start):
            return "as a header it names no time column: name that with --field time=NAME"
        if family != "auto":
            return "no header that names a time column came before it: add one, or give --columns"
        return "it is in no known format: describe it with --format, or name a table's columns with --columns"
    if family == "w3c":
        return "no #Fields line came before it"
    return "it does not match the format given with --format"
