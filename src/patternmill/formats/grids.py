"""What the first rows of a text file or a sheet show: where the header is, or that there is none."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import pyarrow as pa

from patternmill.data.arrays import list_parts
from patternmill.formats.cells import folded, tidy

#: Rows of tidy cells, none of them all blank.
Grid: TypeAlias = list[list[str]]

MOST_TITLE_ROWS = 100
_MOST_CELLS = 200_000
_DIGIT = re.compile(r"\d")


def grid_of(lists: pa.Array) -> Grid:
    offsets, cells = list_parts(lists)
    bounds = offsets[: max(int(offsets.searchsorted(_MOST_CELLS)), 3)].tolist()
    flat = [cell or "" for cell in tidy(cells[: bounds[-1]]).to_pylist()]
    return [flat[start:stop] for start, stop in itertools.pairwise(bounds)]


def _extent(row: Sequence[str]) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def row_naming(grid: Grid, wanted: Sequence[object]) -> int | None:
    """The first row that has all the wanted columns."""
    names = set(map(folded, wanted))
    top = grid[:MOST_TITLE_ROWS] if names else []
    found = [number for number, row in enumerate(top) if names <= set(map(str.casefold, row))]
    usual = _usual_extent(grid) if len(found) > 1 else 0
    return next((number for number in found if _extent(grid[number]) >= usual), found[0] if found else None)


def _usual_extent(grid: Grid) -> int:
    extents = Counter(map(_extent, grid))
    return max(extents, key=lambda extent: (extents[extent], extent))


def find_header(grid: Grid, wanted: Sequence[object]) -> int:
    """The row with the wanted columns, or else the first as wide as the data. Rows above it are titles."""
    if (named := row_naming(grid, wanted)) is not None:
        return named
    usual = _usual_extent(grid)
    return next((number for number, row in enumerate(grid[:MOST_TITLE_ROWS]) if _extent(row) >= usual), 0)


def looks_like_lines(grid: Grid, *, set_apart: bool = False) -> bool:
    """Blanks only trail, widths vary, values turn up in different columns, and nothing suggests a table.

    `set_apart` says that a blank line follows the first row.
    """
    rows = [row[: _extent(row)] for row in grid if any(row)]
    if any("" in row for row in rows) or len(set(map(len, rows))) < 2:
        return False
    counts = Counter(itertools.chain.from_iterable(rows))
    places = defaultdict(set)
    for row in rows:
        for place, value in enumerate(row):
            places[value].add(place)
    wandering = sum(len(seen) > 1 for seen in places.values())
    if not wandering or wandering * 4 < sum(count > 1 for count in counts.values()):
        return False
    return not (_has_typed_columns(rows) or _starts_with_heading(rows, counts, set_apart))


def _has_typed_columns(rows: Grid) -> bool:
    """In a table most rows fill the first columns, and some of those hold ids, dates or amounts."""
    shortest = min(map(len, rows))
    numeric = [all(_DIGIT.search(row[place]) for row in rows) for place in range(shortest)]
    only_last_is_optional = max(map(len, rows)) == shortest + 1
    return shortest > 1 and any(numeric) and (only_last_is_optional or not all(numeric))


def _starts_with_heading(rows: Grid, counts: Counter[str], set_apart: bool) -> bool:
    """The words of a title or a header turn up nowhere else, as those of few baskets do."""
    alone = [all(counts[value] == 1 for value in row) for row in rows]
    leading = rows[: alone.index(False)]
    spans_the_rest = (
        any(len(row) >= max(_usual_extent(rows), 2) for row in leading) and sum(alone) * 4 <= len(rows) + 4
    )
    stands_out = sum(alone[len(leading) :]) * 50 < len(rows) - 20
    widest = any(len(row) == max(map(len, rows)) for row in leading)
    return bool(leading) and (set_apart or spans_the_rest or stands_out or widest)
