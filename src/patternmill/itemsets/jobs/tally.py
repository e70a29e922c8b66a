"""Summing the counts of packed keys, in a mapper's buckets and in a reducer.

Counts travel as varints (seven bits a byte, the high bit meaning "more"), since most are tiny.
"""

from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Words
from patternmill.itemsets.jobs.subset_keys import Buckets, hash_key
from patternmill.runtime.compiler import inline, kernel


class Records(NamedTuple):
    """Bucket b has keys[key_ends[b]:key_ends[b + 1]], and their counts likewise in `varints`."""

    keys: Words
    key_ends: Counts
    varints: Bytes
    varint_ends: Counts


def _new_table(room: int, words: int) -> Words:
    """Open addressing. A slot is a key and then its count, which is 0 while the slot is free."""
    return np.zeros((1 << (2 * room).bit_length(), words + 1), np.uint64)


def drain_buckets(buckets: Buckets, combine: bool) -> Records:
    """Empty the buckets into records: one for each key, or with `combine` one for each distinct key.

    The keys move to the front of the buckets' own memory, and last until those are filled again.
    """
    total, words = int(buckets.filled.sum()), buckets.keys.shape[2]
    ends = np.zeros((2, len(buckets.filled) + 1), np.int64)
    records = Records(buckets.keys.reshape(-1, words), ends[0], np.empty(total, np.uint8), ends[1])
    fullest = int(buckets.filled.max())
    _drain_buckets(buckets, combine, _new_table(fullest, words), np.empty(fullest, np.int64), records)
    return records._replace(keys=records.keys[: ends[0, -1]], varints=records.varints[: ends[1, -1]])


@kernel
def _drain_buckets(buckets: Buckets, combine: bool, table: Words, taken: Counts, records: Records) -> None:
    words = records.keys.shape[1]
    n_keys = n_bytes = 0
    for bucket in range(len(buckets.filled)):
        first = n_keys
        for place in range(buckets.filled[bucket]):
            key = buckets.keys[bucket, place]
            for word in range(words):
                records.keys[np.uint64(n_keys), word] = key[word]
            if combine:
                slot = _add(table, key, np.uint64(1))
                taken[np.uint64(n_keys - first)] = slot
                n_keys += table[slot, words] == 1
            else:
                n_keys += 1
        for slot in taken[: n_keys - first]:
            count = np.uint64(1)
            if combine:
                count, table[np.uint64(slot), words] = table[np.uint64(slot), words], 0
            while count > 127:
                records.varints[np.uint64(n_bytes)] = count | np.uint64(128)
                count, n_bytes = count >> np.uint64(7), n_bytes + 1
            records.varints[np.uint64(n_bytes)] = count
            n_bytes += 1
        buckets.filled[bucket] = 0
        records.key_ends[bucket + 1], records.varint_ends[bucket + 1] = n_keys, n_bytes


@inline
def _add(table: Words, key: Words, count: np.uint64) -> np.uint64:
    """Returns the key's slot."""
    words, last = np.uint64(len(key)), np.uint64(len(table) - 1)
    slot = hash_key(key) & last
    while table[slot, words] and not _holds(table[slot], key):
        slot = (slot + np.uint64(1)) & last
    for word in range(len(key)):
        table[slot, word] = key[word]
    table[slot, words] += count
    return slot


@inline
def _holds(slot: Words, key: Words) -> bool:
    word = 0
    while word < len(key) and slot[word] == key[word]:
        word += 1
    return word == len(key)


class Tally:
    """The summed counts of one bucket after another. It grows with the distinct keys, not the records."""

    def __init__(self, words: int) -> None:
        self._words = words
        self._table = _new_table(1 << 10, words)
        self._distinct = 0

    def __len__(self) -> int:
        return self._distinct

    def add(self, keys: Words, varints: Bytes) -> None:
        done = np.zeros(2, np.int64)
        while True:
            self._distinct = _add_records(keys, varints, done, self._table, self._distinct)
            if done[0] == len(keys):
                return
            full, self._table = self._table, _new_table(self._distinct, self._words)
            _move(full, self._table)

    def drain(self, min_count: int) -> tuple[Words, Counts]:
        """The keys with at least this count, and their counts. The tally is empty afterwards."""
        keys, counts = np.empty((self._distinct, self._words), np.uint64), np.empty(self._distinct, np.int64)
        kept = _drain(self._table, min_count, keys, counts)
        self._distinct = 0
        return keys[:kept], counts[:kept].copy()


@kernel
def _add_records(keys: Words, varints: Bytes, done: Counts, table: Words, distinct: int) -> int:
    """Goes on from `done` (keys, bytes) until the table is half full. Returns the slots now taken."""
    number, position = done[0], done[1]
    while number < len(keys) and 2 * distinct < len(table):
        count = shift = np.uint64(0)
        more = True
        while more:
            count |= np.uint64(varints[np.uint64(position)] & 127) << shift
            more = varints[np.uint64(position)] > 127
            shift, position = shift + np.uint64(7), position + 1
        distinct += table[_add(table, keys[np.uint64(number)], count), np.uint64(keys.shape[1])] == count
        number += 1
    done[0], done[1] = number, position
    return distinct


@kernel
def _move(source: Words, target: Words) -> None:
    words = source.shape[1] - 1
    for slot in range(len(source)):
        if source[slot, words]:
            _add(target, source[slot][:words], source[slot, words])


@kernel
def _drain(table: Words, min_count: int, keys: Words, counts: Counts) -> int:
    words = keys.shape[1]
    kept = 0
    for slot in range(len(table)):
        if np.int64(table[slot, words]) >= min_count:
            for word in range(words):
                keys[kept, word] = table[slot, word]
            counts[kept] = table[slot, words]
            kept += 1
        table[slot, words] = 0
    return kept
