"""Opening a node from a list of its rows: count their items, then lay out the frequent ones.

The layout is a bit matrix where comparing its columns costs less than scanning the rows again, and
a list of rows for each column where not.

In a matrix, a row of weight 5 has one bit among the rows of weight 1 and one among those of weight 4.
Each such class fills whole words, and a run of `shifts` gives each word's power of two.
"""

import numpy as np

from patternmill.data.arrays import Ids, Record
from patternmill.itemsets.database import Database
from patternmill.itemsets.search.state import (
    CLOSED,
    NO_ROOM,
    OPENED,
    PRUNED,
    Limits,
    Scratch,
    count_of,
    has_room,
    longest_allowed,
    put_column,
)
from patternmill.runtime.compiler import helper, inline
from patternmill.runtime.intrinsics import choose, prefetch
from patternmill.runtime.vectors import IDS_A_BLOCK, VECTORS_A_PANEL, WORDS_A_BLOCK, copy_tail

#: `words` starts with the shifts, then a spare vector, then the columns' vectors.
SHIFTS = 0
#: Vectors up to this wide are not padded to whole blocks.
NARROW = 2
_LOOK_AHEAD = 12
_WASTE_WORDS = 64
_FEWEST_SCREENED = 24


@helper
def project(database: Database, rows: Ids, node: Record, limits: Limits, scratch: Scratch) -> int:
    judged = limits.kind >= CLOSED
    lowest = 0 if judged else node.rank + 1
    n_scanned, width = _scan(database, rows, lowest, scratch)
    if n_scanned < 0:
        return NO_ROOM
    n_found = _find_frequent(n_scanned, lowest, node, limits, scratch)
    if not has_room(scratch, node.first + n_found, 0, 0):
        return NO_ROOM

    later_weight = 0
    for position in range(n_found):
        rank, count = scratch.found[position], scratch.found_counts[position]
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
        if scratch.found[position] < node.rank:
            put_column(scratch, node.top, scratch.found[position], scratch.found_counts[position], 0)
            node.top += 1

    n_later, n_columns = node.end - node.first, node.top - node.first
    childless = node.length + 1 >= longest_allowed(limits, node.count) or n_later == 1
    node.width = 0
    if n_later == 0 or (childless and not judged):  # its children need no rows: their lists stay empty
        return OPENED
    # Rough nanoseconds: an AND for each pair of columns, or a visit to each row of each child.
    sparse = (later_weight / n_later) ** 2 < node.count * limits.min_count  # a typical pair is not frequent
    screens = sparse and n_columns >= _FEWEST_SCREENED and database.n_classes == 1
    by_matrix = n_later * (n_columns - n_later / 2) * (0.1 + width / 40 if screens else 1.0 + width / 12)
    by_lists = later_weight * (len(rows) / node.count) * (8.0 + n_scanned / len(rows))
    if by_matrix <= by_lists:
        screen_words = screens * ((n_columns + VECTORS_A_PANEL) & -VECTORS_A_PANEL) * scratch.class_words[0]
        if not has_room(scratch, 0, (n_columns + 3) * width + screen_words + _WASTE_WORDS + WORDS_A_BLOCK, 0):
            return NO_ROOM
        node.width = width
        _fill_matrix(database, n_scanned, node, scratch)
        if screens:
            node.screen = (node.words_top + WORDS_A_BLOCK - 1) & -WORDS_A_BLOCK
            node.screen_width, node.words_top = scratch.class_words[0], node.screen + screen_words
    else:
        if not has_room(scratch, 0, 0, node.rows_top + min(later_weight, n_later * len(rows))):
            return NO_ROOM
        _fill_lists(database, rows, node, scratch)
    return OPENED


@inline
def _scan(database: Database, rows: Ids, lowest: int, scratch: Scratch) -> tuple[int, int]:
    """Copy the rows' ranks from `lowest` up into `scanned`, class by class, and tally them.

    Copying by whole blocks leaves no loop whose length the processor must guess. Returns how many
    ranks there are, or -1 if they lack room, and the width of a matrix of these rows.
    """
    offsets, values = database.rows.offsets, database.padded_values
    end = bit = 0
    for power in range(database.n_classes):
        for number in range(len(rows)):
            prefetch(offsets, rows[np.uint64(min(number + 2 * _LOOK_AHEAD, len(rows) - 1))])
            coming = offsets[np.uint64(rows[np.uint64(min(number + _LOOK_AHEAD, len(rows) - 1))] + 1)]
            prefetch(values, coming)
            prefetch(values, coming + IDS_A_BLOCK - 1)
            row = np.uint64(rows[number])
            if database.n_classes > 1 and not database.weights[row] >> power & 1:
                continue
            start, stop = offsets[row], offsets[row + np.uint64(1)]
            if end + stop - start + IDS_A_BLOCK > len(scratch.scanned):
                scratch.cursor[0].scanned = scratch.cursor[0].bits = 2 * (end + stop - start + IDS_A_BLOCK)
                return -1, 0
            end += copy_tail(
                values, stop + IDS_A_BLOCK, stop - start, lowest, scratch.scanned, scratch.bits, end, bit
            )
            bit += 1
        bit = (bit + 63) & -64
        scratch.class_ends[power], scratch.class_words[power] = end, bit >> 6

    start = 0
    for power in range(database.n_classes):
        for rank in scratch.scanned[start : scratch.class_ends[power]]:
            scratch.tally[np.uint32(rank)] += 1 << power
        start = scratch.class_ends[power]
    width = bit >> 6
    return end, width if width <= NARROW else (width + WORDS_A_BLOCK - 1) & -WORDS_A_BLOCK


@inline
def _find_frequent(n_scanned: int, lowest: int, node: Record, limits: Limits, scratch: Scratch) -> int:
    """Empty the tally into `found`, without the ranks that the node already holds. Returns how many."""
    tally = scratch.tally
    tally[node.rank] = 0
    for rank in scratch.perfect[: node.n_perfect]:
        tally[rank] = 0
    n_found = 0
    every_rank = len(tally) - lowest < n_scanned  # whichever is less to go through
    for position in range(len(tally) - lowest if every_rank else n_scanned):
        rank = lowest + position if every_rank else scratch.scanned[position]
        if tally[np.uint64(rank)] >= limits.min_count:
            scratch.found[n_found], scratch.found_counts[n_found] = rank, tally[np.uint64(rank)]
            n_found += 1
        tally[np.uint64(rank)] = 0
    return n_found


@inline
def _fill_matrix(database: Database, n_scanned: int, node: Record, scratch: Scratch) -> None:
    """`tally` holds where each column's vector starts.

    Other ranks' bits go to waste past the vectors, spread out, since writes to one word wait for each other.
    """
    words, tally, width = scratch.words, scratch.tally, node.width
    node.words_top = (node.top - node.first + 2) * width
    for word in range(node.words_top):
        words[word] = 0
    for power in range(1, database.n_classes):
        for word in range(scratch.class_words[power - 1], scratch.class_words[power]):
            words[SHIFTS + word] = power
    for column in range(node.first, node.top):
        slot = scratch.slots[column]
        slot.start = tally[slot.rank] = (column - node.first + 2) * width

    waste = node.words_top
    for position in range(n_scanned):
        bit = np.uint32(scratch.bits[position])
        vector = tally[np.uint32(scratch.scanned[position])]
        word = choose(vector != 0, vector + (bit >> 6), waste + (position & (_WASTE_WORDS - 1)))
        words[np.uint64(word)] |= np.uint64(1) << np.uint64(bit & 63)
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
