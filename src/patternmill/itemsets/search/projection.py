"""Opening a node from a list of its rows: count their items, then lay out the frequent ones.

The layout is a bit matrix where comparing its columns costs less than scanning the rows again, and
a list of rows for each column where not.

In a matrix, a row of weight 5 has one bit among the rows of weight 1 and one among those of weight 4.
Each such class fills whole words, and a run of `shifts` gives each word's power of two.
"""

import numpy as np

from patternmill.data.arrays import Ids
from patternmill.itemsets.database import Database
from patternmill.itemsets.search.state import (
    CLOSED,
    NO_ROOM,
    OPENED,
    PRUNED,
    Limits,
    Record,
    Scratch,
    count_of,
    has_room,
    longest_allowed,
    put_column,
)
from patternmill.runtime.compiler import helper, inline
from patternmill.runtime.intrinsics import lowest_bit
from patternmill.runtime.vectors import WORDS_A_BLOCK

#: `words` starts with the shifts, then a spare vector, then the columns' vectors.
SHIFTS = 0
#: Vectors up to this wide are not padded to whole blocks.
NARROW = 2


@helper
def project(database: Database, rows: Ids, node: Record, limits: Limits, scratch: Scratch) -> int:
    judged = limits.kind >= CLOSED
    lowest = 0 if judged else node.rank + 1
    n_found, scanned = _count(database, rows, lowest, node, limits, scratch)
    width = _width(scratch)
    if not has_room(scratch, node.first + n_found, 0, 0):
        return NO_ROOM

    later_weight = 0
    for position in range(n_found):
        rank, count = scratch.touched[position], scratch.found[position]
        if count == node.count:
            if rank < node.rank:
                return PRUNED
            scratch.perfect[node.n_perfect] = rank
            node.n_perfect += 1
        elif rank > node.rank:
            put_column(scratch, node.top, rank, count, 0)
            node.top += 1
            later_weight += count
    node.end = node.top
    for position in range(n_found if judged else 0):
        if scratch.touched[position] < node.rank:
            put_column(scratch, node.top, scratch.touched[position], scratch.found[position], 0)
            node.top += 1

    n_later, n_columns = node.end - node.first, node.top - node.first
    childless = node.length + 1 >= longest_allowed(limits, node.count) or n_later == 1
    node.width = 0
    if n_later == 0 or (childless and not judged):  # its children need no rows: their lists stay empty
        return OPENED
    # Rough nanoseconds: an AND for each pair of columns, or a visit to each row of each child.
    by_matrix = n_later * (n_columns - n_later / 2) * (1.0 + width / 12)
    by_lists = later_weight * (len(rows) / node.count) * (8.0 + scanned / len(rows))
    if by_matrix <= by_lists:
        if not has_room(scratch, 0, (n_columns + 3) * width, 0):
            return NO_ROOM
        node.width = width
        _fill_matrix(database, rows, lowest, node, scratch)
    else:
        if not has_room(scratch, 0, 0, node.rows_top + min(later_weight, n_later * len(rows))):
            return NO_ROOM
        _fill_lists(database, rows, node, scratch)
    return OPENED


@inline
def _weight(database: Database, row: int) -> int:
    return int(database.weights[np.uint64(row)]) if len(database.weights) else 1


@inline
def _count(
    database: Database, rows: Ids, lowest: int, node: Record, limits: Limits, scratch: Scratch
) -> tuple[int, int]:
    """Leave the frequent ranks from `lowest` up in `touched`, and their counts in `found`.

    Also count each weight class's rows. Returns how many ranks there are, and how many items were read.
    """
    offsets, values = database.rows
    tally, touched = scratch.tally, scratch.touched
    for power in range(64):
        scratch.class_bits[power] = 0
    n_touched = scanned = 0
    for row in rows:
        weight = classes = _weight(database, row)
        while classes:
            scratch.class_bits[np.uint64(lowest_bit(classes))] += 1
            classes &= classes - 1
        start, end = offsets[np.uint64(row)], offsets[np.uint64(row + 1)]
        position = end - 1
        while position >= start and values[np.uint64(position)] >= lowest:
            rank = values[np.uint64(position)]
            touched[np.uint64(n_touched)] = rank
            n_touched += tally[np.uint32(rank)] == 0
            tally[np.uint32(rank)] += weight
            position -= 1
        scanned += end - 1 - position

    tally[node.rank] = 0
    for rank in scratch.perfect[: node.n_perfect]:
        tally[rank] = 0
    n_found = 0
    for rank in touched[:n_touched]:
        count = tally[np.uint32(rank)]
        tally[np.uint32(rank)] = 0
        touched[np.uint64(n_found)] = rank
        scratch.found[np.uint64(n_found)] = count
        n_found += count >= limits.min_count
    return n_found, scanned


@inline
def _width(scratch: Scratch) -> int:
    width = 0
    for bits in scratch.class_bits:
        width += (bits + 63) >> 6
    return width if width <= NARROW else (width + WORDS_A_BLOCK - 1) & -WORDS_A_BLOCK


@inline
def _fill_matrix(database: Database, rows: Ids, lowest: int, node: Record, scratch: Scratch) -> None:
    """`tally` holds each column's vector past the spare one, where all other ranks' bits land."""
    offsets, values = database.rows
    words, tally, width = scratch.words, scratch.tally, node.width
    node.words_top = (node.top - node.first + 2) * width
    for word in range(node.words_top):
        words[word] = 0
    for column in range(node.first, node.top):
        slot = scratch.slots[column]
        tally[slot.rank] = (column - node.first + 1) * width
        slot.start = tally[slot.rank] + width

    next_bit, word = scratch.class_bits, 0
    for power in range(64):
        end = word + ((next_bit[power] + 63) >> 6)
        next_bit[power] = word << 6
        while word < end:
            words[SHIFTS + word] = power
            word += 1

    for row in rows:
        classes = _weight(database, row)
        while classes:
            bit = next_bit[np.uint64(lowest_bit(classes))]
            next_bit[np.uint64(lowest_bit(classes))] += 1
            classes &= classes - 1
            word, mask = width + (bit >> 6), np.uint64(1) << np.uint64(bit & 63)
            start, position = offsets[np.uint64(row)], offsets[np.uint64(row + 1)] - 1
            while position >= start and values[np.uint64(position)] >= lowest:
                rank = values[np.uint64(position)]
                words[np.uint64(tally[np.uint32(rank)] + word)] |= mask
                position -= 1
    for column in range(node.first, node.top):
        tally[scratch.slots[column].rank] = 0


@inline
def _fill_lists(database: Database, rows: Ids, node: Record, scratch: Scratch) -> None:
    """`tally` holds each candidate's write position. Other ranks write to position 0, which is spare."""
    offsets, values = database.rows
    tally = scratch.tally
    for column in range(node.first, node.end):
        slot = scratch.slots[column]
        slot.start = tally[slot.rank] = node.rows_top
        node.rows_top += min(count_of(scratch.columns[column]), len(rows))
    for row in rows:
        position = offsets[np.uint64(row + 1)] - 1
        while values[np.uint64(position)] > node.rank:
            rank = values[np.uint64(position)]
            place = tally[np.uint32(rank)]
            scratch.rows[np.uint64(place)] = row
            tally[np.uint32(rank)] = place + (place != 0)
            position -= 1
    for column in range(node.first, node.end):
        slot = scratch.slots[column]
        slot.end = tally[slot.rank]
        tally[slot.rank] = 0
