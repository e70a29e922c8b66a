"""Extending a pattern through bit tables, 64 candidates at a time. This needs no time constraints.

For each event, one bit an item says whether the item still follows in that sequence. Adding those words
up bit by bit, over the first matches of a pattern, counts all its children without reading a sequence.
A child can only be frequent where its parent's sibling was, so most words soon drop out.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from patternmill.data.arrays import Counts, Ids, Words
from patternmill.data.ragged import Ragged
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import intrinsic, lowest_bit
from patternmill.runtime.work import Work
from patternmill.sequences.kernel.bisection import first_from
from patternmill.sequences.kernel.scanning import LAST_WORD
from patternmill.sequences.kernel.state import Nodes, Scratch
from patternmill.sequences.repeats import Tiers, tier_at
from patternmill.sequences.timeline import Timeline

_ONE = np.uint64(1)
_MOST_BYTES = 2_000_000_000
_ITEMS_PER_WORD = 3  # of a typical sequence


class Tables(NamedTuple):
    """Word w stands for the items 64 w to 64 w + 63. Rare items may have no word."""

    later: Words  # [word, event]: the items in later events of the sequence
    here: Words  # [word, event]: the items of the event; empty if no event has two
    events: Words  # [item]: a bit for each event that holds it

    @classmethod
    def of(cls, data: Timeline, work: Work) -> "Tables":
        n_words, n_events = _affordable_words(data, work.memory_limit), len(data.sequence_of)
        tables = cls(
            np.zeros((n_words, n_events), np.uint64),
            np.zeros((0 if data.single else n_words, n_events), np.uint64),
            np.zeros((min(64 * n_words, data.n_items), n_events // 64 + 2), np.uint64),
        )
        work.map(lambda word: _fill_word(data.bounds, data.occurrences, tables, word), range(n_words))
        return tables


def _affordable_words(data: Timeline, memory_limit: int) -> int:
    """As many as fit in memory, and as are quicker to read for a match than the rest of its sequence."""
    n_events = len(data.sequence_of)
    if data.timed or not n_events:
        return 0
    scanned = float(np.square(data.sizes(), dtype=np.float64).sum())
    fitting = min(memory_limit // 3, _MOST_BYTES) // (n_events * (16 if data.single else 24))
    return min(-(-data.n_items // 64), LAST_WORD, fitting, int(scanned / n_events / _ITEMS_PER_WORD) + 1)


@kernel
def _fill_word(bounds: Counts, occurrences: Ragged, tables: Tables, word: int) -> None:
    later = tables.later[word]
    here = tables.here[word] if len(tables.here) else later
    for item in range(64 * word, min(64 * word + 64, len(tables.events))):
        for event in occurrences.values[occurrences.offsets[item] : occurrences.offsets[item + 1]]:
            here[np.uint32(event)] |= _ONE << np.uint64(item & 63)
            tables.events[item, np.uint32(event >> 6)] |= _ONE << np.uint64(event & 63)
    for sequence in range(len(bounds) - 1):
        following = np.uint64(0)
        for event in range(bounds[sequence + 1] - 1, bounds[sequence] - 1, -1):
            later[np.uint64(event)], following = following, following | here[np.uint64(event)]


@helper
def extend_by_tables(
    data: Timeline,
    tables: Tables,
    nodes: Nodes,
    scratch: Scratch,
    node: int,
    top: int,
    min_count: int,
    low: int,
    high: int,
    candidate_words: int,
) -> tuple[int, int, int]:
    """Like `extend_by_scanning`, for a node whose candidates all lie in these words of the tables."""
    n_items = len(data.occurrences.offsets) - 1
    ends = nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]
    heads, firsts = scratch.lists[0], ends
    if not data.first_only:
        firsts = scratch.lists[1][: _group_by_sequence(data, ends, heads, scratch.lists[1])]
    masks = scratch.masks[: len(firsts)]
    highest = words = 0
    for joining in range(1 if data.single else 2):
        least_item = nodes.steps[node] % n_items + 1 if joining else 0
        remaining = candidate_words >> (least_item >> 6) << (least_item >> 6)
        while remaining:
            word = lowest_bit(np.uint64(remaining))
            remaining &= remaining - 1
            if joining:
                _masks_beside(tables.here[word], ends, heads, max(least_item - 64 * word, 0), masks)
            else:
                later = tables.later[word]
                for sequence in range(len(firsts)):
                    masks[sequence] = later[np.uint32(firsts[sequence])]
            frequent = _frequent_bits(masks, firsts, data.tiers, scratch.word_counts, min_count)
            words |= np.int64(frequent != 0) << word
            while frequent:
                bit = lowest_bit(frequent)
                frequent &= frequent - _ONE
                item = 64 * word + bit
                highest = max(highest, scratch.word_counts[bit])
                if low <= item + joining * n_items < high:
                    nodes.steps[top], nodes.counts[top] = item + joining * n_items, scratch.word_counts[bit]
                    child = nodes.ends[nodes.offsets[top] :]
                    if joining:
                        size = _list_beside(tables.here[word], ends, bit, child)
                    else:
                        size = _list_later(data, tables.events[item], firsts, masks, bit, child)
                    nodes.offsets[top + 1] = nodes.offsets[top] + size
                    top += 1
    return top, highest, words


@inline
def _group_by_sequence(data: Timeline, ends: Ids, heads: Ids, firsts: Ids) -> int:
    """Note where each sequence's ends start, and the first of them. Returns the number of sequences."""
    count = closes = 0
    for match in range(len(ends)):
        heads[np.uint64(count)], firsts[np.uint64(count)] = match, ends[match]
        count += ends[match] >= closes
        closes = data.closes[np.uint32(ends[match])]
    heads[count] = len(ends)
    return count


@inline
def _masks_beside(here: Words, ends: Ids, heads: Ids, least_bit: int, masks: Words) -> None:
    """For each sequence, the items from `least_bit` on that share an event with the end of a match."""
    for sequence in range(len(masks)):
        mask = np.uint64(0)
        for match in range(heads[sequence], heads[sequence + 1]):
            mask |= here[np.uint32(ends[np.uint64(match)])]
        masks[sequence] = mask >> np.uint64(least_bit) << np.uint64(least_bit)


@inline
def _list_beside(here: Words, ends: Ids, bit: int, child: Ids) -> int:
    size = 0
    for end in ends:
        child[np.uint64(size)] = end
        size += np.int64(here[np.uint32(end)] >> np.uint64(bit) & _ONE)
    return size


@inline
def _list_later(data: Timeline, events: Words, firsts: Ids, masks: Words, bit: int, child: Ids) -> int:
    """List the item's next event, or all its later ones, in each sequence whose mask has its bit."""
    size = 0
    for block in range(0, len(masks), 64):
        holding = _having_bit(masks[block : block + 64], bit)
        while holding:
            end = np.uint32(firsts[np.uint64(block + lowest_bit(holding))])
            holding &= holding - _ONE
            start = np.int64(end) + 1
            ahead = _bits_from(events, start)
            if data.first_only:
                while not ahead:
                    start += 64
                    ahead = _bits_from(events, start)
                child[np.uint64(size)] = start + lowest_bit(ahead)
                size += 1
                continue
            while start < data.closes[end]:
                while start + lowest_bit(ahead) < min(data.closes[end], start + 64):
                    child[np.uint64(size)] = start + lowest_bit(ahead)
                    size += 1
                    ahead &= ahead - _ONE
                start += 64
                ahead = _bits_from(events, min(start, data.closes[end]))
    return size


@inline
def _bits_from(bits: Words, start: int) -> Any:
    """The 64 bits from this position on."""
    word, shift = np.uint64(start >> 6), np.uint64(start & 63)
    return bits[word] >> shift | bits[word + _ONE] << _ONE << (np.uint64(63) - shift)


@inline
def _having_bit(masks: Words, bit: int) -> Any:
    """Which of up to 64 masks have this bit."""
    having = np.uint64(0)
    for position in range(len(masks)):
        having |= (masks[position] >> np.uint64(bit) & _ONE) << np.uint64(position)
    return having


@inline
def _frequent_bits(masks: Words, firsts: Ids, tiers: Tiers, counts: Ids, min_count: int) -> Any:
    """For each bit, count the sequences whose mask has it. Returns the bits that reach `min_count`."""
    for bit in range(64):
        counts[bit] = 0
    start = 0
    while start < len(masks):
        tier, stop = tier_at(tiers, firsts[start]), min(start + 255, len(masks))
        if firsts[stop - 1] >= tiers.ends[tier]:
            stop = first_from(firsts, start, stop, tiers.ends[tier])
        _add_bits(masks[start:stop], np.int32(tiers.weights[tier]), counts)
        start = stop
    frequent = np.uint64(0)
    for bit in range(64):
        frequent |= np.uint64(counts[bit] >= min_count) << np.uint64(bit)
    return frequent


@intrinsic
def _add_bits(typing_context: Any, masks: Any, weight: Any, counts: Any) -> Any:
    """counts[b] += weight x the number of masks with bit b, for up to 255 masks.

    A mask is added to a vector of 64 bytes, which is one instruction with AVX-512 and a few elsewhere.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags, small, wide = (ir.VectorType(ir.IntType(width), 64) for width in (1, 8, 32))
        source = context.make_array(masks)(context, builder, args[0])
        target = builder.bitcast(
            context.make_array(counts)(context, builder, args[2]).data, wide.as_pointer()
        )
        sums = cgutils.alloca_once_value(builder, ir.Constant(small, None))
        with cgutils.for_range(builder, source.nitems) as loop:
            bits = builder.bitcast(builder.load(builder.gep(source.data, [loop.index])), flags)
            builder.store(builder.add(builder.load(sums), builder.zext(bits, small)), sums)
        first_lane = builder.insert_element(ir.Constant(wide, None), args[1], cgutils.int32_t(0))
        weights = builder.shuffle_vector(first_lane, first_lane, ir.Constant(wide, None))
        added = builder.mul(builder.zext(builder.load(sums), wide), weights)
        builder.store(builder.add(builder.load(target, align=4), added), target, align=4)
        return context.get_dummy_value()

    return types.void(masks, types.int32, counts), generate
