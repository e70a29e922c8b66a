"""The walk over the search tree, and the writing of its itemsets."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Record
from patternmill.data.ragged import sort_ids
from patternmill.itemsets.database import Database
from patternmill.itemsets.search.intersection import intersect, look_ahead
from patternmill.itemsets.search.projection import project
from patternmill.itemsets.search.screening import build_screen
from patternmill.itemsets.search.state import (
    ALL,
    CLOSED,
    MAXIMAL,
    NO_ROOM,
    OPENED,
    PRUNED,
    Limits,
    Scratch,
    after,
    count_of,
    longest_allowed,
    slot_of,
)
from patternmill.itemsets.search.witnesses import Witnesses, is_generator
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import stop_requested
from patternmill.runtime.vectors import copy_ids, insert_id


class Output(NamedTuple):
    """Room for one batch of the result. `offsets` is one longer than `counts`."""

    offsets: Counts
    values: Ids
    counts: Counts


@kernel
def walk(
    database: Database,
    roots: Ids,
    limits: Limits,
    witnesses: Witnesses | None,
    scratch: Scratch,
    output: Output,
    stop: Bytes,
) -> bool:
    """Write the itemsets whose lowest rank is one of `roots`. Returns whether all are written.

    It returns early when the output is full or a stack must grow, and goes on from there when called
    again. nodes[0] is the prefix of every itemset, and nodes[1:depth + 1] the path below it.
    """
    cursor = scratch.cursor[0]
    cursor.n_written = output.offsets[0] = 0
    while not stop_requested(stop):
        parent, node = scratch.nodes[cursor.depth], scratch.nodes[cursor.depth + 1]
        if cursor.writing and not _write(parent, limits, scratch, output, database.ids):
            return False
        cursor.writing = False

        if cursor.depth == 0:
            if cursor.next_root == len(roots):
                return True
            node.rank = roots[cursor.next_root]
            node.count = database.counts[node.rank]
            rows = database.holders.values[
                database.holders.offsets[node.rank] : database.holders.offsets[node.rank + 1]
            ]
        elif parent.next == parent.last:
            cursor.depth -= 1
            continue
        else:
            column = scratch.columns[parent.next - 1]
            slot = slot_of(scratch, column)
            node.rank, node.count = slot.rank, count_of(column)
            rows = scratch.rows[slot.start : slot.end]  # empty unless the parent made lists

        outcome = _enter(database, parent, node, limits, scratch)
        if witnesses is not None and outcome == OPENED:
            pattern = scratch.trail[node.pattern : node.pattern + node.length]
            if not is_generator(witnesses, pattern, database.ids[scratch.nodes[1].rank]):
                outcome = PRUNED
        if outcome == OPENED:
            outcome = _open(database, rows, parent, node, limits, scratch)
        if outcome == NO_ROOM:
            return False

        cursor.next_root += cursor.depth == 0
        parent.next -= 1
        if outcome == OPENED:
            cursor.depth += 1
            cursor.writing = limits.kind != MAXIMAL or node.top == node.first
            cursor.n_picks, cursor.pattern = 0, node.pattern
    return False


@inline
def _enter(database: Database, parent: Record, node: Record, limits: Limits, scratch: Scratch) -> int:
    """Make the node's itemset from its parent's, with no columns yet."""
    node.length, node.pattern = parent.length + 1, after(parent.pattern, parent.length)
    if node.length > longest_allowed(limits, node.count):
        return PRUNED
    if not _trail_has_room(scratch, node.pattern, len(scratch.perfect)):
        return NO_ROOM
    insert_id(scratch.trail, parent.pattern, parent.length, database.ids[np.uint64(node.rank)], node.pattern)
    node.first = node.end = node.top = parent.top
    node.n_perfect, node.rows_top, node.screen_width = parent.n_perfect, parent.rows_top, 0
    return OPENED


@inline
def _trail_has_room(scratch: Scratch, pattern: int, length: int) -> bool:
    scratch.cursor[0].trail = wanted = after(pattern, length)
    return wanted <= len(scratch.trail)


@inline
def _open(
    database: Database, rows: Ids, parent: Record, node: Record, limits: Limits, scratch: Scratch
) -> int:
    """Find the node's columns and perfect extensions, and order its children."""
    judged = limits.kind >= CLOSED
    outcome = OPENED
    if judged or node.length < longest_allowed(limits, node.count):
        if parent.width:
            outcome = intersect(parent, parent.next - 1, node, limits, scratch)
        elif len(rows):
            outcome = project(database, rows, node, limits, scratch)
    if outcome != OPENED:
        return outcome

    sort_ids(scratch.columns[node.first : node.end])
    if node.screen_width:
        build_screen(node, scratch)
    node.next, node.last = node.end, node.first
    if limits.kind == MAXIMAL and node.end > node.first and node.width:
        outcome = look_ahead(node, limits, scratch)
    if judged:  # the perfect extensions join the itemset. The stack keeps it all out of later scans
        for rank in scratch.perfect[parent.n_perfect : node.n_perfect]:
            insert_id(scratch.trail, node.pattern, node.length, database.ids[rank], node.pattern)
            node.length += 1
        scratch.perfect[node.n_perfect] = node.rank
        node.n_perfect += 1
    reach = node.length + node.end - node.first + _n_optional(node, limits)
    return outcome if reach >= limits.min_length else PRUNED


@inline
def _n_optional(node: Record, limits: Limits) -> int:
    return int(node.n_perfect) if limits.kind == ALL else 0


@inline
def _write(node: Record, limits: Limits, scratch: Scratch, output: Output, ids: Ids) -> bool:
    """Write the node's itemset with each subset of its perfect extensions, depth first.

    Returns False when out of room, with the subset that is due next kept in the cursor.
    """
    cursor = scratch.cursor[0]
    n_optional, longest = _n_optional(node, limits), longest_allowed(limits, node.count)
    if longest < max(node.length, limits.min_length):
        return True
    n_picks, pattern, written = cursor.n_picks, cursor.pattern, cursor.n_written
    length, end = node.length + n_picks, output.offsets[written]
    while True:
        extended = after(pattern, length)
        full = written == len(output.counts) or after(end, length) > len(output.values)
        if full or not _trail_has_room(scratch, extended, length + 1):
            cursor.n_picks, cursor.pattern, cursor.n_written = n_picks, pattern, written
            return False
        if limits.families or length >= limits.min_length:
            if limits.families:
                output.values[end], output.values[end + 1] = length, n_optional
                end, n_optional = end + 2, 0
            else:
                copy_ids(scratch.trail, pattern, length, output.values, end)
                end += length
            output.counts[np.uint64(written)] = node.count
            written += 1
            output.offsets[np.uint64(written)] = end

        pick = scratch.picks[np.uint64(n_picks - 1)] + 1 if n_picks else 0
        while length >= longest or pick + max(limits.min_length - length, 1) > n_optional:
            if n_picks == 0:
                cursor.n_written = written
                return True
            n_picks, length, extended = n_picks - 1, length - 1, pattern
            pattern -= after(0, length)
            pick = scratch.picks[np.uint64(n_picks)] + 1
        scratch.picks[np.uint64(n_picks)] = pick
        insert_id(scratch.trail, pattern, length, ids[np.uint32(scratch.perfect[np.uint64(pick)])], extended)
        n_picks, length, pattern = n_picks + 1, length + 1, extended
