"""Sequences of events in memory."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import (
    Array,
    Counts,
    Ids,
    list_array,
    list_parts,
    offsets_of,
    single,
    to_arrow,
    to_numpy,
)
from patternmill.data.baskets import Baskets, Origin, _plain_lists
from patternmill.data.labels import Labels, encode
from patternmill.data.python_lists import encode_lists
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.data.times import Gap, GapLike, as_times, first_beyond
from patternmill.errors import InputError, OptionError
from patternmill.runtime.compiler import kernel

Column: TypeAlias = pa.Array | pa.ChunkedArray

#: Sequences, events and items together. Kernels number them with 32 bits.
MOST_IN_MEMORY = 2**31 - 2**10


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Sequence s is the rows offsets[s]:offsets[s + 1] of `events`, each with its distinct ids, rising.

    `times` holds each event's time, rising strictly within a sequence; without it, times are positions.
    An empty event keeps its position. `ids` names each sequence, if the source did.
    """

    offsets: Counts
    events: Ragged
    labels: Labels
    times: pa.Array | None = None
    ids: pa.Array | None = None
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        _check_size(len(self) + max(self.n_events, len(self.events.values)))

    @classmethod
    def from_arrow(cls, lists: Column) -> "Sequences":
        """From a column with a list of events for each sequence. An event is a label or a list of labels."""
        offsets, events = _parts(lists)
        return cls(offsets, *_encode_events(events, None))

    @classmethod
    def from_lists(cls, sequences: Iterable[Iterable[Any]]) -> "Sequences":
        """From Python lists of events. An event is a label, or a list, tuple or set of labels."""
        rows: list[Any] = sequences if isinstance(sequences, list) else list(sequences)
        with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):  # explained below
            if lone_items := encode_lists(rows):
                (offsets, codes), ids, labels = lone_items
                return cls(offsets, Ragged(np.arange(len(codes) + 1), codes).recode(ids), labels)
        if not set(map(type, rows)) <= {list, tuple}:
            return cls.from_lists([_as_list(row, number) for number, row in enumerate(rows)])
        events = list(itertools.chain.from_iterable(rows))
        if not set(map(type, events)) <= {list, tuple}:
            events = list(map(_as_event, events))
        baskets = Baskets.from_lists(events)
        return cls(offsets_of(np.fromiter(map(len, rows), np.int64)), baskets.rows, baskets.labels)

    @classmethod
    def from_log(
        cls, sequence: Column, item: Column, time: Column | None = None, split_after: GapLike | None = None
    ) -> "Sequences":
        """From the columns of an event log, in any row order. An `item` may be a list of items.

        Rows of one sequence with equal time form one event; with no `time`, each row is one. Rows with
        no sequence id are left out, and counted in `origin`. Sequences come in the order of their ids.
        """
        _check_size(len(item))
        codes, numbers, ids = encode(sequence)
        owners = numbers[codes]
        named = owners != DROPPED
        origin = Origin("long", rows_left_out=len(owners) - int(named.sum()))
        if origin.rows_left_out:
            owners, item = owners[named], item.filter(to_arrow(named))
            time = None if time is None else time.filter(to_arrow(named))
        times = None if time is None else as_times(time)
        rows, starts_event = _in_time_order(owners, len(ids), None if times is None else to_numpy(times))
        firsts = np.flatnonzero(starts_event)
        events, labels = _encode_events(item, Ragged(np.append(firsts, len(owners)), rows.values))
        if times is not None:
            times = times.take(to_arrow(rows.values[firsts]))
        whole = cls(np.searchsorted(firsts, rows.offsets), events, labels, times, ids, origin)
        return whole if split_after is None else whole.split_after(split_after)

    def split_after(self, pause: GapLike) -> "Sequences":
        """Start a new sequence after each pause longer than this. The pieces keep their sequence's id."""
        gap = Gap.parse("split_after", pause)
        if self.times is None:
            raise OptionError("split_after needs times: name the time column.")
        starts = np.ones(self.n_events + 1, np.bool_)  # the last event of a sequence also counts as paused
        starts[1:] = first_beyond(self.offsets, self.times, gap) == np.arange(1, self.n_events + 1)
        offsets = np.flatnonzero(starts)
        sources = np.searchsorted(self.offsets, offsets[:-1], side="right") - 1
        return replace(
            self, offsets=offsets, ids=None if self.ids is None else self.ids.take(to_arrow(sources))
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[list[Any]]]:
        yield from self.to_arrow().to_pylist()

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,} sequences, {self.n_events:,} events of {self.n_items:,} items>"

    @property
    def n_items(self) -> int:
        return len(self.labels)

    @property
    def n_events(self) -> int:
        return self.events.n_rows

    @property
    def time_type(self) -> pa.DataType | None:
        return None if self.times is None else self.times.type

    def items(self) -> Ragged:
        """The ids of each sequence in time order, whatever their events."""
        return Ragged(self.events.offsets[self.offsets], self.events.values)

    def item_counts(self) -> Counts:
        """For each id, the number of sequences that hold it."""
        counts = np.zeros(self.n_items, np.int64)
        _count_holders(self.items(), np.full(self.n_items, -1, np.int32), counts)
        return counts

    def holding_all(self, ids: Ids) -> "Sequences":
        """The sequences that hold each of these items."""
        if not len(ids):
            return self
        items = self.items()
        holds = np.all([items.row_sums(items.values == wanted) for wanted in ids], axis=0)
        in_holder = np.repeat(holds, np.diff(self.offsets))
        return replace(
            self,
            offsets=offsets_of(np.diff(self.offsets)[holds]),
            events=self.events.take(in_holder),
            times=None if self.times is None else self.times.filter(to_arrow(in_holder)),
            ids=None if self.ids is None else self.ids.filter(to_arrow(holds)),
        )

    def to_arrow(self) -> pa.LargeListArray:
        """For each sequence a list of events, each a list of labels."""
        items = self.labels.take(to_arrow(self.events.values))
        return list_array(self.offsets, list_array(self.events.offsets, items))


@kernel
def _count_holders(items: Ragged, last_holder: Ids, counts: Counts) -> None:
    for sequence in range(len(items.offsets) - 1):
        for item in items.values[items.offsets[sequence] : items.offsets[sequence + 1]]:
            counts[np.uint32(item)] += last_holder[np.uint32(item)] != sequence
            last_holder[np.uint32(item)] = sequence


def _check_size(size: int) -> None:
    if size > MOST_IN_MEMORY:
        raise InputError(
            f"At most {MOST_IN_MEMORY:,} sequences and items together fit in memory. "
            "Use scan_sequences for more."
        )


def _is_lists(column: Column) -> bool:
    return hasattr(column.type, "value_field")


def _parts(lists: Column) -> tuple[Counts, pa.Array]:
    """The offsets and values of any list column. A null list is an empty one."""
    if not _is_lists(lists):
        raise InputError(f"A sequence must be a list of events, not {lists.type}.")
    plain = pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)
    return list_parts(lists if plain and not lists.null_count else _plain_lists(single(lists)))


def _encode_events(cells: Column, merged: Ragged | None) -> tuple[Ragged, Labels]:
    """Events from cells that each hold a label or a list of labels. `merged` lists each event's cells."""
    offsets, items = _parts(cells) if _is_lists(cells) else (None, cells)
    codes, ids, labels = encode(items)
    if merged is None:
        events = Ragged(np.arange(len(codes) + 1) if offsets is None else offsets, codes)
    elif offsets is None:
        events = Ragged(merged.offsets, codes[merged.values])
    else:
        ordered = Ragged(offsets, codes).take(merged.values)
        events = Ragged(ordered.offsets[merged.offsets], ordered.values)
    return events.recode(ids), labels


def _in_time_order(owners: Ids, n: int, ticks: Array | None) -> tuple[Ragged, Array]:
    """The rows of each sequence in time order, and which of them start an event."""
    rows = Ragged.group(owners, np.arange(len(owners), dtype=np.int32), n)
    starts_event = np.ones(len(owners), np.bool_)
    if ticks is None:
        return rows, starts_event
    ordered = ticks[rows.values]
    starts_event[1:] = ordered[1:] >= ordered[:-1]
    starts_event[rows.offsets[:-1]] = True
    if not starts_event.all():
        by_time = np.argsort(ticks).astype(np.int32)
        rows = Ragged.group(owners[by_time], by_time, n)
        ordered = ticks[rows.values]
    starts_event[1:] = ordered[1:] != ordered[:-1]
    starts_event[rows.offsets[:-1]] = True
    return rows, starts_event


def _as_list(row: object, number: int) -> list[Any]:
    if row is None:
        return []
    if isinstance(row, str | bytes | dict | set | frozenset) or not isinstance(row, Iterable):
        raise InputError(f"Sequence {number} must be a list of events, not {row!r}.")
    return row.tolist() if isinstance(row, np.ndarray) else list(row)


def _as_event(event: object) -> object:
    return event if isinstance(event, list | tuple | set | frozenset | np.ndarray) else (event,)
