"""Sobol's sequence, in Gray-code order. A coordinate is a binary fraction of 52 digits, held in a uint64.

The direction numbers in directions.npz are the set new-joe-kuo-6.21201 of Joe and Kuo, "Constructing Sobol sequences
with better two-dimensional projections" (2008), as SciPy distributes it. Their licence is in directions-licence.txt.
Scrambling is a random triangular matrix and a digital shift: Matoušek, "On the L2-discrepancy for anchored boxes"
(1998).
"""

import functools
from importlib import resources
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import declared_type, shape_from
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import (
    Buffer,
    BufferOf,
    Index,
    Real,
    Word,
    device,
    float64_from_bits,
    leading_zeros,
)
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import BOOLEAN, CONTEXT, COUNT, Param, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, register
from mxsample.engine.resources import ONE_KEY, RANDOM, TICKET
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.bits.words import ONE, long_word
from mxsample.ops.random.front import Front, sampler

_DIMENSIONS = COUNT.where(lambda d: 0 < d <= 21201, "from 1 to 21201")
_BITS, _DIGITS = 32, 52
"""Those of a point's number, and of a coordinate."""
_ROW = _BITS + 1
"""A dimension's entries in the table: a direction for each bit, and then the shift."""
_RUN = 64
_WORDS = BufferOf(UINT64)


@functools.lru_cache(maxsize=4)
def _directions(dimensions: int) -> np.ndarray:
    """Beyond the given ones, each follows from those before it by the recurrence of its dimension's polynomial."""
    with (resources.files(__package__) / "directions.npz").open("rb") as file, np.load(file) as given:
        polynomials, initial = (given[name][:dimensions].astype(INT64) for name in ("polynomials", "initial"))
    degrees, numbers = np.frexp(polynomials)[1] - 1, np.zeros((dimensions, _ROW), INT64)
    numbers[:, : initial.shape[1]] = initial
    for bit in range(_BITS):
        follows = np.flatnonzero(degrees <= bit)
        new = numbers[follows, bit - degrees[follows]]
        for back in range(1, min(bit, initial.shape[1]) + 1):
            is_term = (polynomials[follows] << back >> degrees[follows]) & 1
            new ^= is_term * numbers[follows, bit - back] << back
        numbers[follows, bit] = new
    numbers[:1, :_BITS] = 1
    return (numbers << _DIGITS - 1 - np.arange(_ROW)).astype(UINT64)


@device
def _scramble(dimension: Index, plain: Buffer, table: Buffer, ticket: Word, keys: Buffer, keying: Index) -> None:
    """Each digit of a direction flips a random set of the digits after it."""
    key, first = locate(ticket, keys, keying, 1, 0)[0], dimension * _ROW
    for bit in range(_BITS):
        table[first + bit] = plain[first + bit]
    for digit in range(_BITS):
        place = np.uint64(_DIGITS - 1 - digit)
        flips = long_word(key, first + digit, 0, 0) & ((ONE << place) - ONE)
        for bit in range(digit, _BITS):
            table[first + bit] ^= flips * ((plain[first + bit] >> place) & ONE)
    table[first + _BITS] = long_word(key, first + _BITS, 0, 0) >> np.uint64(64 - _DIGITS)


# fmt: off
@device
def _fill(
    index: Index, table: Buffer, start: Index, count: Index, dimensions: Index, kept: Word, one: Real, out: Buffer
) -> None:
    # fmt: on
    """One coordinate of a run of points. Only the `kept` digits are used, so that nothing is rounded."""
    first, dimension = index // dimensions * _RUN, index % dimensions
    code, word = (start + first) ^ ((start + first) >> 1), table[dimension * _ROW + _BITS]
    for bit in range(64 - np.int64(leading_zeros(np.uint64(code | 1)))):
        word ^= table[dimension * _ROW + bit] * np.uint64((code >> bit) & 1)
    for row in range(first, min(first + _RUN, count)):
        out[row * dimensions + dimension] = float64_from_bits(np.uint64(0x3FF0000000000000) | (word & kept)) - one
        following = start + row + 1
        word ^= table[dimension * _ROW + 63 - np.int64(leading_zeros(np.uint64(following & -following)))]


def _compute(call: Call) -> Kernel:
    (count, dimensions), digits, scrambles = call.output.shape, np.finfo(call.output.dtype).nmant, call.params.scramble
    if call.keying not in (TICKET, ONE_KEY):
        raise ArgumentError("key must be one key, of shape (2,), since the points depend on each other")
    plain = call.backend.from_host(_directions(dimensions))
    scramble = for_each(call, _scramble, dimensions, 1000, _WORDS, _WORDS, *STREAM)
    signature = (_WORDS, INT64, INT64, INT64, UINT64, FLOAT64, BufferOf(call.output.dtype))
    fill = for_each(call, _fill, -(-count // _RUN) * dimensions, _RUN, *signature)
    # A scrambled point lies in the middle of its finest cell, and so is never 0.
    kept, one = (1 << _DIGITS) - (1 << _DIGITS - digits), 1 - scrambles * 2.0 ** -(digits + 1)

    def kernel(start: int, out: Array, stream: Any) -> None:
        if start + count > 1 << _BITS:
            raise ArgumentError(f"start + n is {start + count}, but the sequence has 2**{_BITS} points")
        table = call.backend.empty(plain.shape, UINT64) if scrambles else plain
        if scrambles:
            scramble(plain, table, *stream)
        if count:
            fill(table, start, count, dimensions, kept, one, out)

    return kernel


register(
    Operator(
        "_random_sobol",
        aliases=("random_sobol", "_npi_sobol"),
        doc="""`n` points of Sobol's sequence in the unit cube of `d` dimensions, as the rows of a matrix.

        Directions: Joe and Kuo, "Constructing Sobol sequences with better two-dimensional projections" (2008).
        """,
        inputs=(),
        params=(
            Param("n", COUNT, doc="The number of points. A power of 2 fills the cube most evenly."),
            Param("d", _DIMENSIONS, doc="The number of dimensions."),
            Param("scramble", BOOLEAN, True, "Whether to randomise the sequence, so that each point is uniform."),
            Param("start", COUNT, 0, "The number of the first point.", Role.VALUE),
            Param("dtype", dtype_among(FLOAT32, FLOAT64), None, "The dtype of the result, by default float32."),
            Param("ctx", CONTEXT, None, "The context of the result."),
        ),
        infer_shape=shape_from(lambda params: (params.n, params.d)),
        infer_type=declared_type,
        resources=(RANDOM,),
        cpu=_compute,
        gpu=_compute,
        examples=(Example(n=70, d=3, start=5),),
    )
)


@sampler("random", "np")
def sobol(
    F: Front, n: int, d: int, scramble: bool = True, start: int = 0, dtype: Any = None, *, key: Any = None, **more: Any
) -> Any:
    """`n` points of Sobol's sequence in the unit cube of `d` dimensions, as the rows of a matrix.

    Each call scrambles anew. To go on with a sequence, give the same `key`, and the number of points so far as `start`.
    """
    return F._random_sobol(n, d, scramble, start, dtype, key=key, **more)
