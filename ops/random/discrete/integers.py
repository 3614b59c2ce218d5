"""Uniform integers."""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, INT32, INT64, INTEGERS, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import Shapes, type_from
from mxsample.engine.params import INTEGER, SHAPE, Param, Params, Role, dtype_among
from mxsample.engine.registry import Example, Operator, register
from mxsample.engine.resources import PARALLEL_RANDOM, TEMP_SPACE
from mxsample.ops.random.discrete.rules import CTX, on_first_use
from mxsample.ops.random.front import Front, sampler


def low_and_span(low: int, high: int, dtype: DType) -> tuple[int, int]:
    """`low` and `high - low`, modulo 2**64, for a range that is not empty and that `dtype` holds."""
    least, most = int(np.iinfo(dtype).min) if dtype.kind == "i" else 0, largest_exact_integer(dtype)
    if high <= low:
        raise ArgumentError(f"high is {high}, but must be greater than low, which is {low}")
    if low < least:
        raise ArgumentError(f"low is {low}, but must be at least {least} for dtype {dtype}")
    if high > most + 1:
        raise ArgumentError(f"high is {high}, but must be at most {most + 1} for dtype {dtype}")
    return low % 2**64, (high - low) % 2**64


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    return inputs, [params.shape]


register(
    Operator(
        "_random_randint",
        aliases=("random_randint", "_npi_random_randint"),
        doc="""Draw integers uniformly from `low` up to, but not including, `high`.

        There is no modulo bias: see Lemire, "Fast random integer generation in an interval" (2019).
        """,
        inputs=(),
        params=(
            Param("low", INTEGER, doc="The least value.", role=Role.VALUE),
            Param("high", INTEGER, doc="One more than the greatest value.", role=Role.VALUE),
            Param("shape", SHAPE, None, "The shape of the result."),
            CTX,
            Param("dtype", dtype_among(*INTEGERS, BOOL), None, "The dtype of the result, by default int32."),
        ),
        infer_shape=_shape,
        infer_type=type_from(lambda params, *bounds: params.dtype or INT32),
        resources=(PARALLEL_RANDOM, TEMP_SPACE),
        gradient=zero_gradient,
        cpu=on_first_use("cpu_integers", "randint"),
        gpu=on_first_use("gpu", "randint"),
        examples=(
            Example(low=-3, high=1000, shape=(5, 7)),
            Example(low=0, high=3 * 2**30, shape=(5, 7), dtype="uint32"),
            Example(low=-(2**61), high=2**62, shape=(5, 7), dtype="int64"),
        ),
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
    """Draw integers uniformly from `low` up to, but not including, `high`. Any integer dtype serves; int32 by default."""
    if shape is None and out is None and not F.symbolic:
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
    if out is None:
        size, dtype = () if size is None else size, INT64 if dtype is None else dtype
    return F._random_randint(low, high, shape=size, dtype=dtype, ctx=ctx, out=out, key=key, **kwargs)
