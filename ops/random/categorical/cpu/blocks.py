"""Numba intrinsics that work on many classes at once, as LLVM vectors.

LLVM splits a vector to fit the processor, so the order of a sum is the same with AVX2, AVX-512 or NEON. A set of a
block's *lanes* is a uint64 with one bit for each.
"""

import functools
from math import inf
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mxsample.engine.cpu.vectors import (
    BYTE,
    DOUBLE,
    FLOAT,
    INT32,
    INT64,
    STRIP,
    any_below,
    exchange,
    exponential,
    fold,
    greater,
    halved,
    integers_like,
    intrinsic_of,
    lesser,
    load,
    numbers,
    power_of_two,
    splat,
    store,
    widened,
)
from mxsample.ops.random.categorical.definition import BLOCK

GROUP = 4
"""`fold_group` takes this many blocks."""
_NUMBER_AND_FLAG = types.Tuple((types.float64, types.boolean))
_MASS_AND_LANES = types.Tuple((types.float64, types.uint64))
_MINUS_INFINITY = {"i16": (16, 0xFF80), "half": (16, 0xFC00), "float": (32, 0xFF8 << 20), "double": (64, 0xFFF << 52)}
"""The width and the bits of -inf, by LLVM's name of a dtype. An i16 is a bfloat16."""


@intrinsic_of(_NUMBER_AND_FLAG, None, types.int32)
def fold_block(builder: Any, block: Any, skipped: Any) -> Any:
    """The float64 sum of a block without its first `skipped` elements, and whether any element is negative.

    A fold by halves does not change when its input is rotated, so zeros in front act as the padding at a row's end.
    """
    values, lanes = load(builder, block), numbers(range(BLOCK))
    counted = builder.select(builder.icmp_signed(">=", lanes, splat(builder, skipped, lanes)), values, values.type(0.0))
    negative = any_below(builder, builder.fcmp_ordered, values, DOUBLE(0.0))
    return fold(builder, widened(builder, counted), builder.fadd), negative


@intrinsic_of(types.boolean, None, None)
def fold_group(builder: Any, blocks: Any, sums: Any) -> Any:
    """Write the sums that `fold_block` gives for GROUP blocks. Returns whether any element is negative or -0."""
    parts, signs = [], []
    for block in range(GROUP):
        values = load(builder, blocks, BLOCK, block * BLOCK)
        signs.append(halved(builder, builder.bitcast(values, integers_like(values)), builder.or_, STRIP))
        parts.append(halved(builder, widened(builder, values), builder.fadd, 8))
    # The blocks share the last three folds, in which each alone would leave most of a register idle.
    evens, odds = (builder.fadd(*exchange(builder, parts[low], parts[low + 2], 4)) for low in (0, 1))
    pairs = builder.fadd(*exchange(builder, evens, odds, 2))
    store(builder, builder.fadd(*(builder.shuffle_vector(pairs, pairs, numbers(range(i, 8, 2))) for i in (0, 1))), sums)
    return any_below(builder, builder.icmp_signed, functools.reduce(builder.or_, signs), signs[0].type.element(0))


@intrinsic_of(_NUMBER_AND_FLAG, None, types.float64)
def block_top(builder: Any, block: Any, least: Any) -> Any:
    """The greatest element of a block, and whether any is NaN or below `least`."""
    values = load(builder, block)
    top = fold(builder, values, lambda left, right: greater(builder, left, right))
    return top, any_below(builder, builder.fcmp_unordered, values, least)


def _total(builder: Any, weights: Any) -> Any:
    """The float64 sum of a vector. Float32s are rounded at most three times on the way."""
    return fold(
        builder, widened(builder, halved(builder, weights, builder.fadd, weights.type.count // 8)), builder.fadd
    )


@intrinsic_of(types.float64, None, types.float64, types.float64, None)
def weigh_roughly(builder: Any, block: Any, peak: Any, scale: Any, weights: Any) -> Any:
    """Write `2 ** (scale * (x - peak))` for each element of a block, in float32, and return their sum."""
    terms = []
    for offset in range(0, BLOCK, 2 * STRIP):
        values = load(builder, block, 2 * STRIP, offset)
        gaps = builder.fptrunc(builder.fsub(values, splat(builder, peak, values)), ir.VectorType(FLOAT, 2 * STRIP))
        powers = power_of_two(builder, gaps, splat(builder, scale, gaps))
        store(builder, powers, weights, offset)
        terms.append(halved(builder, powers, builder.fadd, 8))
    return fold(builder, widened(builder, builder.fadd(*terms)), builder.fadd)


@intrinsic_of(types.none, None, types.float64, types.float64, None)
def weigh_strip(builder: Any, strip: Any, peak: Any, sharpness: Any, weights: Any) -> Any:
    """Write `exp((x - peak) * sharpness)` for each element of a strip, in float64."""
    values = widened(builder, load(builder, strip, STRIP))
    gaps = builder.fsub(values, splat(builder, peak, values))
    store(builder, exponential(builder, builder.fmul(gaps, splat(builder, sharpness, gaps))), weights)


def _representable(builder: Any, bound: Any, comparison: str) -> Any:
    """A bound between two float32s moves to the one that changes no result: down for ">", and up for ">="."""
    single, step = builder.fptrunc(bound, FLOAT), -1 if comparison == ">" else 1
    crossed = builder.fcmp_ordered(">" if step < 0 else "<", builder.fpext(single, DOUBLE), bound)
    bits = builder.bitcast(single, INT32)
    signed_step = builder.select(builder.icmp_signed("<", bits, INT32(0)), INT32(-step), INT32(step))
    return builder.select(crossed, builder.bitcast(builder.add(bits, signed_step), FLOAT), single)


def _flags(builder: Any, block: Any, comparison: str, bound: Any) -> Any:
    """Compare a block with a float64 bound, exactly, by ">" or ">="."""
    values = load(builder, block)
    bound = _representable(builder, bound, comparison) if values.type.element == FLOAT else bound
    return builder.fcmp_ordered(comparison, values, splat(builder, bound, values))


@intrinsic_of(types.uint64, None, types.float64)
def lanes_above(builder: Any, block: Any, bound: Any) -> Any:
    return builder.bitcast(_flags(builder, block, ">", bound), INT64)


@intrinsic_of(types.uint64, None, types.float64)
def lanes_from(builder: Any, block: Any, bound: Any) -> Any:
    return builder.bitcast(_flags(builder, block, ">=", bound), INT64)


@intrinsic_of(types.uint64, None, types.float64, types.int64)
def lanes_kept(builder: Any, block: Any, floor: Any, last: Any) -> Any:
    """`definition.is_kept` for each lane, where `last` counts from the start of the block."""
    early = builder.sub(builder.shl(INT64(2), last), INT64(1))
    early = builder.select(builder.icmp_signed(">=", last, INT64(BLOCK)), INT64(-1), early)
    early = builder.select(builder.icmp_signed("<", last, INT64(0)), INT64(0), early)
    above, reached = (builder.bitcast(_flags(builder, block, sign, floor), INT64) for sign in (">", ">="))
    return builder.or_(above, builder.and_(reached, early))


@intrinsic_of(_MASS_AND_LANES, None, types.float64, None, types.boolean)
def mass_above(builder: Any, block: Any, bound: Any, weights: Any, of_the_rest: Any) -> Any:
    """The weight of the elements above `bound`, or else that of the rest; and the lanes of those above it."""
    flags, weights = _flags(builder, block, ">", bound), load(builder, weights)
    integers = integers_like(weights)
    flip = splat(builder, builder.sext(of_the_rest, integers.element), integers(None))
    chosen = builder.and_(builder.xor(builder.sext(flags, integers), flip), builder.bitcast(weights, integers))
    return _total(builder, builder.bitcast(chosen, weights.type)), builder.bitcast(flags, INT64)


@intrinsic_of(types.float64, None, types.int64, types.float64)
def rough_mass_from(builder: Any, weights: Any, blocks: Any, least: Any) -> Any:
    """About the sum of those among some blocks of float32 weights that are at least `least`."""
    zeros = ir.VectorType(FLOAT, 2 * STRIP)(0.0)
    sums, bound = cgutils.alloca_once_value(builder, zeros), splat(builder, least, zeros)
    with cgutils.for_range_slice(builder, INT64(0), builder.mul(blocks, INT64(BLOCK)), INT64(2 * STRIP)) as (first, _):
        strip = load(builder, weights, 2 * STRIP, first)
        counted = builder.select(builder.fcmp_ordered(">=", strip, bound), strip, zeros)
        builder.store(builder.fadd(builder.load(sums), counted), sums)
    return fold(builder, builder.load(sums), builder.fadd)


@intrinsic_of(types.int64, types.uint64)
def count_lanes(builder: Any, lanes: Any) -> Any:
    return builder.ctpop(lanes)


@intrinsic_of(types.float64, None)
def block_sum(builder: Any, weights: Any) -> Any:
    return _total(builder, load(builder, weights))


@intrinsic_of(types.none, None, types.uint64, types.boolean, None)
def copy_lanes(builder: Any, block: Any, lanes: Any, is_logits: Any, target: Any) -> Any:
    """Copy a block of any float dtype bit for bit, with `masked_value` in place of all but some lanes."""
    real = block.type.pointee
    width, minus_infinity = _MINUS_INFINITY[str(real)]
    integer = ir.IntType(width)
    vector = ir.VectorType(integer, BLOCK)
    bits = builder.load(builder.bitcast(block, vector.as_pointer()), align=1)
    masked = splat(builder, builder.select(is_logits, integer(minus_infinity), integer(0)), bits)
    chosen = builder.select(builder.bitcast(lanes, ir.VectorType(ir.IntType(1), BLOCK)), bits, masked)
    builder.store(chosen, builder.bitcast(target, vector.as_pointer()), align=1)


@intrinsic_of(types.uint64, None, types.uint8)
def bytes_up_to(builder: Any, block: Any, limit: Any) -> Any:
    """The lanes of a block of uint8s that are at most `limit`."""
    values = load(builder, block)
    return builder.bitcast(builder.icmp_unsigned("<=", values, splat(builder, limit, values)), INT64)


@intrinsic_of(types.uint64, None, types.uint8)
def bytes_equal(builder: Any, block: Any, byte: Any) -> Any:
    values = load(builder, block)
    return builder.bitcast(builder.icmp_unsigned("==", values, splat(builder, byte, values)), INT64)


@intrinsic_of(types.int64, types.uint64)
def first_lane(builder: Any, lanes: Any) -> Any:
    return builder.cttz(lanes, cgutils.false_bit)


@intrinsic_of(types.int64, types.uint64, types.int32, None)
def list_lanes(builder: Any, lanes: Any, first: Any, places: Any) -> Any:
    """Write `first + lane` for each of the lanes, as int32s, and return how many. Eight more may be overwritten.

    A table lists the bits of each byte, so that there is no branch to mispredict.
    """
    bits = bytearray(b"".join(bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)))
    table = cgutils.global_constant(
        builder.module, builder.module.get_unique_name("bits"), cgutils.make_bytearray(bits)
    )
    table, count = builder.bitcast(table, BYTE.as_pointer()), INT64(0)
    for start in range(0, BLOCK, 8):
        byte = builder.and_(builder.lshr(lanes, INT64(start)), INT64(255))
        listed = builder.zext(load(builder, table, 8, builder.shl(byte, INT64(3))), ir.VectorType(INT32, 8))
        offsets = builder.add(splat(builder, first, listed), listed.type(start))
        store(builder, builder.add(listed, offsets), places, count)
        count = builder.add(count, builder.ctpop(byte))
    return count


@intrinsic_of(types.Tuple((types.int64, *[types.float64] * 3)), None, None, types.int64, types.float64, types.float64)
def tally(builder: Any, values: Any, weights: Any, count: Any, pivot: Any, cap: Any) -> Any:
    """Of the float64 values above `pivot`: their number, their weight and the least. Then the greatest up to `cap`.

    It reads up to a multiple of 8.
    """
    reals, integers = ir.VectorType(DOUBLE, 8), ir.VectorType(INT64, 8)
    larger, smaller = functools.partial(greater, builder), functools.partial(lesser, builder)
    combines, starts = (builder.add, builder.fadd, smaller, larger), (integers(0), reals(0.0), reals(inf), reals(-inf))
    results = [cgutils.alloca_once_value(builder, start) for start in starts]
    with cgutils.for_range_slice(builder, INT64(0), count, INT64(8)) as (first, _):
        strip = load(builder, values, 8, first)
        above = builder.fcmp_ordered(">", strip, splat(builder, pivot, strip))
        capped = builder.fcmp_ordered("<=", strip, splat(builder, cap, strip))
        terms = integers(1), load(builder, weights, 8, first), strip, strip
        for result, combine, start, term in zip(results, combines, starts, terms, strict=True):
            chosen = builder.select(capped if combine is larger else above, term, start)
            builder.store(combine(chosen, builder.load(result)), result)
    return tuple(
        fold(builder, builder.load(result), combine) for result, combine in zip(results, combines, strict=True)
    )


@intrinsic_of(types.Tuple((types.int64, types.float64)), None, types.float64)
def passed_of_eight(builder: Any, totals: Any, target: Any) -> Any:
    """How many of eight running totals are at most `target`, and the last of those or else 0."""
    values = load(builder, totals, 8)
    flags = builder.fcmp_ordered("<=", values, splat(builder, target, values))
    last = fold(builder, builder.select(flags, values, values.type(0.0)), functools.partial(greater, builder))
    return builder.zext(builder.ctpop(builder.bitcast(flags, BYTE)), INT64), last
