"""After the shuffle: one shard's requests go through the pipeline. Nothing here needs Spark."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

from tailsess.errors import UsageError
from tailsess.formats.batch import Batch, Request, extract
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sessions.packing import pack_requests, unpack_requests
from tailsess.sessions.pipeline import Pipeline
from tailsess.sessions.session import END_OF_INPUT, TIMEOUT
from tailsess.spark.clock import Clock, start_clock
from tailsess.spark.messages import Piece, Result
from tailsess.spark.recipe import Recipe, Worker
from tailsess.spark.split import set_aside

_VERSION = 1


class _Saved(Struct):
    """A shard's state in the checkpoint."""

    version: int
    shards: int
    clock: Clock
    values: dict[str, dict[str, bytes]] = {}
    sessions: bytes = b""
    ahead: list[tuple[int, list[Any]]] = []
    """Requests that log time has yet to reach, by the wall time at which they came."""


class Step(NamedTuple):
    results: list[Result]
    state: bytes | None
    wake_at: int | None
    """The wall time at which to step again, if no lines come first."""


def run_to_end(recipe: Recipe, packed: Iterable[bytes]) -> list[Result]:
    """All of a shard of a finished input."""
    pieces, results = _unpack(packed)
    if not pieces:
        return results
    last_lines = {piece.source: piece.last for piece in pieces}  # The end of input bears them out.
    end = max([*last_lines.values(), *(piece.span[1] for piece in pieces if piece.span)])
    worker = Worker(recipe)
    pipeline = worker.pipeline
    strays = _feed_up_to(pipeline, _batches(pieces), end)
    _feed(pipeline, [("strays", extract(strays))])
    pipeline.finish(END_OF_INPUT)
    return results + worker.results()


def step(recipe: Recipe, state: bytes | None, packed: Iterable[bytes], wall: int) -> Step:
    """One micro-batch of a shard of a stream. With no pieces, the stream was silent up to `wall`."""
    pieces, results = _unpack(packed)
    if state is None and not pieces:
        return Step(results, None, None)
    saved = (
        _load(state, recipe) if state else _Saved(_VERSION, recipe.settings.shards, start_clock(pieces, wall))
    )
    worker = Worker(recipe, durable=True)
    pipeline, clock = worker.pipeline, saved.clock
    pipeline.restore(saved.values, [(0, saved.sessions)] if saved.sessions else [])
    terms = pipeline.engine.terms
    if pieces:
        clock.hear(pieces, wall, recipe.settings.idle, terms.lateness)
    now = clock.log_time(wall)

    waiting: list[tuple[int, list[Request]]] = []
    batches: list[tuple[str, Batch]] = []
    for since, requests in saved.ahead:
        later: list[Request] = []
        waiting.append((since, later))
        batches.append((f"since {since}", set_aside(unpack_requests(requests), now + terms.lateness, later)))
    waiting.append((wall, _feed_up_to(pipeline, batches + _batches(pieces), now)))

    patience = clock.idle + terms.timeout + terms.lateness
    wake_times = [] if (deadline := pipeline.next_deadline()) is None else [clock.wall_at(deadline)]
    saved.ahead = []
    for since, later in waiting:
        if later and wall >= since + patience:
            results += _close_strays(recipe, later)
        elif later:
            saved.ahead.append((since, pack_requests(later)))
            wake_times += [since + patience, clock.wall_at(min(request.time() for request in later))]
    _snapshot(pipeline, saved)
    return Step(results + worker.results(), msgpack.encode(saved), min(wake_times, default=None))


def _unpack(packed: Iterable[bytes]) -> tuple[list[Piece], list[Result]]:
    pieces = sorted(
        (msgpack.decode(one, type=Piece) for one in packed), key=lambda one: (one.source, one.place)
    )
    return [one for one in pieces if one.requests], [result for one in pieces for result in one.results]


def _batches(pieces: Sequence[Piece]) -> list[tuple[str, Batch]]:
    return [(piece.source, unpack_requests(piece.requests)) for piece in pieces if piece.requests]


def _feed_up_to(pipeline: Pipeline, batches: list[tuple[str, Batch]], now: int) -> list[Request]:
    """Returns the requests that lie ahead: a shard sees too few lines to tell a jump from a stray."""
    later: list[Request] = []
    horizon = now + pipeline.engine.terms.lateness
    _feed(pipeline, [(source, set_aside(batch, horizon, later)) for source, batch in batches])
    pipeline.advance(now)
    return later


def _feed(pipeline: Pipeline, batches: list[tuple[str, Batch]]) -> None:
    for source, batch in batches:
        pipeline.stream(source, source).lane.push(batch, 0)  # The readers have prepared it.
        pipeline.feed(Chunk(source, source, b"", Progress.FINISHED), 0)


def _close_strays(recipe: Recipe, requests: list[Request]) -> list[Result]:
    """In a pipeline of their own, where their stamps can close no other session."""
    worker = Worker(recipe)
    _feed(worker.pipeline, [("strays", extract(requests))])
    worker.pipeline.finish(TIMEOUT)
    return worker.results()


def _load(state: bytes, recipe: Recipe) -> _Saved:
    saved = msgpack.decode(state, type=_Saved)
    if saved.version > _VERSION:
        raise UsageError("The checkpoint is from a newer release: upgrade tailsess.")
    if saved.shards != recipe.settings.shards:
        raise UsageError(f"The checkpoint has {saved.shards} shards: keep that number, or start a new one.")
    return saved


def _snapshot(pipeline: Pipeline, saved: _Saved) -> None:
    """Spark stores a shard's state whole, so one journal entry holds every open session."""
    changes = pipeline.snapshot()
    saved.sessions = changes.journal
    for space, changed in changes.values.items():
        merged = {**saved.values.get(space, {}), **changed}
        saved.values[space] = {name: value for name, value in merged.items() if value is not None}
