"""Replay with every kind of statement active at once."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row

EVENTS = 1_000_000
GOAL = 400_000

RULES = """
@Session("Visit")
select visitor_id as _pk_, at as _timestamp_, idle as _duration_
from Request(visitor_id is not null and at is not null);

@SubSession("Area")
select area as _pk_ from Request(screen is not null);

@UpdateState
select screen as last_screen from Request;

@UpdateCounter("articles")
select * from Request(kind = 'article');

@AppendState(name="screens", colname="screen", unique=true)
select screen from Request;

@UpdateMetadata
select address from Request(session.eventCount = 1);

@UpdateMetadata
select came_from from Request(session.eventCount = 1);

@UpdateDuration
select 60000 as _duration_ from Request(session.botEventCount = 1);

@DecorateEvent
select metadata.string('came_from') as source from Request(metadata.string('came_from') is not null);

@DecorateEvent
select metadata.string('came_from') as origin from Request(metadata.string('came_from') is not null);

@DecorateEvent
select session.string('last_screen') as screen_before from Request(session.string('last_screen') is not null);

@DebugSession(counter="referred")
select * from Request(came_from is not null);

@DebugSession(counter="referred", colname="came_from")
select came_from from Request(came_from is not null);
"""


def measure(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(EVENTS)
    rules = bench.fresh("every_kind.epl")
    rules.write_text(RULES)
    events = _events(bench.traffic("caddy", count))
    cost = bench.cost([*bench.tailsess, "replay", events, "--rules", rules])
    with (bench.folder / "stdout").open() as records:
        counted = sum(record["requests"] for record in map(json.loads, records) if "parent" not in record)
    if counted != count:
        raise RuntimeError(f"The sessions hold {counted:,} of {count:,} events.")
    yield Row(
        f"replay of {count:,} JSON events under {RULES.count('@')} statements, of every kind",
        f"{count / cost.wall:,.0f} events a second ({cost})",
        f"{GOAL:,} a second",
        count / cost.wall >= GOAL,
    )


def _events(caddy_log: Path) -> Path:
    """The same traffic as an application's event stream, which only rules can key and date."""
    path = caddy_log.with_suffix(".events")
    if not path.exists():
        draft = path.with_suffix(".tmp")
        with caddy_log.open() as lines, draft.open("w") as out:
            out.writelines(
                json.dumps(_event(json.loads(line)), separators=(",", ":")) + "\n" for line in lines
            )
        draft.rename(path)
    return path


def _event(entry: dict) -> dict:
    request = entry["request"]
    screen = request["uri"].partition("?")[0]
    kind = screen.split("/")[1]
    return {
        "visitor_id": "v" + request["client_ip"].replace(".", "x"),
        "at": round(entry["ts"] * 1000),
        "idle": 1_800_000,
        "area": "shop" if kind == "item" else "magazine",
        "screen": screen,
        "kind": kind,
        "address": request["client_ip"],
        "agent": request["headers"]["User-Agent"][0],
        "came_from": request["headers"].get("Referer", [None])[0],
    }
