"""Extending a pattern by reading what follows its matches. This serves any data and any constraint."""

import numpy as np

from patternmill.data.ragged import sort_ids
from patternmill.runtime.compiler import helper, inline
from patternmill.runtime.intrinsics import prefetch
from patternmill.sequences.kernel.state import Nodes, Tally, clear, note
from patternmill.sequences.repeats import weight_at
from patternmill.sequences.timeline import Timeline

#: In a set of words, the bit for all items from word 62 on. No bit table reaches that far.
LAST_WORD = 62
_LOOK_AHEAD = 6


@helper
def tally_steps(data: Timeline, nodes: Nodes, tally: Tally, node: int) -> int:
    """Count every step that the node's matches allow. Returns how many steps are touched."""
    return _scan(data, nodes, tally, node, False)


@helper
def extend_by_scanning(
    data: Timeline,
    nodes: Nodes,
    tally: Tally,
    n_touched: int,
    node: int,
    top: int,
    min_count: int,
    low: int,
    high: int,
) -> tuple[int, int, int]:
    """Push the tallied node's frequent children whose step lies in low:high, and clear the tally.

    Returns the new top of the stack, the highest count of any child, and the words of the frequent ones.
    """
    n_items = len(data.occurrences.offsets) - 1
    first_child, words = top, 0
    for step in tally.touched[:n_touched]:
        item = step - n_items * (step >= n_items)
        frequent = tally.sequences[step] >= min_count
        words |= int(np.int64(frequent)) << min(item >> 6, LAST_WORD)
        if frequent and low <= step < high:
            nodes.steps[top] = step
            top += 1
        else:
            tally.matches[step] = 0
    sort_ids(nodes.steps[first_child:top])
    for child in range(first_child, top):
        step = nodes.steps[child]
        nodes.counts[child] = tally.sequences[step]
        nodes.offsets[child + 1] = nodes.offsets[child] + tally.matches[step]
        tally.matches[step] = nodes.offsets[child]  # from here on, where the child's next end goes
    if top > first_child:
        _scan(data, nodes, tally, node, True)
    return top, clear(tally, n_touched), words


@inline
def _scan(data: Timeline, nodes: Nodes, tally: Tally, node: int, filling: bool) -> int:
    """Visit every step that the node's matches allow. An event is reached once, from the latest match."""
    offsets, items = data.items
    n_items = len(data.occurrences.offsets) - 1
    last_item = nodes.steps[node] % n_items
    stop = nodes.offsets[node + 1]
    n_touched = 0
    for match in range(nodes.offsets[node], stop):
        coming = np.int64(nodes.ends[np.uint64(min(match + _LOOK_AHEAD, stop - 1))])
        prefetch(data.closes, coming)
        if data.single:
            prefetch(items, coming)
        else:
            prefetch(offsets, coming)
        # Each array left unread is a cache miss saved: without times, its end stands for a sequence.
        end = np.uint32(nodes.ends[np.uint64(match)])
        opens, closes = int(np.int64(end)) + 1, int(np.int64(data.closes[end]))
        sequence = deadline = closes
        weight = weight_at(data.tiers, opens - 1)
        if data.timed:
            opens, sequence = data.opens[end], data.sequence_of[end]
            deadline = nodes.deadlines[match] if len(data.deadlines) else closes
            closes = min(closes, deadline)
        if match + 1 < stop and not data.first_only:
            following = np.uint32(nodes.ends[np.uint64(match + 1)])
            closes = min(closes, data.opens[following] if data.timed else int(following) + 1)
        if not data.single:
            opens, closes = offsets[np.uint64(opens)], offsets[np.uint64(closes)]
        for at in range(opens, closes):
            if filling:
                _fill(data, nodes, tally, items[np.uint64(at)], at, sequence, deadline)
            else:
                n_touched = note(tally, items[np.uint64(at)], sequence, weight, n_touched)
        if not data.single:
            at = offsets[end + 1] - 1
            while items[np.uint64(at)] > last_item:
                if filling:
                    _fill(data, nodes, tally, n_items + items[np.uint64(at)], at, sequence, deadline)
                else:
                    n_touched = note(tally, n_items + items[np.uint64(at)], sequence, weight, n_touched)
                at -= 1
    return n_touched


@inline
def _fill(
    data: Timeline, nodes: Nodes, tally: Tally, step: int, at: int, sequence: int, deadline: int
) -> None:
    child = np.uint64(step)
    cursor = tally.matches[child]
    if cursor and not (data.first_only and tally.last_sequence[child] == -1 - sequence):
        tally.last_sequence[child] = -1 - sequence
        tally.matches[child] = cursor + 1
        nodes.ends[np.uint64(cursor)] = at if data.single else data.event_of[np.uint64(at)]
        if len(data.deadlines):
            nodes.deadlines[np.uint64(cursor)] = deadline
