"""Dynamic bit vectors, as DSPDBV's blocks.

A block is a header, a bit for each sequence with the zero words at both ends trimmed, and then, for each
set bit, that sequence's position bitmap: a bit an event, in whole bytes. The header holds the number of the
first word kept and, in its high half, how many are kept.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Words
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import lowest_bit, popcount
from patternmill.sequences.jobs.blocks import Blocks, Layout

_ONE = np.uint64(1)
#: The paper's sMATRIX: for a byte of positions, those after its first. Its iMATRIX is the identity.
S_MATRIX = np.array([-2 * (byte & -byte) & 255 for byte in range(256)], np.uint8)


class Draft(NamedTuple):
    """A block before it is trimmed: a word for every 64 sequences, and the position bitmaps end to end."""

    sequences: Words
    positions: Bytes
    position_words: Words  # the same memory

    @classmethod
    def of(cls, layout: Layout) -> "Draft":
        words = np.zeros(layout.largest_block, np.uint64)
        return cls(np.zeros(len(layout.bounds) // 64 + 1, np.uint64), words.view(np.uint8), words)


class Directory(NamedTuple):
    """Where the position bitmaps of the items' blocks are.

    The set bits of word w of all blocks are numbered from firsts[w] on, and bit n has its bitmap at
    data[starts[n]].
    """

    firsts: Counts
    starts: Counts
    data: Bytes

    @classmethod
    def of(cls, layout: Layout, items: Blocks, n_bits: int) -> "Directory":
        directory = cls(
            np.empty(len(items.words), np.int64), np.empty(n_bits, np.int64), items.words.view(np.uint8)
        )
        _fill_directory(layout, items, directory)
        return directory


@inline
def _extent(header: int) -> tuple[int, int]:
    """The first word that a block keeps, and how many."""
    return int(np.int64(header) & 0xFFFFFFFF), int(np.int64(header) >> 32)


@kernel
def _fill_directory(layout: Layout, items: Blocks, directory: Directory) -> None:
    number = 0
    for start in items.offsets[:-1]:
        first, kept = _extent(items.words[start])
        at = 8 * (start + 1 + kept)
        for word in range(kept):
            directory.firsts[start + 1 + word] = number
            bits = items.words[start + 1 + word]
            while bits:
                sequence = 64 * (first + word) + lowest_bit(bits)
                bits &= bits - _ONE
                directory.starts[number] = at
                at += layout.slots[sequence + 1] - layout.slots[sequence]
                number += 1


@helper
def write_vector(layout: Layout, events: Ids, sequence_of: Ids, draft: Draft, block: Words) -> int:
    """The block of an item that is in these events. Returns its size."""
    previous, start, size = -1, 0, 0
    for event in events:
        sequence = sequence_of[event]
        if sequence != previous:
            draft.sequences[sequence >> 6] |= _ONE << np.uint64(sequence & 63)
            previous, start, size = sequence, size, size + layout.slots[sequence + 1] - layout.slots[sequence]
        position = event - layout.bounds[sequence]
        draft.positions[start + (position >> 3)] |= 1 << (position & 7)
    return _trim(draft, int(np.int64(sequence_of[events[0]] >> 6)), (previous >> 6) + 1, size, block)


@helper
def spread_positions(
    layout: Layout, parents: Blocks, data: Bytes, parent: int, same: Bytes, after: Bytes
) -> None:
    """Put in each sequence's slot the positions open to an itemset step, and to a sequence step."""
    start = parents.offsets[parent]
    first, kept = _extent(parents.words[start])
    at = 8 * (start + 1 + kept)
    for word in range(kept):
        bits = parents.words[start + 1 + word]
        while bits:
            sequence = 64 * (first + word) + lowest_bit(bits)
            bits &= bits - _ONE
            begun = False
            for slot in range(layout.slots[sequence], layout.slots[sequence + 1]):
                same[slot], after[slot] = data[at], 255 if begun else S_MATRIX[data[at]]
                begun |= data[at] != 0
                at += 1


@helper
def join_vectors(
    layout: Layout,
    parent: Words,
    opened: Bytes,
    items: Blocks,
    directory: Directory,
    item: int,
    draft: Draft,
    block: Words,
) -> tuple[int, int]:
    """Write the item's positions among those opened. Returns the count, and the block's size."""
    start = items.offsets[item]
    parent_first, parent_kept = _extent(parent[0])
    first, kept = _extent(items.words[start])
    low, high = max(first, parent_first), min(first + kept, parent_first + parent_kept)
    count = size = 0
    for word in range(low, high):
        own = np.uint64(start + 1 + word - first)
        both = items.words[own] & parent[np.uint64(1 + word - parent_first)]
        while both:
            bit = both & (~both + _ONE)
            sequence = np.uint64(64 * word + lowest_bit(both))
            both ^= bit
            at = directory.starts[
                np.uint64(directory.firsts[own] + popcount(items.words[own] & (bit - _ONE)))
            ]
            slot, anywhere = layout.slots[sequence], np.int64(0)
            width = layout.slots[sequence + _ONE] - slot
            for byte in range(width):
                positions = opened[np.uint64(slot + byte)] & directory.data[np.uint64(at + byte)]
                draft.positions[np.uint64(size + byte)] = positions
                anywhere |= np.int64(positions)
            if anywhere:
                draft.sequences[np.uint64(word)] |= bit
                count, size = count + 1, size + width
    return count, _trim(draft, low, high, size, block) if count else 0


@helper
def _trim(draft: Draft, low: int, high: int, n_bytes: int, block: Words) -> int:
    """Move a draft into a block, and leave it all zero. Returns the block's size."""
    while not draft.sequences[low]:
        low += 1
    while not draft.sequences[high - 1]:
        high -= 1
    kept, n_words = high - low, (n_bytes + 7) >> 3
    block[0] = low | kept << 32
    for word in range(kept):
        block[1 + word], draft.sequences[low + word] = draft.sequences[low + word], 0
    for word in range(n_words):
        block[1 + kept + word], draft.position_words[word] = draft.position_words[word], 0
    return 1 + kept + n_words
