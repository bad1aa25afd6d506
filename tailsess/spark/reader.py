"""Before the shuffle: lines are parsed, keyed and anonymized where they lie, then parted among the shards."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy
from msgspec import msgpack

from tailsess.formats.batch import Batch
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.spark.messages import Piece
from tailsess.spark.recipe import Recipe, Worker
from tailsess.spark.split import Share, split


class Origin(NamedTuple):
    """A part of a file, or a partition of any other input."""

    source: str
    offset: int
    is_file: bool
    """A file's lines keep their order. Any others are put in the order of their stamps."""
    head: bytes = b""


def read(recipe: Recipe, runs: Iterable[tuple[Origin, bytes]]) -> Iterator[tuple[int, bytes]]:
    """From runs of whole lines to packed pieces, each with its shard."""
    worker = Worker(recipe)
    pipeline = worker.pipeline
    number = 0
    for origin, chunk in _chunks(runs):
        pipeline.feed(chunk, 0)
        lane = pipeline.stream(chunk.stream, chunk.label).lane
        arrivals, lane.arrivals, lane.queued = lane.arrivals, [], 0
        pipeline.drain(0)
        for arrival in arrivals:
            number += 1
            yield from enumerate(
                map(msgpack.encode, _pieces(arrival.batch, origin, number, recipe.settings.shards))
            )
    if results := worker.results():
        yield 0, msgpack.encode(Piece("", (0, 0), results=results))


def _chunks(runs: Iterable[tuple[Origin, bytes]]) -> Iterator[tuple[Origin, Chunk]]:
    current: Origin | None = None
    for origin, lines in runs:
        if current is not None and origin != current:
            yield current, _chunk(current, b"", Progress.FINISHED)
        yield origin, _chunk(origin, lines, Progress.MORE, b"" if origin == current else origin.head)
        current = origin
    if current is not None:
        yield current, _chunk(current, b"", Progress.FINISHED)


def _chunk(origin: Origin, lines: bytes, progress: Progress, head: bytes = b"") -> Chunk:
    label = f"{origin.source} from byte {origin.offset}" if origin.offset else origin.source
    return Chunk(label, label, lines, progress, head=head)


def _pieces(batch: Batch, origin: Origin, number: int, shards: int) -> Iterator[Piece]:
    times = numpy.array(list(map(batch.time, range(batch.count()))))
    order = numpy.arange(len(times)) if origin.is_file else numpy.argsort(times, kind="stable")
    shares = [Share() for _ in range(shards)]
    split(batch, order.tolist(), shares)

    times, span = times[order], None
    if len(times) > 1:  # One stray stamp can be neither the later of two neighbours' nor the earlier.
        earlier, later = numpy.minimum(times[:-1], times[1:]), numpy.maximum(times[:-1], times[1:])
        span = int(later.min()), int(earlier.max())
    source = origin.source if origin.is_file else f"{origin.source}, run {number}"
    for share in shares:
        yield Piece(source, (origin.offset, number), share.pack(), span, int(times[-1]), origin.is_file)
