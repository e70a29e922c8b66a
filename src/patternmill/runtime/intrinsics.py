"""Single machine instructions that Numba has no name for. Only compiled code can call them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic

intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], _numba_intrinsic)


def call_llvm(builder: Any, name: str, returned: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returned, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def c_function(name: str, n_arguments: int) -> Callable[..., Any]:
    """A function of this process whose arguments and result are 64-bit numbers or addresses."""
    return cast(Callable[..., Any], types.ExternalFunction(name, types.int64(*[types.int64] * n_arguments)))


@intrinsic
def word_at(typing_context: Any, address: Any) -> Any:
    """The int64 at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        return builder.load(builder.inttoptr(args[0], word.as_pointer()), typ=word)

    return types.int64(types.int64), generate


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits of a 64-bit word, as int64. A loop of these is vectorised."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit word, as int64; 64 if none is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


@intrinsic
def choose(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two whole numbers, never by a branch: for conditions that the processor cannot guess."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, position: Any) -> Any:
    """Start loading array[position] into the cache. A position outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        _prefetch(builder, builder.bitcast(address, cgutils.voidptr_t))

    return types.none(array, types.int64), generate


@intrinsic
def prefetch_address(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _prefetch(builder, builder.inttoptr(args[0], cgutils.voidptr_t))

    return types.none(types.int64), generate


def _prefetch(builder: Any, pointer: Any) -> None:
    for_reading, keep_close, data_cache = map(cgutils.int32_t, (0, 3, 1))
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, keep_close, data_cache)


@intrinsic
def stop_requested(typing_context: Any, stop: Any) -> Any:
    """Whether `Work.stop` is raised. The load is atomic: a plain one would be hoisted out of its loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = context.make_array(stop)(context, builder, args[0]).data
        value = builder.load_atomic(flag, "monotonic", 1, typ=ir.IntType(8))
        return builder.icmp_unsigned("!=", value, ir.Constant(ir.IntType(8), 0))

    return types.boolean(stop), generate
