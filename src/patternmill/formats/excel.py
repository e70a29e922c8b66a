"""Excel workbooks, read with fastexcel and written with XlsxWriter."""

import contextlib
import fnmatch
import io
import itertools
import math
import re
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, single, to_arrow
from patternmill.errors import InputError, OutputError, suggestion
from patternmill.formats import grids
from patternmill.formats.cells import folded
from patternmill.formats.columns import decoded, is_list, is_number, matches, row_lists
from patternmill.formats.files import File
from patternmill.formats.memory import MemoryTable
from patternmill.formats.options import Reading
from patternmill.formats.source import ITEMS, SAMPLE_ROWS, Source
from patternmill.formats.spelling import Remembered, cell_labels, list_cells
from patternmill.runtime.work import Work

MOST_ROWS = 1_048_575
LONGEST_CELL = 32_767
MOST_CELLS = 200_000_000

_WIDEST_COLUMN = 60
_LAST_CELL = re.compile(r'dimension ref="\w+:([A-Z]{1,3}\d{1,7})"')


class _Sheet:
    """The rows of a sheet that are not blank, as text."""

    def __init__(self, workbook: Any, name: str, skip_rows: int) -> None:
        self.name = name
        cells = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string", eager=True)
        filled = np.zeros(len(cells), np.bool_)
        for column in cells.columns:
            filled |= matches(column, r"[^\s\p{Z}]")
        filled[:skip_rows] = False
        self.numbers: Array = np.flatnonzero(filled) + 1
        self.columns = cells.filter(to_arrow(filled)).columns
        top = [column[:SAMPLE_ROWS] for column in self.columns]
        self.grid = grids.grid_of(row_lists(top)) if filled.any() else []


def open_workbook(file: File, reading: Reading) -> Source:
    sheet = Work(progress=False).run(lambda: _choose_sheet(file, reading))
    name, grid = f"{file.name}, sheet {sheet.name!r}", sheet.grid
    set_apart = (
        len(sheet.numbers) > 2 and sheet.numbers[1] - sheet.numbers[0] > sheet.numbers[2] - sheet.numbers[1]
    )
    if reading.lines or (reading.lines is None and grids.looks_like_lines(grid, set_apart=bool(set_apart))):
        source = MemoryTable(name, [row_lists(sheet.columns)], [ITEMS], "lines", sheet.numbers)
    else:
        first = grids.find_header(grid, reading.wanted) + 1 if reading.header else 0
        headings = grid[first - 1] if first else [str(place + 1) for place in range(len(sheet.columns))]
        columns = [column[first:] for column in sheet.columns]
        source = MemoryTable(name, columns, headings, row_numbers=sheet.numbers[first:])
    source.from_file, source.files = True, file.protected
    return source


def _choose_sheet(file: File, reading: Reading) -> _Sheet:
    """The sheet asked for, or the only one with data, or the only one with the wanted columns."""
    import fastexcel

    try:
        _check_area(content := file.read(), file.name)
        workbook = fastexcel.read_excel(content)
        names = (
            workbook.sheet_names if reading.sheet is None else [_named_sheet(workbook, file, reading.sheet)]
        )
        sheets = [sheet for name in names if (sheet := _Sheet(workbook, name, reading.skip_rows)).grid]
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {file.name}, which may be damaged or have a password: {cause}."
        ) from None
    fitting = [
        sheet for sheet in sheets if grids.row_naming(sheet.grid, reading.wanted) is not None
    ] or sheets
    if not fitting:
        raise InputError(f"{file.name} is empty.")
    if len(fitting) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in fitting)
        raise InputError(
            f'{file.name} has several sheets: {listed}. Choose one, as in sheet="{fitting[0].name}".'
        )
    return fitting[0]


def _check_area(content: bytes, name: str) -> None:
    """fastexcel sets memory aside for each cell of a sheet's area, and ends the process if it gets none."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    corners = []
    # What is wrong with an archive, or that this is an older format, is for fastexcel to find.
    with contextlib.suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(member) as sheet:
                corners += _LAST_CELL.findall(sheet.read(4096).decode(errors="ignore"))
    for corner in corners:
        if math.prod(each + 1 for each in xl_cell_to_rowcol(corner)) > MOST_CELLS:
            raise InputError(
                f"A sheet of {name} reaches to cell {corner}, but at most {MOST_CELLS:,} cells can be read. "
                "Delete its unused rows and columns, or save it as CSV."
            )


def _named_sheet(workbook: Any, file: File, wanted: str | int) -> str:
    names: list[str] = workbook.sheet_names
    for name in names:
        if folded(name) == folded(wanted):
            return name
    raise InputError(
        f"{file.name} has no sheet {wanted!r}.{suggestion(wanted, names)} Its sheets are: {', '.join(names)}."
    )


def write_excel(parts: Iterator[pa.Table], sink: Any, rows: int | None) -> None:
    """Labels are written as strings, which Excel never evaluates, and measures as numbers."""
    import xlsxwriter

    _check_rows(rows or 0)
    first = next(parts)
    spell = Remembered(lambda labels: cell_labels(labels, formulas=False))
    with tempfile.TemporaryDirectory(prefix="patternmill-") as folder:
        workbook = xlsxwriter.Workbook(sink, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = workbook.add_worksheet("patterns")
        try:
            _write_header(workbook, sheet, first, spell)
            written = 0
            for part in itertools.chain([first], parts):
                _check_rows(written + len(part))
                _write_rows(sheet, written + 1, part, spell)
                written += len(part)
            sheet.autofilter(0, 0, written, first.num_columns - 1)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.row_data_fh.close()


def _check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise OutputError(
            f"An Excel sheet holds at most {MOST_ROWS:,} rows, and this result has more. "
            "Write .csv or .parquet, or keep fewer rows with top_k or head()."
        )


def _cell_values(column: pa.ChunkedArray, spell: Remembered) -> list[Any]:
    values = single(column)
    if is_list(values.type):
        values = list_cells(values, spell)
    return list((values if is_number(values.type) else decoded(values).cast(pa.string())).to_pylist())


def _write_header(workbook: Any, sheet: Any, first: pa.Table, spell: Remembered) -> None:
    bold, decimals = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "0.0000####"})
    for place, (name, column) in enumerate(zip(first.column_names, first.columns, strict=True)):
        shown = [] if is_number(column.type) else _cell_values(column[:SAMPLE_ROWS], spell)
        width = min(max(len(str(cell)) for cell in [name, "0.00000000", *shown]) + 3, _WIDEST_COLUMN)
        sheet.set_column(place, place, width, decimals if pa.types.is_floating(column.type) else None)
        sheet.write_string(0, place, name, bold)
    sheet.freeze_panes(1, 0)


def _write_rows(sheet: Any, first_row: int, part: pa.Table, spell: Remembered) -> None:
    columns = [_cell_values(column, spell) for column in part.columns]
    for row, cells in enumerate(zip(*columns, strict=True), first_row):
        for place, cell in enumerate(cells):
            if isinstance(cell, str):
                if len(cell) > LONGEST_CELL:
                    raise OutputError(f"Row {row:,} is too long for an Excel cell. Write .csv or .parquet.")
                # XlsxWriter passes text of this shape through as markup
                sheet.write_string(row, place, f'"{cell}"' if cell.startswith("<r>") else cell)
            elif cell is not None and math.isfinite(cell):
                sheet.write_number(row, place, cell)
            elif cell is not None and math.isinf(cell):
                sheet.write_string(row, place, str(cell))
