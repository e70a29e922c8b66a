"""FIMI and SPMF files: a basket or a sequence a line, with whole numbers for items.

In a sequence, -1 ends an event and -2 the sequence. A line that starts with #, % or @ is a comment.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Bytes, Counts, list_array, to_arrow
from patternmill.data.strings.spans import as_bytes
from patternmill.formats.source import ITEMS, BadRow, Piece, Source, locating
from patternmill.formats.text import TextFile
from patternmill.runtime.compiler import kernel

_LF, _CR, _SPACE, _ZERO, _MINUS, _HASH, _PERCENT, _AT = b"\n\r 0-#%@"
_LARGEST = 2**63 - 1
_NUMBERS_ONLY = re.compile(rb"(?:(?:[#%@].*+|(?:[ \t]*+(?:\d++|-[12]))*+[ \t]*+)[\r\n]++)*+")


class _Parsed(NamedTuple):
    """Offsets: of each event in `items`, and of each line in the events or, for baskets, in `items`."""

    items: Counts
    events: Counts
    lines: Counts


def looks_numbered(head: bytes) -> bool:
    """Whether a file of unknown format holds numbers with spaces between them, and nothing else."""
    return bool(_NUMBERS_ONLY.fullmatch(head) and re.search(rb"(?m)^ *\d+ +-?\d", head))


def numbered_schema(sequences: bool) -> pa.Schema:
    basket = pa.large_list(pa.int64())
    return pa.schema([(ITEMS, pa.large_list(basket) if sequences else basket)])


def parse_numbered(text: bytes, sequences: bool) -> pa.RecordBatch:
    """Parse lines that each end with a line break. The `row` of a BadRow is a position in the text."""
    parsed = _Parsed(*(np.empty(len(text) // 2 + 2, np.int64) for _ in _Parsed._fields))
    items, events, lines, fault = _parse(as_bytes(text), sequences, parsed)
    if fault >= 0:
        raise BadRow(_complaint(text, fault, sequences), fault)
    values = to_arrow(parsed.items[:items])
    if sequences:
        values = list_array(parsed.events[: events + 1], values)
    return pa.RecordBatch.from_arrays([list_array(parsed.lines[: lines + 1], values)], [ITEMS])


def _complaint(text: bytes, fault: int, sequences: bool) -> str:
    if text[fault] in b"\r\n":
        return "this line has no -1 to end its events, so it looks like a basket, not a sequence."
    word = text[fault : fault + 40].split()[0].decode(errors="replace")
    if word in ("-1", "-2") and not sequences:
        return f"{word} marks the end of an event, so this file holds sequences, not baskets."
    return (
        f"{word!r} is not a whole number from 0 to 2^63 - 1. For other labels, set "
        'format="csv", layout="lines" and the separator.'
    )


class NumberedFile(Source):
    from_file = True
    layout = "lines"

    def __init__(self, text: TextFile, start: int, sequences: bool) -> None:
        self.name, self.size, self.files = text.file.name, text.file.size, text.file.protected
        self.schema = numbered_schema(sequences)
        self._text, self._start, self._sequences = text, start, sequences

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        spans = self._text.ranges(self._start, n)
        return [Piece(functools.partial(self._read, *span), self._text.share(*span)) for span in spans]

    def _read(self, start: int, stop: int | None) -> Iterator[pa.RecordBatch]:
        for block in self._text.rows_in(self._start, start, stop):
            with locating(functools.partial(self._text.place, block)):
                yield parse_numbered(block.text, self._sequences)


@kernel
def _parse(text: Bytes, sequences: bool, parsed: _Parsed) -> tuple[int, int, int, int]:
    """Returns the numbers of items, events and lines, and where the first fault is, or -1.

    The text ends with a line break, so no loop over a word or a comment runs past it.
    """
    items = events = lines = position = 0
    parsed.events[0] = parsed.lines[0] = 0
    line_is_blank = True
    while position < len(text):
        start = position
        byte = text[np.uint64(position)]
        ends_event = ends_line = False
        if np.uint8(byte - _ZERO) < 10:
            number = 0
            while np.uint8(byte - _ZERO) < 10:
                digit = int(np.int64(byte)) - _ZERO
                if number >= _LARGEST // 10 and (number > _LARGEST // 10 or digit > _LARGEST % 10):
                    return items, events, lines, start
                number = number * 10 + digit
                position += 1
                byte = text[np.uint64(position)]
            if byte > _SPACE:
                return items, events, lines, start
            parsed.items[np.uint64(items)] = number
            items += 1
            line_is_blank = False
            position += byte == _SPACE
            continue
        if byte <= _SPACE:
            ends_line = ((byte == _LF) | (byte == _CR)) and not line_is_blank
        elif (
            byte == _MINUS
            and sequences
            and 1 <= text[position + 1] - _ZERO <= 2
            and text[position + 2] <= _SPACE
        ):
            position += 1
            ends_event, ends_line, line_is_blank = True, text[position] == _ZERO + 2, False
        elif line_is_blank and (byte == _HASH) | (byte == _PERCENT) | (byte == _AT):
            while text[position] != _LF and text[position] != _CR:
                position += 1
        else:
            return items, events, lines, start
        if sequences and (ends_event or ends_line) and items > parsed.events[events]:
            if not ends_event and events == parsed.lines[lines]:
                return items, events, lines, start
            events += 1
            parsed.events[events] = items
        if ends_line:
            lines += 1
            parsed.lines[lines] = events if sequences else items
            line_is_blank = True
        position += 1
    return items, events, lines, -1
