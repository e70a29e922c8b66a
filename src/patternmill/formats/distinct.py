"""Numbers the distinct strings of a column where they lie, so that only one of each is copied and cleaned."""

import numpy as np

from patternmill.data.arrays import Ids, Words
from patternmill.data.strings.scan import LOOK_AHEAD
from patternmill.data.strings.spans import Spans, equal
from patternmill.runtime.compiler import kernel
from patternmill.runtime.intrinsics import prefetch


def number_strings(strings: Spans) -> tuple[Ids, Ids]:
    """A code for each string, counting from 0 as they first appear, and the first row with each code."""
    slots = np.zeros(2 << strings.size.bit_length(), np.int32)
    codes, firsts = np.empty(strings.size, np.int32), np.empty(strings.size, np.int32)
    return codes, firsts[: _number(strings, strings.hashes(), slots, codes, firsts)]


@kernel
def _number(strings: Spans, hashes: Words, slots: Ids, codes: Ids, firsts: Ids) -> int:
    """Open addressing, at most half full. A slot holds 1 + the code of its string, or 0."""
    mask, used = np.uint64(len(slots) - 1), 0
    for row in range(len(codes)):
        prefetch(slots, np.int64(hashes[np.uint64(min(row + LOOK_AHEAD, len(codes) - 1))] & mask))
        slot = hashes[row] & mask
        while slots[slot] and not equal(strings, row, firsts[np.uint64(slots[slot] - 1)]):
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            firsts[np.uint64(used)] = row
            used += 1
            slots[slot] = used
        codes[row] = slots[slot] - 1
    return used
