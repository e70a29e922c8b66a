"""Chooses the layout of a table of baskets, or refuses with the readings that it could have."""

import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Mask, to_arrow
from patternmill.errors import InputError, OptionError, check_choice, notify
from patternmill.formats import grids
from patternmill.formats.bins import settle_spellings
from patternmill.formats.cells import Cells, folded, key_type, label_type
from patternmill.formats.columns import is_list, is_text, row_lists, texts
from patternmill.formats.layouts import Attributes, Layout, Lines, Lists, Long, OneHot, are_flags
from patternmill.formats.lists import Splitter
from patternmill.formats.options import spelt_out
from patternmill.formats.source import PlacedRow, Source
from patternmill.runtime.options import check_whole
from patternmill.runtime.wording import printable

LAYOUTS = ("long", "lists", "lines", "onehot", "table")

_NEARLY_ALL = 0.8
_ID_NAME = re.compile(r"|index|unnamed: 0|t?id|.*[ _-](id|no)")
_BASKET_WORDS = re.compile(
    r"order|invoice|basket|transaction|receipt|cart|session|bill|member|customer|user|id$"
)
_ITEM_WORDS = re.compile(r"item|product|sku|stock|article|description|name")


@dataclass(frozen=True)
class BasketOptions:
    basket: tuple[object, ...] = ()
    item: object = None
    layout: str | None = None
    columns: tuple[object, ...] = ()
    bins: int = 4
    item_separator: str | None = None
    ignore_case: bool = False
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None:
            check_choice("layout", self.layout, LAYOUTS)
        check_whole("bins", self.bins)
        if self.layout == "long" and (not self.basket or self.item is None):
            raise OptionError(
                'A long table needs both its columns named, as in basket="order", item="product".'
            )
        if self.item is not None and (self.columns or self.layout in ("lines", "onehot", "table")):
            other = "columns" if self.columns else f'layout="{self.layout}"'
            raise OptionError(
                f"item names the one column that holds the items, so it does not go with {other}."
            )

    def choose(self, source: Source) -> Layout:
        basket = source.find_all(self.basket, "basket")
        common: dict[str, Any] = {"cells": Cells(source.from_file, self.ignore_case), "basket": basket}
        if basket:
            common["key_type"] = key_type([source.type_of(name) for name in basket])
        if self.item is not None:
            return self._item_column(source, source.find(self.item, "item"), common)
        names = [name for name in source.schema.names if name not in basket and name not in source.index]
        if self.columns and not source.layout:
            names = list(source.find_all(self.columns, "columns"))
        if not names:
            raise InputError(f"{source.name} has no column of items. Its columns are: {source.listed()}.")
        lists = [name for name in names if is_list(source.type_of(name))]
        if self.layout in (None, "lists", "lines", source.layout) and len(lists) == 1 and len(names) <= 2:
            return self._item_column(source, lists[0], common)
        if self.layout == "lists":
            if len(names) > 1:
                raise InputError(f"Name the column of lists with item. The columns are: {source.listed()}.")
            return self._item_column(source, names[0], common)
        if not basket and source.index:
            common["id_column"] = source.index[0]
        return self._many_columns(source, names, common)

    def _item_column(self, source: Source, item: str, common: dict[str, Any]) -> Layout:
        kind = source.type_of(item)
        if item in common["basket"] and len(common["basket"]) == 1:
            raise OptionError(f"basket and item both name the column {item!r}.")
        if is_list(kind) and is_list(kind.value_type):
            raise InputError(f"Column {item!r} holds lists of lists: these are sequences, not baskets.")
        is_long = common["basket"] and self.layout != "lists"
        splitter = splitter_for(source, item, self.item_separator, expected=not is_long)
        if not (is_long or splitter or is_list(kind)):
            notify(
                f"Each cell of column {item!r} seems to hold one item. If a basket has several rows, name "
                f'its column, as in basket="{likely_column(source, _BASKET_WORDS, [item])}". '
                "If a cell has several items, set item_separator."
            )
        layout = Long if common["basket"] else Lists
        name = source.layout or ("long" if is_long else "lists")
        return layout(name=name, item=item, splitter=splitter, label_type=label_type(kind), **common)

    def _many_columns(self, source: Source, names: list[str], common: dict[str, Any]) -> Layout:
        for name in names:
            if pa.types.is_nested(source.type_of(name)):
                raise _refusal(source) if self.layout is None else InputError(f"Column {name!r} is nested.")
        if self.layout == "table":
            headings = source.heading_of()
            names = [name for name in names if headings[name] != "" or self.columns] or names
            spellings = settle_spellings(source, names, self.bins, self.decimal)
            return Attributes(
                name="table", names=tuple(names), spellings=spellings, label_type=pa.string(), **common
            )
        if self.layout != "lines" and (one_hot := self._one_hot(source, names, common)):
            return one_hot
        if self.layout is None and (
            source.from_file or self.basket or self.columns or not _is_padded_lines(source.sample(names))
        ):
            raise _refusal(source)
        return Lines(name="lines", names=tuple(names), label_type=_shared_type(source, names), **common)

    def _one_hot(self, source: Source, names: list[str], common: dict[str, Any]) -> Layout | None:
        """The one-hot layout, if it was asked for or the first rows show it."""
        asked, headings = self.layout == "onehot", source.heading_of()
        try:
            sample = dict(zip(names, source.sample(names), strict=True))
        except PlacedRow as fault:
            raise (fault if asked else _refusal(source, f"As a table, it fails at {fault}")) from None
        flags = dict(zip(names, are_flags(list(sample.values())), strict=True))
        if len(names) > 1 and not (self.columns or self.basket) and (ids := _id_column(headings, flags)):
            if not asked and pc.count_distinct(sample[ids]).as_py() < len(sample[ids].drop_null()):
                return None
            common, names = common | {"id_column": ids}, [name for name in names if name != ids]
        if not asked:
            grid = np.array([flags[name] for name in names])
            if len(names) < 2 or not grid.size or grid.mean() < _NEARLY_ALL or _are_data(headings, names):
                return None
            if not grid.all():
                place, row = np.argwhere(~grid)[0]
                cell = sample[names[place]][int(row)].as_py()
                raise _refusal(source, f"It is nearly one-hot, but column {names[place]!r} holds {cell!r}.")
        labels = _labels_of([headings[name] for name in names], common["cells"])
        return OneHot(name="onehot", names=tuple(names), labels=labels, label_type=labels.type, **common)


def splitter_for(source: Source, item: str, separator: str | None, *, expected: bool) -> Splitter | None:
    """How to cut a column's cells, if the user gave a separator or lists are `expected`."""
    if not is_text(source.type_of(item)) or not (expected or separator is not None):
        return None
    given = None if separator is None else spelt_out(separator, "item_separator")
    return Splitter.settle(source.sample([item])[0], item, given)


def _id_column(headings: Mapping[str, object], flags: Mapping[str, Mask]) -> str | None:
    """The first column if its name or its cells suggest ids, or else a later one if both do."""
    for place, (name, is_flag) in enumerate(flags.items()):
        signs = bool(_ID_NAME.fullmatch(folded(headings[name]))), not is_flag.all()
        if all(signs) or (place == 0 and any(signs)):
            return name
    return None


def _are_data(headings: Mapping[str, object], names: Sequence[str]) -> bool:
    """A header of nothing but flags is a row of data."""
    header = [headings[name] for name in names]
    return all(isinstance(each, str) for each in header) and bool(are_flags([texts(map(str, header))]).all())


def _labels_of(headings: Sequence[object], cells: Cells) -> pa.Array:
    if all(isinstance(heading, numbers.Integral) for heading in headings):
        return to_arrow(np.array(headings, np.int64))
    return cells.text_labels(texts(map(str, headings)))


def _is_padded_lines(sample: Sequence[pa.Array]) -> bool:
    if not all(is_text(column.type) or column.null_count == len(column) for column in sample):
        return False
    return grids.looks_like_lines(grids.grid_of(row_lists([column.cast(pa.string()) for column in sample])))


def _shared_type(source: Source, names: Sequence[str]) -> pa.DataType:
    """Padding turns a data frame's columns of whole numbers into floats."""
    kinds = {label_type(kind) for kind in map(source.type_of, names) if not pa.types.is_null(kind)}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds and all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        return pa.int64() if all(map(pa.types.is_integer, kinds)) else pa.float64()
    return pa.string()


def likely_column(source: Source, words: re.Pattern[str], taken: Sequence[str] = ()) -> str:
    """The column that a message gives as its example."""
    free = [name for name in source.schema.names if name not in taken] or ["..."]
    return printable(next((name for name in free if words.search(name.casefold())), free[0]))


def _refusal(source: Source, clue: str = "") -> InputError:
    basket = likely_column(source, _BASKET_WORDS)
    item = likely_column(source, _ITEM_WORDS, [basket]) if len(source.schema) > 1 else basket
    readings = {
        "a row for each basket and item": f'basket="{basket}", item="{item}"',
        "a column of lists of items": f'item="{item}"',
        "a column for each attribute": 'layout="table"',
        "a column of 0 and 1 for each item": 'layout="onehot"',
        "a basket in each row, with no header": 'layout="lines"',
        "the same, below a title or header": 'layout="lines", skip_rows=1',
    }
    has_top_rows = source.from_file and all(map(is_text, source.schema.types))
    shown = list(readings.items())[len(source.schema) == 1 : None if has_top_rows else -1]
    return InputError(
        f"Cannot tell how {source.name} holds its baskets. Its columns are: {source.listed()}."
        + (clue and f"\n{clue}")
        + "\nSay which it has:"
        + "".join(f"\n  {reading + ':':<38}{options}" for reading, options in shown)
    )
