"""Running the compiled search: its memory, its tasks and its batches."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Array, Counts, Ids, Words, list_array, to_arrow, to_numpy
from patternmill.data.query import UNLIMITED, Search
from patternmill.errors import TooManyPatterns
from patternmill.results.base import side_ids
from patternmill.results.gather import Task
from patternmill.results.leaders import Floor, Leaders
from patternmill.runtime.memory import format_size
from patternmill.runtime.work import Work
from patternmill.sequences.branches import DEEPEST_CUT, Branch, cut_branches
from patternmill.sequences.kernel.focusing import has_room_to_focus
from patternmill.sequences.kernel.search import BATCH_ITEMS, FINISHED, OUT_OF_ROOM, plant, walk
from patternmill.sequences.kernel.state import ALL, KINDS, Focus, Found, Limits, Nodes, Path, Scratch, Tally
from patternmill.sequences.kernel.tables import Tables, affordable_words
from patternmill.sequences.result import SequentialPatterns
from patternmill.sequences.timeline import Ranking, Timeline

_TASKS_PER_THREAD = 12
_ITEMS_PER_TASK = 16
_DEEPER = 16


class _Room(NamedTuple):
    """What one thread searches in. Pages that a search never reaches take no memory."""

    nodes: Nodes
    path: Path
    tally: Tally
    scratch: Scratch
    found: Found

    @classmethod
    def of(cls, data: Timeline, focuses: bool) -> "_Room":
        n_steps, n_events = 2 * data.n_items + 1, len(data.sequence_of) + 1
        n_nodes, n_ends = 2 * n_steps + 1024, 4 * len(data.event_of) + 1024
        longest = int(data.sizes().max(initial=0)) + 1
        n_found, n_deadlines = BATCH_ITEMS + longest, n_ends if len(data.deadlines) else 0
        found = Found(_counts(n_found), _counts(n_found), _ids(n_found), _counts(n_found), _counts(3))
        focus = Focus(_ids(64), _words(data.n_items), _words(n_events * focuses), _words(n_events * focuses))
        tally = Tally(_ids(n_steps), _counts(n_steps), _ids(n_steps), _ids(n_steps), data.first_only)
        for zeroed in (
            found.pattern_offsets[:1],
            found.event_offsets[:1],
            found.used,
            focus.bits,
            *tally[:3],
        ):
            zeroed.fill(0)
        return cls(
            Nodes(_ids(n_nodes), _counts(n_nodes), _counts(n_nodes), _ids(n_ends), _ids(n_deadlines)),
            Path(
                _ids(longest), _ids(longest), _counts(longest), _counts(longest), _counts(longest), _counts(1)
            ),
            tally,
            Scratch(_words(n_events), _ids(4, n_events), _ids(64), focus),
            found,
        )

    def enlarged(self, work: Work) -> "_Room":
        top = self.path.siblings_end[self.path.level[0]]
        nodes, n_ends = self.nodes, self.nodes.offsets[top]
        used = [*(column[:top] for column in nodes[:3]), *(column[:n_ends] for column in nodes[3:])]
        if sum(column.nbytes for column in used) > work.memory_limit // work.threads:
            raise TooManyPatterns(
                f"The matches of patterns of {self.path.level[0] + 1:,} items do not fit the memory limit of "
                f"{format_size(work.memory_limit)}."
            )
        stack = (_with_room(column, top + 1, len(self.tally.touched)) for column in nodes[:3])
        lists = (
            _with_room(column, n_ends, len(column) - n_ends) if len(column) else column
            for column in nodes[3:]
        )
        return self._replace(nodes=Nodes(*stack, *lists))


def _ids(*shape: int) -> Ids:
    return np.empty(shape, np.int32)


def _counts(size: int) -> Counts:
    return np.empty(size, np.int64)


def _words(size: int) -> Words:
    return np.empty(size, np.uint64)


def _with_room(column: Array, used: int, free: int) -> Array:
    """The used part of a column, followed by as much again and by `free` cells."""
    larger = np.empty(max(2 * used + free, len(column)), column.dtype)
    larger[:used] = column[:used]
    return larger


class Miner:
    """One search. `ranking` holds the items' counts in all the data, of which `data` may be a shard."""

    def __init__(self, data: Timeline, ranking: Ranking, search: Search, work: Work) -> None:
        # Judging a pattern under time constraints takes all its matches, as does an upper bound on time.
        every_match = data.contiguous or len(data.deadlines) > 0 or (data.timed and search.kind != "all")
        self._data = data._replace(first_only=False) if every_match else data
        self._ranking, self._search, self._work = ranking, search, work
        self._tables = Tables.of(data, 0 if every_match else self._useful_words(), search.min_count, work)
        self._focuses = not every_match and has_room_to_focus(data, work)
        self._idle_rooms: list[_Room] = []

    def _useful_words(self) -> int:
        """Tables of only some items serve from the third item on, if those make up most of the data."""
        depth = self._search.max_length + (self._search.kind != "all")
        n_words = affordable_words(self._data, self._work.memory_limit)
        if 64 * n_words >= self._data.n_items:
            return n_words if depth > 1 else 0
        covered = self._data.occurrences.offsets[64 * n_words]
        return n_words if depth > 2 and 2 * covered > len(self._data.event_of) else 0

    def branches(self) -> list[Branch]:
        """The whole search. However it is cut, the patterns come in the same order."""
        about = min(len(self._data.event_of) // _ITEMS_PER_TASK + 1, _TASKS_PER_THREAD * self._work.threads)
        return cut_branches(self._ranking.counts, about, self._search.max_length, not self._data.single)

    def tasks(self) -> list[Task]:
        return [functools.partial(self.batches, branch) for branch in self.branches()]

    def best(self, branches: list[Branch], blank: SequentialPatterns) -> SequentialPatterns:
        """The top k of these branches.

        Among equal counts the search would dive, and then climb back one length at a time. So where a prefix
        always ranks before its pattern, short patterns go first, and set the floor for longer ones.
        """
        search, floor = self._search, Floor(self._search.min_count)
        longest = search.min_length if search.kind == "all" and not len(search.include) else search.max_length
        while True:
            leaders = Leaders(blank, search.top_k or 0, floor.min_count)
            leaders.floor = floor
            tasks = [functools.partial(self.batches, branch, leaders, longest) for branch in branches]
            best = leaders.gather(tasks, self._work)
            if longest == search.max_length or (
                longest >= DEEPEST_CUT and not len(best.filter(min_length=longest))
            ):
                return best
            floor, longest = leaders.floor, min(_DEEPER * longest, search.max_length)

    def batches(
        self, branch: Branch, leaders: Leaders[SequentialPatterns] | None = None, longest: int = UNLIMITED
    ) -> Iterator[pa.RecordBatch]:
        """The patterns of a branch. With `leaders`, only those that may be among the top k."""
        try:
            room = self._idle_rooms.pop()
        except IndexError:
            room = _Room.of(self._data, self._focuses)
        limits, ties = self._limits(branch, longest), Counter[Floor]()
        plant(self._data, self._ranking.counts, room.nodes, room.path, *branch.ranges[0])
        status = None
        while status != FINISHED:
            if leaders is not None:
                limits = self._raised(limits, leaders.floor, ties)
            status = walk(
                self._data, self._tables, self._ranking.ids, limits,
                room.nodes, room.path, room.tally, room.scratch, None if limits.kind == ALL else True,
                room.found, BATCH_ITEMS if leaders is None else leaders.batch_rows, self._work.stop,
            )  # fmt: skip
            self._work.check()
            if status == OUT_OF_ROOM:
                room = room.enlarged(self._work)
            elif room.found.used[0]:
                batch = _take_batch(room.found)
                if leaders is not None:
                    ties.update(_scores(batch))
                yield batch
        self._idle_rooms.append(room)

    def _limits(self, branch: Branch, longest: int) -> Limits:
        search = self._search
        lows, highs = (np.array(bounds, np.int32) for bounds in zip(*branch.ranges, strict=True))
        return Limits(
            search.min_count, *Floor(search.min_count), search.min_length, min(search.max_length, longest),
            KINDS.index(search.kind), self._ranking.ranks[search.include], lows, highs, branch.first_reported,
        )  # fmt: skip

    def _raised(self, limits: Limits, floor: Floor, ties: Counter[Floor]) -> Limits:
        """A branch finds tied patterns in canonical order, so after k of them it needs no more."""
        return limits._replace(
            min_count=limits.min_count if self._search.kind == "maximal" else floor.min_count,
            floor_count=floor.min_count,
            tie_length=floor.tie_length - (ties[floor] >= (self._search.top_k or 0)),
        )


def _take_batch(found: Found) -> pa.RecordBatch:
    n_patterns, n_events, n_ids = found.used.tolist()
    found.used[:] = 0
    shares_offsets = n_events == n_ids <= 2 * BATCH_ITEMS
    offsets = (
        _lone_item_offsets()[: n_ids + 1] if shares_offsets else found.event_offsets[: n_events + 1].copy()
    )
    events = list_array(offsets, to_arrow(found.ids[:n_ids].copy()))
    patterns = list_array(found.pattern_offsets[: n_patterns + 1].copy(), events)
    counts = to_arrow(found.counts[:n_patterns].copy())
    return pa.RecordBatch.from_arrays([patterns, counts], schema=SequentialPatterns.schema)


@functools.cache
def _lone_item_offsets() -> Counts:
    """The offsets of events of one item. Batches share them, as they would be most of a result's size."""
    return np.arange(2 * BATCH_ITEMS + 1)


def _scores(batch: pa.RecordBatch) -> Iterator[Floor]:
    return map(Floor, to_numpy(batch["count"]).tolist(), side_ids(batch["pattern"]).lengths().tolist())


def descend_to_top(
    search: Search, highest: int, factor: int, best_at: Callable[[Search], SequentialPatterns]
) -> SequentialPatterns:
    """The top k, by dividing the threshold by `factor` until there are k. Maximal patterns keep theirs."""
    threshold = highest if search.kind != "maximal" else 0
    while True:
        threshold = max(threshold // factor, search.min_count)
        best = best_at(replace(search, min_count=threshold))
        if threshold == search.min_count or len(best) == search.top_k:
            return best
