"""Data frames, Arrow data, matrices and Python lists as sources. Their libraries are never imported here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, list_array, offsets_of, to_arrow
from patternmill.data.baskets import Baskets
from patternmill.data.sequences import Sequences
from patternmill.errors import InputError, OptionError
from patternmill.formats.cells import folded
from patternmill.formats.memory import MemoryTable
from patternmill.formats.options import Reading
from patternmill.formats.source import ITEMS, Source

_NAME = "the table"
_NOT_ONE_HOT = (
    "A matrix must hold only 0 and 1, or True and False, but row {row:,} holds {value}. For counts, pass "
    '`matrix > 0`; for rows of item numbers, set layout="lines"; for attributes, layout="table".'
)


def library_of(data: object) -> str:
    """The package of an object's class, or of the library class that it extends."""
    packages = [kind.__module__.partition(".")[0].lstrip("_") for kind in type(data).__mro__]
    known = ("pandas", "polars", "numpy", "scipy", "pyspark", "pyarrow", "duckdb")
    return next((package for package in packages if package in known), packages[0])


def is_frame(data: object) -> bool:
    """Whether this is a table or a matrix, as opposed to plain rows."""
    if isinstance(data, np.ndarray):
        return data.ndim != 1 or data.dtype.names is not None
    return (
        isinstance(data, Mapping)
        or library_of(data) in ("pandas", "polars", "scipy", "pyarrow", "duckdb")
        or hasattr(data, "__arrow_c_stream__")
    )


def open_frame(
    data: Any, reading: Reading, layout: str | None = None, columns: Sequence[object] = ()
) -> Source:
    """`columns` name those of a matrix."""
    try:
        if library_of(data) == "scipy":
            return _sparse_matrix(data, columns)
        if isinstance(data, np.ndarray) and is_frame(data):
            return _array(data, reading, layout, columns)
        if library_of(data) == "pandas":
            return _pandas(data, () if reading.all_columns else reading.wanted)
        return _arrow(data) if is_frame(data) else _python_rows(data, reading)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"Cannot read this {type(data).__name__}: {error}") from error


def _python_rows(rows: Any, reading: Reading) -> Source:
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        raise InputError(
            f"Cannot read {type(rows).__name__!r}. Give a path, a data frame, a matrix or lists."
        )
    if not isinstance(rows, Baskets | Sequences):
        rows = list(rows)
        if rows and isinstance(rows[0], dict):
            return _arrow(pa.array(rows))
        rows = (Sequences if reading.sequences else Baskets).from_lists(rows)
    return MemoryTable("the lists", [rows.to_arrow()], [ITEMS])


def _arrow(data: Any) -> Source:
    if library_of(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if isinstance(data, Mapping):
        return MemoryTable(
            _NAME, [pa.array(column, from_pandas=True) for column in data.values()], list(data)
        )
    if hasattr(data, "to_table") and library_of(data) == "pyarrow":
        data = data.to_table()
    if not isinstance(data, pa.Table):
        column = pa.chunked_array([data] if isinstance(data, pa.Array) else data)
        if not pa.types.is_struct(column.type):
            return MemoryTable(_NAME, [column], [ITEMS])
        return MemoryTable(_NAME, column.flatten(), [field.name for field in column.type])
    return MemoryTable(_NAME, data.columns, data.column_names)


def _pandas(frame: Any, wanted: Sequence[object]) -> Source:
    """Only wanted columns are converted. An index with a name, or of text, counts as a column."""
    if frame.ndim == 1:
        frame = frame.to_frame(ITEMS if frame.name is None else frame.name)
    index = frame.index
    levels = [
        level for level, name in enumerate(index.names) if name is not None and name not in frame.columns
    ]
    columns = [(index.names[level], index.get_level_values(level)) for level in levels]
    if not levels and index.nlevels == 1 and index.dtype.kind == "O":
        columns = [("", index)]
    columns += frame.items()
    names = set(map(folded, wanted))
    converted = [
        _pandas_column(values) if not names or folded(name) in names else pa.nulls(len(frame))
        for name, values in columns
    ]
    source = MemoryTable(_NAME, converted, [name for name, _ in columns])
    source.index = tuple(source.schema.names[: len(columns) - frame.shape[1]])
    return source


def _pandas_column(values: Any) -> pa.Array | pa.ChunkedArray:
    if hasattr(values.dtype, "fill_value"):
        values = np.asarray(values)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        if not all(map(np.isscalar, values.dropna())):
            raise
        # Codes such as 71053 and "85123A" in one column, as read_excel gives them
        return pa.array(values.astype("string"), from_pandas=True)


def _array(array: Array, reading: Reading, layout: str | None, columns: Sequence[object]) -> Source:
    if array.dtype.names is not None:
        return _arrow({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise InputError(f"An array must have two dimensions, not {array.ndim}.")
    array = np.asarray(array)
    if (
        layout in (None, "onehot")
        and array.dtype.kind in "biuf"
        and len(reading.wanted) == len(columns)
        and not reading.sequences
    ):
        flat = np.flatnonzero(array)
        rows, places = np.divmod(flat, max(array.shape[1], 1))
        offsets = offsets_of(np.bincount(rows, minlength=len(array)))
        return _one_hot(offsets, places, array[rows, places], array.shape[1], columns)
    if layout in (None, "lines", "lists") and not reading.wanted:
        offsets = np.arange(len(array) + 1) * array.shape[1]
        return MemoryTable(
            "the array", [list_array(offsets, pa.array(array.ravel(), from_pandas=True))], [ITEMS]
        )
    headings = _matrix_labels(columns, array.shape[1]).to_pylist()
    return MemoryTable("the array", [pa.array(column, from_pandas=True) for column in array.T], headings)


def _sparse_matrix(matrix: Any, columns: Sequence[object]) -> Source:
    if getattr(matrix, "ndim", 0) != 2 or not hasattr(matrix, "tocsr"):
        raise InputError("A sparse matrix must have two dimensions.")
    rows = matrix.tocsr()
    return _one_hot(rows.indptr.astype(np.int64), rows.indices, rows.data, rows.shape[1], columns)


def _one_hot(offsets: Array, places: Array, values: Array, width: int, columns: Sequence[object]) -> Source:
    """From the stored cells of a matrix, row by row. 0 and NaN are no item."""
    held = values == 1
    if not held.all():
        if (wrong := ~held & (values != 0) & (values == values)).any():
            row = offsets.searchsorted(wrong.argmax(), "right")
            raise InputError(_NOT_ONE_HOT.format(row=row, value=values[wrong.argmax()]))
        offsets, places = offsets_of(held)[offsets], places[held]
    items = to_arrow(places.astype(np.int64, copy=False))
    if len(columns):
        items = pa.DictionaryArray.from_arrays(items, _matrix_labels(columns, width))
    lists = list_array(offsets, items)
    lists.validate(full=True)
    return MemoryTable("the matrix", [lists], [ITEMS], "onehot")


def _matrix_labels(columns: Sequence[object], width: int) -> pa.Array:
    if len(columns) not in (0, width):
        raise OptionError(f"columns gives {len(columns):,} names, but the matrix has {width:,} columns.")
    return pa.array(columns if len(columns) else range(width))
