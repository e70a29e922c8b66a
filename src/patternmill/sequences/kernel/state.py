"""The arrays that a search works in. They outlast a kernel call, so a search can pause and go on.

A pattern grows by one item at a time. Step `item` opens a new event; step `n_items + item` joins the
last one, and only takes items above that event's last. So (a)(b c) is the steps a, b, n_items + c.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Counts, Ids, Words
from patternmill.runtime.compiler import inline

ALL, CLOSED, MAXIMAL = range(3)
KINDS = ("all", "closed", "maximal")


class Limits(NamedTuple):
    """What to search for. Step d of a pattern lies in lows[d]:highs[d], as far as those arrays go."""

    min_count: int
    floor_count: int  # top_k raises this above min_count
    tie_length: int  # at floor_count, no longer pattern is wanted
    min_length: int
    max_length: int
    kind: int
    include: Ids
    lows: Ids
    highs: Ids
    first_reported: int  # shorter patterns belong to another task


class Nodes(NamedTuple):
    """A stack of patterns: those on the path, and their siblings.

    The matches of node n end at the events ends[offsets[n]:offsets[n + 1]], rising. Under `max_span`,
    `deadlines` holds beside each end the deadline of the latest start that leads to it.
    """

    steps: Ids
    counts: Counts
    offsets: Counts
    ends: Ids
    deadlines: Ids


class Path(NamedTuple):
    """The current pattern. Its first d + 1 items are the node `upcoming[d] - 1`."""

    items: Ids
    event_starts: Ids  # where the event of item d starts in `items`
    upcoming: Counts
    siblings_end: Counts
    words: Counts  # which words of the bit tables hold the candidates for item d + 1
    level: Counts  # one cell: where a paused search goes on


class Tally(NamedTuple):
    """For each step, the sequences and matches that allow it. All zero between uses."""

    sequences: Ids
    matches: Counts
    last_sequence: Ids
    touched: Ids
    first_only: bool  # as in the timeline


class Focus(NamedTuple):
    """One word of the bit tables for up to 63 chosen items. Without room for it, `later` is empty."""

    items: Ids  # the item of each bit, rising; n_items for a bit that has none
    bits: Words  # the bit of each item; all zero between uses
    later: Words
    here: Words


class Scratch(NamedTuple):
    """Room for one number an event, and for the counts of one word's items."""

    masks: Words
    lists: Ids  # four rows
    word_counts: Ids
    focus: Focus


class Found(NamedTuple):
    """The patterns since the last batch, in Arrow's layout. `used` counts patterns, events and items."""

    pattern_offsets: Counts
    event_offsets: Counts
    ids: Ids
    counts: Counts
    used: Counts


@inline
def note(tally: Tally, step: int, sequence: int, weight: int, n_touched: int) -> int:
    """Count one match of a step, sequences coming in order. Returns how many steps are touched now."""
    at = np.uint64(step)
    tally.touched[np.uint64(n_touched)] = step
    n_touched += bool(tally.matches[at] == 0)
    is_first = tally.last_sequence[at] != sequence + 1
    tally.matches[at] += is_first | (not tally.first_only)
    tally.sequences[at] += is_first * weight
    tally.last_sequence[at] = sequence + 1
    return n_touched


@inline
def clear(tally: Tally, n_touched: int) -> int:
    """Zero the tally. Returns the highest count of sequences that it held."""
    highest = 0
    for step in tally.touched[:n_touched]:
        at = np.uint32(step)
        highest = max(highest, tally.sequences[at])
        tally.sequences[at] = tally.matches[at] = tally.last_sequence[at] = 0
    return highest
