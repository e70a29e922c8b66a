"""The key columns of a table as one string of bytes a row, which kernels hash and compare."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types

from patternmill.data.arrays import Array, Bytes, Counts, list_parts, single, to_numpy, view_buffer
from patternmill.errors import InputError, suggestion
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import intrinsic

_NO_OFFSETS = np.empty(0, np.int64)


class Keys(NamedTuple):
    """Key r is data[offsets[r]:offsets[r + 1]] or, where there are no offsets, the r-th `width` bytes."""

    data: Bytes
    offsets: Counts
    width: int
    n_rows: int


@inline
def key_span(keys: Keys, row: int) -> tuple[int, int]:
    """Where a key starts, and its length."""
    if len(keys.offsets) == 0:
        return row * keys.width, keys.width
    start = keys.offsets[np.uint64(row)]
    return start, keys.offsets[np.uint64(row + 1)] - start


@intrinsic
def _load_big_endian(typing_context: Any, data: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, args[0]).data, [args[1]])
        return builder.bswap(builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1))

    return types.uint64(data, types.int64), generate


@inline
def leading_word(data: Bytes, start: int, length: int) -> np.uint64:
    """The first eight of `length` bytes, padded with zeros, as a number that orders as they do."""
    word = np.uint64(0)
    if start + 8 <= len(data):
        word = _load_big_endian(data, start)
    else:
        for step in range(len(data) - start):
            word |= np.uint64(data[start + step]) << np.uint64(56 - 8 * step)
    return word if length >= 8 else word & ~(~np.uint64(0) >> np.uint64(8 * length))


@inline
def compare_keys(keys: Keys, row: int, others: Keys, other: int) -> int:
    """Negative, zero or positive, as the first key is lower than, equal to or higher than the second."""
    start, length = key_span(keys, row)
    other_start, other_length = key_span(others, other)
    for step in range(0, min(length, other_length), 8):
        word = leading_word(keys.data, start + step, length - step)
        other_word = leading_word(others.data, other_start + step, other_length - step)
        if word != other_word:
            return -1 if word < other_word else 1
    return length - other_length


def equality_keys(rows: pa.Table, columns: Sequence[str]) -> Keys:
    """Keys that are equal where the rows are. A single column is not copied."""
    return _joined([_column_bytes(key_column(rows, name), ordered=False) for name in columns], ())


def order_keys(rows: pa.Table, sort: Sequence[str]) -> Keys:
    """Keys that, compared as unsigned bytes, order as the rows do. A minus before a name means falling."""
    parts = [_column_bytes(key_column(rows, name.removeprefix("-")), ordered=True) for name in sort]
    return _joined(parts, [place for place, name in enumerate(sort) if name.startswith("-")])


def keys_to_arrow(keys: Keys) -> pa.Array:
    offsets = keys.offsets if len(keys.offsets) else np.arange(keys.n_rows + 1) * keys.width
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(keys.data)]
    return pa.Array.from_buffers(pa.large_binary(), keys.n_rows, buffers)


def value_bytes(column: pa.Array) -> Keys:
    """The bytes of a column of text, binary or fixed-width values, as they lie in memory."""
    kind, buffers = column.type, column.buffers()
    if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        width = np.int32 if kind in (pa.string(), pa.binary()) else np.int64
        offsets = view_buffer(buffers[1], width, len(column) + 1, column.offset).astype(np.int64, copy=False)
        first, last = (int(offsets[0]), int(offsets[-1])) if len(column) else (0, 0)
        data = view_buffer(buffers[2], np.uint8, last - first, first)
        return Keys(data, offsets - first if first else offsets, 0, len(column))
    size = kind.byte_width
    data = view_buffer(buffers[1], np.uint8, len(column) * size, column.offset * size)
    return Keys(data, _NO_OFFSETS, size, len(column))


def key_column(rows: pa.Table, name: str) -> pa.Array:
    if name not in rows.column_names:
        raise InputError(f"The rows have no column {name!r}.{suggestion(name, rows.column_names)}")
    column = single(rows[name])
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.null_count:
        raise InputError(f"The column {name!r} is a key, so it may hold no nulls.")
    return column


def _column_bytes(column: pa.Array, ordered: bool) -> Keys:
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        offsets, values = list_parts(column)
        if pa.types.is_primitive(values.type) and not values.null_count:
            flat = _column_bytes(values, ordered)
            return Keys(flat.data, offsets * flat.width, 0, len(column))
    if pa.types.is_nested(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        raise InputError(f"A key must be a number, a time, text, bytes or a list of numbers, not {kind}.")
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return value_bytes(column.cast(pa.large_binary()))
    if not pa.types.is_primitive(kind):
        return value_bytes(column)
    numbers = np.ascontiguousarray(to_numpy(column))
    if numbers.dtype.kind == "f":  # one zero and one NaN
        numbers = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(numbers.dtype)
    numbers = _rising_bits(numbers) if ordered else numbers
    return Keys(numbers.view(np.uint8), _NO_OFFSETS, numbers.itemsize, len(column))


def _rising_bits(numbers: Array) -> Array:
    """Big-endian unsigned numbers in the same order."""
    bits = numbers.view(f"u{numbers.itemsize}")
    sign = bits.dtype.type(1 << (8 * numbers.itemsize - 1))
    if numbers.dtype.kind == "f":
        bits = np.where(bits & sign, ~bits, bits | sign)
    elif numbers.dtype.kind == "i":
        bits = bits ^ sign
    return bits.astype(bits.dtype.newbyteorder(">"))


def _joined(parts: Sequence[Keys], falling: Sequence[int]) -> Keys:
    """Each row's parts end to end.

    A part of varying length is closed by 0 0, and writes its own zeros as 0 1, so that it ends before any
    longer one that it begins. The last part needs that only if it is falling, where all bits are flipped.
    """
    if len(parts) == 1 and not falling:
        return parts[0]
    n_rows = parts[0].n_rows
    closed = [
        len(part.offsets) > 0 and (place < len(parts) - 1 or place in falling)
        for place, part in enumerate(parts)
    ]
    ends = np.zeros(n_rows + 1, np.int64)
    for part, is_closed in zip(parts, closed, strict=True):
        _add_lengths(part, is_closed, ends[1:])
    offsets = np.cumsum(ends)
    data, cursors = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
    for place, part in enumerate(parts):
        _append(part, closed[place], 255 * (place in falling), cursors, data)
    if any(len(part.offsets) for part in parts):
        return Keys(data, offsets, 0, n_rows)
    return Keys(data, _NO_OFFSETS, sum(part.width for part in parts), n_rows)


@kernel
def _add_lengths(part: Keys, closed: bool, lengths: Counts) -> None:
    for row in range(part.n_rows):
        start, length = key_span(part, row)
        if closed:
            for byte in part.data[start : start + length]:
                length += byte == 0
            length += 2
        lengths[row] += length


@kernel
def _append(part: Keys, closed: bool, flip: int, cursors: Counts, data: Bytes) -> None:
    for row in range(part.n_rows):
        start, length = key_span(part, row)
        end = cursors[row]
        for byte in part.data[start : start + length]:
            data[np.uint64(end)] = byte ^ flip
            end += 1
            if closed and byte == 0:
                data[np.uint64(end)] = 1 ^ flip
                end += 1
        if closed:
            data[end] = data[end + 1] = flip
            end += 2
        cursors[row] = end
