"""Itemsets packed into a few 64-bit words, and the walk that lists every subset of a basket as one."""

import math
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Array, Bytes, Counts, Words
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import lowest_bit, stop_requested

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Packing(NamedTuple):
    """A key has a bit for each item or, where that takes more room, a field for each of its items.

    With 3 `field_bits`, {0, 4} is 0b101_001: ids plus one, from the low end. With 0 it is 0b10001.
    """

    field_bits: int
    words: int
    longest: int
    narrow: bool  #: a key travels in 32 bits

    @classmethod
    def of(cls, n_items: int, longest: int) -> "Packing":
        bits = max(n_items.bit_length(), 1)
        field_words = -(-longest // (64 // bits))
        if n_items <= 32 or (-(-n_items // 64) <= field_words and bits * longest > 32):
            return cls(0, max(-(-n_items // 64), 1), longest, n_items <= 32)
        return cls(bits, max(field_words, 1), longest, bits * longest <= 32)

    @property
    def wire_type(self) -> type[np.unsignedinteger]:
        return np.uint32 if self.narrow else np.uint64

    @property
    def key_bytes(self) -> int:
        return 4 if self.narrow else 8 * self.words

    def unpack(self, keys: Words) -> Ragged:
        itemsets = Ragged(np.zeros(len(keys) + 1, np.int64), np.empty(len(keys) * self.longest, np.int32))
        _unpack(self, keys, itemsets)
        return Ragged(itemsets.offsets, itemsets.values[: itemsets.offsets[-1]].copy())


def number_of_subsets(lengths: Array, shortest: int, longest: int, most: int) -> int:
    """How many subsets of these sizes the baskets have, where `lengths[m]` of them have m items.

    Counting ends once past `most`.
    """
    total = 0
    for length in np.flatnonzero(lengths).tolist():
        for size in range(shortest, min(length, longest) + 1):
            total += int(lengths[length]) * math.comb(length, size)
            if total > most:
                return total
    return total


class Walk(NamedTuple):
    """Where the listing stands, so that it can pause in the middle of a basket."""

    state: Counts  #: the basket, the size of the current subset, and the next position to add
    chosen: Counts  #: the positions of the current subset's items
    key: Words
    field_word: Counts
    field_shift: Words

    @classmethod
    def start(cls, packing: Packing) -> "Walk":
        word, field = np.divmod(np.arange(packing.longest), 64 // (packing.field_bits or 64))
        return cls(
            np.zeros(3, np.int64),
            np.zeros(packing.longest, np.int64),
            np.zeros(packing.words, np.uint64),
            word,
            (field * packing.field_bits).astype(np.uint64),
        )


class Buckets(NamedTuple):
    """Keys spread by hash: bucket b holds keys[b, :filled[b]]."""

    keys: Words
    filled: Counts


@kernel
def list_subsets(
    baskets: Ragged, packing: Packing, shortest: int, walk: Walk, buckets: Buckets, stop: Bytes
) -> bool:
    """Put the key of each subset of each basket in its bucket. Returns False to pause at a full one."""
    basket, size, position = walk.state[0], walk.state[1], walk.state[2]
    while basket < len(baskets.offsets) - 1:
        if stop_requested(stop):
            return False
        if position < baskets.offsets[basket + 1] and size < packing.longest:
            _toggle(walk, packing, baskets.values[np.uint64(position)], size)
            walk.chosen[np.uint64(size)] = position
            size, position = size + 1, position + 1
            if size >= shortest and _deliver(walk.key, buckets) == buckets.keys.shape[1]:
                walk.state[0], walk.state[1], walk.state[2] = basket, size, position
                return False
        elif size:
            size -= 1
            position = walk.chosen[np.uint64(size)]
            _toggle(walk, packing, baskets.values[np.uint64(position)], size)
            position += 1
        else:
            basket += 1
    walk.state[0] = walk.state[1] = walk.state[2] = 0
    return True


@inline
def _toggle(walk: Walk, packing: Packing, item: int, field: int) -> None:
    if packing.field_bits:
        word = np.uint64(walk.field_word[np.uint64(field)])
        walk.key[word] ^= np.uint64(item + 1) << walk.field_shift[np.uint64(field)]
    else:
        walk.key[np.uint64(item >> 6)] ^= np.uint64(1) << np.uint64(item & 63)


@inline
def _deliver(key: Words, buckets: Buckets) -> int:
    bucket = ((hash_key(key) >> np.uint64(32)) * np.uint64(len(buckets.filled))) >> np.uint64(32)
    place: int = buckets.filled[bucket]
    for word in range(len(key)):
        buckets.keys[bucket, np.uint64(place), word] = key[word]
    buckets.filled[bucket] = place + 1
    return place + 1


@inline
def hash_key(key: Words) -> np.uint64:
    """The high half picks a key's bucket, and the low half its slot in a table."""
    mixed = np.uint64(0)
    for word in key:
        mixed = (mixed ^ word ^ (word >> np.uint64(32))) * _GOLDEN
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _GOLDEN
    return mixed ^ (mixed >> np.uint64(32))


@kernel
def _unpack(packing: Packing, keys: Words, itemsets: Ragged) -> None:
    field = (np.uint64(1) << np.uint64(packing.field_bits)) - np.uint64(1)
    end = 0
    for number in range(len(keys)):
        for word in range(packing.words):
            rest = keys[number, word]
            while rest:
                if packing.field_bits:
                    itemsets.values[end] = np.int64(rest & field) - 1
                    rest >>= np.uint64(packing.field_bits)
                else:
                    itemsets.values[end] = 64 * word + lowest_bit(rest)
                    rest &= rest - np.uint64(1)
                end += 1
        itemsets.offsets[number + 1] = end
