"""Reading Python lists of whole numbers or of text, at a few nanoseconds an item.

`pa.array` takes longer than the mining that follows. These kernels keep the GIL and walk the lists as
CPython's own macros do, with objects as addresses. They touch only exact lists, tuples, ints and strs,
whose methods run no Python code, and leave all else to the caller.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, to_arrow
from patternmill.data.labels import Labels, encode, vocabulary
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel_with_gil
from patternmill.runtime.intrinsics import c_function, prefetch_address, word_at

_from_integer, _release = c_function("PyLong_FromLongLong", 1), c_function("Py_DecRef", 1)
_as_integer = c_function("PyLong_AsLongLongAndOverflow", 2)
_look_up, _set_default = c_function("PyDict_GetItem", 2), c_function("PyDict_SetDefault", 3)
_dict_size = c_function("PyDict_Size", 1)

# An object's header ends with its type. Next comes a sequence's length, or an int's sign and size.
_TYPE, _SIZE = object.__basicsize__ - 8, object.__basicsize__
_LIST_ITEMS, _TUPLE_ITEMS, _DIGITS = _SIZE + 8, tuple.__basicsize__, int.__basicsize__
_DIGIT_MASK = (1 << sys.int_info.bits_per_digit) - 1

_ITEMS_A_CALL = 1 << 22  # between calls, Ctrl-C and other threads get their turn
_MOST_CODE = 2**31 - 1
_ONE_DIGIT = 1000
_ROWS_AHEAD, _BYTES_AHEAD = 16, 2048


class _Known(NamedTuple):
    """Addresses differ from process to process, so they cannot be compiled in."""

    list_type: int = id(list)
    tuple_type: int = id(tuple)
    int_type: int = id(int)
    str_type: int = id(str)
    one_digit: int = id(_ONE_DIGIT)


def encode_lists(rows: list[Any]) -> tuple[Ragged, Ids, Labels] | None:
    """The rows as codes, the id of each code, and the labels; None unless they are plain and hold items."""
    codes = _room_for(rows)
    if codes is not None and _fill(rows, None, codes):
        values, ids, labels = encode(to_arrow(codes.values))
        return Ragged(codes.offsets, values), ids, labels.cast(pa.int64())
    numbered = number_items(rows)
    return numbered and (numbered[0], *vocabulary(pa.array(numbered[1])))


def number_items(rows: list[Any]) -> tuple[Ragged, list[int | str]] | None:
    """The rows as codes, and the item of each code; None unless they are plain and hold items."""
    codes = _room_for(rows)
    numbering: dict[int | str, int] = {}
    return (codes, list(numbering)) if codes is not None and _fill(rows, numbering, codes) else None


def _room_for(rows: list[Any]) -> Ragged | None:
    offsets = np.zeros(len(rows) + 1, np.int64)
    plain = _measure(id(rows), _Known(), offsets) and offsets[-1]
    return Ragged(offsets, np.empty(offsets[-1], np.int32)) if plain else None


def _fill(rows: list[Any], numbering: dict[int | str, int] | None, codes: Ragged) -> bool:
    """With no numbering, whole numbers below 2^31 are their own codes."""
    row, overflow = 0, np.zeros(1, np.int32)
    while 0 <= row < codes.n_rows:
        row = _read(
            id(rows), row, _Known(), 0 if numbering is None else id(numbering), overflow.ctypes.data, codes
        )
    return row >= 0


@inline
def _contents(sequence: int, known: _Known) -> tuple[int, int]:
    """Where the addresses of a list's or tuple's items are, and how many; -1 for any other object."""
    if word_at(sequence + _TYPE) == known.list_type:
        return word_at(sequence + _LIST_ITEMS), word_at(sequence + _SIZE)
    if word_at(sequence + _TYPE) == known.tuple_type:
        return sequence + _TUPLE_ITEMS, word_at(sequence + _SIZE)
    return 0, -1


@kernel_with_gil
def _measure(rows: int, known: _Known, offsets: Counts) -> bool:
    addresses, n_rows = _contents(rows, known)
    if n_rows != len(offsets) - 1:
        return False
    for number in range(n_rows):
        prefetch_address(word_at(addresses + 8 * min(number + 2 * _ROWS_AHEAD, n_rows - 1)) + _TYPE)
        length = _contents(word_at(addresses + 8 * number), known)[1]
        if length < 0:
            return False
        offsets[number + 1] = offsets[number] + length
    return True


@kernel_with_gil
def _read(rows: int, first: int, known: _Known, numbering: int, overflow: int, codes: Ragged) -> int:
    """Read some rows from `first` on. Returns the next row, or -1 at an item that has no code.

    Lengths are checked again, since another thread may have changed a list between calls.
    """
    addresses, n_rows = _contents(rows, known)
    if n_rows != len(codes.offsets) - 1:
        return -1
    one_digit = word_at(known.one_digit + _SIZE)
    for number in range(first, n_rows):
        if codes.offsets[number] - codes.offsets[first] > _ITEMS_A_CALL:
            return number
        prefetch_address(word_at(addresses + 8 * min(number + 2 * _ROWS_AHEAD, n_rows - 1)) + _SIZE)
        coming = _contents(word_at(addresses + 8 * min(number + _ROWS_AHEAD, n_rows - 1)), known)[0]
        prefetch_address(coming)
        prefetch_address(coming + 64)
        items, length = _contents(word_at(addresses + 8 * number), known)
        target = codes.values[codes.offsets[number] : codes.offsets[number + 1]]
        if length != len(target):
            return -1
        for position in range(length):
            item = word_at(items + 8 * position)
            prefetch_address(item + _BYTES_AHEAD)  # objects made one after another tend to lie so
            is_int = word_at(item + _TYPE) == known.int_type
            if numbering and (is_int or word_at(item + _TYPE) == known.str_type):
                code = _code_of(item, numbering, overflow)
            elif is_int and word_at(item + _SIZE) == one_digit:
                code = word_at(item + _DIGITS) & _DIGIT_MASK
            else:
                code = _as_integer(item, overflow) if is_int else -1
            if not 0 <= code <= _MOST_CODE:
                return -1
            target[np.uint64(position)] = code
    return n_rows


@inline
def _code_of(item: int, numbering: int, overflow: int) -> int:
    """numbering.setdefault(item, len(numbering)), or -1 if memory ran out."""
    code = _look_up(numbering, item)
    if not code:
        fresh = _from_integer(_dict_size(numbering))
        code = _set_default(numbering, item, fresh) if fresh else 0
        _release(fresh)
    return int(_as_integer(code, overflow) if code else -1)
