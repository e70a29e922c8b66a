"""Which baskets hold which itemsets.

Each item has the list of its baskets, and the commoner items have a bitmap as well. A set whose rarest item
is common is matched by ANDing bitmaps. Any other starts from the rarest item's list and strikes baskets out.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Words, offsets_of
from patternmill.data.baskets import Baskets
from patternmill.data.labels import Labels, translate
from patternmill.data.ragged import DROPPED, Ragged
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import lowest_bit, popcount, stop_requested
from patternmill.runtime.work import Work

_BITMAP_BYTES = 32 << 20  # or as much as the lists take, if that is more
_WORDS_PER_PROBE = 4  # testing one bit takes about as long as ANDing this many words
_SETS_PER_TASK = 2048
_NO_BITMAP = -1


class _Columns(NamedTuple):
    """For each id: the baskets that hold it, rising, and its row of `bitmaps` or _NO_BITMAP."""

    baskets: Ragged
    bitmap_of: Ids
    bitmaps: Words


def rows_in_ids(baskets: Baskets, labels: Labels, wanted: Ids) -> Ragged:
    """The baskets in the ids of other labels, with only the wanted ids left in them."""
    same = baskets.labels is labels
    new_ids = np.arange(len(labels), dtype=np.int32) if same else translate(baskets.labels, labels)
    kept = np.full(len(labels) + 1, DROPPED, np.int32)  # the last place answers for DROPPED
    kept[wanted] = wanted
    return baskets.rows.recode(kept[new_ids])


class HolderIndex:
    """An index of baskets for sets of the `wanted` ids of `labels`, which need not be their own."""

    def __init__(self, baskets: Baskets, labels: Labels, wanted: Ids, work: Work) -> None:
        self._columns = work.run(lambda: _columns(rows_in_ids(baskets, labels, wanted), len(labels)))
        self._longest = int(self._columns.baskets.lengths().max(initial=0))

    def count(self, sets: Ragged, work: Work) -> Counts:
        """How many baskets hold each set. No set is empty."""
        counts = np.empty(sets.n_rows, np.int64)
        self._match(sets, counts, Ragged(np.empty(0, np.int64), np.empty(0, np.int32)), work)
        return counts

    def holders(self, sets: Ragged, counts: Counts, work: Work) -> Ragged:
        """The positions, rising, of the baskets that hold each set, given what `count` says of the sets."""
        offsets = offsets_of(counts)
        holders = Ragged(offsets, np.empty(offsets[-1], np.int32))
        self._match(sets, counts, holders, work)
        return holders

    def _match(self, sets: Ragged, counts: Counts, holders: Ragged, work: Work) -> None:
        def match(start: int) -> None:
            span = (start, min(start + _SETS_PER_TASK, sets.n_rows))
            words = np.empty(self._columns.bitmaps.shape[1], np.uint64)
            rows = np.empty(self._longest + 1, np.int32)
            _match(sets, span, self._columns, words, rows, counts, holders, work.stop)

        work.map(match, range(0, sets.n_rows, _SETS_PER_TASK))


def _columns(rows: Ragged, n_ids: int) -> _Columns:
    baskets = rows.transpose(n_ids)
    counts, n_words = baskets.lengths(), rows.n_rows // 64 + 1
    affordable = max(_BITMAP_BYTES, baskets.values.nbytes) // (8 * n_words)
    present = np.flatnonzero(counts)
    commonest = present[np.argsort(-counts[present])[:affordable]]
    bitmap_of = np.full(n_ids, _NO_BITMAP, np.int32)
    bitmap_of[commonest] = np.arange(len(commonest))
    columns = _Columns(baskets, bitmap_of, np.zeros((len(commonest), n_words), np.uint64))
    _set_bits(columns)
    return columns


@kernel
def _set_bits(columns: _Columns) -> None:
    offsets = columns.baskets.offsets
    for item in range(len(columns.bitmap_of)):
        if columns.bitmap_of[item] != _NO_BITMAP:
            bitmap = columns.bitmaps[columns.bitmap_of[item]]
            for row in columns.baskets.values[offsets[item] : offsets[item + 1]]:
                bitmap[np.uint32(row >> 6)] |= np.uint64(1) << np.uint64(row & 63)


@inline
def _count_of(item: int, columns: _Columns) -> int:
    return columns.baskets.offsets[item + 1] - columns.baskets.offsets[item]  # type: ignore[no-any-return]


@helper
def _and_bitmaps(items: Ids, columns: _Columns, words: Words) -> int:
    """Leave in `words` the baskets that hold all of the items, and count them."""
    first, last = columns.bitmaps[columns.bitmap_of[items[0]]], columns.bitmaps[columns.bitmap_of[items[-1]]]
    for word in range(len(words)):
        words[word] = first[word] & last[word]
    for item in items[1:-1]:
        bitmap = columns.bitmaps[columns.bitmap_of[item]]
        for word in range(len(words)):
            words[word] &= bitmap[word]
    count = 0
    for word in range(len(words)):
        count += popcount(words[word])
    return count


@helper
def _strike_out(item: int, columns: _Columns, rows: Ids, kept: Ids) -> int:
    """Put those of the rows that hold the item into `kept`, which may be the same array, and count them."""
    count = 0
    if columns.bitmap_of[item] != _NO_BITMAP:
        bitmap = columns.bitmaps[columns.bitmap_of[item]]
        for row in rows:
            kept[np.uint64(count)] = row
            count += np.int64(bitmap[np.uint32(row >> 6)] >> np.uint64(row & 63) & np.uint64(1))  # type: ignore[assignment]
        return count
    position, end = columns.baskets.offsets[item], columns.baskets.offsets[item + 1]
    for row in rows:
        while position < end and columns.baskets.values[position] < row:
            position += 1
        kept[count] = row
        count += position < end and columns.baskets.values[position] == row
    return count


@kernel
def _match(
    sets: Ragged,
    span: tuple[int, int],
    columns: _Columns,
    words: Words,
    scratch: Ids,
    counts: Counts,
    holders: Ragged,
    stop: Bytes,
) -> None:
    """Count the holders of the sets in the span, and list them too unless `holders` has no rows."""
    for number in range(span[0], span[1]):
        if stop_requested(stop):
            return
        items = sets.values[sets.offsets[number] : sets.offsets[number + 1]]
        rarest, all_mapped = items[0], True
        for item in items:
            all_mapped &= columns.bitmap_of[item] != _NO_BITMAP
            rarest = item if _count_of(item, columns) < _count_of(rarest, columns) else rarest
        listed = holders.offsets[number] if len(holders.offsets) else -1
        if all_mapped and _count_of(rarest, columns) * _WORDS_PER_PROBE > len(words):
            counts[number] = _and_bitmaps(items, columns, words)
            for word in range(len(words) if listed >= 0 else 0):
                bits = words[word]
                while bits:
                    holders.values[listed] = word * 64 + lowest_bit(bits)
                    bits &= bits - np.uint64(1)
                    listed += 1
        else:
            rows = columns.baskets.values[
                columns.baskets.offsets[rarest] : columns.baskets.offsets[rarest + 1]
            ]
            for item in items:
                if item != rarest:
                    rows = scratch[: _strike_out(item, columns, rows, scratch)]
            counts[number] = len(rows)
            for position in range(len(rows) if listed >= 0 else 0):
                holders.values[listed + position] = rows[position]
