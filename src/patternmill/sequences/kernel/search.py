"""The depth-first walk over patterns. Children come in the order of their steps."""

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import stop_requested
from patternmill.sequences.kernel.bisection import first_from
from patternmill.sequences.kernel.closure import has_insertion, has_timed_insertion, skips_companion
from patternmill.sequences.kernel.focusing import FOCUSED, focus_on
from patternmill.sequences.kernel.scanning import LAST_WORD, extend_by_scanning, tally_steps
from patternmill.sequences.kernel.state import (
    ALL,
    CLOSED,
    Found,
    Limits,
    Nodes,
    Path,
    Scratch,
    Tally,
    clear,
)
from patternmill.sequences.kernel.tables import Tables, extend_by_tables
from patternmill.sequences.repeats import weight_at
from patternmill.sequences.timeline import Timeline

FINISHED, PAUSED, OUT_OF_ROOM = range(3)
BATCH_ITEMS = 1 << 17
_MATCHES_BETWEEN_PAUSES = 1 << 24


@kernel
def plant(data: Timeline, counts: Counts, nodes: Nodes, path: Path, low: int, high: int) -> None:
    """Begin a search at the patterns of one item, in low:high."""
    offsets, events = data.occurrences
    size = nodes.offsets[0] = 0
    for item in range(low, high):
        closes = 0
        for event in events[offsets[item] : offsets[item + 1]]:
            nodes.ends[size] = event
            if len(data.deadlines):
                nodes.deadlines[size] = data.deadlines[event]
            size += event >= closes or not data.first_only
            closes = data.closes[event]
        nodes.steps[item - low], nodes.counts[item - low] = item, counts[item]
        nodes.offsets[item - low + 1] = size
    path.level[0] = path.upcoming[0] = 0
    path.siblings_end[0] = high - low
    last_word = 1 << min((len(counts) - 1) >> 6, LAST_WORD)
    path.words[0] = last_word | (last_word - 1)


@kernel
def walk(
    data: Timeline,
    tables: Tables,
    ids: Ids,
    limits: Limits,
    nodes: Nodes,
    path: Path,
    tally: Tally,
    scratch: Scratch,
    judged: bool | None,
    found: Found,
    most_patterns: int,
    stop: Bytes,
) -> int:
    """Go on with the search until it is FINISHED, PAUSED with a batch in `found`, or OUT_OF_ROOM in `nodes`.

    `judged` is None for the kind "all", which spares Numba compiling the checks of the other kinds.
    """
    n_items, level, n_matches = len(ids), path.level[0], 0
    longest_tie = min(limits.max_length, limits.tie_length)
    while level >= 0:
        node, top = path.upcoming[level], path.siblings_end[level]
        if node == top:
            level -= 1
            continue
        path.level[0] = level
        if top + 2 * n_items >= len(nodes.steps) or nodes.offsets[top] + 2 * len(data.event_of) >= len(
            nodes.ends
        ):
            return OUT_OF_ROOM
        is_full = found.used[0] >= most_patterns or found.used[2] >= BATCH_ITEMS
        if is_full or n_matches > _MATCHES_BETWEEN_PAUSES or stop_requested(stop):
            return PAUSED
        n_matches += nodes.offsets[node + 1] - nodes.offsets[node]
        path.upcoming[level] = node + 1
        joins, count, length = nodes.steps[node] >= n_items, nodes.counts[node], level + 1
        path.items[level] = nodes.steps[node] - n_items * joins
        path.event_starts[level] = path.event_starts[level - 1] if joins else level

        if count < limits.floor_count + (max(length, limits.min_length) > limits.tie_length):
            continue
        wanted = length >= limits.min_length and not _count_missing(limits.include, path.items[:length])
        if not wanted and not _may_become_wanted(data, nodes, limits, path.items[:length], node):
            continue
        wanted &= length >= limits.first_reported
        if judged is not None and _holds_nothing_closed(data, nodes, path, tally, scratch, level):
            continue

        low, high = 0, 2 * n_items
        if length >= (limits.max_length if count > limits.floor_count else longest_tie):
            high = 0
        elif length < len(limits.lows):
            low, high = limits.lows[length], limits.highs[length]
        new_top, highest, words = top, 0, path.words[level]
        if high or limits.kind != ALL:
            new_top, highest, words = _extend(
                data, tables, nodes, tally, scratch, node, top, limits.min_count, low, high, words
            )
        if judged is not None and wanted:
            needed = count if limits.kind == CLOSED else limits.min_count
            wanted = highest < needed and not _has_insertion(data, nodes, path, tally, scratch, level, needed)
        if wanted:
            _report(path, length, count, ids, found)
        if new_top > top:
            level += 1
            path.upcoming[level], path.siblings_end[level], path.words[level] = top, new_top, words
    return FINISHED


@inline
def _extend(
    data: Timeline, tables: Tables, nodes: Nodes, tally: Tally, scratch: Scratch,
    node: int, top: int, min_count: int, low: int, high: int, words: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Push the node's children: through bit tables if those hold all its candidates, or can be made to."""
    if words != FOCUSED and words >> len(tables.later):
        n_touched = tally_steps(data, nodes, tally, node)
        ends = nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]
        may_focus = high > 0 and len(scratch.focus.later) > 0
        if not (may_focus and focus_on(data, ends, tally, n_touched, min_count, scratch.focus)):
            return extend_by_scanning(data, nodes, tally, n_touched, node, top, min_count, low, high)
        clear(tally, n_touched)
        words = FOCUSED
    return extend_by_tables(data, tables, nodes, scratch, node, top, min_count, low, high, words)


@inline
def _holds_nothing_closed(
    data: Timeline, nodes: Nodes, path: Path, tally: Tally, scratch: Scratch, level: int
) -> bool:
    if not data.single and skips_companion(data, nodes, path, tally, level):
        return True
    count = nodes.counts[path.upcoming[level] - 1]
    return not data.timed and has_insertion(
        data, nodes, path, tally, scratch, level, count, bool(np.bool_(True))
    )


@inline
def _has_insertion(
    data: Timeline, nodes: Nodes, path: Path, tally: Tally, scratch: Scratch, level: int, needed: int
) -> bool:
    if data.timed:
        return has_timed_insertion(data, nodes, path, tally, scratch, level, needed)
    return has_insertion(data, nodes, path, tally, scratch, level, needed, bool(np.bool_(False)))


@inline
def _count_missing(include: Ids, items: Ids) -> int:
    missing = len(include)
    for needed in include:
        for item in items:
            if item == needed:
                missing -= 1
                break
    return missing


@helper
def _may_become_wanted(data: Timeline, nodes: Nodes, limits: Limits, items: Ids, node: int) -> bool:
    """Whether enough sequences go on, after a match, with `min_length` items and all of `include`."""
    if len(items) + _count_missing(limits.include, items) > limits.max_length:
        return False
    offsets, events = data.occurrences
    hopeful, last_hopeful = 0, -1
    for match in range(nodes.offsets[node], nodes.offsets[node + 1]):
        end = nodes.ends[match]
        sequence = data.sequence_of[end]
        if sequence == last_hopeful:
            continue
        deadline = nodes.deadlines[match] if len(data.deadlines) else data.bounds[sequence + 1]
        at = first_from(data.items.values, data.items.offsets[end], data.items.offsets[end + 1], items[-1])
        fits = len(items) + data.items.offsets[deadline] - at > limits.min_length
        for number, needed in enumerate(limits.include):
            if fits and _count_missing(limits.include[number : number + 1], items):
                at = first_from(events, offsets[needed], offsets[needed + 1], end + (needed < items[-1]))
                fits = at < offsets[needed + 1] and events[at] < deadline
        if fits:
            hopeful, last_hopeful = hopeful + weight_at(data.tiers, end), sequence
            if hopeful >= limits.floor_count:
                return True
    return False


@inline
def _report(path: Path, length: int, count: int, ids: Ids, found: Found) -> None:
    """Add the current pattern, with the ids of each event rising."""
    n_patterns, n_events, first = found.used[0], found.used[1], found.used[2]
    written = found.ids[first:]
    for position in range(length):
        own_id, start, hole = ids[np.uint32(path.items[position])], path.event_starts[position], position
        while hole > start and written[hole - 1] > own_id:
            written[hole] = written[hole - 1]
            hole -= 1
        written[np.uint64(hole)] = own_id
        n_events += start == position
        found.event_offsets[np.uint64(n_events)] = first + position + 1
    found.counts[n_patterns], found.pattern_offsets[n_patterns + 1] = count, n_events
    found.used[0], found.used[1], found.used[2] = n_patterns + 1, n_events, first + length
