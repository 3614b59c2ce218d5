"""Uniform integers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, UINT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.broadcasting import geometry, offset_of
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import Apply, Constant, Place, Term, Tiled
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Spec
from mxsample.ops.math.elementary import log
from mxsample.ops.random.bits.words import integer_below
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Condition, Distribution, Parameter
from mxsample.ops.random.drivers.job import Job, domain_checks, tuned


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


def term_between(low: int, high: int, key: Term, output: Spec) -> Term:
    """One draw between two numbers, for generated kernels."""
    first, span = low_and_span(low, high, output.dtype)
    if output.ctx.device_type == "gpu":
        offset = Apply(integer_below, [key, Place(strided([output.size], [1])), Constant(span, UINT64)], UINT64)
        return Apply("{0} + {1}", [Constant(first, UINT64), offset], UINT64).astype(output.dtype)

    def write(*arguments: Any) -> Any:
        return on_device(output.ctx, __package__, "integers").write_tile(first, span, *arguments)

    return Tiled(write, [key], UINT64, 0.8).astype(output.dtype)


def _bound_domain(spec: Spec | None, dtype: DType, offset: int) -> Domain:
    """Beside an array, a bound must also be an int64."""
    fits = spec is None or spec.dtype.kind == "i"
    least, most = _least(dtype) + offset, min(largest_exact_integer(dtype) + offset, 2**63 - (1 if fits else 1024))
    return Domain(least, most, f"a whole number from {least} to {most} for dtype {dtype}", whole=True)


def bound_checks(job: Job) -> Callable[..., None]:
    """`check(low, high)` for each bound on its own, if one at least is an array."""
    return domain_checks(job, [_bound_domain(o.spec, job.output.dtype, i) for i, o in enumerate(job.operands)])


def as_int64(job: Job, bound: Any) -> Array:
    return job.backend.xp.full(1, bound, INT64) if isinstance(bound, int) else bound.astype(INT64, copy=False)


@device
def _is_ordered(pair: Index, low_axes: Buffer, high_axes: Buffer, lows: Buffer, highs: Buffer) -> tuple[bool, Index]:
    high = highs[offset_of(high_axes, pair)]
    return lows[offset_of(low_axes, pair)] < high, high


def order_check(job: Job) -> Callable[..., None]:
    shapes = [operand.spec.shape if operand.spec else () for operand in job.operands]
    pairs = broadcast(*shapes)
    axes = [job.backend.from_host(np.array(geometry(shape, pairs), INT64)) for shape in shapes]

    def explain(pair: int, high: int) -> ArgumentError:
        place = f" at {[int(i) for i in np.unravel_index(pair, pairs)]}" if pairs else ""
        return ArgumentError(f"high is {high}{place}, but must be greater than low")

    loop = for_each(job, _is_ordered, math.prod(pairs), 5, *[BufferOf(INT64)] * 4, explain=explain)
    return lambda low, high: loop(*axes, as_int64(job, low), as_int64(job, high))


def _checker(job: Job) -> Callable[..., Any]:
    if not any(operand.spec for operand in job.operands):
        return lambda low, high: low_and_span(low, high, job.output.dtype)
    checks = bound_checks(job), order_check(job)
    return lambda low, high: [check(low, high) for check in checks]


def log_probability_of_draws(job: Job, out: Spec) -> Kernel:
    """Unlike the law's `log_density`, which takes floats, it is exact for bounds beyond 2**53."""
    xp, shapes = job.backend.xp, [operand.shape for operand in job.operands]

    def kernel(draws: Array, low: Any, high: Any, log_probability: Array, temp: Any) -> None:
        if isinstance(low, int) and isinstance(high, int):
            log_probability.fill(-math.log(high - low))
        else:
            span = as_int64(job, high).reshape(shapes[1]) - as_int64(job, low).reshape(shapes[0])
            log_probability[...] = -xp.log(span.astype(UINT64).astype(FLOAT64))

    return kernel


def _has_values(low: Real, high: Real) -> bool:
    return low < high


def _log_density(x: Real, low: Real, high: Real) -> Real:
    return -log(high - low) if (x >= low) & (x < high) else -math.inf


def _score(x: Real, low: Real, high: Real) -> tuple[Real, Real]:
    return 0.0, 0.0


_EXACT = Domain(-(2.0**53), 2.0**53, "a whole number from -2**53 to 2**53", whole=True)
randint = register_distribution(
    Distribution(
        "randint",
        """Draw integers uniformly from `low` up to, but not including, `high`.

There is no modulo bias: see Lemire, "Fast random integer generation in an interval" (2019).""",
        (
            Parameter("low", _EXACT, doc="The least value.", example=(-5, 0), integer=True),
            Parameter("high", _EXACT, doc="One more than the greatest value.", example=(3, 9), integer=True),
        ),
        conditions=(Condition(_has_values, "high", "greater than low"),),
        discrete=True,
        log_density=_log_density,
        score=_score,
        sample_example=(0, 3),
        checker=_checker,
        forms=("density",),
        **tuned(__package__, "integers", "randint"),
    )
)
