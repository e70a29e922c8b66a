"""Finding given patterns in sequences. Patterns that begin alike share the work for that beginning."""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, offsets_of, to_numpy
from patternmill.data.labels import Labels, translate
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.data.sequences import Sequences
from patternmill.errors import TooManyPatterns
from patternmill.results.ordering import ids_key, sort_positions
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import stop_requested
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work
from patternmill.sequences.kernel.bisection import gallop
from patternmill.sequences.patterns import Patterns
from patternmill.sequences.repeats import weight_at
from patternmill.sequences.timeline import Timeline
from patternmill.sequences.timing import Timing


class Matches(NamedTuple):
    """For each pattern: how many sequences hold it, and its last match in all the data.

    That match ends at the timeline's event `last_end`, and could go on before `open_until`.
    """

    counts: Counts
    last_end: Ids
    open_until: Ids


class _Trail(NamedTuple):
    """The matches of a pattern's first d + 1 items are offsets[d]:offsets[d + 1] of the other two."""

    offsets: Counts
    ends: Ids
    deadlines: Ids


class Matcher:
    """`labels` names the ids of the patterns. The data may have other labels.

    With `merge`, equal sequences are matched once, and only counts may be asked for.
    """

    def __init__(
        self,
        patterns: Patterns,
        labels: Labels,
        data: Sequences,
        timing: Timing,
        work: Work,
        *,
        merge: bool = False,
    ) -> None:
        self._work = work
        items = patterns.items()
        used = np.zeros(len(labels) + 1, np.bool_)  # the last cell answers for DROPPED
        used[items.values] = True
        ids = translate(data.labels, labels)
        ranks = np.where(used[ids], ids, DROPPED)
        timeline = work.run(lambda: Timeline.of(data, ranks, timing, len(labels), merge=merge))
        self._timeline = timeline
        self._steps = patterns.steps()
        keys = ids_key(patterns.to_arrow(), len(labels))
        self._order = to_numpy(work.run(lambda: sort_positions([keys]))).astype(np.int64)
        self._room = int(items.row_sums(timeline.occurrences.lengths()[items.values]).max(initial=0))
        if 4 * self._room > work.memory_limit:
            raise TooManyPatterns(
                "The matches of the longest patterns do not fit the memory limit of "
                f"{format_size(work.memory_limit)}."
            )

    def matches(self, *, every_end: bool = False) -> Matches:
        """Without `every_end`, only the counts are sure to be right."""
        timeline = self._timeline._replace(first_only=self._timeline.first_only and not every_end)
        return self._run(timeline, Ragged(np.empty(0, np.int64), np.empty(0, np.int32)))

    def holders(self, counts: Counts) -> Ragged:
        """For each pattern, the sequences that hold it."""
        holders = Ragged(offsets_of(counts), np.empty(int(counts.sum()), np.int32))
        self._run(self._timeline, holders)
        return holders

    def _run(self, timeline: Timeline, holders: Ragged) -> Matches:
        n, longest = len(self._order), int(self._steps.lengths().max(initial=0))
        found = Matches(np.zeros(n, np.int64), np.full(n, -1, np.int32), np.zeros(n, np.int32))

        def match(order: Counts) -> None:
            trail = _Trail(np.zeros(longest + 1, np.int64), *np.empty((2, self._room), np.int32))
            _match(timeline, self._steps, order, trail, found, holders, self._work.stop)

        pieces = np.array_split(self._order, min(8 * self._work.threads, n // 16 + 1))
        self._work.map(match, pieces, "Matching patterns")
        return found


def count_patterns(patterns: Patterns, labels: Labels, data: Sequences, timing: Timing, work: Work) -> Counts:
    return Matcher(patterns, labels, data, timing, work, merge=True).matches().counts


@kernel
def _match(
    data: Timeline,
    patterns: Ragged,
    order: Counts,
    trail: _Trail,
    found: Matches,
    holders: Ragged,
    stop: Bytes,
) -> None:
    """Match the patterns, given as `Patterns.steps`, in this order."""
    previous = patterns.values[:0]
    for pattern in order:
        steps = patterns.values[patterns.offsets[pattern] : patterns.offsets[pattern + 1]]
        shared = 0
        while shared < min(len(steps), len(previous)) and steps[shared] == previous[shared]:
            shared += 1
        for level in range(shared, len(steps)):
            if stop_requested(stop):
                return
            trail.offsets[level + 1] = _follow(data, trail, level, steps[level])
        previous, count, last_sequence = steps, 0, -1
        for match in range(trail.offsets[len(steps) - 1], trail.offsets[len(steps)]):
            sequence = data.sequence_of[np.uint32(trail.ends[match])]
            if len(holders.offsets) and sequence != last_sequence:
                holders.values[holders.offsets[pattern] + count] = sequence
            count += (sequence != last_sequence) * weight_at(data.tiers, trail.ends[match])
            last_sequence = sequence
        if count:
            last = trail.offsets[len(steps)] - 1
            found.counts[pattern], found.last_end[pattern] = count, trail.ends[last]
            found.open_until[pattern] = min(data.closes[trail.ends[last]], trail.deadlines[last])


@inline
def _follow(data: Timeline, trail: _Trail, level: int, step: int) -> int:
    """List the matches that one more step leads to, each from the latest match before. Returns their end."""
    item = max(step, ~step)
    events = data.occurrences.values[data.occurrences.offsets[item] : data.occurrences.offsets[item + 1]]
    size, at = trail.offsets[level], 0
    if not level:
        for event in events:
            if not (data.first_only and size and event < trail.deadlines[size - 1]):
                trail.ends[size] = event
                whole = data.bounds[data.sequence_of[event] + 1]
                trail.deadlines[size] = data.deadlines[event] if len(data.deadlines) else whole
                size += 1
        return int(size)
    for match in range(trail.offsets[level - 1], trail.offsets[level]):
        end, deadline = np.uint32(trail.ends[match]), trail.deadlines[match]
        opens, closes = trail.ends[match], trail.ends[match] + 1
        if step >= 0:
            opens, closes = data.opens[end], min(data.closes[end], deadline)
            if match + 1 < trail.offsets[level]:
                closes = min(closes, data.opens[np.uint32(trail.ends[match + 1])])
        at = gallop(events, at, opens)
        while at < len(events) and events[at] < closes:
            trail.ends[size], trail.deadlines[size] = events[at], deadline
            size += 1
            at += 1
            if data.first_only:
                break
    return int(size)
