"""What a session is, said as plainly as possible: sort each visitor's requests, and cut at the gaps."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

COMPARED = (
    "ip", "agent", "start", "end", "duration", "requests", "pages", "bytes", "errors",
    "entry", "exit", "referrer"
)  # fmt: skip
ASSET = re.compile(r"\.(css|js|map|png|jpe?g|gif|ico|svg|ttf|woff2?|eot|otf|mp4|webm|swf)$", re.IGNORECASE)


class Hit(NamedTuple):
    time: int
    """Seconds since 1970."""
    ip: str = "192.0.2.1"
    path: str = "/"
    status: int = 200
    size: int = 10
    referrer: str | None = None
    agent: str | None = "Demo/1"

    def line(self):
        stamp = datetime.fromtimestamp(self.time, UTC)
        month = "JanFebMarAprMayJunJulAugSepOctNovDec"[stamp.month * 3 - 3 :][:3]
        return (
            f'{self.ip} - - [{stamp:%d}/{month}/{stamp:%Y:%H:%M:%S} +0000] "GET {self.path} HTTP/1.1" '
            f'{self.status} {self.size} "{self.referrer or "-"}" "{self.agent or "-"}"\n'
        ).encode()


def log_of(hits):
    return b"".join(hit.line() for hit in hits)


def cut(hits, timeout=1800, max_duration=86400):
    """Lists of hits, one a session."""
    by_visitor = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: hit.time):
        visits = by_visitor[hit.ip, hit.agent]
        continues = visits and hit.time - visits[-1][-1].time <= timeout
        if continues and (max_duration is None or hit.time - visits[-1][0].time <= max_duration):
            visits[-1].append(hit)
        else:
            visits.append([hit])
    return [visit for visits in by_visitor.values() for visit in visits]


def sessions(hits, timeout=1800, max_duration=86400):
    """Compare with `comparable(records)`."""
    return comparable(_describe(visit) for visit in cut(hits, timeout, max_duration))


def comparable(records):
    """Sessions without what depends on the run (ids, reason, order)."""
    return sorted(({name: record[name] for name in COMPARED} for record in records), key=repr)


def records_in(json_lines):
    return [json.loads(line) for line in json_lines.splitlines()]


def _describe(visit):
    first, last = visit[0], visit[-1]
    paths = [hit.path.partition("?")[0] for hit in visit if hit.status // 100 == 2 or hit.status == 304]
    pages = [path for path in paths if not ASSET.search(path)]
    return {
        "ip": first.ip,
        "agent": first.agent,
        "start": _rfc3339(first.time),
        "end": _rfc3339(last.time),
        "duration": last.time - first.time,
        "requests": len(visit),
        "pages": len(pages),
        "bytes": sum(hit.size for hit in visit),
        "errors": sum(hit.status >= 400 for hit in visit),
        "entry": pages[0] if pages else None,
        "exit": pages[-1] if pages else None,
        "referrer": first.referrer and re.split("[?#]", first.referrer)[0],
    }


def _rfc3339(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
