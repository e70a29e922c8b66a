"""Sorting byte strings with NumPy's vectorised sort of integers.

A tie is a stretch of the order whose strings agree up to some depth. Each step packs, for every string
of many ties, the number of its tie, its next few bytes and its place into one word, sorts the words,
and finds the ties that remain.
"""

import numpy as np

from patternmill.data.arrays import Counts, Ids, Words
from patternmill.data.ragged import Ragged
from patternmill.data.strings.scan import LOOK_AHEAD, leading_word, reverse_bytes, shared_length
from patternmill.data.strings.spans import Spans, precedes
from patternmill.errors import InputError
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import prefetch

# The columns of a table of ties.
_FIRST, _SIZE, _DEPTH = range(3)
_TIES_A_STEP = 2**10
_MOST_ROWS = 2**31 - 1
# How many of the packed bytes are the string's own, which sets "a" before "a\0".
_LENGTH_BITS = 3


def sort_order(strings: Spans, groups: Ragged | None = None, tolerance: int = 1) -> Ids:
    """The rows in unsigned byte order; with `groups` of rows, each group in turn and sorted apart.

    Equal strings keep their order. Ties of up to `tolerance` rows are left unsorted, so a row ends less than
    that far from its place.
    """
    if strings.size > _MOST_ROWS:
        raise InputError(f"At most {_MOST_ROWS:,} rows can be sorted in memory, not {strings.size:,}.")
    if groups is None:
        groups = Ragged(np.array([0, strings.size], np.int64), np.arange(strings.size, dtype=np.int32))
    order = groups.values.copy()
    ties = np.column_stack([groups.offsets[:-1], groups.lengths(), np.zeros(groups.n_rows, np.int64)])
    waiting = [ties[ties[:, _SIZE] > tolerance]]
    while waiting:
        ties = waiting.pop()
        for first in range(0, len(ties), _TIES_A_STEP):
            waiting.append(_refine(strings, order, ties[first : first + _TIES_A_STEP], tolerance))
    return order


def least_rows(strings: Spans, bounds: Counts) -> Counts:
    """The row of the least string between each bound and the next."""
    least = bounds[:-1].copy()
    _find_least(strings, bounds, least)
    return least


def _refine(strings: Spans, order: Ids, ties: Counts, tolerance: int) -> Counts:
    size = int(ties[:, _SIZE].sum())
    tie_bits = max((len(ties) - 1).bit_length(), 1)
    codes, rows = np.empty(size, np.uint64), np.empty(size, np.int32)
    _pack(strings, order, ties, tie_bits, codes, rows)
    codes.sort()
    remaining = np.empty((size // (tolerance + 1) + 1, 3), np.int64)
    return remaining[: _unpack(codes, rows, ties, tie_bits, tolerance, order, remaining)]


@inline
def _layout(size: int, tie_bits: int) -> tuple[int, int]:
    """The bits that a place takes in a tie of this size, and the bytes of string that fit beside it."""
    place_bits = 1
    while 1 << place_bits < size:
        place_bits += 1
    return place_bits, (64 - tie_bits - _LENGTH_BITS - place_bits) >> 3


@inline
def _common_depth(strings: Spans, order: Ids, first: int, size: int, depth: int) -> int:
    data, starts, ends = strings
    leader = starts[np.uint32(order[first])] + depth
    common = ends[np.uint32(order[first])] - leader
    for place in range(first + 1, first + size):
        row = np.uint32(order[np.uint64(place)])
        common = shared_length(
            data, leader, data, starts[row] + depth, min(common, ends[row] - starts[row] - depth)
        )
        if not common:
            break
    return int(depth + common)


@inline
def _fetch_ahead(strings: Spans, order: Ids, place: int, depth: int) -> None:
    """In two stages: where a far string lies, and the bytes of a nearer one."""
    far = order[np.uint64(min(place + 2 * LOOK_AHEAD, len(order) - 1))]
    prefetch(strings.starts, far)
    prefetch(strings.ends, far)
    near = order[np.uint64(min(place + LOOK_AHEAD, len(order) - 1))]
    prefetch(strings.data, strings.starts[np.uint32(near)] + depth)


@kernel
def _pack(strings: Spans, order: Ids, ties: Counts, tie_bits: int, codes: Words, rows: Ids) -> None:
    """Also deepens each tie past the bytes that all its strings share."""
    at = 0
    for tie in range(len(ties)):
        first, size = ties[tie, _FIRST], ties[tie, _SIZE]
        depth = ties[tie, _DEPTH] = _common_depth(strings, order, first, size, ties[tie, _DEPTH])
        place_bits, width = _layout(size, tie_bits)
        for place in range(size):
            _fetch_ahead(strings, order, first + place, depth)
            row = rows[np.uint64(at)] = order[np.uint64(first + place)]
            start = strings.starts[np.uint32(row)] + depth
            length = min(strings.ends[np.uint32(row)] - start, width)
            text = reverse_bytes(leading_word(strings.data, start, start + length)) >> np.uint64(tie_bits)
            codes[np.uint64(at)] = text | np.uint64(tie << 64 - tie_bits | length << place_bits | place)
            at += 1


@kernel
def _unpack(
    codes: Words, rows: Ids, ties: Counts, tie_bits: int, tolerance: int, order: Ids, remaining: Counts
) -> int:
    """Write the sorted rows back, list the ties that remain, and return their number."""
    at = found = 0
    for tie in range(len(ties)):
        first, size = ties[tie, _FIRST], ties[tie, _SIZE]
        place_bits, width = _layout(size, tie_bits)
        opened = 0
        for place in range(size):
            code = np.int64(codes[np.uint64(at + place)])
            order[np.uint64(first + place)] = rows[np.uint64(at + (code & (1 << place_bits) - 1))]
            following = np.int64(codes[np.uint64(at + min(place + 1, size - 1))])
            closes = (place + 1 == size) | (code >> place_bits != following >> place_bits)
            # Strings that ended within the packed bytes are equal, and need no further step.
            goes_on = code >> place_bits & (1 << _LENGTH_BITS) - 1 == width
            # Written always and kept sometimes: a branch here would be unpredictable.
            slot = np.uint64(found)
            remaining[slot, _FIRST], remaining[slot, _SIZE] = first + opened, place + 1 - opened
            remaining[slot, _DEPTH] = ties[tie, _DEPTH] + width
            found += closes & goes_on & (place + 1 - opened > tolerance)
            opened = place + 1 if closes else opened
        at += size
    return found


@kernel
def _find_least(strings: Spans, bounds: Counts, least: Counts) -> None:
    for stretch in range(len(least)):
        for row in range(bounds[stretch] + 1, bounds[stretch + 1]):
            if precedes(strings, row, strings, least[stretch]):
                least[stretch] = row
