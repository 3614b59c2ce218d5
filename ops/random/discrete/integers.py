"""Uniform integers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, INTEGERS, UINT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.kernel import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.params import INTEGER, Param, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import PARALLEL_RANDOM, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.discrete.batches import APPENDED, SIZE, aligned, shape_of_draws, spread
from mxsample.ops.random.discrete.each import checker, for_each
from mxsample.ops.random.discrete.rules import CTX, GET_PROB, STREAM, driver, is_number, row_size_of
from mxsample.ops.random.discrete.words import integer_below
from mxsample.ops.random.front import Front, sampler
from mxsample.ops.random.laws import Condition, Distribution, Domain, Parameter, log, register_distribution
from mxsample.ops.random.philox import locate

_BOUNDS = ("low", "high")


def _least(dtype: DType) -> int:
    return int(np.iinfo(dtype).min) if dtype.kind == "i" else 0


def low_and_span(low: int, high: int, dtype: DType) -> tuple[int, int]:
    """`low` and `high - low`, modulo 2**64, for a range that is not empty and that `dtype` holds."""
    least, most = _least(dtype), largest_exact_integer(dtype)
    if high <= low:
        raise ArgumentError(f"high is {high}, but must be greater than low, which is {low}")
    if low < least:
        raise ArgumentError(f"low is {low}, but must be at least {least} for dtype {dtype}")
    if high > most + 1:
        raise ArgumentError(f"high is {high}, but must be at most {most + 1} for dtype {dtype}")
    return low % 2**64, (high - low) % 2**64


def _bound_domain(spec: Spec | None, dtype: DType, offset: int) -> Domain:
    """Beside an array, a bound must also be an int64."""
    fits = spec is None or spec.dtype.kind == "i"
    least, most = _least(dtype) + offset, min(largest_exact_integer(dtype) + offset, 2**63 - (1 if fits else 1024))
    return Domain(least, most, f"a whole number from {least} to {most} for dtype {dtype}", whole=True)


@functools.cache
def _element(low_source: Any, high_source: Any) -> Any:
    @device
    def randint(
        draw: Index, row_size: Index, low_repeat: Index, low_size: Index, high_repeat: Index, high_size: Index,
        lows: Buffer, highs: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> tuple[bool, Index]:  # fmt: skip
        low, high = lows[low_source(draw, low_repeat, low_size)], highs[high_source(draw, high_repeat, high_size)]
        key, position = locate(ticket, keys, keying, row_size, draw)
        out[draw] = low + np.int64(integer_below(key, position, np.uint64(high) - np.uint64(low)))
        return low < high, high

    return randint


def _between_arrays(call: Call) -> Callable[..., None]:
    out, xp, specs = call.output, call.xp, [call.input(name) for name in _BOUNDS]
    checks = [
        checker(call, name, spec, _bound_domain(spec, out.dtype, offset))
        for offset, (name, spec) in enumerate(zip(_BOUNDS, specs, strict=True))
    ]
    lows, highs = (spread(xp, aligned(call.params, spec.shape if spec else (), out.shape), out.shape) for spec in specs)

    def explain(draw: int, high: int) -> ArgumentError:
        place = ", ".join(map(str, np.unravel_index(draw, out.shape)))
        return ArgumentError(f"high is {high} for the draw at [{place}], but must be greater than low")

    signature = (*[INT64] * 5, BufferOf(INT64), BufferOf(INT64), BufferOf(out.dtype), *STREAM)
    loop = for_each(call, _element(lows.source, highs.source), out.size, 12, *signature, explain=explain)

    def kernel(low: Any, high: Any, result: Array, stream: Stream) -> None:
        arrays = []
        for bound, spec, check, layout in zip((low, high), specs, checks, (lows, highs), strict=True):
            check(bound)
            arrays.append(layout.expand(bound).astype(INT64, copy=False) if spec else xp.full(1, bound, INT64))
        loop(row_size_of(out), *lows[:2], *highs[:2], *arrays, result, *stream)

    return kernel


def _compute(call: Call) -> Kernel:
    draw = _between_arrays(call) if call.inputs else driver(call, "integers", "between_numbers")(call)
    if not call.params.get_prob:
        return lambda low, high, out, stream, temp: draw(low, high, out, stream)
    xp, shape = call.xp, call.output.shape

    def placed(bound: Any) -> Array:
        return xp.asarray(bound).astype(INT64).reshape(aligned(call.params, getattr(bound, "shape", ()), shape))

    def kernel(low: Any, high: Any, out: Array, log_probability: Array, stream: Stream, temp: TempSpace) -> None:
        draw(low, high, out, stream)
        if call.inputs:
            log_probability[...] = -xp.log((placed(high) - placed(low)).astype(UINT64).astype(FLOAT64))
        else:
            log_probability.fill(-math.log(high - low))

    return kernel


def _register(name: str, shape: Param, dtype: DType, examples: tuple[Example, ...], *aliases: str) -> None:
    register(
        Operator(
            name,
            aliases=aliases,
            doc="""Draw integers uniformly from `low` up to, but not including, `high`.

            There is no modulo bias: see Lemire, "Fast random integer generation in an interval" (2019).
            """,
            inputs=(),
            params=(
                Param("low", INTEGER, doc="The least value.", role=Role.OPERAND),
                Param("high", INTEGER, doc="One more than the greatest value.", role=Role.OPERAND),
                shape,
                CTX,
                Param("dtype", dtype_among(*INTEGERS, BOOL), None, f"The dtype of the result, by default {dtype}."),
                GET_PROB,
            ),
            num_outputs=lambda params: 1 + params.get_prob,
            infer_shape=shape_of_draws,
            infer_type=lambda params, inputs, outputs: (inputs, [params.dtype or dtype, FLOAT32][: len(outputs)]),
            resources=(PARALLEL_RANDOM, TEMP_SPACE),
            refuses_late=lambda call: bool(call.inputs),
            gradient=zero_gradient,
            cpu=_compute,
            gpu=_compute,
            examples=examples,
        )
    )


_register(
    "_random_randint",
    APPENDED,
    INT32,
    (
        Example(low=-3, high=1000, shape=(5, 7)),
        Example(low=-(2**61), high=2**62, shape=(5, 7), dtype="int64", get_prob=True),
        Example(low=-3, high=Values((3,), 5, 900, "int32"), shape=7, dtype="int64"),
    ),
    "random_randint",
    "_npi_random_randint",
)
_register("_npi_randint", SIZE, INT64, (Example(low=-3, high=Values((3,), 5, 900, "int32"), size=(7, 3)),))


def _draw(key: Word, position: Index, low: Real, high: Real) -> Real:
    return low + np.float64(integer_below(key, position, np.uint64(high - low)))


def _is_ordered(low: Real, high: Real) -> bool:
    return low < high


def _log_density(x: Real, low: Real, high: Real) -> Real:
    return -log(high - low) if (x >= low) & (x < high) else -math.inf


def _score(x: Real, low: Real, high: Real) -> tuple[Real, Real]:
    return 0.0, 0.0


_EXACT = Domain(-(2.0**53), 2.0**53, "a whole number from -2**53 to 2**53", whole=True)
register_distribution(
    Distribution(
        "randint",
        "Draw integers uniformly from `low` up to, but not including, `high`.",
        (Parameter("low", _EXACT, example=(-5, 0)), Parameter("high", _EXACT, example=(3, 9))),
        _draw,
        conditions=(Condition(_is_ordered, "high", "greater than low"),),
        addressed=True,
        discrete=True,
        log_density=_log_density,
        score=_score,
        sample_example=(0, 3),
        forms=("density",),
    )
)


@sampler("random")
def randint(
    F: Front,
    low: Any,
    high: Any,
    shape: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
    *,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw integers uniformly from `low` up to, but not including, `high`. The dtype is int32 by default."""
    if shape is None and out is None and not F.symbolic and is_number(low) and is_number(high):
        shape = 1
    return F._random_randint(low, high, shape=shape, dtype=dtype, ctx=ctx, out=out, key=key, **kwargs)


@sampler("np", name="randint")
def np_randint(
    F: Front,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = None,
    ctx: Any = None,
    out: Any = None,
    *,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw integers uniformly from [low, high), or from [0, low) if `high` is unset. The dtype is int64 by default."""
    if high is None:
        low, high = 0, low
    if not (is_number(low) and is_number(high)):
        return F._npi_randint(low, high, size, ctx, dtype, out=out, key=key, **kwargs)
    if out is None:
        size, dtype = () if size is None else size, INT64 if dtype is None else dtype
    return F._random_randint(low, high, shape=size, dtype=dtype, ctx=ctx, out=out, key=key, **kwargs)
