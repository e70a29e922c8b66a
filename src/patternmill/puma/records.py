"""The records of the Sort Benchmark, as Hadoop's TeraGen writes them.

Record n comes from value n + 1 of a 128-bit linear congruential generator that starts at 0. It holds the
value's ten high bytes as its key, n in 32 hexadecimal digits, and the value's twelve low digits, four
times each, with fixed marks between them.
"""

import numpy as np

from patternmill.data.arrays import Bytes, Words
from patternmill.data.strings.spans import as_bytes
from patternmill.runtime.compiler import inline, kernel

RECORD_BYTES = 100
KEY_BYTES = 10

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_INCREMENT = 0x4A696D47726179524950202020202001
_BLANK = bytes(KEY_BYTES) + b"\x00\x11" + b"0" * 32 + b"\x88\x99\xaa\xbb" + bytes(48) + b"\xcc\xdd\xee\xff"
_LAST_DIGIT, _FILLER = 43, 48


def make_records(first: int, count: int, seed: int = 0) -> Bytes:
    """Each seed has its own stretch of 2^64 values of the generator."""
    data = np.tile(as_bytes(_BLANK), count)
    numbers = (_value_at(first + (seed << 64)), _MULTIPLIER, _INCREMENT)
    halves = np.array([divmod(number, 2**64) for number in numbers], np.uint64)
    _fill(data, first, halves, as_bytes(b"0123456789ABCDEF"))
    return data


def _value_at(steps: int) -> int:
    """The increment times the geometric series of the multiplier, modulo 2^128."""
    power = pow(_MULTIPLIER, steps, (_MULTIPLIER - 1) << 128)
    return (power - 1) // (_MULTIPLIER - 1) * _INCREMENT % 2**128


@inline
def _high_product(left: np.uint64, right: np.uint64) -> np.uint64:
    half, mask = np.uint64(32), np.uint64(2**32 - 1)
    first = (left >> half) * (right & mask) + ((left & mask) * (right & mask) >> half)
    second = (left & mask) * (right >> half) + (first & mask)
    return (left >> half) * (right >> half) + (first >> half) + (second >> half)


@inline
def _bits(word: np.uint64, lowest: int, mask: int) -> np.uint64:
    return word >> np.uint64(lowest) & np.uint64(mask)


@kernel
def _fill(data: Bytes, first: int, halves: Words, digits: Bytes) -> None:
    """`halves` holds the high and low word of the last value, the multiplier and the increment."""
    high, low = halves[0, 0], halves[0, 1]
    for number in range(len(data) // RECORD_BYTES):
        high = _high_product(low, halves[1, 1]) + low * halves[1, 0] + high * halves[1, 1]
        low = low * halves[1, 1] + halves[2, 1]
        high += halves[2, 0] + np.uint64(low < halves[2, 1])
        record = data[number * RECORD_BYTES : (number + 1) * RECORD_BYTES]
        for place in range(KEY_BYTES):
            record[place] = _bits(high if place < 8 else low, 56 - 8 * (place % 8), 255)
        for place in range(16):
            record[_LAST_DIGIT - place] = digits[_bits(np.uint64(first + number), 4 * place, 15)]
        for place in range(48):
            record[_FILLER + place] = digits[_bits(low, 44 - place // 4 * 4, 15)]
