"""The counts of itemsets, in a hash table that the generator can ask without spelling a set out.

A set's fingerprint is the sum of a 128-bit pseudo-random key for each of its items. Moving an item from one
side of a rule to the other is then a subtraction and an addition, and the table stores no items at all.
Two sets share a fingerprint with probability 2^-127: among a billion sets, under 10^-20 for any pair at all.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, Mask, to_numpy
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel

UNKNOWN = -1

#: A row for each slot. CHECK is odd in a slot that is taken, and 0 in a free one.
Slots: TypeAlias = Counts
HOME, CHECK, COUNT = 0, 1, 2

_SLOTS_PER_SET = 2
BYTES_PER_SET = _SLOTS_PER_SET * 3 * 8
_ROWS_AT_A_TIME = 1 << 16


class SubsetTable:
    """Maps sets of ids to counts. It grows as needed, and can be pickled."""

    def __init__(self, expected: int = 0) -> None:
        self.slots = free_slots(expected)
        self._size = 0

    @classmethod
    def of(cls, itemsets: Iterable[pa.Table | pa.RecordBatch], expected: int = 0) -> "SubsetTable":
        """The table of these parts, which have the columns `items` and `count`."""
        table = cls(expected)
        for part in itemsets:
            table.add(*sets_and_counts(part))
        return table

    def __len__(self) -> int:
        return self._size

    def add(self, sets: Ragged, counts: Counts) -> Mask:
        """Store a count for each set whose count is UNKNOWN so far. Returns which rows brought a new set."""
        self.slots = with_room(self.slots, self._size + sets.n_rows)
        new = np.empty(sets.n_rows, np.bool_)
        _store(sets, counts, self.slots, new)
        self._size += int(np.count_nonzero(new))
        return new

    def find(self, sets: Ragged) -> Counts:
        """The count of each set, or UNKNOWN."""
        counts = np.empty(sets.n_rows, np.int64)
        _find(sets, self.slots, counts)
        return counts


def sets_and_counts(itemsets: pa.Table | pa.RecordBatch) -> tuple[Ragged, Counts]:
    return Ragged.from_arrow(itemsets["items"]), to_numpy(itemsets["count"])


def distinct(sets: Ragged) -> tuple[Mask, Counts]:
    """Which rows are the first with their set, and for every row the number of its set among those."""
    table, first = SubsetTable(), np.empty(sets.n_rows, np.bool_)
    for start in range(
        0, sets.n_rows, _ROWS_AT_A_TIME
    ):  # so that the table grows with the distinct sets only
        part = Ragged.from_arrow(sets.to_arrow().slice(start, _ROWS_AT_A_TIME))
        first[start : start + part.n_rows] = table.add(part, np.arange(start, start + part.n_rows))
    return first, (np.cumsum(first) - 1)[table.find(sets)]


def free_slots(n_entries: int) -> Slots:
    return np.zeros((n_entries * _SLOTS_PER_SET + 1, 3), np.int64)


def with_room(slots: Slots, n_entries: int) -> Slots:
    """These slots, or their entries in at least twice as many if they are too few."""
    if n_entries * _SLOTS_PER_SET < len(slots):
        return slots
    grown = free_slots(max(n_entries, 2 * len(slots) // _SLOTS_PER_SET))
    _move(slots, grown)
    return grown


@inline
def scramble(word: np.uint64) -> int:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(word ^ (word >> np.uint64(31)))  # type: ignore[return-value]


@inline
def item_key(item: int) -> tuple[int, int]:
    step = np.uint64(0x9E3779B97F4A7C15)
    state = np.uint64(2 * item + 1) * step
    return scramble(state), scramble(state + step)


@inline
def fingerprint(items: Ids) -> tuple[int, int]:
    home = check = 0
    for item in items:
        key = item_key(item)
        home += key[0]
        check += key[1]
    return home, check


@inline
def _slot_of(slots: Slots, home: int, check: int) -> np.uint64:
    """The slot that holds this fingerprint, or else the free one where it belongs."""
    size = np.uint64(len(slots))
    slot = (np.uint64(home) >> np.uint64(32)) * size >> np.uint64(32)
    while slots[slot, CHECK] != 0 and (slots[slot, CHECK] != check | 1 or slots[slot, HOME] != home):
        slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
    return slot


@inline
def count_of(slots: Slots, home: int, check: int) -> int:
    slot = _slot_of(slots, home, check)
    return slots[slot, COUNT] if slots[slot, CHECK] != 0 else UNKNOWN


@inline
def put(slots: Slots, home: int, check: int, count: int) -> bool:
    slot = _slot_of(slots, home, check)
    was_free: bool = slots[slot, CHECK] == 0
    if was_free or slots[slot, COUNT] == UNKNOWN:
        slots[slot, HOME], slots[slot, CHECK], slots[slot, COUNT] = home, check | 1, count
    return was_free


@kernel
def _store(sets: Ragged, counts: Counts, slots: Slots, new: Mask) -> None:
    for row in range(len(counts)):
        home, check = fingerprint(sets.values[sets.offsets[row] : sets.offsets[row + 1]])
        new[row] = put(slots, home, check, counts[row])


@kernel
def _find(sets: Ragged, slots: Slots, counts: Counts) -> None:
    for row in range(len(counts)):
        home, check = fingerprint(sets.values[sets.offsets[row] : sets.offsets[row + 1]])
        counts[row] = count_of(slots, home, check)


@kernel
def _move(old: Slots, slots: Slots) -> None:
    for slot in range(len(old)):
        if old[slot, CHECK] != 0:
            put(slots, old[slot, HOME], old[slot, CHECK], old[slot, COUNT])
