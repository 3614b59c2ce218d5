"""Numba intrinsics that work on many classes at once, as LLVM vectors.

LLVM splits a vector to fit the processor, so the order of a sum is the same with AVX2, AVX-512 or NEON. A set of a
block's *lanes* is a uint64 with one bit for each.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mxsample.ops.random.index.definition import BLOCK

STRIP = 16
"""The float64s in four AVX2 registers: enough to hide the latency of a long formula, and too few to spill."""

# 2**x for x from -1/2 to 1/2, within 2.5e-7 in float32 and 7e-16 in float64.
ROUGH_SERIES = (1.0, 0.693147, 0.24022242, 0.05550734, 0.009671513, 0.0013264717)
SERIES = (
    1.0, 0.6931471805599462, 0.24022650695910075, 0.05550410866465167, 0.009618129107618665, 0.0013333558200794592,
    0.00015403530424776529, 1.5252672924850737e-05, 1.3215451633221434e-06, 1.0205905413765595e-07,
    7.070977866508138e-09,
)  # fmt: skip

_BYTE, _INT32, _INT64, _FLOAT, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()
_NUMBER_AND_FLAG = types.Tuple((types.float64, types.boolean))


def _intrinsic(result: Any, *argument_types: Any) -> Callable[[Any], Any]:
    """Make an intrinsic of `emit(builder, *arguments)`. An argument's type is None for a buffer of any dtype."""

    def wrap(emit: Any) -> Any:
        def typing(context: Any, *given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
                value = emit(builder, *cgutils.unpack_tuple(builder, arguments[0]))
                if isinstance(value, tuple):
                    return context.make_tuple(builder, result, value)
                return context.get_dummy_value() if value is None else value

            wanted = [ours or theirs for ours, theirs in zip(argument_types, given, strict=True)]
            return result(types.StarArgTuple.from_types(wanted)), generate

        typing.__name__, typing.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typing)

    return wrap


def _numbers(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INT32, len(numbers)), list(numbers))


def _vector_at(builder: Any, address: Any, count: int, offset: Any) -> Any:
    address = builder.gep(address, [_INT64(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(address, ir.VectorType(address.type.pointee, count).as_pointer())


def _load(builder: Any, address: Any, count: int = BLOCK, offset: Any = 0) -> Any:
    """So many elements, with float16 widened to float32."""
    values = builder.load(_vector_at(builder, address, count, offset), align=1)
    return builder.fpext(values, ir.VectorType(_FLOAT, count)) if values.type.element == ir.HalfType() else values


def _store(builder: Any, values: Any, address: Any, offset: Any = 0) -> None:
    builder.store(values, _vector_at(builder, address, values.type.count, offset), align=1)


def _splat(builder: Any, value: Any, like: Any) -> Any:
    """A scalar in each lane of a vector with the type of `like`."""
    value = builder.fptrunc(value, like.type.element) if value.type == _DOUBLE else value
    single = builder.insert_element(like.type(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(single, single, _numbers([0] * like.type.count))


def _widened(builder: Any, values: Any) -> Any:
    return builder.fpext(values, ir.VectorType(_DOUBLE, values.type.count))


def _integers_like(values: Any) -> Any:
    return ir.VectorType(_INT32 if values.type.element == _FLOAT else _INT64, values.type.count)


def _halved(builder: Any, vector: Any, combine: Callable[[Any, Any], Any], count: int) -> Any:
    while vector.type.count > count:
        half = vector.type.count // 2
        halves = [builder.shuffle_vector(vector, vector, _numbers(range(start, start + half))) for start in (0, half)]
        vector = combine(*halves)
    return vector


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    value = builder.extract_element(_halved(builder, vector, combine, 1), _INT32(0))
    return builder.fpext(value, _DOUBLE) if value.type == _FLOAT else value


def _any_below(builder: Any, compare: Any, values: Any, bound: Any) -> Any:
    # The flags are joined at their full width, since LLVM would first pack them, at twice the cost.
    flags = builder.sext(compare("<", values, _splat(builder, bound, values)), _integers_like(values))
    flags = _halved(builder, flags, builder.or_, 8)
    return builder.icmp_unsigned("!=", builder.bitcast(builder.icmp_signed("<", flags, flags.type(0)), _BYTE), _BYTE(0))


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fma(builder: Any, *vectors: Any) -> Any:
    kind = vectors[0].type
    name = f"llvm.fma.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name), vectors
    )


def _power_of_two(builder: Any, gaps: Any, scale: Any, series: Sequence[float]) -> Any:
    """2 ** (gaps * scale), for products that are at most 0. It is exactly 0 from near the end of the normal range."""
    real, integers = gaps.type, _integers_like(gaps)
    limits = np.finfo(np.float32 if real.element == _FLOAT else np.float64)
    bias = int(limits.maxexp) - 1
    powers = _greater(builder, builder.fmul(gaps, _splat(builder, scale, gaps)), real(float(-bias)))
    # Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    rounder = real(1.5 * 2.0**limits.nmant + bias)
    rounded = builder.fadd(powers, rounder)
    fractions = builder.fsub(powers, builder.fsub(rounded, rounder))
    value = real(series[-1])
    for coefficient in series[-2::-1]:
        value = _fma(builder, value, fractions, real(coefficient))
    whole = builder.shl(builder.bitcast(rounded, integers), integers(int(limits.nmant)))
    return builder.fmul(value, builder.bitcast(whole, real))


@_intrinsic(_NUMBER_AND_FLAG, None, types.int32)
def fold_block(builder: Any, block: Any, skipped: Any) -> Any:
    """The float64 sum of a block without its first `skipped` elements, and whether any element is negative.

    A fold by halves does not change when its input is rotated, so zeros in front act as the padding at a row's end.
    """
    values, lanes = _load(builder, block), _numbers(range(BLOCK))
    counted = builder.select(
        builder.icmp_signed(">=", lanes, _splat(builder, skipped, lanes)), values, values.type(0.0)
    )
    negative = _any_below(builder, builder.fcmp_ordered, values, _DOUBLE(0.0))
    return _fold(builder, _widened(builder, counted), builder.fadd), negative


@_intrinsic(_NUMBER_AND_FLAG, None, types.float64)
def block_top(builder: Any, block: Any, least: Any) -> Any:
    """The greatest element of a block, and whether any is NaN or below `least`."""
    values = _load(builder, block)
    top = _fold(builder, values, lambda left, right: _greater(builder, left, right))
    return top, _any_below(builder, builder.fcmp_unordered, values, least)


@_intrinsic(types.float64, None, types.float64, types.float64)
def rough_mass(builder: Any, block: Any, peak: Any, scale: Any) -> Any:
    """The sum of `2 ** (scale * (x - peak))` over a block, in float32."""
    terms = []
    for offset in range(0, BLOCK, 2 * STRIP):
        values = _load(builder, block, 2 * STRIP, offset)
        gaps = builder.fptrunc(builder.fsub(values, _splat(builder, peak, values)), ir.VectorType(_FLOAT, 2 * STRIP))
        terms.append(_halved(builder, _power_of_two(builder, gaps, scale, ROUGH_SERIES), builder.fadd, 8))
    return _fold(builder, builder.fadd(*terms), builder.fadd)


@_intrinsic(types.none, None, types.float64, types.float64, None)
def weigh_strip(builder: Any, strip: Any, peak: Any, scale: Any, weights: Any) -> Any:
    """Write `2 ** (scale * (x - peak))` for each element of a strip, in float64."""
    values = _widened(builder, _load(builder, strip, STRIP))
    _store(builder, _power_of_two(builder, builder.fsub(values, _splat(builder, peak, values)), scale, SERIES), weights)


def _lanes(builder: Any, block: Any, comparison: str, bound: Any) -> Any:
    """Compare a block with a float64 bound, exactly, by ">" or ">="."""
    values = _load(builder, block)
    if values.type.element == _FLOAT:
        # A bound between two float32s moves to the one that changes no result: down for ">", and up for ">=".
        single, step = builder.fptrunc(bound, _FLOAT), -1 if comparison == ">" else 1
        crossed = builder.fcmp_ordered(">" if step < 0 else "<", builder.fpext(single, _DOUBLE), bound)
        bits = builder.bitcast(single, _INT32)
        signed_step = builder.select(builder.icmp_signed("<", bits, _INT32(0)), _INT32(-step), _INT32(step))
        bound = builder.select(crossed, builder.bitcast(builder.add(bits, signed_step), _FLOAT), single)
    return builder.bitcast(builder.fcmp_ordered(comparison, values, _splat(builder, bound, values)), _INT64)


@_intrinsic(types.uint64, None, types.float64)
def lanes_above(builder: Any, block: Any, bound: Any) -> Any:
    return _lanes(builder, block, ">", bound)


@_intrinsic(types.uint64, None, types.float64)
def lanes_from(builder: Any, block: Any, bound: Any) -> Any:
    return _lanes(builder, block, ">=", bound)


@_intrinsic(types.uint64, None, types.uint8)
def bytes_up_to(builder: Any, block: Any, limit: Any) -> Any:
    """The lanes of a block of uint8s that are at most `limit`."""
    values = _load(builder, block)
    return builder.bitcast(builder.icmp_unsigned("<=", values, _splat(builder, limit, values)), _INT64)


@_intrinsic(types.int64, types.uint64)
def count_lanes(builder: Any, lanes: Any) -> Any:
    return builder.ctpop(lanes)


@_intrinsic(types.int64, types.uint64)
def first_lane(builder: Any, lanes: Any) -> Any:
    return builder.cttz(lanes, cgutils.false_bit)


@_intrinsic(types.int64, types.uint64, types.int32, None)
def list_lanes(builder: Any, lanes: Any, first: Any, places: Any) -> Any:
    """Write `first + lane` for each of the lanes, as int32s, and return how many. Eight more may be overwritten.

    A table lists the bits of each byte, so that there is no branch to mispredict.
    """
    bits = bytearray(b"".join(bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)))
    table = cgutils.global_constant(
        builder.module, builder.module.get_unique_name("bits"), cgutils.make_bytearray(bits)
    )
    table, count = builder.bitcast(table, _BYTE.as_pointer()), _INT64(0)
    for start in range(0, BLOCK, 8):
        byte = builder.and_(builder.lshr(lanes, _INT64(start)), _INT64(255))
        listed = builder.zext(_load(builder, table, 8, builder.shl(byte, _INT64(3))), ir.VectorType(_INT32, 8))
        offsets = builder.add(_splat(builder, first, listed), listed.type(start))
        _store(builder, builder.add(listed, offsets), places, count)
        count = builder.add(count, builder.ctpop(byte))
    return count


@_intrinsic(types.Tuple((types.int64, types.int64, types.float64)), None, None, types.int64, types.float64)
def tally(builder: Any, values: Any, weights: Any, count: Any, pivot: Any) -> Any:
    """How many float64 values are above `pivot`, how many reach it, and the sum of the weights of those above it.

    It reads up to a multiple of STRIP.
    """
    reals, integers = ir.VectorType(_DOUBLE, STRIP), ir.VectorType(_INT64, 4)
    above, reached, mass = (cgutils.alloca_once_value(builder, kind(None)) for kind in (integers, integers, reals))
    with cgutils.for_range_slice(builder, _INT64(0), count, _INT64(STRIP)) as (first, _):
        strip = _load(builder, values, STRIP, first)
        flags = [builder.fcmp_ordered(comparison, strip, _splat(builder, pivot, strip)) for comparison in (">", ">=")]
        for counter, chosen in zip((above, reached), flags, strict=True):
            negated = _halved(builder, builder.sext(chosen, _integers_like(strip)), builder.add, 4)
            builder.store(builder.sub(builder.load(counter), negated), counter)
        masses = builder.select(flags[0], _load(builder, weights, STRIP, first), reals(0.0))
        builder.store(builder.fadd(builder.load(mass), masses), mass)
    counts = [_fold(builder, builder.load(counter), builder.add) for counter in (above, reached)]
    return *counts, _fold(builder, builder.load(mass), builder.fadd)


@_intrinsic(types.none, None)
def prefetch_block(builder: Any, block: Any) -> Any:
    """Start to bring a block into the second-level cache. Any address is safe."""
    kind = ir.FunctionType(ir.VoidType(), [_BYTE.as_pointer(), _INT32, _INT32, _INT32])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, BLOCK, 8 if block.type.pointee == _DOUBLE else 16):
        line = builder.bitcast(builder.gep(block, [_INT64(offset)]), _BYTE.as_pointer())
        builder.call(prefetch, [line, _INT32(0), _INT32(2), _INT32(1)])
