"""Cuts delimited text into rows and cells.

Arrow's reader needs rows of one width, which files of baskets and hand-edited exports do not have.
A quote opens only at the start of a cell; inside, two quotes stand for one.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types

from patternmill.data.arrays import Array, Bytes, Ids, list_array, offsets_of, to_arrow
from patternmill.data.strings.spans import Spans, as_bytes
from patternmill.formats.distinct import number_strings
from patternmill.formats.text import after_last_line
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import intrinsic, lowest_bit

#: The most bytes of a quoted cell that holds a line break. Past it, a quote was surely left open.
LONGEST_MULTILINE_CELL = 1 << 20

_LF, _CR, _QUOTE, _SPACE, _BACKSLASH = b'\n\r" \\'
_NO_CELL = 0
# So many columns are worth a dictionary each.
_FEW_COLUMNS = 8


class _Marks(NamedTuple):
    """Cell c is text[ends[c - 1] + 1:ends[c]], from c = 1. Row r is the cells firsts[r]:stops[r]."""

    ends: Ids
    firsts: Ids
    stops: Ids


class Rows:
    """The rows of a text, without those that are blank or repeat the header.

    Whole rows end at `consumed`. `open_quote` is where a quote opens that cannot be right, or -1.
    """

    def __init__(self, text: bytes, separator: str, header: bytes = b"") -> None:
        self.text = text
        self._bytes = as_bytes(text)
        marks = _Marks(*(np.empty(len(text) // share + 2, np.int32) for share in (1, 2, 2)))
        rows, self.consumed, self.open_quote = _mark(self._bytes, ord(separator), as_bytes(header), marks)
        self._ends, self._firsts = marks.ends, marks.firsts[:rows]
        self.widths = marks.stops[:rows] - self._firsts

    def __len__(self) -> int:
        return len(self._firsts)

    def span(self, row: int) -> tuple[int, int]:
        first = self._firsts[row]
        return int(self._ends[first - 1]) + 1, int(self._ends[first + self.widths[row] - 1])

    def columns(self, places: Array) -> list[pa.Array]:
        """The cells at these places of each row. A row that is too short has an empty one."""
        wanted = places.astype(np.int32)[:, None]
        cells: Ids = self._firsts + wanted
        if self.widths.min(initial=0) <= wanted.max():
            cells[self.widths <= wanted] = _NO_CELL
        if len(places) <= _FEW_COLUMNS:
            return list(map(self._encoded, cells))
        values = self._cells(cells.ravel())
        return [values.slice(number * len(self), len(self)) for number in range(len(places))]

    def lists(self, start: int = 0, most_rows: int | None = None) -> pa.LargeListArray:
        """The cells of each row, from a place on."""
        counts = np.maximum(self.widths[:most_rows] - start, 0)
        offsets = offsets_of(counts)
        cells = np.repeat((self._firsts[:most_rows] + start - offsets[:-1]).astype(np.int32), counts)
        cells += np.arange(len(cells), dtype=np.int32)
        return list_array(offsets, self._cells(cells))

    def _encoded(self, cells: Ids) -> pa.DictionaryArray:
        spans = Spans(self._bytes, np.empty(len(cells), np.int64), np.empty(len(cells), np.int64))
        _locate(self._ends, cells, spans)
        codes, firsts = number_strings(spans)
        return pa.DictionaryArray.from_arrays(to_arrow(codes), self._cells(cells[firsts]), safe=False)

    def _cells(self, cells: Ids) -> pa.StringArray:
        offsets, letters = np.empty(len(cells) + 1, np.int32), np.empty(len(self.text), np.uint8)
        _gather(self._bytes, self._ends, cells, offsets, letters)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters[: offsets[-1]])]
        return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def row_end(separator: str, text: bytes, starts_row: bool) -> int | None:
    """Where the last whole row ends. Text that may start inside quotes is read both ways."""
    text = text[: after_last_line(text)]
    if b'"' not in text and (starts_row or len(text) > LONGEST_MULTILINE_CELL):
        return len(text)
    outside = Rows(text, separator)
    if starts_row:
        return int(outside.consumed)
    inside = Rows(b'"\n' + text, separator)
    if inside.open_quote >= 0 or inside.consumed - 2 == outside.consumed:
        return int(outside.consumed)
    return int(inside.consumed) - 2 if outside.open_quote >= 0 and inside.consumed else None


@intrinsic
def _equal_bits(typing_context: Any, text: Any, start: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from text[start] on, set where it equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, lanes = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)
        address = builder.gep(context.make_array(text)(context, builder, args[0]).data, [args[1]])
        block = builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)
        one = builder.insert_element(vector(None), builder.trunc(args[2], ir.IntType(8)), lanes.element(0))
        equal = builder.icmp_unsigned("==", block, builder.shuffle_vector(one, one, lanes(None)))
        return builder.bitcast(equal, ir.IntType(64))

    return types.uint64(text, types.int64, types.int64), generate


@inline
def _bits_of(text: Bytes, start: int, byte: int) -> np.uint64:
    if start + 64 <= len(text):
        return np.uint64(_equal_bits(text, start, byte))
    bits = np.uint64(0)
    for position in range(start, len(text)):
        bits |= np.uint64(text[position] == byte) << np.uint64(position - start)
    return bits


@inline
def _skip_spaces(text: Bytes, position: int, separator: int) -> int:
    while position < len(text) and text[np.uint64(position)] == _SPACE and separator != _SPACE:
        position += 1
    return position


@helper
def _after_quotes(text: Bytes, opening: int, separator: int) -> int:
    """The position after the closing quote, the text's end if that is still to come, or -1 if it is amiss."""
    position, has_break = opening + 1, False
    while position < len(text):
        byte = text[position]
        position += 1
        has_break |= (byte == _LF) | (byte == _CR)
        if has_break and position - opening > LONGEST_MULTILINE_CELL:
            return -1
        if byte == _QUOTE and position < len(text):
            if text[position] != _QUOTE:
                follower = text[min(_skip_spaces(text, position, separator), len(text) - 1)]
                ends_cell = (follower == separator) | (follower == _LF) | (follower == _CR)
                is_escaped = text[position - 2] == _BACKSLASH
                return position if ends_cell or not (has_break | is_escaped) else -1
            position += 1
    return len(text)


@inline
def _holds_data(text: Bytes, start: int, end: int, separator: int, header: Bytes) -> bool:
    if end - start == len(header):
        same = 0
        while same < len(header) and text[start + same] == header[same]:
            same += 1
        if same == len(header):
            return False
    for position in range(start, end):
        byte = text[np.uint64(position)]
        # 0xC2 0xA0 is a no-break space
        if (byte > _SPACE) & (byte != separator) & (byte != _QUOTE) & (byte != 0xC2) & (byte != 0xA0):
            return True
    return False


@kernel
def _mark(text: Bytes, separator: int, header: Bytes, marks: _Marks) -> tuple[int, int, int]:
    """Visit only separators, line breaks and quotes, found 64 bytes at a time."""
    marks.ends[0] = -1
    cell = first = 1
    rows = consumed = base = 0
    while base < len(text):
        breaks = _bits_of(text, base, _LF) | _bits_of(text, base, _CR)
        quotes = _bits_of(text, base, _QUOTE)
        pending = breaks | quotes | _bits_of(text, base, separator)
        next_base = base + 64
        while pending:
            position = base + lowest_bit(pending)
            bit = pending & ~(pending - np.uint64(1))
            pending ^= bit
            if bit & quotes:
                if _skip_spaces(text, marks.ends[cell - 1] + 1, separator) != position:
                    continue
                next_base = _after_quotes(text, position, separator)
                if next_base < 0:
                    return rows, consumed, position
                break
            marks.ends[np.uint64(cell)] = position
            cell += 1
            if bit & breaks:
                if _holds_data(text, consumed, position, separator, header):
                    marks.firsts[np.uint64(rows)] = first
                    marks.stops[np.uint64(rows)] = cell
                    rows += 1
                first, consumed = cell, position + 1
        base = next_base
    return rows, consumed, -1


@inline
def _bounds(ends: Ids, cell: int) -> tuple[int, int]:
    end = int(np.int64(ends[np.uint64(cell)]))
    return (int(np.int64(ends[np.uint64(cell - 1)])) + 1, end) if cell != _NO_CELL else (0, 0)


@kernel
def _locate(ends: Ids, cells: Ids, spans: Spans) -> None:
    for number in range(len(cells)):
        spans.starts[number], spans.ends[number] = _bounds(ends, cells[number])


@kernel
def _gather(text: Bytes, ends: Ids, cells: Ids, offsets: Ids, letters: Bytes) -> None:
    """Copy cells end to end, without their quotes and leading spaces."""
    size = offsets[0] = 0
    for number in range(len(cells)):
        position, end = _bounds(ends, cells[number])
        while position < end and text[np.uint64(position)] == _SPACE:
            position += 1
        quoted = position < end and text[np.uint64(position)] == _QUOTE
        position += quoted
        while position < end:
            byte = text[np.uint64(position)]
            position += 1
            if quoted and byte == _QUOTE:
                quoted = text[np.uint64(position)] == _QUOTE
                if not quoted:
                    continue
                position += 1
            letters[np.uint64(size)] = byte
            size += 1
        offsets[number + 1] = size
