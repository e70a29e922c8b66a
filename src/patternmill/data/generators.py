"""Seeded synthetic baskets and sequences in the style of IBM Quest (Agrawal and Srikant 1994, 1995).

Both plant patterns in the data: a pool of patterns is drawn once, and each row is filled with patterns
from the pool that lose some items on the way. Every chunk of rows has a seed of its own, so the data is the
same on any number of threads, and a file of any size is made in bounded memory.
"""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Floats, Ids, Words, list_array, offsets_of
from patternmill.data.baskets import Baskets
from patternmill.data.ragged import Ragged
from patternmill.data.sequences import Sequences
from patternmill.errors import OptionError
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.options import check_number, check_whole
from patternmill.runtime.work import Work

_CHUNK_ITEMS = 1 << 20
_MOST_HELD = 50_000_000
_TICKETS_PER_WEIGHT = 16


class Pool(NamedTuple):
    """The patterns to plant. A pattern is in `urn` as often as its weight says."""

    patterns: Ragged
    urn: Ids
    corruption: Floats


@dataclass(frozen=True)
class Quest(ABC):
    """`count` rows over the items 0 to `items` - 1."""

    count: int
    items: int
    patterns: int
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("count", self.count)
        check_whole("seed", self.seed, least=0)
        for option in ("items", "patterns"):
            check_number(option, check_whole(option, getattr(self, option)), 1, _MOST_HELD)

    @property
    @abstractmethod
    def row_items(self) -> float:
        """The mean number of items in a row."""

    @abstractmethod
    def _draw(self, n_rows: int, random: np.random.Generator) -> pa.LargeListArray: ...

    @property
    def chunk_rows(self) -> int:
        return max(int(_CHUNK_ITEMS / self.row_items), 1)

    @property
    def n_chunks(self) -> int:
        return -(-self.count // self.chunk_rows)

    def chunk(self, number: int) -> pa.LargeListArray:
        """The rows from number x chunk_rows on, as lists of items or lists of events."""
        n_rows = min(self.chunk_rows, self.count - number * self.chunk_rows)
        return self._draw(n_rows, np.random.default_rng([self.seed, 1, number]))

    def to_arrow(self) -> pa.ChunkedArray:
        return pa.chunked_array(Work().map(self.chunk, range(self.n_chunks), "Generating"))

    def to_lists(self) -> list[list[Any]]:
        return list(self.to_arrow().to_pylist())

    def _distinct(self, rows: Ragged) -> Ragged:
        return rows.recode(np.arange(self.items, dtype=np.int32))


@dataclass(frozen=True)
class QuestBaskets(Quest):
    """The paper's D is `count`, T `length`, I `pattern_length`, N `items` and L `patterns`.

    The defaults are those of T10I4D100K.
    """

    count: int = 100_000
    items: int = 1000
    patterns: int = 2000
    length: float = 10
    pattern_length: float = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_means(self, "length", "pattern_length")
        _check_held("patterns x pattern_length", self.patterns * self.pattern_length)

    @property
    def row_items(self) -> float:
        return self.length

    def to_baskets(self) -> Baskets:
        return Baskets.from_arrow(self.to_arrow())

    @functools.cached_property
    def _pool(self) -> Pool:
        random = np.random.default_rng([self.seed, 0])
        return _draw_pool(self.patterns, self.pattern_length, _draw_urn(self.items, random), random)

    def _draw(self, n_rows: int, random: np.random.Generator) -> pa.LargeListArray:
        sizes = _draw_sizes(self.length, n_rows, random)
        overhang = int(self._pool.patterns.lengths().max())
        rows = Ragged(np.zeros(n_rows + 1, np.int64), np.empty(sizes.sum() + n_rows * overhang, np.int32))
        _fill_baskets(self._pool, sizes, _draw_state(random), rows)
        return self._distinct(Ragged(rows.offsets, rows.values[: rows.offsets[-1]])).to_arrow()


@dataclass(frozen=True)
class QuestSequences(Quest):
    """The paper's D is `count`, C `length`, T `event_length`, S `pattern_length`, I `pattern_event_length`,
    N `items` and N_S `patterns`; N_I is five times N_S.

    The defaults are those of C10-T2.5-S4-I1.25. An `event_length` of 1 gives one item to every event.
    """

    count: int = 100_000
    items: int = 10_000
    patterns: int = 5000
    length: float = 10
    pattern_length: float = 4
    event_length: float = 2.5
    pattern_event_length: float = 1.25

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_means(self, "length", "pattern_length", "event_length", "pattern_event_length")
        _check_held("length x event_length", self.row_items)
        _check_held("patterns x pattern_length", self.patterns * self.pattern_length)
        _check_held("patterns x pattern_event_length", self.patterns * self.pattern_event_length)

    @property
    def row_items(self) -> float:
        return self.length * self.event_length

    def to_sequences(self) -> Sequences:
        return Sequences.from_arrow(self.to_arrow())

    @functools.cached_property
    def _pools(self) -> tuple[Pool, Pool]:
        """Itemsets, and sequences of those itemsets."""
        random = np.random.default_rng([self.seed, 0])
        item_urn = _draw_urn(self.items, random)
        itemsets = _draw_pool(5 * self.patterns, self.pattern_event_length, item_urn, random)
        return itemsets, _draw_pool(self.patterns, self.pattern_length, itemsets.urn, random)

    def _draw(self, n_rows: int, random: np.random.Generator) -> pa.LargeListArray:
        starts = offsets_of(_draw_sizes(self.length, n_rows, random))
        offsets = offsets_of(_draw_sizes(self.event_length, int(starts[-1]), random))
        events = Ragged(offsets, np.empty(offsets[-1], np.int32))
        itemsets, sequences = self._pools
        _fill_sequences(
            sequences, itemsets.patterns, starts, offsets[:-1].copy(), _draw_state(random), events
        )
        return list_array(starts, self._distinct(events).to_arrow())


def _check_means(quest: Quest, *options: str) -> None:
    for option in options:
        check_number(option, getattr(quest, option), 1, _CHUNK_ITEMS)


def _check_held(what: str, size: float) -> None:
    if size > _MOST_HELD:
        raise OptionError(f"{what} must be at most {_MOST_HELD:,}, not {size:,.0f}.")


def _draw_sizes(mean: float, count: int, random: np.random.Generator) -> Counts:
    return 1 + random.poisson(mean - 1, count)


def _draw_urn(count: int, random: np.random.Generator) -> Ids:
    """Tickets for `count` things whose weights are exponentially distributed."""
    tickets = np.ceil(random.exponential(min(_TICKETS_PER_WEIGHT, _MOST_HELD / count), count))
    return np.repeat(np.arange(count, dtype=np.int32), tickets.astype(np.int64))


def _draw_state(random: np.random.Generator) -> Words:
    return random.integers(2**64, size=1, dtype=np.uint64)


def _draw_pool(count: int, length: float, members: Ids, random: np.random.Generator) -> Pool:
    """Patterns of members from this urn. Each takes about half of its members from the one before."""
    offsets = offsets_of(_draw_sizes(length, count, random))
    patterns = Ragged(offsets, random.choice(members, offsets[-1]))
    _inherit(patterns, random.exponential(0.5, count), _draw_state(random))
    corruption = random.normal(0.5, 0.1, count).clip(0, 0.95)
    return Pool(patterns, _draw_urn(count, random), corruption)


@inline
def _uniform(state: Words) -> float:
    """The next number in [0, 1) of a SplitMix64 stream."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inline
def _below(limit: int, state: Words) -> int:
    return int(_uniform(state) * limit)


@inline
def _pick(pool: Pool, state: Words) -> tuple[int, int]:
    """A pattern, and how many of its members survive: at least one, so that filling always ends."""
    pattern = pool.urn[_below(len(pool.urn), state)]
    kept = pool.patterns.offsets[pattern + 1] - pool.patterns.offsets[pattern]
    while kept > 1 and _uniform(state) < pool.corruption[pattern]:
        kept -= 1
    return pattern, kept


@inline
def _sample(rows: Ragged, row: int, count: int, state: Words, out: Ids, end: int) -> None:
    """Write `count` random members of a row to out[end:], in their order."""
    position, stop = rows.offsets[row], rows.offsets[row + 1]
    last = end + count
    while end < last:
        out[end] = rows.values[position]
        end += _below(stop - position, state) < last - end
        position += 1


@kernel
def _inherit(patterns: Ragged, shares: Floats, state: Words) -> None:
    offsets = patterns.offsets
    for row in range(1, len(shares)):
        size = offsets[row + 1] - offsets[row]
        shared = min(int(shares[row] * size + 0.5), size, offsets[row] - offsets[row - 1])
        _sample(patterns, row - 1, shared, state, patterns.values, offsets[row])


@kernel
def _fill_baskets(pool: Pool, sizes: Counts, state: Words, rows: Ragged) -> None:
    """A pattern that does not fit goes in anyway half of the time, and otherwise opens the next basket."""
    end = 0
    pattern, kept = _pick(pool, state)
    for row in range(len(sizes)):
        start, full = end, end + sizes[row]
        while end < full and (end == start or end + kept <= full or _uniform(state) < 0.5):
            _sample(pool.patterns, pattern, kept, state, rows.values, end)
            end += kept
            pattern, kept = _pick(pool, state)
        rows.offsets[row + 1] = end


@kernel
def _fill_sequences(
    pool: Pool, itemsets: Ragged, starts: Counts, cursors: Counts, state: Words, events: Ragged
) -> None:
    """Spread each pattern's itemsets, in order, over events that have room, until all events are full.

    cursors[e] is where event e's next item goes. The events before `first_open` are full.
    """
    for row in range(len(starts) - 1):
        first_open, stop = starts[row], starts[row + 1]
        while first_open < stop:
            pattern, kept = _pick(pool, state)
            position, last = pool.patterns.offsets[pattern], pool.patterns.offsets[pattern + 1]
            event = first_open
            while kept > 0 and event < stop:
                if _below(last - position, state) < kept:
                    itemset = pool.patterns.values[position]
                    size = itemsets.offsets[itemset + 1] - itemsets.offsets[itemset]
                    size = min(size, events.offsets[event + 1] - cursors[event])
                    _sample(itemsets, itemset, size, state, events.values, cursors[event])
                    cursors[event] += size
                    kept -= 1
                    event += 1 + _below(min((stop - event) // (kept + 1), 4), state)
                    while event < stop and cursors[event] == events.offsets[event + 1]:
                        event += 1
                position += 1
            while first_open < stop and cursors[first_open] == events.offsets[first_open + 1]:
                first_open += 1
