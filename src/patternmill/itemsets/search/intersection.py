"""Opening a node inside a bit matrix: AND its vector with its siblings', and count the bits."""

import numpy as np

from patternmill.data.arrays import Record, Words
from patternmill.itemsets.search.projection import NARROW, SHIFTS
from patternmill.itemsets.search.screening import screened
from patternmill.itemsets.search.state import (
    CLOSED,
    MAXIMAL,
    NO_ROOM,
    OPENED,
    PRUNED,
    Limits,
    Scratch,
    count_of,
    has_room,
    put_column,
    slot_of,
)
from patternmill.runtime.compiler import inline
from patternmill.runtime.intrinsics import popcount
from patternmill.runtime.vectors import and_count


@inline
def _count_both(words: Words, left: int, right: int, target: int, width: int) -> int:
    """The weight of the rows in both vectors, which are written to `target`."""
    count = 0
    if width > NARROW:
        count = and_count(words, left, right, target, SHIFTS, width)
    else:
        for word in range(NARROW):
            if word < width:
                both = words[np.uint64(left + word)] & words[np.uint64(right + word)]
                words[np.uint64(target + word)] = both
                count += popcount(both) << np.int64(words[SHIFTS + word])
    return count


@inline
def intersect(parent: Record, own: int, node: Record, limits: Limits, scratch: Scratch) -> int:
    """Open the child that the parent's column `own` makes."""
    words, width, count = scratch.words, parent.width, node.count
    top, free, n_perfect = node.first, parent.words_top, node.n_perfect
    spare = top + parent.top - parent.first
    if not has_room(scratch, spare + parent.top - parent.first, free + (own - parent.first + 1) * width, 0):
        return NO_ROOM
    vector = slot_of(scratch, scratch.columns[own]).start
    start, end = parent.first, own
    if parent.screen_width:
        start, end = spare, screened(parent, start, end, vector, limits.min_count, spare, scratch)
    for column in scratch.columns[start:end]:
        other = slot_of(scratch, column)
        shared = _count_both(words, vector, other.start, free, width)
        if shared == count:
            scratch.perfect[np.uint64(n_perfect)] = other.rank
            n_perfect += 1
        elif shared >= limits.min_count:
            put_column(scratch, top, other.rank, shared, free)
            top += 1
            free += width
    node.end, node.width, node.words_top, node.n_perfect = top, width, free, n_perfect

    if limits.kind >= CLOSED:
        leaf = top == node.first
        # An earlier item that shares this much makes the node, and all below it, fail their kind.
        fatal = limits.min_count if leaf and limits.kind == MAXIMAL else count
        matters = fatal if leaf else limits.min_count
        start, end = own + 1, parent.top
        if parent.screen_width:
            start, end = spare, screened(parent, start, end, vector, matters, spare, scratch)
        for column in scratch.columns[start:end]:
            if count_of(column) >= matters:
                other = slot_of(scratch, column)
                shared = _count_both(words, vector, other.start, free, width)
                if shared >= fatal:
                    return PRUNED
                if shared >= matters:  # its vector serves as it is: all below lie within this node's rows
                    put_column(scratch, top, other.rank, shared, other.start)
                    top += 1
    node.top = top
    return OPENED


@inline
def look_ahead(node: Record, limits: Limits, scratch: Scratch) -> int:
    """For maximal sets: skip the children that lie within a frequent run of the first candidates.

    If all candidates are frequent together, the node takes them as its own and becomes a leaf.
    """
    words, width = scratch.words, node.width
    together, count = (
        slot_of(scratch, scratch.columns[node.first]).start,
        count_of(scratch.columns[node.first]),
    )
    for column in scratch.columns[node.first + 1 : node.end]:
        count = _count_both(words, together, slot_of(scratch, column).start, width, width)
        if count < limits.min_count:
            return OPENED
        together = width  # the spare vector
        node.last += 1
    for column in scratch.columns[node.end : node.top]:
        if (
            _count_both(words, together, slot_of(scratch, column).start, node.words_top, width)
            >= limits.min_count
        ):
            return PRUNED
    for column in scratch.columns[node.first : node.end]:
        scratch.perfect[node.n_perfect] = slot_of(scratch, column).rank
        node.n_perfect += 1
    node.count = count
    node.end = node.top = node.next = node.last = node.first
    return OPENED
