"""All that a search remembers, in arrays, so that the kernel can return at any step and resume.

A node of the search is an itemset. Its *columns* are the other items that are frequent in its rows:

    columns[first:end]  candidates, by falling count. Each makes a child, from the last to the first,
                        and a child may add only the candidates before its own
    columns[end:top]    items that an earlier branch owns. Closed and maximal sets are judged by them

A column's rows are a bit vector of `width` words in `words` or, at width 0, a list in `rows`. An item
in all of a node's rows is a *perfect extension*: it makes no child, and goes on the `perfect` stack.
"""

from typing import Any, NamedTuple

import numpy as np

from patternmill.data.arrays import Array, Counts, Ids, Record, Words, record_of
from patternmill.runtime.compiler import inline
from patternmill.runtime.vectors import IDS_A_BLOCK

ALL, GENERATORS, CLOSED, MAXIMAL = range(4)
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL, "generators": GENERATORS}

#: What came of opening a node.
OPENED, PRUNED, NO_ROOM = range(3)

#: A column is (-count << SLOT_BITS) | slot, so that sorting the integers sorts by falling count.
SLOT_BITS = 26
MOST_COUNT = 2 ** (63 - SLOT_BITS) - 1


NODE = record_of(
    "rank count "  # the item that it adds to its parent, and the weight of its rows
    "pattern length n_perfect "  # its ids are trail[pattern:pattern + length]
    "first end top next last "  # its columns; children are still to come for columns[last:next]
    "width words_top rows_top "  # its children's vectors and lists start at these tops
    "screen screen_width"  # where its screen starts in `words`, and the words of a vector there, or 0
)
SLOT = record_of("rank start end")
CURSOR = record_of(
    "depth next_root "
    "writing n_picks pattern "  # the deepest node is being written, up to this subset of `perfect`
    "n_written "
    "columns slots words rows trail scanned bits"  # the sizes that these stacks must grow to
)
STACKS = ("columns", "slots", "words", "rows", "trail", "scanned", "bits")


class Limits(NamedTuple):
    """What the search keeps. `floor` and `tie_length` are a top-k bar, which rises as it runs."""

    kind: int
    min_count: int
    min_length: int
    max_length: int
    floor: int
    tie_length: int
    #: Write each node as the row (length, perfect extensions), in place of its itemsets.
    families: bool


class Scratch(NamedTuple):
    """`tally` is all zero between steps.

    A scan of rows lays their ranks end to end in `scanned`, and beside each in `bits` the bit that its
    row has in a matrix; a weight class ends at its `class_ends` rank and its `class_words` word.
    It leaves the frequent ranks in `found`, with their `found_counts`.
    """

    cursor: Array
    nodes: Array
    perfect: Ids
    picks: Ids
    tally: Counts
    found: Ids
    found_counts: Counts
    class_ends: Counts
    class_words: Counts
    scanned: Ids
    bits: Ids
    columns: Counts
    slots: Array
    words: Words
    rows: Ids
    trail: Ids

    @classmethod
    def allocate(cls, n_ranks: int, longest: int) -> "Scratch":
        """`longest` bounds the items of an itemset."""
        return cls(
            cursor=np.zeros(1, CURSOR),
            nodes=np.zeros(longest + 2, NODE),
            perfect=np.empty(longest + 2, np.int32),
            picks=np.empty(longest + 2, np.int32),
            tally=np.zeros(n_ranks, np.int64),
            found=np.empty(n_ranks, np.int32),
            found_counts=np.empty(n_ranks, np.int64),
            class_ends=np.empty(64, np.int64),
            class_words=np.empty(64, np.int64),
            scanned=np.empty(1 << 16, np.int32),
            bits=np.empty(1 << 16, np.int32),
            columns=_aligned(1 << 12, np.dtype(np.int64)),
            slots=_aligned(1 << 12, SLOT),
            words=_aligned(1 << 16, np.dtype(np.uint64)),
            rows=_aligned(1 << 12, np.dtype(np.int32)),
            trail=_aligned(longest + (1 << 12), np.dtype(np.int32)),
        )

    def grown(self) -> "Scratch":
        """With the room that the kernel asked for."""
        larger = {}
        for name in STACKS:
            stack, wanted = getattr(self, name), int(self.cursor[name][0])
            if wanted > len(stack):
                larger[name] = _aligned(2 * wanted, stack.dtype)
                larger[name][: len(stack)] = stack
        return self._replace(**larger) if larger else self


def _aligned(count: int, dtype: np.dtype[Any]) -> Array:
    """An array that starts on a cache line, so that no block of a vector straddles two."""
    raw = np.empty(count * dtype.itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + count * dtype.itemsize].view(dtype)


@inline
def after(pattern: int, length: int) -> int:
    """Where on the trail the next pattern can start."""
    return pattern + (length | (IDS_A_BLOCK - 1)) + 1


@inline
def longest_allowed(limits: Limits, count: int) -> int:
    if count > limits.floor:
        return limits.max_length
    return min(limits.max_length, limits.tie_length) if count == limits.floor else 0


@inline
def count_of(column: int) -> int:
    return -(column >> SLOT_BITS)


@inline
def slot_of(scratch: Scratch, column: int) -> Record:
    return scratch.slots[np.uint64(column & ((1 << SLOT_BITS) - 1))]


@inline
def put_column(scratch: Scratch, position: int, rank: int, count: int, start: int) -> None:
    scratch.columns[np.uint64(position)] = (-count << SLOT_BITS) | position
    slot = scratch.slots[np.uint64(position)]
    slot.rank = rank
    slot.start = slot.end = start


@inline
def has_room(scratch: Scratch, columns: int, words: int, rows: int) -> bool:
    """Whether the stacks are this large. If not, the cursor tells Python how far to grow them."""
    if columns <= len(scratch.columns) and words <= len(scratch.words) and rows <= len(scratch.rows):
        return True
    cursor = scratch.cursor[0]
    cursor.columns = cursor.slots = columns
    cursor.words = words
    cursor.rows = rows
    return False
