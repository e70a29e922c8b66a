"""SPAM's bitmaps, as SPAMC's blocks: one bit for each event of the partition, with no padding.

In the sequences (a)(b)(a) and (b)(a), item a is 101 01, and the events open to a step after it are 011 00.
"""

import numpy as np

from patternmill.data.arrays import Ids, Words
from patternmill.runtime.compiler import helper
from patternmill.runtime.intrinsics import popcount
from patternmill.sequences.jobs.blocks import Layout

_ONE = np.uint64(1)


@helper
def write_bitmap(layout: Layout, events: Ids, block: Words) -> int:
    """The block of an item that is in these events. Returns its size."""
    for word in range(len(layout.lasts)):
        block[word] = 0
    for event in events:
        block[event >> 6] |= _ONE << np.uint64(event & 63)
    return len(layout.lasts)


@helper
def open_after(layout: Layout, bitmap: Words, opened: Words) -> None:
    """SPAM's S-step: in each sequence, the bits after its first one.

    Subtracting a sequence's first bit flips all up to the lowest that is set; its last bit stops the borrow.
    """
    borrow = np.uint64(0)
    for word in range(len(bitmap)):
        stopped = bitmap[word] | layout.lasts[word]
        flipped = stopped - layout.firsts[word] - borrow
        borrow = np.uint64(flipped > stopped or (flipped == stopped and borrow))
        opened[word] = ~(stopped ^ flipped)


@helper
def join_bitmaps(layout: Layout, opened: Words, item: Words, block: Words) -> tuple[int, int]:
    """Write the events in both. Returns the number of sequences that have any, and the block's size."""
    anywhere = np.uint64(0)
    for word in range(len(item)):
        block[word] = opened[word] & item[word]
        anywhere |= block[word]
    count, carry = 0, np.uint64(0)
    for word in range(len(item) if anywhere else 0):
        # Adding ones to a sequence's other bits carries into its last one, unless they are all zero.
        others = ~layout.lasts[word]
        total = (block[word] & others) + others + carry
        carry = np.uint64(total < others or (total == others and carry))
        count += popcount((total | block[word]) & layout.lasts[word])
    return count, len(item)
