"""Loops over whole vector registers, for runs too short for LLVM to vectorise by itself.

They are written as LLVM vectors of 512 bits, which it splits to fit whatever the host has. Each
touches whole blocks, so callers pad their arrays. Only compiled code can call them.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from patternmill.runtime.intrinsics import call_llvm, intrinsic

WORDS_A_BLOCK = 8
IDS_A_BLOCK = 16
VECTORS_A_PANEL = 16

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_WORD, _WORDS = ir.VectorType(_INT64, 1), ir.VectorType(_INT64, WORDS_A_BLOCK)
_IDS = ir.VectorType(_INT32, IDS_A_BLOCK)


class _Blocks:
    """Loads and stores at any position of an array, with bounds checks when Numba's are on."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, vector: Any) -> None:
        self._context, self._builder, self._vector = context, builder, vector
        self._array = context.make_array(array_type)(context, builder, array)

    def _address(self, start: Any, step: Any) -> Any:
        builder = self._builder
        position = builder.add(start, step)
        if self._context.enable_boundscheck:
            for edge in (position, builder.add(position, _INT64(self._vector.count - 1))):
                cgutils.do_boundscheck(self._context, builder, edge, self._array.nitems)
        return builder.bitcast(builder.gep(self._array.data, [position]), self._vector.as_pointer())

    def load(self, start: Any, step: Any) -> Any:
        return self._builder.load(self._address(start, step), align=4, typ=self._vector)

    def store(self, block: Any, start: Any, step: Any) -> None:
        self._builder.store(block, self._address(start, step), align=4)


@contextlib.contextmanager
def _steps(builder: Any, length: Any, block: int) -> Iterator[Any]:
    """A loop over the blocks of a run. It takes one even of an empty run, which spares a branch."""
    entry, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    step = builder.phi(_INT64)
    step.add_incoming(_INT64(0), entry)
    yield step
    following = builder.add(step, _INT64(block))
    step.add_incoming(following, builder.block)
    builder.cbranch(
        builder.icmp_signed("<", following, length() if callable(length) else length), body, after
    )
    builder.position_at_end(after)


def _spread(builder: Any, value: Any, vector: Any = _IDS) -> Any:
    single = builder.insert_element(vector(None), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT32, vector.count)(None))


def _lanes_before(builder: Any, step: Any, length: Any) -> Any:
    """Which lanes of the block at `step` lie within a run of this length."""
    left = _spread(builder, builder.trunc(builder.sub(length, step), _INT32))
    return builder.icmp_signed("<", _IDS(list(range(IDS_A_BLOCK))), left)


def _add_lanes(builder: Any, count: Any, lanes: Any) -> None:
    bits = builder.zext(builder.bitcast(lanes, ir.IntType(IDS_A_BLOCK)), _INT64)
    builder.store(builder.add(builder.load(count), builder.ctpop(bits)), count)


@intrinsic
def and_count(
    typing_context: Any, words: Any, left: Any, right: Any, target: Any, shifts: Any, width: Any
) -> Any:
    """AND two runs of `width` words into a third, and sum popcount << shift. All lie in `words`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blocks = _Blocks(context, builder, words, args[0], _WORDS)
        left, right, target, shifts, width = args[1:]
        sums = cgutils.alloca_once_value(builder, _WORDS(None))
        with _steps(builder, width, WORDS_A_BLOCK) as step:
            both = builder.and_(blocks.load(left, step), blocks.load(right, step))
            blocks.store(both, target, step)
            counts = builder.shl(
                call_llvm(builder, "llvm.ctpop.v8i64", _WORDS, both), blocks.load(shifts, step)
            )
            builder.store(builder.add(builder.load(sums), counts), sums)
        return call_llvm(builder, "llvm.vector.reduce.add.v8i64", _INT64, builder.load(sums))

    return types.int64(words, *[types.int64] * 5), generate


@intrinsic
def panel_reaching(typing_context: Any, words: Any, vector: Any, panel: Any, width: Any, least: Any) -> Any:
    """A bit for each vector of a panel that shares at least `least` bits with words[vector:vector + width].

    A panel holds its vectors word by word: their first words, then their second ones, and so on.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        across = ir.VectorType(_INT64, VECTORS_A_PANEL)
        blocks, singles = (_Blocks(context, builder, words, args[0], kind) for kind in (across, _WORD))
        vector, panel, width, least = args[1:]
        sums = cgutils.alloca_once_value(builder, across(None))
        with _steps(builder, width, 1) as step:
            word = _spread(builder, builder.extract_element(singles.load(vector, step), _INT32(0)), across)
            both = builder.and_(word, blocks.load(panel, builder.mul(step, _INT64(VECTORS_A_PANEL))))
            counts = call_llvm(builder, f"llvm.ctpop.v{VECTORS_A_PANEL}i64", across, both)
            builder.store(builder.add(builder.load(sums), counts), sums)
        reaching = builder.icmp_signed(">=", builder.load(sums), _spread(builder, least, across))
        return builder.zext(builder.bitcast(reaching, ir.IntType(VECTORS_A_PANEL)), _INT64)

    return types.uint64(words, *[types.int64] * 4), generate


@intrinsic
def insert_id(typing_context: Any, ids: Any, source: Any, length: Any, new_id: Any, target: Any) -> Any:
    """Copy the rising run ids[source:source + length] to `target`, with `new_id` in its place.

    Lane j becomes max(old[j - 1], min(old[j], new_id)), which needs no branch. `target` may be `source`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blocks = _Blocks(context, builder, ids, args[0], _IDS)
        source, length, new_id, target = args[1:]
        earlier = cgutils.alloca_once_value(builder, _IDS(None))
        one_lane_up = _IDS(list(range(IDS_A_BLOCK - 1, 2 * IDS_A_BLOCK - 1)))
        end = builder.add(length, _INT64(1))
        with _steps(builder, end, IDS_A_BLOCK) as step:
            inside = _lanes_before(builder, step, length)
            old = builder.select(inside, blocks.load(source, step), _IDS([2**31 - 1] * IDS_A_BLOCK))
            shifted = builder.shuffle_vector(builder.load(earlier), old, one_lane_up)
            capped = call_llvm(builder, "llvm.smin.v16i32", _IDS, old, _spread(builder, new_id))
            blocks.store(call_llvm(builder, "llvm.smax.v16i32", _IDS, shifted, capped), target, step)
            builder.store(old, earlier)

    return types.none(ids, types.int64, types.int64, types.int32, types.int64), generate


@intrinsic
def count_below(typing_context: Any, ids: Any, length: Any, bound: Any) -> Any:
    """How many of ids[:length] are less than `bound`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blocks = _Blocks(context, builder, ids, args[0], _IDS)
        count = cgutils.alloca_once_value(builder, _INT64(0))
        with _steps(builder, args[1], IDS_A_BLOCK) as step:
            below = builder.icmp_signed("<", blocks.load(_INT64(0), step), _spread(builder, args[2]))
            _add_lanes(builder, count, builder.and_(below, _lanes_before(builder, step, args[1])))
        return builder.load(count)

    return types.int64(ids, types.int64, types.int32), generate


@intrinsic
def copy_ids(typing_context: Any, ids: Any, source: Any, length: Any, into: Any, target: Any) -> Any:
    """Copy ids[source:source + length], and the rest of its last block, to into[target:]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        reading = _Blocks(context, builder, ids, args[0], _IDS)
        writing = _Blocks(context, builder, into, args[3], _IDS)
        with _steps(builder, args[2], IDS_A_BLOCK) as step:
            writing.store(reading.load(args[1], step), args[4], step)

    return types.none(ids, types.int64, types.int64, into, types.int64), generate


@intrinsic
def copy_tail(
    typing_context: Any,
    ids: Any,
    end: Any,
    length: Any,
    lowest: Any,
    into: Any,
    tags: Any,
    target: Any,
    tag: Any,
) -> Any:
    """Copy the ids from `lowest` up of the rising run ids[end - length:end] to into[target:], last first.

    Sets `tags` to `tag` beside them, and returns how many there are. It reads up to a block before the run.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        reading, writing, tagging = (
            _Blocks(context, builder, signature.args[n], args[n], _IDS) for n in (0, 4, 5)
        )
        _, end, length, lowest, _, _, target, tag = args
        count = cgutils.alloca_once_value(builder, _INT64(0))
        # A run that fills its blocks so far may go on, so the loop's bound is the count plus one.
        with _steps(builder, lambda: builder.add(builder.load(count), _INT64(1)), IDS_A_BLOCK) as step:
            block = reading.load(builder.sub(end, step), _INT64(-IDS_A_BLOCK))
            block = builder.shuffle_vector(block, block, _IDS(list(reversed(range(IDS_A_BLOCK)))))
            writing.store(block, target, step)
            tagging.store(_spread(builder, tag), target, step)
            wanted = builder.icmp_signed(">=", block, _spread(builder, lowest))
            _add_lanes(builder, count, builder.and_(wanted, _lanes_before(builder, step, length)))
        return builder.load(count)

    return types.int64(
        ids, types.int64, types.int64, types.int32, into, tags, types.int64, types.int32
    ), generate
