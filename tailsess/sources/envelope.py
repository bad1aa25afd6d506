"""Syslog headers (RFC 3164 and RFC 5424), and what `tailsess ship` puts in them.

    <134>1 2026-05-28T20:26:40Z web1 tailsess ORIGIN OFFSET.KEY - the line as it was logged

ORIGIN names one run of the shipper. OFFSET counts the run's lines. KEY is a hash of the visitor.
A log with a header has it, percent-encoded, in place of the dash, so that any line can be read by itself.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from time import gmtime, strftime
from urllib.parse import quote_from_bytes, unquote_to_bytes

from tailsess.sources.funnel import Run

_ORIGIN = rb"[0-9a-f]{16}"
_OFFSET = rb"\d{1,15}"
_MESSAGE = re.compile(
    rb"""(?: <\d{1,3}> (?:
        1\ [^ \n]++\ ([^ \n]{1,255}+\ [^ \n]{1,255}+)\  # version, time, then host and program
        (?: (?<=\ tailsess\ )(%b)\ (%b)\.[0-9a-f]*+ | [^ \n]++\ [^ \n]++ )\  # process and message id
        (?: - | \[head@32473\ line="([^"\n]*+)"\] | (?:\[(?:[^]"\n]++|"(?:[^"\\\n]++|\\.)*+")*+\])++ )
        \ ?(?:\xef\xbb\xbf)?
      | (?: [A-Z][a-z]{2}\ [ \d]?\d\ \d\d:\d\d:\d\d | \d{4}-\d\d-\d\dT[^ \n]++ )\  # time
        ( [^ \n:[]{1,255}+(?=(?:\[\d*\])?:\ ) | [^ \n]{1,255}+\ [^ \n:[]{1,255}+ )  # [host] program
        (?:\[\d*\])?:?\ ?
    )? )? (.*)\n"""
    % (_ORIGIN, _OFFSET),
    re.VERBOSE,
)
_SENDER = itemgetter(0, 1, 3, 4)
_TIME = re.compile(rb"<\d{1,3}>1 (\d{4}-[\x21-\x7e]+) ")
_KAFKA_ORIGIN = re.compile(rb"([\x21-\x7e]{1,255})/(%b)/(%b)" % (_ORIGIN, _OFFSET))
_ORIGIN_HEADER, _HEAD_HEADER = "tailsess-origin", "tailsess-head"

KafkaHeaders = list[tuple[str, bytes]]


def open_syslog(messages: bytes) -> Iterator[Run]:
    """`messages` has one on each line. One without a header that is understood is taken whole."""
    for (sender, origin, head, old_sender), group in groupby(_MESSAGE.findall(messages), _SENDER):
        _, _, offsets, _, _, lines = zip(*group, strict=True)
        name = (sender or old_sender).decode(errors="replace")
        yield Run(name, lines, origin, offsets, unquote_to_bytes(head) if head else b"")


def is_shipped(start: bytes) -> bool:
    return bool(next(open_syslog(start + b"\n")).origin)


def last_time(messages: bytes) -> float | None:
    """In seconds since 1970, if the last message's header has a time with a year."""
    match = _TIME.match(messages, messages.rfind(b"\n", 0, -1) + 1)
    try:
        return datetime.fromisoformat(match[1].decode()).timestamp() if match else None
    except (ValueError, OverflowError):
        return None


def structured_data(head: bytes) -> bytes:
    # 32473 is the enterprise number that RFC 5612 leaves free for anyone's examples.
    return b'[head@32473 line="%b"]' % quote_from_bytes(head, safe="#:,;|()").encode() if head else b"-"


def before_offset(second: int, host: bytes, origin: bytes) -> bytes:
    """`second` is the line's own time, or 0 if that is not known."""
    time = strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(second)).encode() if 0 < second < 1 << 37 else b"-"
    return b"<134>1 %b %b tailsess %b " % (time, host, origin)


def after_offset(key: bytes, data: bytes, line: bytes) -> bytes:
    return b".%b %b %b\n" % (key, data, line)


def to_kafka(message: bytes) -> tuple[bytes | None, bytes, KafkaHeaders]:
    """The key, the bare line and the headers, for a message that the shipper made."""
    _, _, host, _, origin, mark, rest = message[:-1].split(b" ", 6)
    offset, _, key = mark.partition(b".")
    headers = [(_ORIGIN_HEADER, b"/".join((host, origin, offset)))]
    if rest.startswith(b"-"):
        return key or None, rest[2:], headers
    _, head, line = rest.split(b'"', 2)
    return key or None, line[2:], [*headers, (_HEAD_HEADER, unquote_to_bytes(head))]


def open_kafka(messages: Sequence[tuple[bytes, KafkaHeaders | None]]) -> Iterator[Run]:
    """Takes values and their headers."""
    for (host, origin, head), group in groupby(map(_open_message, messages), itemgetter(0, 1, 2)):
        _, _, _, offsets, lines = zip(*group, strict=True)
        yield Run(host.decode(), lines, origin, offsets, head)


def _open_message(message: tuple[bytes, KafkaHeaders | None]) -> tuple[bytes, bytes, bytes, bytes, bytes]:
    value, headers = message
    line, named = value.removesuffix(b"\n"), dict(headers or ())
    if match := _KAFKA_ORIGIN.fullmatch(named.get(_ORIGIN_HEADER) or b""):
        return match[1], match[2], named.get(_HEAD_HEADER) or b"", match[3], line
    return b"", b"", b"", b"", line
