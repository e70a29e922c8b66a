"""A column of byte strings that point into one buffer: splitting, comparing and hashing."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Counts, Mask, Words, offsets_of, view_buffer
from patternmill.data.strings.scan import (
    LOOK_AHEAD,
    WINDOW,
    ByteSet,
    find,
    leading_word,
    match_window,
    shared_length,
)
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import lowest_bit, popcount, prefetch

LINE_ENDS: ByteSet = ((10, 10), (13, 13))
WHITE_SPACE: ByteSet = ((9, 13), (32, 32))

_OFFSET_TYPES = {
    pa.string(): np.int32,
    pa.binary(): np.int32,
    pa.large_string(): np.int64,
    pa.large_binary(): np.int64,
}
_SPACE, _TAB = b" \t"
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


def as_bytes(text: bytes) -> Bytes:
    return view_buffer(pa.py_buffer(text), np.uint8, len(text))


class Spans(NamedTuple):
    """String r is data[starts[r]:ends[r]]. Strings may overlap, and lie in any order."""

    data: Bytes
    starts: Counts
    ends: Counts

    @classmethod
    def packed(cls, data: Bytes, offsets: Counts) -> "Spans":
        return cls(data, offsets[:-1], offsets[1:])

    @classmethod
    def of(cls, strings: Iterable[bytes]) -> "Spans":
        """For a handful of strings."""
        strings = list(strings)
        lengths = np.array([len(string) for string in strings], np.int64)
        return cls.packed(as_bytes(b"".join(strings) + bytes(WINDOW)), offsets_of(lengths))

    @classmethod
    def from_arrow(cls, column: pa.Array) -> "Spans":
        """Text, bytes or values of fixed width, as they lie in memory. They fill `data` exactly."""
        kind, buffers = column.type, column.buffers()
        if kind not in _OFFSET_TYPES:
            width = kind.byte_width
            data = view_buffer(buffers[1], np.uint8, len(column) * width, column.offset * width)
            return cls.packed(data, np.arange(len(column) + 1, dtype=np.int64) * width)
        if not len(column):
            return cls.packed(as_bytes(b""), np.zeros(1, np.int64))
        bounds = view_buffer(buffers[1], _OFFSET_TYPES[kind], len(column) + 1, column.offset)
        first, last = int(bounds[0]), int(bounds[-1])
        bounds = (bounds - first if first else bounds).astype(np.int64, copy=False)
        return cls.packed(view_buffer(buffers[2], np.uint8, last - first, first), bounds)

    def to_arrow(self, kind: pa.DataType | None = None) -> pa.Array:
        """Only for strings that lie end to end, as `packed` and `paste` leave them."""
        buffers = [None, pa.py_buffer(self.offsets()), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(kind or pa.large_binary(), self.size, buffers)

    @property
    def size(self) -> int:
        return len(self.starts)

    def offsets(self) -> Counts:
        """Where each of the strings that lie end to end starts, and last where they end."""
        return np.append(self.starts, self.ends[-1] if self.size else 0)

    def lengths(self) -> Counts:
        return self.ends - self.starts

    def item(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def items(self) -> list[bytes]:
        """For a handful of strings."""
        return [self.item(row) for row in range(self.size)]

    def take(self, rows: Array | slice) -> "Spans":
        if isinstance(rows, slice) or rows.dtype == np.bool_:
            return Spans(self.data, self.starts[rows], self.ends[rows])
        return Spans(self.data, self.starts.take(rows), self.ends.take(rows))

    def partition(self, separator: bytes) -> tuple["Spans", "Spans"]:
        """What stands before and after the first separator. Without one, all stands before."""
        places = np.empty(self.size, np.int64)
        _find_first(self, ord(separator), places)
        return self._replace(ends=places), self._replace(starts=np.minimum(places + 1, self.ends))

    def rpartition(self, separator: bytes) -> tuple["Spans", "Spans"]:
        """What stands before and after the last separator. Without one, all stands after."""
        places = np.empty(self.size, np.int64)
        _find_after_last(self, ord(separator), places)
        return self._replace(ends=np.maximum(places - 1, self.starts)), self._replace(starts=places)

    def strip(self) -> "Spans":
        """Without the spaces and tabs at either end."""
        stripped = Spans(self.data, self.starts.copy(), self.ends.copy())
        _strip(stripped)
        return stripped

    def changes(self) -> Mask:
        """Whether each string differs from the one before it. The first does."""
        changed = np.ones(self.size, np.bool_)
        _compare_neighbours(self, changed)
        return changed

    def hashes(self) -> Words:
        """The same in every process, as a partitioner needs."""
        hashed = np.empty(self.size, np.uint64)
        _hash_all(self, hashed)
        return hashed


def split(data: Bytes, separators: ByteSet) -> Spans:
    """The longest runs of bytes that hold no separator. None is empty."""
    openings, closings = np.empty((2, len(data) // 64 + 1), np.uint64)
    starts, ends = np.empty((2, _mark_runs(data, separators, openings, closings)), np.int64)
    _list_bits(openings, starts)
    _list_bits(closings, ends)
    return Spans(data, starts, ends)


def split_evenly(data: Bytes, width: int) -> Spans:
    return Spans.packed(data, np.arange(0, len(data) + 1, width, dtype=np.int64))


@kernel
def _mark_runs(data: Bytes, separators: ByteSet, openings: Words, closings: Words) -> int:
    """Set a bit where a run starts, and one just past its end. Returns the number of runs."""
    runs = 0
    carried = np.uint64(0)
    for word in range(len(openings)):
        low = match_window(data, 64 * word, separators)
        inside = ~(low | match_window(data, 64 * word + WINDOW, separators) << np.uint64(WINDOW))
        follows_inside = inside << np.uint64(1) | carried
        openings[word] = inside & ~follows_inside
        closings[word] = follows_inside & ~inside
        carried = inside >> np.uint64(63)
        runs += popcount(openings[word])
    return runs


@kernel
def _list_bits(bitmap: Words, positions: Counts) -> None:
    listed = 0
    for word in range(len(bitmap)):
        bits = bitmap[word]
        while bits:
            positions[np.uint64(listed)] = 64 * word + lowest_bit(bits)
            listed += 1
            bits &= bits - np.uint64(1)


@kernel
def _find_first(spans: Spans, byte: int, places: Counts) -> None:
    for row in range(len(places)):
        places[row] = find(spans.data, spans.starts[row], spans.ends[row], ((byte, byte),))


@kernel
def _find_after_last(spans: Spans, byte: int, places: Counts) -> None:
    for row in range(len(places)):
        place = spans.ends[row]
        while place > spans.starts[row] and spans.data[np.uint64(place - 1)] != byte:
            place -= 1
        places[row] = place


@kernel
def _strip(spans: Spans) -> None:
    data, starts, ends = spans
    for row in range(len(starts)):
        while starts[row] < ends[row] and (data[starts[row]] == _SPACE or data[starts[row]] == _TAB):
            starts[row] += 1
        while starts[row] < ends[row] and (data[ends[row] - 1] == _SPACE or data[ends[row] - 1] == _TAB):
            ends[row] -= 1


@inline
def equal(spans: Spans, row: int, other: int) -> bool:
    start, other_start = spans.starts[np.uint64(row)], spans.starts[np.uint64(other)]
    length = spans.ends[np.uint64(row)] - start
    if length != spans.ends[np.uint64(other)] - other_start:
        return False
    return bool(shared_length(spans.data, start, spans.data, other_start, length) == length)


@inline
def precedes(spans: Spans, row: int, others: Spans, other: int) -> bool:
    """Whether a string is below another one, in unsigned byte order."""
    start, other_start = spans.starts[np.uint64(row)], others.starts[np.uint64(other)]
    length, other_length = spans.ends[np.uint64(row)] - start, others.ends[np.uint64(other)] - other_start
    same = shared_length(spans.data, start, others.data, other_start, min(length, other_length))
    if same == min(length, other_length):
        return bool(length < other_length)
    return bool(spans.data[np.uint64(start + same)] < others.data[np.uint64(other_start + same)])


@kernel
def _compare_neighbours(spans: Spans, changed: Mask) -> None:
    for row in range(1, len(changed)):
        prefetch(spans.data, spans.starts[min(row + LOOK_AHEAD, len(changed) - 1)])
        changed[row] = not equal(spans, row, row - 1)


@inline
def _scramble(word: np.uint64) -> np.uint64:
    word *= _SCRAMBLER
    return word ^ word >> np.uint64(32)


@kernel
def _hash_all(spans: Spans, hashed: Words) -> None:
    """Takes 16 bytes a step, so that most words need one step and the loop is predictable."""
    for row in range(len(hashed)):
        start, end = spans.starts[row], spans.ends[row]
        state = np.uint64(end - start) * _SCRAMBLER
        while start < end:
            state = _scramble(state ^ leading_word(spans.data, start, end))
            state = _scramble(state ^ leading_word(spans.data, start + 8, end))
            start += 16
        hashed[row] = state
