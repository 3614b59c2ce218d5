"""Uniform integers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, INTEGERS, UINT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain, checker
from mxsample.engine.params import INTEGER, Param, Params, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import PARALLEL_RANDOM, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.ops.math.elementary import log
from mxsample.ops.random.bits.words import integer_below
from mxsample.ops.random.declare.declaration import Condition, Distribution, Parameter
from mxsample.ops.random.declare.functions import is_number
from mxsample.ops.random.declare.operators import CTX, GET_PROB
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.batches import APPENDED, SIZE, aligned, shape_of_draws, source_of, spread
from mxsample.ops.random.front import Front, sampler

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


@device
def _is_ordered(
    pair: Index, low_repeat: Index, low_size: Index, high_repeat: Index, high_size: Index, lows: Buffer, highs: Buffer
) -> tuple[bool, Index]:
    high = highs[source_of(pair, high_repeat, high_size)]
    return lows[source_of(pair, low_repeat, low_size)] < high, high


class _Bounds:
    """Bounds of which one at least is an array, as the int64s that line up with the elements of some shape."""

    def __init__(self, call: Call, params: Params, shape: Shape) -> None:
        self.xp, self.specs = call.xp, [call.input(name) for name in _BOUNDS]
        self.spreads = [spread(call.xp, aligned(params, s.shape if s else (), shape), shape) for s in self.specs]
        self.sizes = [number for each in self.spreads for number in (each.repeat, each.size)]

    def arrays(self, *bounds: Any) -> list[Array]:
        return [
            each.expand(bound).astype(INT64, copy=False) if spec else self.xp.full(1, bound, INT64)
            for bound, spec, each in zip(bounds, self.specs, self.spreads, strict=True)
        ]


def _order_checker(call: Call) -> Callable[..., None]:
    shape = broadcast(*(spec.shape for spec in call.inputs))
    bounds = _Bounds(call, Params(), shape)

    def explain(pair: int, high: int) -> ArgumentError:
        place = f" at {[int(i) for i in np.unravel_index(pair, shape)]}" if shape else ""
        return ArgumentError(f"high is {high}{place}, but must be greater than low")

    def check(low: Any, high: Any) -> None:
        loop = for_each(call, _is_ordered, math.prod(shape), 5, *[INT64] * 4, *[BufferOf(INT64)] * 2, explain=explain)
        loop(*bounds.sizes, *bounds.arrays(low, high))

    return check


def _between_arrays(call: Call) -> Callable[..., None]:
    out, bounds, check_order = call.output, _Bounds(call, call.params, call.output.shape), _order_checker(call)
    check_low, check_high = (
        checker(call, name, spec, _bound_domain(spec, out.dtype, offset))
        for offset, (name, spec) in enumerate(zip(_BOUNDS, bounds.specs, strict=True))
    )
    draw = on_device(call.backend.ctx, __package__, "integers").between_arrays(call, *bounds.spreads)

    def kernel(low: Any, high: Any, result: Array, stream: Stream) -> None:
        check_low(low)
        check_high(high)
        if not out.size or draw(*bounds.sizes, *bounds.arrays(low, high), result, *stream):
            check_order(low, high)

    return kernel


def _compute(call: Call) -> Kernel:
    draw = (
        _between_arrays(call)
        if call.inputs
        else on_device(call.backend.ctx, __package__, "integers").between_numbers(call)
    )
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


def _has_values(low: Real, high: Real) -> bool:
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
        conditions=(Condition(_has_values, "high", "greater than low"),),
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
