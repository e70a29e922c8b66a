"""Finds, for each basket, the items that its best rules lead to.

Baskets are taken a block at a time, as a bitmap for each item. The rules are tried from the best down, each
on the whole block at once, so a basket's first recommendations are its best.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Words
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import helper, kernel
from patternmill.runtime.intrinsics import lowest_bit, stop_requested
from patternmill.runtime.work import Work

_MOST_WORDS = 64
_BLOCK_BYTES = 16 << 20


class Picks(NamedTuple):
    """A row for each recommendation, by basket and then best first. `rule` is a place in the ranking."""

    basket: Counts
    rank: Counts
    item: Ids
    rule: Ids


class _Block(NamedTuple):
    """Bitmaps over a block's baskets, and what each was given: picked[basket, rank] is an item and a rule.

    holds[item] marks the baskets that hold an item, and closed[item] those that hold it or were given it.
    `wanting` marks the baskets that have room for more, and `matched` those that the current rule fits.
    """

    holds: Words
    closed: Words
    wanting: Words
    matched: Words
    n_picked: Counts
    picked: Ids


class Recommender:
    """An index of rules that are ranked from the best down. `items` are the ids that they mention."""

    def __init__(self, antecedents: Ragged, consequents: Ragged, n_labels: int) -> None:
        leading, following = antecedents.value_counts(n_labels), consequents.value_counts(n_labels)
        self.items = np.flatnonzero(leading + following).astype(np.int32)
        self._slots = np.zeros(n_labels, np.int32)
        self._slots[self.items] = np.arange(len(self.items))
        self._antecedents, self._consequents = map(self._in_slots, (antecedents, consequents))
        self._most_picks = int(np.count_nonzero(following))
        # Each rule is filed under the item of its antecedent that the fewest rules share.
        rarity = leading[antecedents.values] << 32 | self._antecedents.values
        keys = np.minimum.reduceat(rarity, antecedents.offsets[:-1]).astype(np.int32)
        self._filed = Ragged.group(keys, np.arange(len(keys), dtype=np.int32), len(self.items))

    def pick(self, baskets: Ragged, top: int, work: Work) -> Picks:
        """Up to `top` items for each basket, which holds only ids from `items`."""
        top = max(min(top, self._most_picks), 1)
        bytes_per_word = 2 * 8 * len(self.items) + 64 * 8 * top
        size = 64 * min(max(_BLOCK_BYTES // bytes_per_word, 1), _MOST_WORDS)
        lists = self._in_slots(baskets).to_arrow()

        def pick_block(start: int) -> Picks:
            picks = self._pick_block(Ragged.from_arrow(lists.slice(start, size)), top, work)
            return picks._replace(basket=picks.basket + start)

        blocks = work.map(pick_block, range(0, max(len(lists), 1), size), "Recommending")
        return Picks(*map(np.concatenate, zip(*blocks, strict=True)))

    def _pick_block(self, baskets: Ragged, top: int, work: Work) -> Picks:
        n_words = baskets.n_rows // 64 + 1
        holds, closed = np.zeros((2, len(self.items), n_words), np.uint64)
        wanting, matched = np.zeros((2, n_words), np.uint64)
        n_picked, picked = np.zeros(baskets.n_rows, np.int64), np.empty((baskets.n_rows, top, 2), np.int32)
        candidates = np.sort(self._filed.take(np.flatnonzero(np.bincount(baskets.values))).values)
        block = _Block(holds, closed, wanting, matched, n_picked, picked)
        _pick(baskets, self._antecedents, self._consequents, candidates, block, work.stop)
        basket, rank = np.nonzero(np.arange(top) < n_picked[:, None])
        return Picks(basket, rank + 1, self.items[picked[basket, rank, 0]], picked[basket, rank, 1])

    def _in_slots(self, rows: Ragged) -> Ragged:
        return Ragged(rows.offsets, self._slots[rows.values])


@helper
def _match(antecedent: Ids, block: _Block) -> bool:
    """Mark the baskets that want more and hold the antecedent. Returns whether there are any."""
    matched, so_far = block.matched, block.wanting
    for item in antecedent:
        holds, any_bits = block.holds[item], np.uint64(0)
        for word in range(len(matched)):
            bits = so_far[word] & holds[word]
            matched[word] = bits
            any_bits |= bits
        if any_bits == 0:
            return False
        so_far = matched
    return True


@helper
def _give(item: int, rule: int, block: _Block) -> int:
    """Give the item to the matched baskets that can take it. Returns how many of them it fills."""
    filled = 0
    for word in range(len(block.matched)):
        bits = block.matched[word] & block.wanting[word] & ~block.closed[item, word]
        block.closed[item, word] |= bits
        while bits:
            basket, bit = word * 64 + lowest_bit(bits), bits & (~bits + np.uint64(1))
            rank = block.n_picked[basket]
            block.picked[basket, rank, 0], block.picked[basket, rank, 1] = item, rule
            block.n_picked[basket] = rank + 1
            if rank + 1 == block.picked.shape[1]:
                block.wanting[word] ^= bit
                filled += 1
            bits ^= bit
    return filled


@kernel
def _pick(
    baskets: Ragged, antecedents: Ragged, consequents: Ragged, candidates: Ids, block: _Block, stop: Bytes
) -> None:
    n_wanting = len(block.n_picked)
    for basket in range(n_wanting):
        word, bit = basket >> 6, np.uint64(1) << np.uint64(basket & 63)
        block.wanting[word] |= bit
        for item in baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]:
            block.holds[item, word] |= bit
            block.closed[item, word] |= bit
    for rule in candidates:
        if n_wanting == 0 or stop_requested(stop):
            return
        if _match(antecedents.values[antecedents.offsets[rule] : antecedents.offsets[rule + 1]], block):
            for item in consequents.values[consequents.offsets[rule] : consequents.offsets[rule + 1]]:
                n_wanting -= _give(item, rule, block)
