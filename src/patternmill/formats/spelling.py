"""Rows of a result as lines of CSV, JSON or SPMF text. Each label is spelt once, not once a row."""

import json
import threading
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import list_array, single, to_arrow, to_numpy, view_buffer
from patternmill.errors import OutputError
from patternmill.formats.columns import (
    Change,
    change_some,
    concatenate,
    decoded,
    entries_in_use,
    is_list,
    is_number,
    join_lists,
    leaf_type,
    map_leaves,
    matches,
    per_distinct,
    texts,
    unpack,
)

_FORMULA = r"^[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_PUNCTUATION = r'[,{}"]|->|^\s|\s$'
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_SPMF_TAGS = {"count": "SUP", "confidence": "CONF", "lift": "LIFT"}


class Lines(Protocol):
    def header(self, first: pa.Table) -> str: ...

    def lines(self, part: pa.Table) -> pa.LargeStringArray:
        """A line for each row, with its line break."""


def as_bytes(lines: pa.LargeStringArray) -> pa.Buffer:
    offsets = view_buffer(lines.buffers()[1], np.int64, len(lines) + 1, lines.offset)
    return lines.buffers()[2][offsets[0] : offsets[-1]]


class Remembered:
    """Spells a column, and remembers the spelling of the dictionary that a result's parts share."""

    def __init__(self, spell: Change) -> None:
        self._spell = spell
        self._lock = threading.Lock()
        self._labels = self._spelt = pa.nulls(0)

    def __call__(self, column: pa.Array) -> pa.LargeStringArray:
        if not pa.types.is_dictionary(column.type):
            return decoded(per_distinct(column, self._spell)).cast(pa.large_string())
        with self._lock:
            if not len(self._labels) or not column.dictionary.equals(self._labels):
                self._labels = column.dictionary
                self._spelt = self._spell(self._labels).cast(pa.large_string())
            spelt = self._spelt
        return spelt.take(column.indices)


def _or_else(column: pa.Array, text: str) -> pa.Array:
    return pc.coalesce(column, texts([text]).cast(column.type)[0]) if column.null_count else column


def _as_text(values: pa.Array) -> pa.LargeStringArray:
    try:
        return values.cast(pa.large_string())
    except pa.ArrowException as error:
        raise OutputError(f"Labels of type {values.type} have no text form. Write Parquet.") from error


def _numbers(column: pa.Array) -> pa.LargeStringArray:
    """Measures repeat a lot, and looking a float up is quicker than spelling it."""
    return decoded(per_distinct(column, _as_text)) if pa.types.is_floating(column.type) else _as_text(column)


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def cell_labels(labels: pa.Array, *, in_list: bool = True, formulas: bool = True) -> pa.Array:
    """Labels as text. Quotes keep one from being a formula and, in a list, from being taken for two."""
    text = _or_else(_as_text(labels), "")
    if is_number(labels.type):
        return text
    text = change_some(text, _CONTROL, lambda label: repr(label)[1:-1])
    return change_some(text, "|".join([_FORMULA] * formulas + [_PUNCTUATION] * in_list), _quoted)


def list_cells(column: pa.Array, spell: Change) -> pa.LargeStringArray:
    """Items as `a, b`, and events as `a -> {b, c}`."""
    offsets, values = unpack(column)
    if not is_list(values.type):
        return join_lists(list_array(offsets, spell(values)), ", ")
    events = list_cells(values, spell)
    if (several := np.diff(unpack(values)[0]) > 1).any():
        events = pc.if_else(to_arrow(several), concatenate("{", events, "}"), events)
    return join_lists(list_array(offsets, events), " -> ")


class Delimited:
    """CSV and TSV."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._label = Remembered(lambda labels: pc.replace_substring(cell_labels(labels), '"', '""'))

    def header(self, first: pa.Table) -> str:
        return self._separator.join(self._cells(texts(first.column_names)).to_pylist()) + "\n"

    def lines(self, part: pa.Table) -> pa.LargeStringArray:
        pieces: list[str | pa.Array] = []
        for column in map(single, part.columns):
            if is_list(column.type) and self._separator == ",":
                pieces += ['"', list_cells(column, self._label), '"']
            elif is_list(column.type):
                pieces.append(self._enclosed(list_cells(column, self._label)))
            else:
                pieces.append(
                    _or_else(_numbers(column), "") if is_number(column.type) else self._cells(column)
                )
            pieces.append(self._separator)
        return concatenate(*pieces[:-1], "\n")

    def _cells(self, column: pa.Array) -> pa.Array:
        return self._enclosed(pc.replace_substring(cell_labels(decoded(column), in_list=False), '"', '""'))

    def _enclosed(self, cells: pa.Array) -> pa.Array:
        needs_quotes = matches(cells, f'["\n{self._separator}]')
        return pc.if_else(to_arrow(needs_quotes), concatenate('"', cells, '"'), cells)


def _json_values(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):  # JSON has no NaN or infinity
        return _or_else(_as_text(pc.if_else(pc.is_finite(values), values, pa.nulls(len(values)))), "null")
    if is_number(values.type) or pa.types.is_boolean(values.type):
        return _or_else(_as_text(values), "null")
    escaped = change_some(_as_text(values), r'["\\\x00-\x1f\x7f-\x9f]', lambda text: json.dumps(text)[1:-1])
    return _or_else(concatenate('"', escaped, '"'), "null")


class JsonLines:
    def __init__(self) -> None:
        self._value = Remembered(_json_values)

    def header(self, first: pa.Table) -> str:
        return ""

    def lines(self, part: pa.Table) -> pa.LargeStringArray:
        pieces: list[str | pa.Array] = []
        for name, column in zip(part.column_names, part.columns, strict=True):
            pieces += [f"{',' if pieces else '{'}{json.dumps(name)}:", *self._pieces(single(column))]
        return concatenate(*pieces, "}\n")

    def _pieces(self, column: pa.Array) -> list[str | pa.Array]:
        if not is_list(column.type):
            return [self._value(column)]
        offsets, values = unpack(column)
        inner = concatenate(*self._pieces(values)) if is_list(values.type) else self._value(values)
        return ["[", join_lists(list_array(offsets, inner), ","), "]"]


def _leaves(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return _leaves(unpack(single(column))[1]) if is_list(column.type) else single(column)


class Spmf:
    """Items are their labels if those are whole numbers from 0. Otherwise `@ITEM` lines number them."""

    def __init__(self) -> None:
        self._number = Remembered(self._numbered)

    def header(self, first: pa.Table) -> str:
        items = _leaves(first.column(0))
        if not pa.types.is_dictionary(items.type) or "count" not in first.column_names:
            raise OutputError("Only patterns and rules can be written as SPMF text.")
        return "" if self._are_numbers(items.dictionary) else "@CONVERTED_FROM_TEXT\n"

    def _names(self, part: pa.Table) -> pa.LargeStringArray:
        """Only the items of these rows are named: the data's other labels may be private."""
        sides = [_leaves(column) for column in part.columns if is_list(column.type)]
        labels = sides[0].dictionary
        ids = np.flatnonzero(
            [] if self._are_numbers(labels) else np.any(list(map(entries_in_use, sides)), axis=0)
        )
        names = pc.replace_substring_regex(_as_text(labels.take(to_arrow(ids))), r"\p{Cc}", " ")
        return concatenate("@ITEM=", to_arrow(ids + 1), "=", names, "\n")

    def lines(self, part: pa.Table) -> pa.LargeStringArray:
        pieces: list[str | pa.Array] = []
        for name, column in zip(part.column_names, map(single, part.columns), strict=True):
            if is_list(column.type):
                pieces += [" ==> " if pieces else "", *self._side(map_leaves(column, self._number))]
            elif name in _SPMF_TAGS:
                pieces += [f" #{_SPMF_TAGS[name]}: ", _numbers(column)]
        return pa.concat_arrays([self._names(part), concatenate(*pieces, "\n")])

    @staticmethod
    def _side(lists: pa.Array) -> list[str | pa.Array]:
        offsets, values = unpack(lists)
        if not is_list(values.type):
            return [join_lists(lists, " ")]
        return [join_lists(list_array(offsets, join_lists(values, " ")), " -1 "), " -1"]

    @staticmethod
    def _are_numbers(labels: pa.Array) -> bool:
        whole = pa.types.is_integer(leaf_type(labels.type))
        return not len(labels) or (whole and int(to_numpy(labels).min()) >= 0)

    def _numbered(self, labels: pa.Array) -> pa.Array:
        return _as_text(labels if self._are_numbers(labels) else to_arrow(np.arange(1, len(labels) + 1)))
