"""What SPAMC and DSPDBV share: a block says where, in one partition, the matches of a pattern end."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from patternmill.data.arrays import Counts, Ids, Words, list_array, list_parts, offsets_of, to_arrow, to_numpy


class Blocks(NamedTuple):
    """Block b is words[offsets[b]:offsets[b + 1]]."""

    offsets: Counts
    words: Words

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> "Blocks":
        offsets, words = list_parts(column)
        return cls(offsets, to_numpy(words))

    def to_arrow(self) -> pa.LargeListArray:
        return list_array(self.offsets, to_arrow(self.words))


class Layout(NamedTuple):
    """The non-empty sequences of a partition. Sequence s has the events bounds[s]:bounds[s + 1]."""

    bounds: Counts
    #: For SPAMC, a bit for each event: whether it is the first of its sequence, and whether the last.
    firsts: Words
    lasts: Words
    #: For DSPDBV: the position bitmap of sequence s takes the bytes slots[s]:slots[s + 1] of a full row.
    slots: Counts

    @classmethod
    def of(cls, lengths: Counts) -> "Layout":
        bounds = offsets_of(lengths)
        marks = np.zeros((2, -(-bounds[-1] // 64) * 64), np.bool_)
        marks[0, bounds[:-1]] = marks[1, bounds[1:] - 1] = True
        firsts, lasts = np.packbits(marks, axis=1, bitorder="little").view(np.uint64)
        return cls(bounds, firsts, lasts, offsets_of((lengths + 7) // 8))

    @property
    def largest_block(self) -> int:
        """In words, of either kind."""
        return len(self.bounds) // 64 + int(self.slots[-1]) // 8 + 4


class Grown(NamedTuple):
    """Patterns that one kernel call made: each one's parent, last step, count and block."""

    parents: Ids
    steps: Ids
    counts: Counts
    blocks: Blocks
