"""A mapper's combiner for suffixes: equal rows for one shard become one, with their summed weight."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids, Words
from patternmill.data.merging import equals_row, hash_row
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Merger(NamedTuple):
    """Distinct (group, row) pairs, in the order of their first arrival."""

    rows: Ragged
    groups: Ids
    weights: Counts
    slots: Words  #: open addressing: the high half of a row's hash, then its number plus one
    used: Counts

    @classmethod
    def with_room(cls, n_rows: int, n_values: int) -> "Merger":
        return cls(
            Ragged(np.zeros(n_rows + 1, np.int64), np.empty(n_values, np.int32)),
            np.empty(n_rows, np.int32),
            np.empty(n_rows, np.int64),
            np.zeros(1 << (n_rows + n_rows // 2).bit_length(), np.uint64),
            np.zeros(1, np.int64),
        )

    def held(self) -> tuple[Ragged, Counts, Ids]:
        """The rows, their weights and their groups; valid until the merger is cleared."""
        used = self.used[0]
        rows = Ragged(self.rows.offsets[: used + 1], self.rows.values[: self.rows.offsets[used]])
        return rows, self.weights[:used], self.groups[:used]

    def clear(self) -> None:
        self.slots.fill(0)
        self.used[0] = 0


@inline
def add_row(merger: Merger, group: int, row: Ids, weight: int) -> bool:
    """Returns False, and changes nothing, if the row is new and there is no room for it."""
    mixed = (np.uint64(hash_row(row)) + np.uint64(group) * _GOLDEN) * _GOLDEN
    tag, last = mixed & ~_LOW_HALF, np.uint64(len(merger.slots) - 1)
    slot = (mixed >> np.uint64(32)) & last
    while merger.slots[slot]:
        if merger.slots[slot] & ~_LOW_HALF == tag:
            number = np.int64(merger.slots[slot] & _LOW_HALF) - 1
            if merger.groups[number] == group and equals_row(row, merger.rows, int(number)):
                merger.weights[number] += weight
                return True
        slot = (slot + np.uint64(1)) & last
    used = merger.used[0]
    start = merger.rows.offsets[used]
    if used == len(merger.weights) or start + len(row) > len(merger.rows.values):
        return False
    for position in range(len(row)):
        merger.rows.values[np.uint64(start + position)] = row[position]
    merger.rows.offsets[used + 1] = start + len(row)
    merger.groups[used], merger.weights[used] = group, weight
    merger.slots[slot] = tag | np.uint64(used + 1)
    merger.used[0] = used + 1
    return True
