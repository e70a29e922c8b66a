"""Between ids and the pandas objects that mlxtend's interface is made of."""

import gc
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from patternmill.data.arrays import Array, Mask, to_arrow
from patternmill.data.baskets import Baskets
from patternmill.data.ragged import Ragged
from patternmill.errors import InputError

_CELLS_AT_A_TIME = 1 << 26


def baskets_of(df: pd.DataFrame) -> Baskets:
    """The rows of a one-hot frame, dense or sparse. An item's label is the position of its column."""
    if not isinstance(df, pd.DataFrame):
        raise InputError(f"Expected a one-hot pandas DataFrame, not {type(df).__name__}.")
    n_rows, n_columns = df.shape
    rows, columns = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value in (0,) for kind in set(df.dtypes)):
        for position, (_, column) in enumerate(df.items()):
            rows.append(column.array.sp_index.indices[_present(column.array.sp_values)])
            columns.append(np.full(len(rows[-1]), position, np.int32))
    else:
        step = max(_CELLS_AT_A_TIME // max(n_rows, 1), 1)
        for start in range(0, n_columns if n_rows else 0, step):
            cells = _present(df.iloc[:, start : start + step].to_numpy())
            if cells.flags.c_contiguous:
                row, column = np.divmod(np.flatnonzero(cells), cells.shape[1])
            else:
                column, row = np.divmod(np.flatnonzero(cells.T), n_rows)
            rows.append(row.astype(np.int32))
            columns.append((column + start).astype(np.int32))
    grouped = Ragged.group(np.concatenate(rows), np.concatenate(columns), n_rows)
    return Baskets(grouped, to_arrow(np.arange(n_columns)))


def _present(cells: Array) -> Mask:
    if cells.dtype == np.bool_:
        return cells
    if pd.isna(cells).any():
        raise InputError("The DataFrame holds NaN. To count a gap as absent, use df.fillna(False).")
    present: Mask = cells == 1
    if (others := ~present & (cells != 0)).any():
        raise InputError(f"A one-hot DataFrame holds only True, False, 0 and 1, not {cells[others][0]}.")
    return present


def objects(values: Collection[Any]) -> Array:
    """An array of these very objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def frozensets(sets: Ragged, names: Array) -> Array:
    """A frozenset of names for each row."""
    built, lengths = np.empty(sets.n_rows, object), sets.lengths()
    collecting = gc.isenabled()
    gc.disable()  # it would walk all sets made so far, again and again, and can free none of them
    try:
        for length in np.flatnonzero(np.bincount(lengths)).tolist():
            rows = np.flatnonzero(lengths == length)
            items = iter(names[sets.take(rows).values].tolist())
            built[rows] = np.fromiter(map(frozenset, zip(*[items] * length, strict=False)), object, len(rows))
    finally:
        if collecting:
            gc.enable()
    return built
