"""The layouts. Each is a small function, which can be pickled, from a raw batch to a clean one."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Array, Mask, list_array, offsets_of, to_arrow, to_numpy
from patternmill.data.ragged import Ragged
from patternmill.formats.cells import Cells, blank_as_null, tidy
from patternmill.formats.clocks import Clock
from patternmill.formats.columns import (
    Change,
    concatenate,
    decoded,
    is_list,
    is_number,
    is_text,
    leaf_type,
    map_leaves,
    matches,
    per_distinct,
    present,
    row_lists,
    unpack,
)
from patternmill.formats.lists import Splitter
from patternmill.formats.source import BadRow

Tally: TypeAlias = MutableMapping[str, int]
#: Clean columns by name. Text may still be in dictionaries.
Columns: TypeAlias = dict[str, pa.Array]

LEFT_OUT = "rows_left_out"
#: A raw column that rises in file order, for event logs without times.
POSITION = "__position"

_HELD = r"^(1([.,]0*)?(e[+-]?0+)?|true|t|yes|y|x|wahr|vrai|verdadero)$"
_NOT_HELD = r"^(0([.,]0*)?(e[+-]?0+)?|false|f|no|n|falsch|faux|falso|)$"
_NEITHER = 2
_TOTAL = r"^(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt):?$"


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """With `basket` columns, rows are grouped by them. Otherwise `id_column`, if set, names each row."""

    name: str
    cells: Cells
    label_type: pa.DataType
    basket: tuple[str, ...] = ()
    key_type: pa.DataType | None = None
    id_column: str | None = None

    @property
    @abstractmethod
    def item_columns(self) -> tuple[str, ...]: ...

    @abstractmethod
    def items(self, batch: pa.RecordBatch) -> pa.Array:
        """A label, or a list of labels, for each row."""

    @property
    def columns(self) -> list[str]:
        """The raw columns to read."""
        ids = () if self.id_column is None else (self.id_column,)
        return list(dict.fromkeys((*self.basket, *ids, *self.item_columns)))

    @property
    def schema(self) -> pa.Schema:
        if self.basket:
            return pa.schema([("key", self.key_type), ("item", self.label_type)])
        return pa.schema([("items", pa.large_list(self.label_type))])

    def __call__(self, batch: pa.RecordBatch, tally: Tally | None = None) -> pa.RecordBatch:
        clean, schema = self.encoded(batch, tally), self.schema
        return pa.RecordBatch.from_arrays([decoded(clean[name]) for name in schema.names], schema=schema)

    def encoded(self, batch: pa.RecordBatch, tally: Tally | None) -> Columns:
        if not self.basket:
            ids = {} if self.id_column is None else {"id": self.cells.keys([batch[self.id_column]])}
            return {"items": self.items(batch)} | ids
        keys, items = self.cells.keys([batch[name] for name in self.basket]), self.items(batch)
        named = present(keys)
        if (
            self.cells.from_file
            and pa.types.is_dictionary(keys.type)
            and not (filled := _filled(items)).all()
        ):
            # The line that sums up a spreadsheet is no basket.
            named = named & (
                filled | ~matches(keys.dictionary, _TOTAL, ignore_case=True)[to_numpy(keys.indices)]
            )
        rows = {"key": keys, **self._more_columns(batch, named), "item": items}
        if left_out := len(named) - np.count_nonzero(named):
            rows = {name: column.filter(to_arrow(named)) for name, column in rows.items()}
            if tally is not None:
                tally[LEFT_OUT] = tally.get(LEFT_OUT, 0) + int(left_out)
        return _one_item_a_row(rows) if is_list(rows["item"].type) else rows

    def _more_columns(self, batch: pa.RecordBatch, named: Array) -> Columns:
        return {}


def _filled(items: pa.Array) -> Mask:
    return np.diff(unpack(items)[0]) > 0 if is_list(items.type) else present(items)


def _one_item_a_row(rows: Columns) -> Columns:
    """An empty list gives a row with no item, since its id still counts."""
    offsets, items = unpack(rows["item"])
    lengths = np.diff(offsets)
    owners = np.repeat(np.arange(len(lengths)), np.maximum(lengths, 1))
    if len(owners) > len(items):
        filled = lengths[owners] > 0
        places = pc.if_else(to_arrow(filled), to_arrow(np.cumsum(filled) - 1), pa.nulls(len(owners)))
        items = items.take(places)
    return {name: items if name == "item" else column.take(to_arrow(owners)) for name, column in rows.items()}


@dataclass(frozen=True, kw_only=True)
class _ItemColumn(Layout):
    item: str
    splitter: Splitter | None = None

    @property
    def item_columns(self) -> tuple[str, ...]:
        return (self.item,)

    def items(self, batch: pa.RecordBatch) -> pa.Array:
        column = batch[self.item]
        return map_leaves(column if self.splitter is None else self.splitter(column), self.cells.labels)


class Long(_ItemColumn):
    """A row for each basket and item."""


class Lists(_ItemColumn):
    """A basket in each cell of one column."""

    def items(self, batch: pa.RecordBatch) -> pa.Array:
        return _as_lists(super().items(batch))


def _as_lists(column: pa.Array) -> pa.Array:
    return column if is_list(column.type) else list_array(np.arange(len(column) + 1), column)


@dataclass(frozen=True, kw_only=True)
class _ManyColumns(Layout):
    names: tuple[str, ...]

    @property
    def item_columns(self) -> tuple[str, ...]:
        return self.names


class Lines(_ManyColumns):
    """A basket in each row, an item in each cell."""

    def items(self, batch: pa.RecordBatch) -> pa.Array:
        columns = [blank_as_null(decoded(batch[name])).cast(self.label_type) for name in self.names]
        return map_leaves(row_lists(columns), self.cells.labels)


def _flag_states(values: pa.Array) -> Array:
    """1 where a cell says yes, 0 where it says no or nothing, and 2 otherwise."""
    kind = leaf_type(values.type)
    if is_text(kind):
        encoded = per_distinct(values, lambda distinct: to_arrow(_text_states(tidy(distinct))))
        return to_numpy(decoded(encoded))
    if not (is_number(kind) or pa.types.is_boolean(kind)):
        return present(decoded(values)) * np.uint8(_NEITHER)
    values = decoded(values)
    values = values.cast(pa.float64()) if pa.types.is_decimal(kind) else blank_as_null(values)
    numbers = to_numpy(values)
    states: Array = (
        numbers.view(np.uint8)
        if numbers.dtype == np.bool_
        else (numbers != 0) * (_NEITHER - (numbers == 1).view(np.uint8))
    )
    return states * present(values) if values.null_count else states


def _text_states(text: pa.Array) -> Array:
    says_no = matches(text, _NOT_HELD, ignore_case=True) | ~present(text)
    return np.where(says_no, 0, _NEITHER - matches(text, _HELD, ignore_case=True)).astype(np.uint8)


def _state_grid(columns: Sequence[pa.Array]) -> Array:
    """A row of states for each column. There may be thousands, so those of one type are taken together."""
    by_type = defaultdict(list)
    for place, column in enumerate(columns):
        by_type[column.type].append(place)
    states = np.empty((len(columns), len(columns[0])), np.uint8)
    for places in by_type.values():
        together = pa.concat_arrays([columns[place] for place in places])
        states[places] = _flag_states(together).reshape(len(places), -1)
    return states


def are_flags(columns: Sequence[pa.Array]) -> Mask:
    """For each column and cell, whether it says yes, no or nothing."""
    flags: Mask = _state_grid(columns) != _NEITHER
    return flags


@dataclass(frozen=True, kw_only=True)
class OneHot(_ManyColumns):
    """A column for each item. `labels` has the item of each."""

    labels: pa.Array

    def items(self, batch: pa.RecordBatch) -> pa.Array:
        columns = batch.select(list(self.names)).columns
        states = _state_grid(columns)
        if states.max(initial=0) == _NEITHER:
            row, place = divmod(int(states.T.argmax()), len(columns))
            raise BadRow(
                f"column {self.names[place]!r} holds {columns[place][row].as_py()!r}, where a one-hot table "
                "has 0 or 1, true or false, yes or no.",
                row,
            )
        held_places, rows = np.divmod(np.flatnonzero(states), max(len(batch), 1))
        lists = Ragged.group(rows.astype(np.int32), held_places.astype(np.int32), len(batch))
        return list_array(
            lists.offsets, pa.DictionaryArray.from_arrays(to_arrow(lists.values), self.labels, safe=False)
        )


@dataclass(frozen=True, kw_only=True)
class Attributes(_ManyColumns):
    """A column for each attribute. `spellings` turn a column's cells into the values of its items."""

    spellings: Sequence[Change]

    def items(self, batch: pa.RecordBatch) -> pa.Array:
        columns = [
            per_distinct(batch[name], lambda cells: self._labels(name, spell, cells))  # noqa: B023
            for name, spell in zip(self.names, self.spellings, strict=True)
        ]
        starts = offsets_of(np.array([len(column.dictionary) for column in columns])).astype(np.int32)
        codes = np.column_stack([to_numpy(column.indices) for column in columns]) + starts[:-1]
        labels = pa.concat_arrays([column.dictionary for column in columns])
        items = pa.DictionaryArray.from_arrays(to_arrow(codes.ravel()), labels, safe=False)
        return list_array(np.arange(len(batch) + 1) * len(columns), items)

    def _labels(self, name: str, spell: Change, cells: pa.Array) -> pa.Array:
        values = spell(self.cells.text(cells) if is_text(cells.type) else blank_as_null(cells))
        return self.cells.text_labels(concatenate(f"{name}=", values))


class EventLists(_ItemColumn):
    """A sequence in each cell of one column."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([("events", pa.large_list(pa.large_list(self.label_type)))])

    def encoded(self, batch: pa.RecordBatch, tally: Tally | None) -> Columns:
        offsets, events = unpack(self.items(batch))
        return {"events": list_array(offsets, _as_lists(events))}


@dataclass(frozen=True, kw_only=True)
class EventLog(_ItemColumn):
    """A row for each sequence, time and item."""

    clock: Clock

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*super().columns, self.clock.column]))

    @property
    def schema(self) -> pa.Schema:
        return super().schema.insert(1, pa.field("time", self.clock.type))

    def _more_columns(self, batch: pa.RecordBatch, named: Array) -> Columns:
        return {"time": self.clock(batch[self.clock.column], named)}
