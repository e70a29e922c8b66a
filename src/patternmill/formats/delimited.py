"""CSV and its kin. Every cell is text."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, list_parts
from patternmill.errors import InputError, notify
from patternmill.formats import grids, tokens
from patternmill.formats.cells import blank_as_null, folded, tidy
from patternmill.formats.columns import present
from patternmill.formats.options import Reading
from patternmill.formats.source import ITEMS, SAMPLE_ROWS, BadRow, Piece, Source, locating, unique_names
from patternmill.formats.text import LONGEST_LINE, Block, TextFile, count_lines
from patternmill.formats.tokens import Rows
from patternmill.runtime.wording import counted

MOST_COLUMNS = 1_000_000
LINES_SCHEMA = pa.schema([(ITEMS, pa.large_list(pa.string()))])

_SEPARATORS = ",;\t|"
_CELL_ENDS = re.compile(f'[{_SEPARATORS}"]')
_DIALECT_ROWS = 50
_DIALECT_BYTES = 3000
_OPEN_QUOTE = 'a quote opens here, and is not closed. Within quotes, a quote is written as "".'
_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;]*\r?\n', re.IGNORECASE)


def find_separator(head: bytes, name: str, wanted: Sequence[object]) -> str:
    """`wanted` are the columns that the caller named."""
    import clevercsv

    sample, candidates = _dialect_sample(head.replace(b"\0", b"").splitlines(), wanted)
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        raise InputError(f'Cannot tell what separates the cells of {name}. Say so, as in separator=",".')
    return dialect.delimiter or ","  # a single column has none


def _dialect_sample(lines: list[bytes], wanted: Sequence[object]) -> tuple[str, str]:
    """The lines that show the dialect, and the separators that it may have.

    They start at the header, which has the separator, or else at the first line of several cells.
    """
    names = set(map(folded, wanted))
    cells = (_CELL_ENDS.split(line.decode()) for line in lines[: grids.MOST_TITLE_ROWS if names else 0])
    header = next((row for row, some in enumerate(cells) if names <= {folded(each) for each in some}), None)
    if header is None:
        start = next((row for row, line in enumerate(lines) if _CELL_ENDS.search(line.decode())), 0)
    else:
        start = header
    sample = b"\n".join(lines[start : start + _DIALECT_ROWS])[:_DIALECT_BYTES].decode(errors="ignore")
    return sample, "".join(each for each in _SEPARATORS if header is None or ord(each) in lines[header])


@dataclass(frozen=True)
class _Body:
    """The rows below the header. With a `width` of 0 there is none, and each row is a list."""

    text: TextFile
    separator: str
    start: int
    width: int = 0
    header: bytes = b""
    short_rows: bool = False

    def read(self, names: list[str], places: Array, start: int, stop: int | None) -> Iterator[pa.RecordBatch]:
        unfinished = b""
        row_end = functools.partial(tokens.row_end, self.separator)
        for block in self.text.rows_in(self.start, start, stop, row_end):
            if not unfinished:
                anchor, passed = block.position, 0
            rows = Rows(unfinished + block.text, self.separator, self.header)
            place = functools.partial(self._place, Block(rows.text, anchor), passed)
            if rows.open_quote >= 0:
                raise InputError(f"{place(rows.open_quote)}: {_OPEN_QUOTE}")
            with locating(lambda row: place(rows.span(row)[0])):  # noqa: B023
                yield self._batch(rows, names, places)
            if unfinished := rows.text[rows.consumed :]:
                passed += count_lines(rows.text[: rows.consumed])
            if len(unfinished) > LONGEST_LINE:
                raise self.text.too_long(anchor)
        if unfinished:
            raise InputError(f"{place(rows.consumed)}: {_OPEN_QUOTE}")

    def _place(self, block: Block, passed: int, offset: int) -> str:
        """`passed` lines lie between the block's position and its text."""
        return self.text.place(Block(b"\n" * passed + block.text, block.position), passed + offset)

    def _batch(self, rows: Rows, names: list[str], places: Array) -> pa.RecordBatch:
        if not self.width:
            return pa.RecordBatch.from_arrays([rows.lists()], names)
        if rows.widths.max(initial=0) > self.width:
            offsets, extra = list_parts(rows.lists(self.width))
            if (filled := present(blank_as_null(tidy(extra)))).any():
                row = int(offsets.searchsorted(filled.argmax(), "right")) - 1
                raise self._misfit(rows, row, "Put quotes around a cell that holds the separator.")
        needed = min(2, self.width) if self.short_rows else places.max() + 1
        if (short := rows.widths < needed).any():
            raise self._misfit(rows, int(short.argmax()), "Complete the row, or remove it.")
        return pa.RecordBatch.from_arrays(rows.columns(places), names)

    def _misfit(self, rows: Rows, row: int, advice: str) -> BadRow:
        cells, columns = counted(int(rows.widths[row]), "cells"), counted(self.width, "columns")
        return BadRow(f"this row has {cells}, but the table has {columns}. {advice}", row)


class DelimitedFile(Source):
    from_file = True

    def __init__(self, text: TextFile, head: Block, reading: Reading) -> None:
        self.name, self.size, self.files = text.file.name, text.file.size, text.file.protected
        if hint := _EXCEL_HINT.match(head.text):
            head = Block(head.text[hint.end() :], head.position + hint.end())
        self.separator = separator = (
            reading.separator
            or (hint and hint[1].decode())
            or find_separator(head.text, self.name, reading.wanted)
        )
        rows = Rows(head.text, separator)
        if not len(rows) and rows.consumed < len(head.text) and not reading.lines:
            raise InputError(f"{text.place(head, rows.consumed)}: {_OPEN_QUOTE}")
        grid = grids.grid_of(rows.lists(most_rows=grids.MOST_TITLE_ROWS if reading.wanted else SAMPLE_ROWS))
        if reading.lines or not grid or (reading.lines is None and self._has_lines(rows, grid)):
            if len(grid) > 1 and max(map(len, grid)) == 1:
                notify(f'The first lines of {self.name} hold one item each. If not, set separator="...".')
            self.layout, self.schema = "lines", LINES_SCHEMA
            self._body = _Body(text, separator, head.position)
            return
        if reading.header:
            header_row = grids.find_header(grid, reading.wanted)
            self.headings = grid[header_row]
            start, stop = rows.span(header_row)
        else:
            self.headings = [str(place + 1) for place in range(max(map(len, grid)))]
            start = stop = 0
        if (width := len(self.headings)) > MOST_COLUMNS:
            raise InputError(f"{self.name} has {width:,} columns. At most {MOST_COLUMNS:,} can be read.")
        self.schema = pa.schema([(name, pa.string()) for name in unique_names(self.headings)])
        header = head.text[start:stop] if width > 1 else b""
        self._body = _Body(text, separator, head.position + stop, width, header, reading.short_rows)

    @staticmethod
    def _has_lines(rows: Rows, grid: grids.Grid) -> bool:
        gaps = [rows.span(row + 1)[0] - rows.span(row)[1] for row in range(min(len(rows) - 1, 3))]
        return grids.looks_like_lines(grid, set_apart=len(gaps) > 1 and gaps[0] > min(gaps))

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        body = self._body
        places = np.array([self.schema.get_field_index(name) for name in columns])
        return [
            Piece(functools.partial(body.read, list(columns), places, *span), body.text.share(*span))
            for span in body.text.ranges(body.start, n)
        ]
