"""What the mappers of SPAMC and DSPDBV do to one partition: make the items' blocks, and extend patterns.

Patterns are `Patterns.steps`. A mapper sees one partition, so it drops only what that does not hold at all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Words, offsets_of
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import stop_requested
from patternmill.runtime.work import Work
from patternmill.sequences.jobs.bit_vectors import (
    Directory,
    Draft,
    join_vectors,
    spread_positions,
    write_vector,
)
from patternmill.sequences.jobs.bitmaps import join_bitmaps, open_after, write_bitmap
from patternmill.sequences.jobs.blocks import Blocks, Grown, Layout
from patternmill.sequences.kernel.bisection import first_from

_BATCH_WORDS = 1 << 20
_BATCH_ROWS = 1 << 16


class Family(NamedTuple):
    """Patterns with their counts and blocks in one partition."""

    steps: Ragged
    counts: Counts
    blocks: Blocks


class _Items(NamedTuple):
    """The frequent items of a partition, rising, and the CMAP: for each, the steps that may follow it."""

    ids: Ids
    blocks: Blocks
    directory: Directory
    cmap: Ragged
    dynamic: bool
    joins: bool


class _Parents(NamedTuple):
    """Parent p ends in item lasts[p], and is tried with the items in row rows[p] of `candidates`.

    Both are given as positions in `_Items.ids`.
    """

    blocks: Blocks
    data: Bytes
    lasts: Ids
    rows: Ids
    candidates: Ragged


def item_blocks(layout: Layout, occurrences: Ragged, sequence_of: Ids, dynamic: bool) -> Iterator[Blocks]:
    """The block of each item in turn, some megabytes at a time."""
    draft, done = Draft.of(layout), 0
    while done < occurrences.n_rows:
        blocks = Blocks(
            np.zeros(_BATCH_ROWS + 1, np.int64), np.empty(_BATCH_WORDS + layout.largest_block, np.uint64)
        )
        made = _write_items(layout, occurrences, sequence_of, dynamic, done, draft, blocks)
        yield _first(blocks, made)
        done += made


def _first(blocks: Blocks, count: int) -> Blocks:
    return Blocks(blocks.offsets[: count + 1].copy(), blocks.words[: blocks.offsets[count]].copy())


@kernel
def _write_items(
    layout: Layout,
    occurrences: Ragged,
    sequence_of: Ids,
    dynamic: bool,
    first: int,
    draft: Draft,
    blocks: Blocks,
) -> int:
    made = 0
    while (
        first + made < len(occurrences.offsets) - 1
        and made < _BATCH_ROWS
        and blocks.offsets[made] < _BATCH_WORDS
    ):
        events = occurrences.values[occurrences.offsets[first + made] : occurrences.offsets[first + made + 1]]
        block = blocks.words[blocks.offsets[made] :]
        size = (
            write_vector(layout, events, sequence_of, draft, block)
            if dynamic
            else write_bitmap(layout, events, block)
        )
        blocks.offsets[made + 1] = blocks.offsets[made] + size
        made += 1
    return made


class Extender:
    """`items` are the partition's frequent items, rising. Given the frequent 2-sequences, this is DSPDBV."""

    def __init__(self, layout: Layout, items: Family, pairs: Ragged | None, joins: bool, work: Work) -> None:
        self._layout, self._work, self._draft = layout, work, Draft.of(layout)
        ids, dynamic = items.steps.values, pairs is not None
        indexed = items.blocks if dynamic else Blocks(np.zeros(1, np.int64), np.empty(0, np.uint64))
        directory = Directory.of(layout, indexed, int(items.counts.sum()) if dynamic else 0)
        cmap = Ragged(np.array([0, len(ids)]), np.arange(len(ids), dtype=np.int32))
        self._first_candidates = cmap
        if pairs is not None:
            cmap = _local_cmap(pairs, ids)
            halves = Ragged(cmap.offsets, cmap.values // 2)
            self._first_candidates = halves.recode(np.arange(len(ids), dtype=np.int32))
        self._items = _Items(ids, items.blocks, directory, cmap, dynamic, joins)

    def descendants(self, roots: Family, depth: int) -> Iterator[tuple[Family, bool]]:
        """All patterns up to `depth` items longer that the partition holds, and whether they are leaves."""
        lasts = roots.steps.values[roots.steps.offsets[1:] - 1]
        lasts = np.searchsorted(self._items.ids, np.maximum(lasts, ~lasts)).astype(np.int32)
        rows = lasts if self._items.dynamic else np.zeros_like(lasts)
        pending = [
            self._children(roots.steps, self._parents(roots.blocks, lasts, rows, self._first_candidates))
        ]
        while pending:
            if (child := next(pending[-1], None)) is None:
                pending.pop()
                continue
            family, grown = child
            yield family, len(pending) == depth
            if len(pending) < depth:  # as in SPAM, a child is tried only with its siblings' items
                lasts, rows = grown.steps // 2, grown.parents - grown.parents[0]
                siblings = Ragged.group(rows, lasts, int(rows[-1]) + 1).recode(
                    np.arange(lasts.max() + 1, dtype=np.int32)
                )
                pending.append(
                    self._children(family.steps, self._parents(family.blocks, lasts, rows, siblings))
                )

    @staticmethod
    def _parents(blocks: Blocks, lasts: Ids, rows: Ids, candidates: Ragged) -> _Parents:
        return _Parents(blocks, blocks.words.view(np.uint8), lasts, rows, candidates)

    def _children(self, steps: Ragged, parents: _Parents) -> Iterator[tuple[Family, Grown]]:
        """A child is no larger than its last item's block, which bounds the room that children take."""
        items, largest = self._items, self._layout.largest_block
        n_rows, n_words = (
            _BATCH_ROWS + 2 * len(items.ids),
            _BATCH_WORDS + 2 * len(items.blocks.words) + largest,
        )
        blocks = Blocks(np.zeros(n_rows + 1, np.int64), np.empty(n_words, np.uint64))
        room = Grown(
            np.empty(n_rows, np.int32), np.empty(n_rows, np.int32), np.empty(n_rows, np.int64), blocks
        )
        opened, parent = np.empty((2, largest), np.uint64), 0
        while parent < steps.n_rows:
            parent, made = _extend(
                self._layout,
                items,
                parents,
                parent,
                opened[0],
                opened.view(np.uint8),
                self._draft,
                room,
                self._work.stop,
            )
            self._work.check()
            if made:
                grown = Grown(
                    room.parents[:made].copy(),
                    room.steps[:made].copy(),
                    room.counts[:made].copy(),
                    _first(blocks, made),
                )
                added = items.ids[grown.steps // 2]
                inherited = steps.take(grown.parents)
                longer = np.insert(
                    inherited.values, inherited.offsets[1:], np.where(grown.steps % 2, ~added, added)
                )
                yield (
                    Family(Ragged(offsets_of(inherited.lengths() + 1), longer), grown.counts, grown.blocks),
                    grown,
                )


def _local_cmap(pairs: Ragged, ids: Ids) -> Ragged:
    """For each of these items, 2 x position + joins for every step that makes a frequent pair, rising."""
    firsts, seconds = pairs.values[::2], pairs.values[1::2]
    positions = np.full(
        max(int(np.maximum(pairs.values, ~pairs.values).max(initial=0)), int(ids[-1])) + 1, DROPPED, np.int32
    )
    positions[ids] = np.arange(len(ids))
    rows, items = positions[firsts], positions[np.maximum(seconds, ~seconds)]
    local = (rows != DROPPED) & (items != DROPPED)
    steps = 2 * items + (seconds < 0)
    return Ragged.group(rows[local], steps[local], len(ids)).recode(np.arange(2 * len(ids), dtype=np.int32))


@kernel
def _extend(
    layout: Layout,
    items: _Items,
    parents: _Parents,
    first: int,
    opened_words: Words,
    opened_bytes: Bytes,
    draft: Draft,
    grown: Grown,
    stop: Bytes,
) -> tuple[int, int]:
    """Make all children of the parents from `first` on, until a batch is full. A step is 2 x item + joins.

    Returns the next parent, and the number of children.
    """
    made, offsets = 0, grown.blocks.offsets
    for parent in range(first, len(parents.lasts)):
        if made >= _BATCH_ROWS or offsets[made] >= _BATCH_WORDS or stop_requested(stop):
            return parent, made
        own = parents.blocks.words[parents.blocks.offsets[parent] : parents.blocks.offsets[parent + 1]]
        if items.dynamic:
            spread_positions(layout, parents.blocks, parents.data, parent, opened_bytes[1], opened_bytes[0])
        else:
            open_after(layout, own, opened_words)
        last, row = parents.lasts[parent], parents.rows[parent]
        for item in parents.candidates.values[
            parents.candidates.offsets[row] : parents.candidates.offsets[row + 1]
        ]:
            for joins in range(2 if items.joins and item > last else 1):
                block = grown.blocks.words[offsets[made] :]
                if not items.dynamic:
                    bitmap = items.blocks.words[items.blocks.offsets[item] : items.blocks.offsets[item + 1]]
                    count, size = join_bitmaps(layout, own if joins else opened_words, bitmap, block)
                elif _allows(items.cmap, last, 2 * item + joins):
                    count, size = join_vectors(
                        layout, own, opened_bytes[joins], items.blocks, items.directory, item, draft, block
                    )
                else:
                    continue
                if count:
                    grown.parents[made], grown.steps[made], grown.counts[made] = (
                        parent,
                        2 * item + joins,
                        count,
                    )
                    offsets[made + 1] = offsets[made] + size
                    made += 1
    return len(parents.lasts), made


@inline
def _allows(cmap: Ragged, last: int, step: int) -> bool:
    at = first_from(cmap.values, cmap.offsets[last], cmap.offsets[last + 1], step)
    return bool(at < cmap.offsets[last + 1] and cmap.values[at] == step)
