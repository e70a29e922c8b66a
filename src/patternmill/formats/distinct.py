"""Numbers the distinct strings of a column where they lie, so that only one of each is copied and cleaned."""

import numpy as np

from patternmill.data.arrays import Bytes, Ids, Words
from patternmill.data.strings.scan import LOOK_AHEAD, leading_word
from patternmill.data.strings.spans import Spans, equal
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import prefetch

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)


def number_strings(strings: Spans) -> tuple[Ids, Ids]:
    """A code for each string, counting from 0 as they first appear, and the first row with each code."""
    slots = np.zeros(2 << strings.size.bit_length(), np.int32)
    codes, firsts = np.empty(strings.size, np.int32), np.empty(strings.size, np.int32)
    return codes, firsts[: _number(strings, slots, np.empty(strings.size, np.uint64), codes, firsts)]


@inline
def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(29)) * _ODD
    return word ^ word >> np.uint64(32)


@inline
def _signature(data: Bytes, start: int, end: int) -> np.uint64:
    """A string of under eight bytes and its length fit in a word. A longer one is hashed, and marked so."""
    signature = leading_word(data, start, end)
    if end - start < 8:
        return signature | np.uint64(end - start) << np.uint64(56)
    while start + 8 < end:
        start += 8
        signature = _mixed(signature) ^ leading_word(data, start, end)
    return _mixed(signature) | _HASHED


@kernel
def _number(strings: Spans, slots: Ids, signatures: Words, codes: Ids, firsts: Ids) -> int:
    """Open addressing, at most half full. A slot holds 1 + the code of its string, or 0.

    `signatures` starts with one for each row. Those of rows that are done give way to one for each code.
    """
    for row in range(len(codes)):
        signatures[row] = _signature(strings.data, strings.starts[row], strings.ends[row])
    mask, used = np.uint64(len(slots) - 1), 0
    for row in range(len(codes)):
        prefetch(slots, np.int64(_mixed(signatures[np.uint64(min(row + LOOK_AHEAD, len(codes) - 1))]) & mask))
        signature = signatures[row]
        slot = _mixed(signature) & mask
        while slots[slot]:
            code = np.uint64(slots[slot] - 1)
            if signatures[code] == signature and (signature < _HASHED or equal(strings, row, firsts[code])):
                break
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            signatures[np.uint64(used)], firsts[np.uint64(used)] = signature, row
            used += 1
            slots[slot] = used
        codes[row] = slots[slot] - 1
    return used
