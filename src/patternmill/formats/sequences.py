"""Sequences from event logs, SPMF files and columns of lists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from patternmill.data.sequences import Sequences
from patternmill.data.times import Gap, GapLike
from patternmill.errors import InputError, OptionError
from patternmill.formats.cells import Cells, key_type, label_type
from patternmill.formats.choice import likely_column, splitter_for
from patternmill.formats.clocks import Clock, Typed, check_time_format, settle_clock
from patternmill.formats.columns import is_list
from patternmill.formats.layouts import POSITION, EventLists, EventLog, Layout
from patternmill.formats.opening import is_plain_rows, open_source, stays_where_it_is
from patternmill.formats.options import Reading
from patternmill.formats.scan import SequenceScan
from patternmill.formats.source import Source, column_names
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work

_SEQUENCE_WORDS = re.compile(
    r"case.*(name|id)|^case$|user|session|customer|member|visit|sequence|patient|id$"
)
_TIME_WORDS = re.compile(r"timestamp|^time|^date|time$|(^|_)at$|^ts$")
_ITEM_WORDS = re.compile(r"activity|event|page|action|item|product|^concept:name")


@dataclass(frozen=True)
class _SequenceOptions:
    sequence: tuple[object, ...]
    time: object
    item: object
    time_format: str | None
    split_after: GapLike | None
    item_separator: str | None
    ignore_case: bool
    decimal: str | None

    def __post_init__(self) -> None:
        if self.time_format is not None:
            check_time_format(self.time_format)
        if self.split_after is not None:
            Gap.parse("split_after", self.split_after)
        for option in ("time_format", "split_after"):
            if self.time is None and getattr(self, option) is not None:
                raise OptionError(f'{option} needs times: name their column, as in time="at".')

    def choose(self, source: Source) -> Layout:
        lists = [name for name in source.schema.names if is_list(source.type_of(name))]
        if self.item is None and (len(lists) != 1 or len(source.schema) > 2):
            raise _refusal(source)
        item = lists[0] if self.item is None else source.find(self.item, "item")
        kind, keys = source.type_of(item), source.find_all(self.sequence, "sequence")
        splitter = splitter_for(source, item, self.item_separator, expected=not keys)
        cells = Cells(source.from_file, self.ignore_case)
        common: dict[str, Any] = {
            "cells": cells,
            "item": item,
            "splitter": splitter,
            "label_type": label_type(kind),
        }
        if not keys:
            if self.time is not None or not (splitter or is_list(kind)):
                raise _refusal(source)
            return EventLists(name=source.layout or "lists", **common)
        if is_list(kind) and is_list(kind.value_type):
            raise InputError(f"Column {item!r} holds whole sequences, so name only item.")
        clock: Clock
        if self.time is None:
            clock = Typed(POSITION, pa.int64())
        else:
            clock = settle_clock(source, source.find(self.time, "time"), self.time_format, self.decimal)
        if self.split_after is not None:
            Gap.parse("split_after", self.split_after).in_ticks(clock.type)
        key = key_type([source.type_of(name) for name in keys])
        return EventLog(name="long", basket=keys, key_type=key, clock=clock, **common)


def _refusal(source: Source) -> InputError:
    sequence = likely_column(source, _SEQUENCE_WORDS)
    time = likely_column(source, _TIME_WORDS, [sequence])
    item = likely_column(source, _ITEM_WORDS, [sequence, time])
    return InputError(
        f'Name the columns of the event log, as in sequence="{sequence}", time="{time}", item="{item}". '
        f"The columns of {source.name} are: {source.listed()}."
    )


@refuses_unknown_keywords
def scan_sequences(
    source: Any,
    *,
    sequence: str | Sequence[str] | None = None,
    time: str | None = None,
    item: str | None = None,
    time_format: str | None = None,
    split_after: GapLike | None = None,
    item_separator: str | None = None,
    ignore_case: bool = False,
    format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    skip_rows: int = 0,
    sheet: str | None = None,
) -> SequenceScan:
    """Describe sequences without loading them. An engine then reads them split by split.

    The source, and the options not listed here, are those of `scan_baskets`.

    Args:
        sequence: The column, or columns, that say which sequence a row belongs to.
        time: The column of times. Without it, each row is an event, in file order.
        item: The column of items. Without `sequence`, each of its cells is a whole sequence.
        time_format: How the times are written, as for `strptime`. "%s" means seconds since 1970.
        split_after: Start a new sequence after a longer pause than this, such as "30min".
    """
    keys = column_names(sequence, "sequence")
    options = _SequenceOptions(
        keys, time, item, time_format, split_after, item_separator, ignore_case, decimal
    )
    wanted = tuple(name for name in (*keys, time, item) if name is not None)
    reading = Reading(
        format, separator, decimal, encoding, header, skip_rows, sheet, wanted, item is None, sequences=True
    )
    return SequenceScan(open_source(source, reading), options.choose, split_after)


def read_sequences(
    source: Any, *, threads: int | None = None, progress: bool | None = None, **options: Any
) -> Sequences:
    """Load sequences into memory. The source and the options are those of `scan_sequences`."""
    work = Work(threads, progress=progress)
    return scan_sequences(source, **options).read(work)


def as_sequences(data: Any, work: Work | None = None, *, lazy: bool = False) -> Sequences | SequenceScan:
    """Whatever `mine_*` was given, as sequences in memory or as a scan. With `lazy`, files are not loaded."""
    if isinstance(data, Sequences | SequenceScan):
        return data
    if is_plain_rows(data, "sequences"):
        return Sequences.from_lists(data)
    scan = scan_sequences(data)
    return scan if stays_where_it_is(data, scan.source, lazy) else scan.read(work)
