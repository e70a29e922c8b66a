"""Reading Python lists of whole numbers or of text, at a few nanoseconds an item.

`pa.array` takes longer than the mining that follows. These kernels keep the GIL and walk the lists
through CPython's stable interface, with objects as addresses. They touch only exact lists, tuples,
ints and strs, whose methods run no Python code, and leave all else to the caller.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, to_arrow
from patternmill.data.labels import number_values
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel_with_gil
from patternmill.runtime.intrinsics import c_function, word_at

_list_size, _list_item = c_function("PyList_Size", 1), c_function("PyList_GetItem", 2)
_tuple_size, _tuple_item = c_function("PyTuple_Size", 1), c_function("PyTuple_GetItem", 2)
_from_integer = c_function("PyLong_FromLongLong", 1)
_as_integer = c_function("PyLong_AsLongLongAndOverflow", 2)
_dict_size, _set_default = c_function("PyDict_Size", 1), c_function("PyDict_SetDefault", 3)
_look_up, _release = c_function("PyDict_GetItem", 2), c_function("Py_DecRef", 1)

_TYPE_FIELD = object.__basicsize__ - 8  # an object's header ends with its type
_ITEMS_A_CALL = 1 << 22  # between calls, Ctrl-C and other threads get their turn
_MOST_CODE = 2**31 - 1


class _Types(NamedTuple):
    """Addresses differ from process to process, so they cannot be compiled in."""

    list_type: int = id(list)
    tuple_type: int = id(tuple)
    int_type: int = id(int)
    str_type: int = id(str)


def number_lists(rows: list[Any]) -> tuple[Ragged, pa.Array] | None:
    """The rows as codes, and the value of each code; or None, unless they are plain and hold an item."""
    rows = list(rows)  # no other thread can change this copy's length
    offsets = np.zeros(len(rows) + 1, np.int64)
    if not _measure(id(rows), _Types(), offsets) or not offsets[-1]:
        return None
    codes = Ragged(offsets, np.empty(offsets[-1], np.int32))
    if _fill(rows, None, codes):
        values, distinct = number_values(to_arrow(codes.values))
        return Ragged(offsets, values), distinct.cast(pa.int64())
    numbering: dict[int | str, int] = {}
    return (codes, pa.array(list(numbering))) if _fill(rows, numbering, codes) else None


def _fill(rows: list[Any], numbering: dict[int | str, int] | None, codes: Ragged) -> bool:
    """With no numbering, small whole numbers are their own codes."""
    row, overflow = 0, np.zeros(1, np.int32)
    while 0 <= row < len(rows):
        row = _read(
            id(rows), row, _Types(), 0 if numbering is None else id(numbering), overflow.ctypes.data, codes
        )
    return row >= 0


@inline
def _length(row: int, types: _Types) -> int:
    kind = word_at(row + _TYPE_FIELD)
    return int(
        _list_size(row) if kind == types.list_type else _tuple_size(row) if kind == types.tuple_type else -1
    )


@kernel_with_gil
def _measure(rows: int, types: _Types, offsets: Counts) -> bool:
    for number in range(len(offsets) - 1):
        length = _length(_list_item(rows, number), types)
        if length < 0:
            return False
        offsets[number + 1] = offsets[number] + length
    return True


@kernel_with_gil
def _read(rows: int, first: int, types: _Types, numbering: int, overflow: int, codes: Ragged) -> int:
    """Read some rows from `first` on. Returns the next row, or -1 at an item that has no code."""
    for number in range(first, len(codes.offsets) - 1):
        if codes.offsets[number] - codes.offsets[first] > _ITEMS_A_CALL:
            return number
        row, target = (
            _list_item(rows, number),
            codes.values[codes.offsets[number] : codes.offsets[number + 1]],
        )
        if _length(row, types) != len(target):
            return -1
        is_list = word_at(row + _TYPE_FIELD) == types.list_type
        for position in range(len(target)):
            item = _list_item(row, position) if is_list else _tuple_item(row, position)
            kind = word_at(item + _TYPE_FIELD)
            if numbering and (kind == types.str_type or kind == types.int_type):  # noqa: SIM109
                code = _code_of(item, numbering, overflow)
            else:
                code = _as_integer(item, overflow) if kind == types.int_type else -1
            if not 0 <= code <= _MOST_CODE:
                return -1
            target[position] = code
    return len(codes.offsets) - 1


@inline
def _code_of(item: int, numbering: int, overflow: int) -> int:
    """numbering.setdefault(item, len(numbering)), or -1 if memory ran out."""
    code = _look_up(numbering, item)
    if not code:
        fresh = _from_integer(_dict_size(numbering))
        code = _set_default(numbering, item, fresh) if fresh else 0
        _release(fresh)
    return int(_as_integer(code, overflow) if code else -1)
