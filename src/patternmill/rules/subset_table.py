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
from patternmill.runtime.intrinsics import prefetch

UNKNOWN = -1

#: A row for each slot. CHECK is odd in a slot that is taken, and 0 in a free one.
Slots: TypeAlias = Counts
HOME, CHECK, COUNT = 0, 1, 2

_SLOTS_PER_SET = 2
BYTES_PER_SET = _SLOTS_PER_SET * 3 * 8
_ROWS_AT_A_TIME = 1 << 16
_ROWS_AHEAD = 32
_BLIND_STEPS = 2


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
        _store(_fingerprints(sets), counts, self.slots, new)
        self._size += int(np.count_nonzero(new))
        return new

    def find(self, sets: Ragged) -> Counts:
        """The count of each set, or UNKNOWN."""
        counts = np.empty(sets.n_rows, np.int64)
        _find(_fingerprints(sets), self.slots, counts)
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


def _fingerprints(sets: Ragged) -> Counts:
    prints = np.empty((sets.n_rows, 2), np.int64)
    _sum_keys(sets, prints)
    return prints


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
    home = scramble(np.uint64(item + 1) * np.uint64(0x9E3779B97F4A7C15))
    return home, scramble(np.uint64(home))


@inline
def fingerprint(items: Ids) -> tuple[int, int]:
    home = check = 0
    for item in items:
        key = item_key(item)
        home += key[0]
        check += key[1]
    return home, check


@inline
def _first_slot(slots: Slots, home: int) -> np.uint64:
    return (np.uint64(home) >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32)


@inline
def expect(slots: Slots, home: int) -> None:
    """Start fetching the slot where a fingerprint will be looked for, and the one after it."""
    word = 3 * np.int64(_first_slot(slots, home))
    prefetch(slots, word)
    prefetch(slots, word + 5)


@inline
def _next_slot(slots: Slots, slot: np.uint64, step: bool) -> np.uint64:
    slot += np.uint64(step)
    return slot if slot < np.uint64(len(slots)) else np.uint64(0)


@inline
def _slot_of(slots: Slots, slot: np.uint64, home: int, check: int) -> np.uint64:
    """From this slot on, the one that holds the fingerprint, or else the first free one."""
    while ((slots[slot, CHECK] != check | 1) | (slots[slot, HOME] != home)) & (slots[slot, CHECK] != 0):
        slot = _next_slot(slots, slot, True)
    return slot


@inline
def count_of(slots: Slots, home: int, check: int) -> int:
    slot = _first_slot(slots, home)
    # Steps with no branch to guess, which settle most searches. One past a free slot still finds nothing.
    for _ in range(_BLIND_STEPS):
        slot = _next_slot(slots, slot, slots[slot, HOME] != home)
    slot = _slot_of(slots, slot, home, check)
    return slots[slot, COUNT] if slots[slot, CHECK] != 0 else UNKNOWN


@inline
def put(slots: Slots, home: int, check: int, count: int) -> bool:
    slot = _slot_of(slots, _first_slot(slots, home), home, check)
    was_free: bool = slots[slot, CHECK] == 0
    if was_free or slots[slot, COUNT] == UNKNOWN:
        slots[slot, HOME], slots[slot, CHECK], slots[slot, COUNT] = home, check | 1, count
    return was_free


@kernel
def _sum_keys(sets: Ragged, prints: Counts) -> None:
    for row in range(len(prints)):
        prints[row, HOME], prints[row, CHECK] = fingerprint(
            sets.values[sets.offsets[row] : sets.offsets[row + 1]]
        )


@kernel
def _store(prints: Counts, counts: Counts, slots: Slots, new: Mask) -> None:
    for row in range(len(prints)):
        expect(slots, prints[min(row + _ROWS_AHEAD, len(prints) - 1), HOME])
        new[row] = put(slots, prints[row, HOME], prints[row, CHECK], counts[row])


@kernel
def _find(prints: Counts, slots: Slots, counts: Counts) -> None:
    for row in range(len(prints)):
        expect(slots, prints[min(row + _ROWS_AHEAD, len(prints) - 1), HOME])
        counts[row] = count_of(slots, prints[row, HOME], prints[row, CHECK])


@kernel
def _move(old: Slots, slots: Slots) -> None:
    for slot in range(len(old)):
        if old[slot, CHECK] != 0:
            put(slots, old[slot, HOME], old[slot, CHECK], old[slot, COUNT])
