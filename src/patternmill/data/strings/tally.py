"""A hash table that counts byte strings, so that a mapper sends a word once and not at each occurrence."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from patternmill.data.arrays import Bytes, Counts, Ids, Words
from patternmill.data.strings.scan import LOOK_AHEAD, append, leading_word, shared_length
from patternmill.data.strings.spans import Spans
from patternmill.runtime.compiler import inline, kernel
from patternmill.runtime.intrinsics import prefetch

ABSENT = -1

# A slot is four words. A key of up to 15 bytes stands in the first two, with its length in the last byte.
_HEAD, _TAIL, _COUNT, _ENTRY = range(4)
_SLOT_WORDS = 4
_SHORT = 15
_TEXT_PER_KEY = 32
_BYTES_PER_KEY = 2 * 8 * _SLOT_WORDS + _TEXT_PER_KEY + 16
_FIRST_CAPACITY = 2**16


class Table(NamedTuple):
    """Open addressing, at most half full. Entry e has the key text[offsets[e]:offsets[e + 1]].

    A slot is known by the index of its first word, and is free while its count is 0.
    """

    slots: Words
    text: Bytes
    offsets: Counts
    slot_of: Counts
    entries: Counts

    @classmethod
    def empty(cls, capacity: int, text_bytes: int) -> "Table":
        slots = np.zeros(2 * _SLOT_WORDS << (capacity - 1).bit_length(), np.uint64)
        offsets, slot_of = np.zeros(capacity + 1, np.int64), np.empty(capacity, np.int64)
        return cls(slots, np.empty(text_bytes, np.uint8), offsets, slot_of, np.zeros(1, np.int64))

    @classmethod
    def of(cls, keys: Spans) -> "Table":
        table = cls.empty(max(2 * keys.size, 1), int(keys.lengths().sum()))
        _count(table, keys, keys.hashes(), 0)
        return table

    def counted(self) -> tuple[Spans, Counts]:
        size = int(self.entries[0])
        counts = self.slots[self.slot_of[:size] + _COUNT].view(np.int64)
        return Spans.packed(self.text, self.offsets[: size + 1]), counts

    def look_up(self, keys: Spans) -> Ids:
        """The entry of each key, or ABSENT."""
        entries = np.empty(keys.size, np.int32)
        _look_up(self, keys, keys.hashes(), entries)
        return entries


def tally(batches: Iterable[Spans], memory: int) -> Iterator[tuple[Spans, Counts]]:
    """Count keys. A full table is handed over and a larger one begun, so a key may come more than once."""
    largest = 1 << max(memory // _BYTES_PER_KEY, 2).bit_length() - 1
    capacity = 0
    table = Table.empty(1, 0)
    for keys in batches:
        hashes = keys.hashes()
        done = 0
        while (done := _count(table, keys, hashes, done)) < keys.size:
            yield table.counted()
            wanted = 4 * capacity if capacity else min(keys.size, _FIRST_CAPACITY)
            capacity = min(wanted, largest)
            table = Table.empty(capacity, capacity * _TEXT_PER_KEY + int(keys.ends[done] - keys.starts[done]))
    yield table.counted()


@inline
def _home(table: Table, hashed: np.uint64) -> int:
    return int(np.int64(hashed) * _SLOT_WORDS & len(table.slots) - 1)


@inline
def _probe(table: Table, keys: Spans, row: int, hashed: np.uint64) -> tuple[int, np.uint64, np.uint64]:
    """The slot that holds this key, or the free one where it belongs, and the slot's first two words."""
    start, end = keys.starts[row], keys.ends[row]
    length = end - start
    head = leading_word(keys.data, start, end) if length <= _SHORT else hashed
    tail = leading_word(keys.data, start + 8, min(end, start + _SHORT))
    tail |= np.uint64(min(length, _SHORT + 1)) << np.uint64(56)
    slot = _home(table, hashed)
    while table.slots[np.uint64(slot + _COUNT)]:
        if table.slots[np.uint64(slot + _HEAD)] == head and table.slots[np.uint64(slot + _TAIL)] == tail:
            if length <= _SHORT:
                break
            entry = np.int64(table.slots[np.uint64(slot + _ENTRY)])
            known = table.offsets[entry]
            same_length = table.offsets[entry + 1] - known == length
            if same_length and shared_length(table.text, known, keys.data, start, length) == length:
                break
        slot = slot + _SLOT_WORDS & len(table.slots) - 1
    return slot, head, tail


@kernel
def _count(table: Table, keys: Spans, hashes: Words, first: int) -> int:
    """Count keys from row `first` on. Returns the row of the first that found no room."""
    for row in range(max(first, 0), len(hashes)):
        if row + LOOK_AHEAD < len(hashes):
            prefetch(table.slots, _home(table, hashes[row + LOOK_AHEAD]))
        slot, head, tail = _probe(table, keys, row, hashes[row])
        if not table.slots[np.uint64(slot + _COUNT)]:
            entry, start, end = table.entries[0], keys.starts[row], keys.ends[row]
            if entry == len(table.slot_of) or table.offsets[entry] + end - start > len(table.text):
                return row
            table.offsets[entry + 1] = append(table.text, table.offsets[entry], keys.data, start, end)
            table.slots[slot + _HEAD], table.slots[slot + _TAIL] = head, tail
            table.slots[slot + _ENTRY] = entry
            table.slot_of[entry] = slot
            table.entries[0] += 1
        table.slots[np.uint64(slot + _COUNT)] += np.uint64(1)
    return len(hashes)


@kernel
def _look_up(table: Table, keys: Spans, hashes: Words, entries: Ids) -> None:
    for row in range(len(hashes)):
        slot = _probe(table, keys, row, hashes[row])[0]
        entries[row] = np.int64(table.slots[slot + _ENTRY]) if table.slots[slot + _COUNT] else ABSENT
