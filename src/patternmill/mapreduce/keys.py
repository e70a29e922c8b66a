"""The key columns of a table as one string of bytes a row, which kernels hash and compare."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Bytes, Counts, list_parts, offsets_of, single, to_numpy
from patternmill.data.strings.spans import Spans, split_evenly
from patternmill.errors import InputError, suggestion
from patternmill.runtime.compiler import kernel


def equality_keys(rows: pa.Table, columns: Sequence[str]) -> Spans:
    """Keys that are equal where the rows are. A single column is not copied."""
    return _joined([key_column(rows, name) for name in columns], (), ordered=False)


def order_keys(rows: pa.Table, sort: Sequence[str]) -> Spans:
    """Keys that, compared as unsigned bytes, order as the rows do. A minus before a name means falling."""
    falling = [place for place, name in enumerate(sort) if name.startswith("-")]
    return _joined([key_column(rows, name.removeprefix("-")) for name in sort], falling, ordered=True)


def key_column(rows: pa.Table, name: str) -> pa.Array:
    if name not in rows.column_names:
        raise InputError(f"The rows have no column {name!r}.{suggestion(name, rows.column_names)}")
    column = single(rows[name])
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.null_count:
        raise InputError(f"The column {name!r} is a key, so it may hold no nulls.")
    return column


def _column_bytes(column: pa.Array, ordered: bool) -> Spans:
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        offsets, values = list_parts(column)
        if pa.types.is_primitive(values.type) and not values.null_count:
            numbers = _key_numbers(values, ordered)
            return Spans.packed(numbers.view(np.uint8), offsets * numbers.itemsize)
    if pa.types.is_nested(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        raise InputError(f"A key must be a number, a time, text, bytes or a list of numbers, not {kind}.")
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return Spans.from_arrow(column.cast(pa.large_binary()))
    if not pa.types.is_primitive(kind):
        return Spans.from_arrow(column)
    numbers = _key_numbers(column, ordered)
    return split_evenly(numbers.view(np.uint8), numbers.itemsize)


def _key_numbers(column: pa.Array, ordered: bool) -> Array:
    numbers = np.ascontiguousarray(to_numpy(column))
    if numbers.dtype.kind == "f":  # one zero and one NaN
        numbers = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(numbers.dtype)
    return _rising_bits(numbers) if ordered else numbers


def _rising_bits(numbers: Array) -> Array:
    """Big-endian unsigned numbers in the same order."""
    bits = numbers.view(f"u{numbers.itemsize}")
    sign = bits.dtype.type(1 << (8 * numbers.itemsize - 1))
    if numbers.dtype.kind == "f":
        bits = np.where(bits & sign, ~bits, bits | sign)
    elif numbers.dtype.kind == "i":
        bits = bits ^ sign
    return bits.astype(bits.dtype.newbyteorder(">"))


def _joined(columns: Sequence[pa.Array], falling: Sequence[int], ordered: bool) -> Spans:
    """Each row's parts end to end.

    A part of varying length is closed by 0 0, and writes its own zeros as 0 1, so that it ends before any
    longer one that it begins. The last part needs that only if it is falling, where all bits are flipped.
    """
    parts = [_column_bytes(column, ordered) for column in columns]
    if len(parts) == 1 and not falling:
        return parts[0]
    closed = [
        not _has_fixed_width(column.type) and (place < len(parts) - 1 or place in falling)
        for place, column in enumerate(columns)
    ]
    lengths = np.zeros(parts[0].size, np.int64)
    for part, is_closed in zip(parts, closed, strict=True):
        _add_lengths(part, is_closed, lengths)
    offsets = offsets_of(lengths)
    data, cursors = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
    for place, part in enumerate(parts):
        _append(part, closed[place], 255 * (place in falling), cursors, data)
    return Spans.packed(data, offsets)


def _has_fixed_width(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind) or pa.types.is_fixed_size_binary(kind))


@kernel
def _add_lengths(part: Spans, closed: bool, lengths: Counts) -> None:
    for row in range(len(lengths)):
        lengths[row] += part.ends[row] - part.starts[row]
        if closed:
            for byte in part.data[part.starts[row] : part.ends[row]]:
                lengths[row] += byte == 0
            lengths[row] += 2


@kernel
def _append(part: Spans, closed: bool, flip: int, cursors: Counts, data: Bytes) -> None:
    for row in range(len(cursors)):
        end = cursors[row]
        for byte in part.data[part.starts[row] : part.ends[row]]:
            data[np.uint64(end)] = byte ^ flip
            end += 1
            if closed and byte == 0:
                data[np.uint64(end)] = 1 ^ flip
                end += 1
        if closed:
            data[end] = data[end + 1] = flip
            end += 2
        cursors[row] = end
