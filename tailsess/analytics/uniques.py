"""How many different users there were: a set while that is small, then a HyperLogLog sketch."""

# Compiled by mypyc.

import struct
from typing import Any, Final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from xxhash import xxh3_64_digest

EXACT_USERS: Final = 10_000
_REGISTER_BITS: Final = 15
_MOST_WAITING: Final = 64 << 10


def user_hash(identity: bytes) -> int:
    """62 bits, which compiled code handles without allocating. They are stored, so this must never change."""
    return read_i64_le(xxh3_64_digest(identity), 0) >> 2


def _library() -> Any:
    # It brings numpy, so a daemon whose sets stay small never pays for it.
    import datasketches

    return datasketches


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}q", data)


class Uniques:
    def __init__(self) -> None:
        self._hashes: set[int] = set()
        self._sketch: Any = None
        # Added one by one between other work, nearly every hash would miss the processor's cache.
        self._waiting = BytesWriter()

    def exact(self) -> bool:
        self._absorb()
        return self._sketch is None

    def count(self) -> int:
        if self.exact():
            return len(self._hashes)
        estimate: float = self._sketch.get_estimate()
        return max(EXACT_USERS + 1, round(estimate))

    def add(self, user: int) -> None:
        write_i64_le(self._waiting, user)
        if len(self._waiting) >= _MOST_WAITING:
            self._absorb()

    def merge(self, other: "Uniques") -> None:
        if not other.exact():
            self._start_sketch()
            union = _library().hll_union(_REGISTER_BITS)
            union.update(self._sketch)
            union.update(other._sketch)
            self._sketch = union.get_result(_library().HLL_8)
        else:
            self._take(other._hashes)

    def pack(self) -> tuple[bytes, bytes]:
        """The set as little-endian words, and the sketch in DataSketches' own format. One is empty."""
        if self.exact():
            return struct.pack(f"<{len(self._hashes)}q", *self._hashes), b""
        return b"", self._sketch.serialize_compact()

    def _absorb(self) -> None:
        if len(self._waiting):
            self._take(set(_words(self._waiting.getvalue())))
            self._waiting = BytesWriter()

    def _take(self, hashes: set[int]) -> None:
        if self._sketch is not None:
            self._feed_sketch(hashes)
            return
        self._hashes.update(hashes)
        if len(self._hashes) > EXACT_USERS:
            self._start_sketch()

    def _start_sketch(self) -> None:
        if self._sketch is None:
            self._sketch = _library().hll_sketch(_REGISTER_BITS, _library().HLL_8)
            self._feed_sketch(self._hashes)
            self._hashes = set()

    def _feed_sketch(self, hashes: set[int]) -> None:
        update = self._sketch.update
        for user in hashes:
            update(user)


def unpack_uniques(hashes: bytes, sketch: bytes) -> Uniques:
    """Raises ValueError if either is damaged."""
    uniques = Uniques()
    try:
        uniques._hashes = set(_words(hashes))
        if sketch:
            uniques._sketch = _library().hll_sketch.deserialize(sketch)
    except (struct.error, IndexError, RuntimeError) as error:
        raise ValueError(str(error)) from None
    return uniques
