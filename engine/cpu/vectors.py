"""Emitting LLVM vector code, for intrinsics that work on many elements at once."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import widen
from mxsample.engine.cpu.fingerprint import hash_file

_, _PROCESSOR, _FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()
HAS_AVX512 = "+avx512f" in _FEATURES or _PROCESSOR == "x86-64-v4"
IS_AVX2 = ("+avx2" in _FEATURES or _PROCESSOR == "x86-64-v3") and not HAS_AVX512

BLOCK = 64
"""The elements of a block: one for each bit of a uint64."""
STRIP = 16
"""The float64s in four AVX2 registers: enough to hide the latency of a long formula, and too few to spill."""

LOG2_E = 1 / math.log(2)
# 2**x for x from -1/2 to 1/2, within 2.5e-7 in float32 and 7e-16 in float64.
ROUGH_SERIES = (1.0, 0.693147, 0.24022242, 0.05550734, 0.009671513, 0.0013264717)
SERIES = (
    1.0, 0.6931471805599462, 0.24022650695910075, 0.05550410866465167, 0.009618129107618665, 0.0013333558200794592,
    0.00015403530424776529, 1.5252672924850737e-05, 1.3215451633221434e-06, 1.0205905413765595e-07,
    7.070977866508138e-09,
)  # fmt: skip

BYTE, INT32, INT64, FLOAT, DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()


def intrinsic_of(result: Any, *argument_types: Any) -> Callable[[Any], Any]:
    """Make an intrinsic of `emit(builder, *arguments)`. An argument's type is None if any will do."""

    def wrap(emit: Any) -> Any:
        source = hash_file(emit.__code__.co_filename)

        def typing(context: Any, *given: Any) -> Any:
            assert source  # Closing over it puts the caller's file into a kernel's fingerprint.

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


def numbers(values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(values)), list(values))


def _vector_at(builder: Any, address: Any, count: int, offset: Any) -> Any:
    address = builder.gep(address, [INT64(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(address, ir.VectorType(address.type.pointee, count).as_pointer())


def load(builder: Any, address: Any, count: int = BLOCK, offset: Any = 0) -> Any:
    """So many elements, with float16 and bfloat16 widened to float32."""
    values = builder.load(_vector_at(builder, address, count, offset), align=1)
    return widen(builder, values)


def store(builder: Any, values: Any, address: Any, offset: Any = 0) -> None:
    builder.store(values, _vector_at(builder, address, values.type.count, offset), align=1)


def splat(builder: Any, value: Any, like: Any) -> Any:
    """A scalar in each lane of a vector with the type of `like`."""
    value = builder.fptrunc(value, like.type.element) if value.type == DOUBLE else value
    single = builder.insert_element(like.type(ir.Undefined), value, INT32(0))
    return builder.shuffle_vector(single, single, numbers([0] * like.type.count))


def widened(builder: Any, values: Any) -> Any:
    return builder.fpext(values, ir.VectorType(DOUBLE, values.type.count))


def integers_like(values: Any) -> Any:
    return ir.VectorType(INT32 if values.type.element in (FLOAT, INT32) else INT64, values.type.count)


def halved(builder: Any, vector: Any, combine: Callable[[Any, Any], Any], count: int) -> Any:
    while vector.type.count > count:
        half = vector.type.count // 2
        halves = [builder.shuffle_vector(vector, vector, numbers(range(start, start + half))) for start in (0, half)]
        vector = combine(*halves)
    return vector


def fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    value = builder.extract_element(halved(builder, vector, combine, 1), INT32(0))
    return builder.fpext(value, DOUBLE) if value.type == FLOAT else value


def any_below(builder: Any, compare: Any, values: Any, bound: Any) -> Any:
    # The flags are joined at their full width, since LLVM would first pack them, at twice the cost.
    flags = builder.sext(compare("<", values, splat(builder, bound, values)), integers_like(values))
    flags = halved(builder, flags, builder.or_, 8)
    return builder.icmp_unsigned("!=", builder.bitcast(builder.icmp_signed("<", flags, flags.type(0)), BYTE), BYTE(0))


def greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def fused(builder: Any, *vectors: Any) -> Any:
    kind = vectors[0].type
    name = f"llvm.fma.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name), vectors
    )


def power_of_two(builder: Any, factors: Any, scale: Any) -> Any:
    """`2 ** (factors * scale)`, with a product that is at most 0 and is not rounded. `scale` is alike in every lane.

    From near the end of the normal range, a float64 is exactly 0. A float32 stays at 2**-125, which spares a product.
    """
    real, integers, is_rough = factors.type, integers_like(factors), factors.type.element == FLOAT
    series, digits, lowest, bias = (ROUGH_SERIES, 23, -125.0, 0) if is_rough else (SERIES, 52, -1023.0, 1023)
    factors = greater(builder, factors, builder.fdiv(real(lowest), scale))
    # Adding this rounds to a whole number, and leaves that and the bias in the low bits.
    rounder = real(1.5 * 2.0**digits + bias)
    rounded = fused(builder, factors, scale, rounder)
    fractions = fused(builder, factors, scale, builder.fsub(rounder, rounded))
    value = real(series[-1])
    for coefficient in series[-2::-1]:
        value = fused(builder, value, fractions, real(coefficient))
    whole = builder.shl(builder.bitcast(rounded, integers), integers(digits))
    if is_rough:
        return builder.bitcast(builder.add(builder.bitcast(value, integers), whole), real)
    return builder.fmul(value, builder.bitcast(whole, real))


def exponential(builder: Any, scores: Any) -> Any:
    return power_of_two(builder, scores, scores.type(LOG2_E))


def exchange(builder: Any, low: Any, high: Any, distance: int) -> tuple[Any, Any]:
    """One step of a transposition: in each group of `2 * distance`, swap the end of `low` and the start of `high`."""
    count = low.type.count
    firsts = [count + lane - distance if lane & distance else lane for lane in range(count)]
    seconds = [place + distance for place in firsts]
    return builder.shuffle_vector(low, high, numbers(firsts)), builder.shuffle_vector(low, high, numbers(seconds))
