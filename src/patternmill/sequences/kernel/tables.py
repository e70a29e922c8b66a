"""Extending a pattern through bit tables, 64 candidates at a time. This allows no upper bound on time.

For each event, one bit an item says whether the item still follows in that sequence. Adding those words
up bit by bit, over the first matches of a pattern, counts all its children without reading a sequence.
A child can only be frequent where its parent's sibling was, so most words soon drop out.

Of a sequence's matches only the first is listed, and those that another item may join.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from patternmill.data.arrays import Ids, Mask, Words
from patternmill.runtime.compiler import helper, inline, kernel
from patternmill.runtime.intrinsics import intrinsic, lowest_bit
from patternmill.runtime.work import Work
from patternmill.sequences.kernel.bisection import first_from
from patternmill.sequences.kernel.focusing import FOCUSED
from patternmill.sequences.kernel.scanning import LAST_WORD
from patternmill.sequences.kernel.state import Nodes, Scratch
from patternmill.sequences.repeats import Tiers, tier_at, weight_at
from patternmill.sequences.timeline import Timeline

_ONE = np.uint64(1)
_MOST_BYTES = 2_000_000_000
_ITEMS_PER_WORD = 3  # of a typical sequence


class Tables(NamedTuple):
    """Word w stands for the items 64 w to 64 w + 63. Rare items may have no word."""

    later: Words  # [word, event]: the items in later events of the sequence
    here: Words  # [word, event]: the items of the event; empty if no event has two
    events: Words  # [item]: a bit for each event that holds it
    joinable: Words  # [item]: a bit for each event that holds it and a later item
    often_joined: Mask  # [item]: whether there are enough of those for a frequent pattern

    @classmethod
    def of(cls, data: Timeline, n_words: int, min_count: int, work: Work) -> "Tables":
        n_events, n_items = len(data.sequence_of), min(64 * n_words, data.n_items)
        tables = cls(
            np.zeros((n_words, n_events), np.uint64),
            np.zeros((0 if data.single else n_words, n_events), np.uint64),
            np.zeros((n_items, n_events // 64 + 2), np.uint64),
            np.zeros((0 if data.single else n_items, n_events // 64 + 2), np.uint64),
            np.zeros(data.n_items, np.bool_),
        )
        tables.often_joined[n_items:] = not data.single
        work.map(lambda word: _fill_word(data, tables, word, min_count), range(n_words))
        return tables


def affordable_words(data: Timeline, memory_limit: int) -> int:
    """As many as fit in memory, and as are quicker to read for a match than the rest of its sequence."""
    if not (n_events := len(data.sequence_of)):
        return 0
    fitting = min(memory_limit // 3, _MOST_BYTES) // (n_events * (16 if data.single else 32))
    return min(-(-data.n_items // 64), LAST_WORD, fitting, int(data.typical_size() / _ITEMS_PER_WORD) + 1)


@kernel
def _fill_word(data: Timeline, tables: Tables, word: int, min_count: int) -> None:
    later = tables.later[word]
    here = tables.here[word] if len(tables.here) else later
    offsets, events = data.occurrences
    for item in range(64 * word, min(64 * word + 64, len(tables.events))):
        joined = 0
        for event in events[offsets[item] : offsets[item + 1]]:
            here[np.uint32(event)] |= _ONE << np.uint64(item & 63)
            tables.events[item, np.uint32(event >> 6)] |= _ONE << np.uint64(event & 63)
            if not data.single and data.items.values[data.items.offsets[event + 1] - 1] != item:
                tables.joinable[item, np.uint32(event >> 6)] |= _ONE << np.uint64(event & 63)
                joined += weight_at(data.tiers, event)
        tables.often_joined[item] = joined >= min_count
    for sequence in range(len(data.bounds) - 1):
        following = np.uint64(0)
        for event in range(data.bounds[sequence + 1] - 1, data.bounds[sequence] - 1, -1):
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
    """Like `extend_by_scanning`, for a node whose candidates all lie in these words, or are FOCUSED."""
    n_items = len(data.occurrences.offsets) - 1
    ends = nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]
    heads, firsts = scratch.lists[0], ends
    if data.timed or not data.single:
        firsts = scratch.lists[1][: _group_by_sequence(data, ends, heads, scratch.lists[1])]
    masks = scratch.masks[: len(firsts)]
    last_item = nodes.steps[node] - n_items * (nodes.steps[node] >= n_items)
    focus, focused = scratch.focus, candidate_words == FOCUSED
    highest, words = 0, FOCUSED if focused else 0
    for joining in range(1 + tables.often_joined[last_item]):
        least_item = last_item + 1 if joining else 0
        remaining = 1 if focused else candidate_words >> (least_item >> 6) << (least_item >> 6)
        while remaining:
            word = lowest_bit(np.uint64(remaining))
            remaining &= remaining - 1
            if joining:
                table = focus.here if focused else tables.here[word]
                least_bit = first_from(focus.items, 0, 64, least_item) if focused else least_item - 64 * word
                _masks_beside(table, ends, heads, max(least_bit, 0), masks)
            else:
                table = focus.later if focused else tables.later[word]
                for sequence in range(len(firsts)):
                    masks[sequence] = table[np.uint32(firsts[sequence])]
            frequent = _frequent_bits(masks, firsts, data.tiers, scratch.word_counts, min_count)
            words |= np.int64(frequent != 0) << word
            while frequent:
                bit = lowest_bit(frequent)
                frequent &= frequent - _ONE
                item = focus.items[bit] if focused else 64 * word + bit
                highest = max(highest, scratch.word_counts[bit])
                if low <= item + joining * n_items < high:
                    nodes.steps[top], nodes.counts[top] = item + joining * n_items, scratch.word_counts[bit]
                    child = nodes.ends[nodes.offsets[top] :]
                    if joining:
                        size = _list_beside(table, ends, bit, child)
                    elif focused:
                        size = _list_focused(data, focus.here, firsts, masks, bit, child)
                    else:
                        size = _list_later(data, tables, firsts, masks, item, child)
                    nodes.offsets[top + 1] = nodes.offsets[top] + size
                    top += 1
    return top, highest, words


@inline
def _group_by_sequence(data: Timeline, ends: Ids, heads: Ids, firsts: Ids) -> int:
    """Note where each sequence's ends start, and the last event before its first match may go on.

    Returns the number of sequences.
    """
    count = closes = 0
    for match in range(len(ends)):
        end = np.uint32(ends[match])
        heads[np.uint64(count)] = match
        firsts[np.uint64(count)] = data.opens[end] - 1 if data.timed else ends[match]
        count += ends[match] >= closes
        closes = data.closes[end]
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
        size += bool(here[np.uint32(end)] >> np.uint64(bit) & _ONE)
    return size


@inline
def _list_later(data: Timeline, tables: Tables, firsts: Ids, masks: Words, item: int, child: Ids) -> int:
    """List the item's next event, and its joinable ones after that, in each sequence whose mask has it."""
    size, events, often_joined = 0, tables.events[item], tables.often_joined[item]
    for block in range(0, len(masks), 64):
        holding = _having_bit(masks[block : block + 64], item & 63)
        while holding:
            end = np.uint32(firsts[np.uint64(block + lowest_bit(holding))])
            holding &= holding - _ONE
            start = int(np.int64(end)) + 1
            ahead = _bits_from(events, start)
            while not ahead:
                start += 64
                ahead = _bits_from(events, start)
            start += lowest_bit(ahead)
            child[np.uint64(size)] = start
            size += 1
            if often_joined:
                size = _list_bits(tables.joinable[item], start + 1, data.closes[end], child, size)
    return size


@inline
def _list_focused(data: Timeline, here: Words, firsts: Ids, masks: Words, bit: int, child: Ids) -> int:
    """`_list_later` for an item in focus. Its sequences are short, so their events are read one by one."""
    size, shift = 0, np.uint64(bit)
    for sequence in range(len(masks)):
        if masks[sequence] >> shift & _ONE:
            first = firsts[sequence] + 1
            while not here[np.uint64(first)] >> shift & _ONE:
                first += 1
            child[np.uint64(size)] = first
            size += 1
            for event in range(first + 1, first if data.single else data.closes[first]):
                from_bit = here[np.uint64(event)] >> shift
                child[np.uint64(size)] = event
                size += bool(from_bit & _ONE) & (from_bit > _ONE)
    return size


@inline
def _list_bits(bits: Words, start: int, stop: int, listed: Ids, size: int) -> int:
    """Append the positions of the set bits in start:stop. Returns the new size."""
    for block in range(start, stop, 64):
        ahead = _bits_from(bits, block)
        while block + lowest_bit(ahead) < min(stop, block + 64):
            listed[np.uint64(size)] = block + lowest_bit(ahead)
            size += 1
            ahead &= ahead - _ONE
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
