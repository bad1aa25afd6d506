"""How many different users there were: a set while that is small, then a HyperLogLog sketch."""

# Compiled by mypyc.

import struct
from typing import Any, Final

from librt.strings import read_i64_le
from xxhash import xxh3_64_digest

EXACT_USERS: Final = 10_000
_REGISTER_BITS: Final = 15


def user_hash(identity: bytes) -> int:
    """62 bits, which compiled code handles without allocating. They are stored, so this must never change."""
    return read_i64_le(xxh3_64_digest(identity), 0) >> 2


def _library() -> Any:
    # It brings numpy, so a daemon whose sets stay small never pays for it.
    import datasketches

    return datasketches


class Uniques:
    def __init__(self) -> None:
        self._hashes: set[int] = set()
        self._sketch: Any = None

    def exact(self) -> bool:
        return self._sketch is None

    def count(self) -> int:
        if self._sketch is None:
            return len(self._hashes)
        estimate: float = self._sketch.get_estimate()
        return max(EXACT_USERS + 1, round(estimate))

    def add(self, user: int) -> None:
        if self._sketch is not None:
            self._sketch.update(user)
            return
        self._hashes.add(user)
        if len(self._hashes) > EXACT_USERS:
            self._start_sketch()

    def merge(self, other: "Uniques") -> None:
        if other._sketch is not None:
            self._start_sketch()
            union = _library().hll_union(_REGISTER_BITS)
            union.update(self._sketch)
            union.update(other._sketch)
            self._sketch = union.get_result(_library().HLL_8)
        elif self._sketch is not None:
            self._feed_sketch(other._hashes)
        else:
            self._hashes.update(other._hashes)
            if len(self._hashes) > EXACT_USERS:
                self._start_sketch()

    def pack(self) -> tuple[bytes, bytes]:
        """The set as little-endian words, and the sketch in DataSketches' own format. One is empty."""
        if self._sketch is None:
            return struct.pack(f"<{len(self._hashes)}q", *self._hashes), b""
        return b"", self._sketch.serialize_compact()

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
        uniques._hashes = set(struct.unpack(f"<{len(hashes) // 8}q", hashes))
        if sketch:
            uniques._sketch = _library().hll_sketch.deserialize(sketch)
    except (struct.error, IndexError, RuntimeError) as error:
        raise ValueError(str(error)) from None
    return uniques
