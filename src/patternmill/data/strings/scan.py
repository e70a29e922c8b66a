"""Reading, searching and copying bytes many at a time. Only compiled code can call these.

The intrinsics touch memory unchecked. Each has one wrapper, which takes a bytewise path near the end
of an array, so no array needs padding.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from patternmill.data.arrays import Bytes
from patternmill.runtime.compiler import helper, inline
from patternmill.runtime.intrinsics import intrinsic, lowest_bit

# A set of bytes, as inclusive ranges.
ByteSet: TypeAlias = tuple[tuple[int, int], ...]

WINDOW = 32
#: How many rows ahead to prefetch.
LOOK_AHEAD = 24
_BYTE, _INT = ir.IntType(8), ir.IntType(32)
_VECTOR = ir.VectorType(_BYTE, WINDOW)
_ALL_BITS = np.uint64(2**64 - 1)


def _address(context: Any, builder: Any, array_type: Any, place: Any, kind: Any = _BYTE) -> Any:
    array, index = place
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@intrinsic
def _load_word(typing_context: Any, data: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, data, args, ir.IntType(64)), align=1)

    return types.uint64(data, types.int64), generate


@intrinsic
def _match_window(typing_context: Any, data: Any, start: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def spread(value: Any) -> Any:
            lane = builder.insert_element(_VECTOR(None), builder.trunc(value, _BYTE), _INT(0))
            return builder.shuffle_vector(lane, lane, ir.VectorType(_INT, WINDOW)(None))

        window = builder.load(_address(context, builder, data, args[:2], _VECTOR), align=1)
        found = ir.VectorType(ir.IntType(1), WINDOW)(None)
        for pair in cgutils.unpack_tuple(builder, args[2]):
            low, high = cgutils.unpack_tuple(builder, pair)
            inside = builder.icmp_unsigned(
                "<=", builder.sub(window, spread(low)), spread(builder.sub(high, low))
            )
            found = builder.or_(found, inside)
        return builder.zext(builder.bitcast(found, ir.IntType(WINDOW)), ir.IntType(64))

    return types.uint64(data, types.int64, wanted), generate


@intrinsic
def _copy(typing_context: Any, target: Any, at: Any, source: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into = _address(context, builder, target, args[:2])
        cgutils.raw_memcpy(builder, into, _address(context, builder, source, args[2:4]), args[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@intrinsic
def _copy_window(typing_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """Not a memcpy of fixed length: LLVM would merge that with the other one into a single call."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        window = builder.load(_address(context, builder, source, args[2:], _VECTOR), align=1)
        builder.store(window, _address(context, builder, target, args[:2], _VECTOR), align=1)

    return types.void(target, types.int64, source, types.int64), generate


@intrinsic
def reverse_bytes(typing_context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, args: builder.bswap(args[0])


@inline
def leading_word(data: Bytes, start: int, end: int) -> np.uint64:
    """The first eight bytes of data[start:end], the first one lowest, filled up with zeros."""
    length = max(min(end - start, 8), 0)
    if start + 8 > len(data):
        return _word_bytewise(data, start, length)
    half = np.uint64(4 * length)  # a shift by all 64 bits is undefined
    return np.uint64(_load_word(data, start) & ~(_ALL_BITS << half << half))


@helper
def _word_bytewise(data: Bytes, start: int, length: int) -> np.uint64:
    word = np.uint64(0)
    for place in range(length):
        word |= np.uint64(data[start + place]) << np.uint64(8 * place)
    return word


@inline
def match_window(data: Bytes, start: int, wanted: ByteSet) -> np.uint64:
    """A bit for each of the WINDOW bytes from `start` on: set if it is wanted, or past the end of `data`."""
    if start + WINDOW > len(data):
        return _match_bytewise(data, start, wanted)
    return np.uint64(_match_window(data, start, wanted))


@helper
def _match_bytewise(data: Bytes, start: int, wanted: ByteSet) -> np.uint64:
    found = 0
    for place in range(WINDOW):
        for low, high in wanted:
            if start + place >= len(data) or low <= data[start + place] <= high:
                found |= 1 << place
    return np.uint64(found)


@inline
def find(data: Bytes, start: int, end: int, wanted: ByteSet) -> int:
    """The position of the first wanted byte of data[start:end], or `end`."""
    while start < end:
        found = match_window(data, start, wanted)
        if found:
            return min(start + int(lowest_bit(found)), end)
        start += WINDOW
    return end


@inline
def shared_length(first: Bytes, first_start: int, second: Bytes, second_start: int, limit: int) -> int:
    """How many of the `limit` bytes from each start agree before the first that does not."""
    done = 0
    while done < limit:
        first_word = leading_word(first, first_start + done, first_start + limit)
        difference = first_word ^ leading_word(second, second_start + done, second_start + limit)
        if difference:
            return done + (int(lowest_bit(difference)) >> 3)
        done += 8
    return limit


@inline
def append(target: Bytes, at: int, source: Bytes, start: int, end: int) -> int:
    """Copy source[start:end] to target[at:], and return where it ends. Bytes after that may be spoilt."""
    if end - start <= WINDOW and start + WINDOW <= len(source) and at + WINDOW <= len(target):
        _copy_window(target, at, source, start)
    else:
        _copy(target, at, source, start, end - start)
    return at + end - start
