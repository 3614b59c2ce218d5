"""Numba intrinsics that work on a whole block of classes at once, as LLVM vectors.

LLVM splits a vector to fit the processor, so the order of a sum is the same with AVX2, AVX-512 or NEON. A set of a
block's *lanes* is a uint64 with one bit for each.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import Pointer
from mxsample.ops.random.index.definition import BLOCK

_INT32, _LANES, _FLOAT, _DOUBLE = ir.IntType(32), ir.IntType(BLOCK), ir.FloatType(), ir.DoubleType()
_NUMBER_AND_FLAG = types.Tuple((types.float64, types.boolean))


def _lane_numbers(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT32, len(numbers)), list(numbers))


def _load(builder: Any, address: Any) -> Any:
    """The block at `address`, with float16 widened to float32."""
    element = address.type.pointee
    block = builder.load(builder.bitcast(address, ir.VectorType(element, BLOCK).as_pointer()), align=1)
    return builder.fpext(block, ir.VectorType(_FLOAT, BLOCK)) if element == ir.HalfType() else block


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, BLOCK), ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(single, single, _lane_numbers([0] * BLOCK))


def _splat_as(builder: Any, double: Any, values: Any) -> Any:
    return _splat(builder, builder.fptrunc(double, values.type.element))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while vector.type.count > 1:
        half = vector.type.count // 2
        vector = combine(
            *(builder.shuffle_vector(vector, vector, _lane_numbers(range(start, start + half))) for start in (0, half))
        )
    return builder.fpext(builder.extract_element(vector, _INT32(0)), _DOUBLE)


def _any(builder: Any, flags: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(flags, _LANES), _LANES(0))


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def fold_block(typing: Any, block: Any, skipped: Any) -> Any:
    """The float64 sum of a block without its first `skipped` elements, and whether any element is negative.

    A fold by halves does not change when its input is rotated, so zeros in front act as the padding at a row's end.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _load(builder, arguments[0])
        zeros = ir.Constant(values.type, None)
        negative = _any(builder, builder.fcmp_ordered("<", values, zeros))
        counted = builder.icmp_signed(">=", _lane_numbers(range(BLOCK)), _splat(builder, arguments[1]))
        values = builder.fpext(builder.select(counted, values, zeros), ir.VectorType(_DOUBLE, BLOCK))
        return context.make_tuple(builder, _NUMBER_AND_FLAG, [_fold(builder, values, builder.fadd), negative])

    return _NUMBER_AND_FLAG(block, types.int32), generate


@intrinsic
def block_top(typing: Any, block: Any, least: Any) -> Any:
    """The greatest element of a block, and whether any is NaN or below `least`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _load(builder, arguments[0])
        bad = _any(builder, builder.fcmp_unordered("<", values, _splat_as(builder, arguments[1], values)))
        top = _fold(builder, values, lambda left, right: _greater(builder, left, right))
        return context.make_tuple(builder, _NUMBER_AND_FLAG, [top, bad])

    return _NUMBER_AND_FLAG(block, types.float64), generate


def _compare(builder: Any, values: Any, comparison: str, bound: Any) -> Any:
    """Compare float32 or float64 values with a float64 bound, exactly, by ">" or ">="."""
    if values.type.element == _FLOAT:
        # A bound between two float32s moves to the one that changes no result: down for ">", and up for ">=".
        single, step = builder.fptrunc(bound, _FLOAT), -1 if comparison == ">" else 1
        crossed = builder.fcmp_ordered(">" if step < 0 else "<", builder.fpext(single, _DOUBLE), bound)
        bits = builder.bitcast(single, _INT32)
        signed_step = builder.select(builder.icmp_signed("<", bits, _INT32(0)), _INT32(-step), _INT32(step))
        bound = builder.select(crossed, builder.bitcast(builder.add(bits, signed_step), _FLOAT), single)
    return builder.fcmp_ordered(comparison, values, _splat(builder, bound))


def _lanes_and_mass(comparison: str) -> tuple[Any, Any]:
    def lanes(typing: Any, block: Any, bound: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(_compare(builder, _load(builder, arguments[0]), comparison, arguments[1]), _LANES)

        return types.uint64(block, types.float64), generate

    def mass(typing: Any, block: Any, bound: Any, weights: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            chosen = _compare(builder, _load(builder, arguments[0]), comparison, arguments[1])
            masses = _load(builder, arguments[2])
            return _fold(builder, builder.select(chosen, masses, ir.Constant(masses.type, None)), builder.fadd)

        return types.float64(block, types.float64, weights), generate

    return intrinsic(lanes), intrinsic(mass)


# `lanes_above(block, bound)`, and `mass_above(block, bound, weights)`, which adds up the weights in those lanes.
lanes_above, mass_above = _lanes_and_mass(">")
lanes_from, mass_from = _lanes_and_mass(">=")


@intrinsic
def bytes_up_to(typing: Any, block: Any, limit: Any) -> Any:
    """The lanes of a block of uint8s that are at most `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.icmp_unsigned("<=", _load(builder, arguments[0]), _splat(builder, arguments[1]))
        return builder.bitcast(flags, _LANES)

    return types.uint64(block, types.uint8), generate


@intrinsic
def count_lanes(typing: Any, lanes: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def first_lane(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


ROUGH_SERIES = (1.0, 0.693147, 0.24022242, 0.05550734, 0.009671513, 0.0013264717)
"""2**x for x from -1/2 to 1/2, within 2.5e-7 in float32."""
_ROUNDER = 1.5 * 2**23  # Adding it rounds to a whole number, which the low bits then hold.


@intrinsic
def rough_mass(typing: Any, block: Any, peak: Any, scale: Any) -> Any:
    """The sum of `2 ** (scale * (x - peak))` over a block, in float32. A term below 2**-100 counts as that."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        singles, words = ir.VectorType(_FLOAT, BLOCK), ir.VectorType(_INT32, BLOCK)
        name, kind = f"llvm.fma.v{BLOCK}f32", ir.FunctionType(singles, [singles] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, name)

        values = _load(builder, arguments[0])
        gaps = builder.fptrunc(builder.fsub(values, _splat_as(builder, arguments[1], values)), singles)
        powers = _greater(builder, builder.fmul(gaps, _splat_as(builder, arguments[2], gaps)), singles(-100.0))
        rounded = builder.fadd(powers, singles(_ROUNDER))
        fractions = builder.fsub(powers, builder.fsub(rounded, singles(_ROUNDER)))
        series = singles(ROUGH_SERIES[-1])
        for coefficient in ROUGH_SERIES[-2::-1]:
            series = builder.call(fma, [series, fractions, singles(coefficient)])
        terms = builder.add(builder.bitcast(series, words), builder.shl(builder.bitcast(rounded, words), words(23)))
        return _fold(builder, builder.bitcast(terms, singles), builder.fadd)

    return types.float64(block, types.float64, types.float64), generate


@intrinsic
def view(typing: Any, buffer: Any, like: Any) -> Any:
    """`view(buffer, np.int32)`: the same memory as elements of another dtype, or of that of another buffer."""
    pointer = like if isinstance(like, Pointer) else Pointer(str(like.dtype))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(pointer))

    return pointer(buffer, like), generate
