"""A bit table made on the spot, for sparse data with more frequent items than the shared tables cover.

Below most patterns of such data only a few items stay frequent. They get one word between them, filled for
that pattern's sequences alone, and its whole subtree is searched without another scan.
"""

import numpy as np

from patternmill.data.arrays import Ids
from patternmill.data.ragged import sort_ids
from patternmill.runtime.compiler import helper, inline
from patternmill.runtime.intrinsics import prefetch
from patternmill.runtime.work import Work
from patternmill.sequences.kernel.state import Focus, Tally
from patternmill.sequences.timeline import Timeline

#: In place of a set of words: the candidates are the items in focus.
FOCUSED = -1
_MOST_ITEMS = 63
_LOOK_AHEAD = 4
_LONGEST = 200  # items of a typical sequence: beyond that, the shared tables are as wide as they can be
_BYTES_PER_EVENT = 16


def has_room_to_focus(data: Timeline, work: Work) -> bool:
    needed = _BYTES_PER_EVENT * len(data.sequence_of) * work.threads
    return needed <= work.memory_limit // 3 and data.typical_size() <= _LONGEST


@helper
def focus_on(data: Timeline, ends: Ids, tally: Tally, n_touched: int, min_count: int, focus: Focus) -> bool:
    """Fill `focus` for a node with these matches, whose steps are tallied, if a few of them are frequent."""
    n_items, size = len(focus.bits), 0
    for step in tally.touched[:n_touched]:
        if tally.sequences[np.uint32(step)] < min_count:
            continue
        if step < n_items or tally.sequences[step - n_items] < min_count:  # each item once
            if size == _MOST_ITEMS:
                return False
            focus.items[size] = step % n_items
            size += 1
    if not size:
        return False
    sort_ids(focus.items[:size])
    for bit in range(64):
        if bit < size:
            focus.bits[focus.items[bit]] = np.uint64(1) << np.uint64(bit)
        else:
            focus.items[bit] = n_items
    _fill(data, ends, focus)
    for item in focus.items[:size]:
        focus.bits[item] = 0
    return True


@inline
def _fill(data: Timeline, ends: Ids, focus: Focus) -> None:
    offsets, items = data.items
    closes = 0
    for match in range(len(ends)):
        coming = np.int64(ends[min(match + _LOOK_AHEAD, len(ends) - 1)])
        prefetch(focus.later, coming)
        prefetch(focus.here, coming)
        if ends[match] < closes:
            continue
        closes, following = data.closes[np.uint32(ends[match])], np.uint64(0)
        for event in range(closes - 1, ends[match] - 1, -1):
            here = np.uint64(0)
            if data.single:
                here = focus.bits[np.uint32(items[np.uint64(event)])]
            else:
                for item in items[offsets[event] : offsets[event + 1]]:
                    here |= focus.bits[np.uint32(item)]
            focus.later[np.uint64(event)], focus.here[np.uint64(event)] = following, here
            following |= here
