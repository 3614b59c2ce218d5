"""Reductions. Each row gives MXNet's operator, whose result has at least one axis, or NumPy's, or both."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, TypeRule, promoted_type, shape_from
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import BOOLEAN, DTYPE, INTEGER, INTEGER_TUPLE, NUMBER, SHAPE, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.binary import combine
from mxsample.ops.tensor.broadcasting import broadcast_to, check_broadcasts
from mxsample.ops.tensor.declare import (
    KEEPDIMS,
    as_float,
    define,
    distinct_axes,
    float_type,
    result_type,
)
from mxsample.ops.tensor.folds import Reduction, kept_shape, reduced_shape, widened_type
from mxsample.ops.tensor.formulas import ONE, ZERO, Depending

Axes = tuple[int, ...]
Reducer = Callable[[Call, Axes], Compute]
Derivative = Callable[[Entry, Entry, Entry, Axes, Params], Entry]
"""The input's gradient from g, x, y, the axes and the parameters. The head g and the result y broadcast to x."""


def _mxnet_axes(params: Params, ndim: int) -> Axes:
    named = distinct_axes(params.axis or (), ndim)
    exclude = getattr(params, "exclude", False)
    return tuple([axis for axis in range(ndim) if not named or (axis in named) != exclude])


def _numpy_axes(params: Params, ndim: int) -> Axes:
    return tuple(range(ndim)) if params.axis is None else tuple(sorted(distinct_axes(params.axis, ndim)))


def _count(shape: Shape, axes: Axes) -> int:
    return math.prod(shape[axis] for axis in axes)


def _aligned(entry: Entry, shape: Shape, axes: Axes) -> Entry:
    """A reduced entry in a shape that broadcasts to `shape`. Leading axes need no node."""
    kept = kept_shape(shape, axes)
    return entry if (1,) * (len(kept) - len(entry.shape)) + entry.shape == kept else entry.reshape(kept)


@device
def _magnitude(x: Real) -> Real:
    return abs(x)


@device
def _square(x: Real) -> Real:
    return x * x


@device
def _squared_deviation(x: Real, mean: Real) -> Real:
    return (x - mean) * (x - mean)


@device
def _zero_for_nan(x: Real) -> Real:
    return x if x == x else ZERO


@device
def _one_for_nan(x: Real) -> Real:
    return x if x == x else ONE


def _folding(name: str, without_nan: Any = None) -> Reducer:
    return lambda call, axes: Reduction(
        name, axes, without_nan if call.inputs[0].dtype.kind == "f" else None, is_exact=True
    )


def _mean(call: Call, axes: Axes) -> Compute:
    return Reduction("sum", axes, divisor=_count(call.inputs[0].shape, axes))


def _extreme(name: str) -> Reducer:
    def reducer(call: Call, axes: Axes) -> Compute:
        if not _count(call.inputs[0].shape, axes):
            raise ArgumentError(f"data has shape {call.inputs[0].shape}, and an empty axis has no {name}imum")
        return Reduction(name, axes)

    return reducer


def _norm(call: Call, axes: Axes) -> Compute:
    if call.params.ord == 1:
        return Reduction("sum", axes, _magnitude, is_exact=True)
    return Reduction("sum", axes, _square, takes_root=True)


def _variance(call: Call, axes: Axes, root: bool = False) -> Compute:
    data, empty = call.inputs[0], call.backend.empty
    means = spec_of(kept_shape(data.shape, axes), FLOAT64, data.ctx)
    deviations = Reduction("sum", axes, _squared_deviation, max(_count(data.shape, axes) - call.params.ddof, 0), root)

    def compute(call: Call) -> Kernel:
        first, second = (
            _mean(call, axes)(replace(call, outputs=(means,))),
            deviations(replace(call, inputs=(data, means))),
        )

        def kernel(data: Array, out: Array) -> None:
            centres = empty(means.shape, FLOAT64)
            first(data, centres)
            second(data, centres, out)

        return kernel

    return compute


def _reduce(name: str, x: Entry, axes: Axes) -> Entry:
    return apply(name, x, axis=axes, keepdims=True)


def _variance_in_steps(node: Node, root: bool = False) -> Entry | None:
    """The same arithmetic as `_variance`."""
    x, dtype = node.inputs[0], node.output.dtype
    axes = _numpy_axes(node.params, len(x.shape))
    deviations = x.astype(FLOAT64) - apply("_npi_mean", x, axis=axes, keepdims=True, dtype=FLOAT64)
    variance = _reduce("_npi_sum", deviations * deviations, axes) / max(_count(x.shape, axes) - node.params.ddof, 0)
    return (apply("sqrt", variance) if root else variance).astype(dtype) if dtype.kind == "f" else None


def _mean_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return broadcast_to(g / _count(x.shape, axes), x.shape)


def _product_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    """The product of the others, which y / x is not where x is 0."""
    is_zero = combine("equal", x, 0)
    nonzero = x + is_zero
    other_zeros = _reduce("_npi_sum", is_zero, axes) - is_zero
    return g * _reduce("_npi_prod", nonzero, axes) / nonzero * combine("equal", other_zeros, 0)


def _skipping_nan(derivative: Derivative, neutral: int) -> Derivative:
    def masked(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
        present = combine("equal", x, x)
        filled = apply("_npi_where", present, x, apply("ones_like" if neutral else "zeros_like", x))
        return derivative(g, filled, y, axes, params) * present

    return masked


def _sum_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return broadcast_to(g, x.shape)


def _extreme_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return g * combine("equal", x, y)


def _nonzero(y: Entry) -> Entry:
    """A divisor for a numerator that is 0 wherever y is."""
    return y + combine("equal", y, 0)


def _norm_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return g * apply("sign", x) if params.ord == 1 else g / _nonzero(y) * x


def _variance_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return g / ((_count(x.shape, axes) - params.ddof) / 2) * (x - _reduce("_npi_mean", x, axes))


def _deviation_gradient(g: Entry, x: Entry, y: Entry, axes: Axes, params: Params) -> Entry:
    return _variance_gradient(g / (_nonzero(y) * 2), x, y, axes, params)


_BLOCK = Values((2, 3, 4), 0.5, 1.5)


def _define(
    name: str, doc: str, reducer: Reducer, derivative: Derivative | None, infer_type: TypeRule, **parts: Any
) -> None:
    is_numpy = name.startswith("_npi_")
    axes_of = _numpy_axes if is_numpy else _mxnet_axes

    def shape(params: Params, data: Shape) -> Shape:
        return reduced_shape(data, axes_of(params, len(data)), params.keepdims) or (
            () if is_numpy or params.keepdims else (1,)
        )

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
        assert derivative is not None
        x = node.inputs[0]
        axes = axes_of(node.params, len(x.shape))
        return [
            derivative(_aligned(heads[0], x.shape, axes), x, _aligned(node.output, x.shape, axes), axes, node.params)
        ]

    parts.setdefault(
        "examples", (Example(_BLOCK), Example(_BLOCK, axis=-1), Example(_BLOCK, axis=(0, 2), keepdims=True))
    )
    define(
        name,
        f"{doc} over the given axes.",
        shape_from(shape, partial=True),
        Depending(lambda call: reducer(call, axes_of(call.params, call.inputs[0].ndim))),
        infer_type=infer_type,
        gradient=gradient if derivative else zero_gradient,
        rowwise=lambda call: call.inputs[0].ndim > 0 and 0 not in axes_of(call.params, call.inputs[0].ndim),
        **parts,
    )


def _counting_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inputs, outputs = promoted_type(params, inputs, outputs)
    return inputs, [INT64 if dtype == BOOL else dtype for dtype in outputs]


_FLOAT = result_type(lambda params, dtype: params.dtype or as_float(dtype))
_AXIS = Param("axis", INTEGER_TUPLE, None, "The axes to reduce: all by default.")
_DTYPE = Param("dtype", DTYPE, None, "The dtype of the result.")
_MXNET = (_AXIS, KEEPDIMS, Param("exclude", BOOLEAN, False, "Whether to reduce the axes that are not in `axis`."))
_NUMPY = (_AXIS, _DTYPE, KEEPDIMS)
_INITIAL = Param("initial", one_of("None"), None, "Not supported: saved graphs name it, unset.")
_SPREAD = (_AXIS, _DTYPE, Param("ddof", NUMBER, 0, "What to subtract from the count before dividing."), KEEPDIMS)

_IN_BOTH: dict[str, tuple[str, Reducer, Derivative, TypeRule, TypeRule]] = {
    "sum": ("The sum", _folding("sum"), _sum_gradient, _counting_type, widened_type),
    "mean": ("The mean", _mean, _mean_gradient, float_type, _FLOAT),
    "prod": ("The product", _folding("prod"), _product_gradient, _counting_type, widened_type),
    "nansum": (
        "The sum of all but NaNs",
        _folding("sum", _zero_for_nan),
        _skipping_nan(_sum_gradient, 0),
        _counting_type,
        widened_type,
    ),
    "nanprod": (
        "The product of all but NaNs",
        _folding("prod", _one_for_nan),
        _skipping_nan(_product_gradient, 1),
        _counting_type,
        widened_type,
    ),
    "max": ("The maximum", _extreme("max"), _extreme_gradient, promoted_type, promoted_type),
    "min": ("The minimum", _extreme("min"), _extreme_gradient, promoted_type, promoted_type),
}
for _name, (_doc, _reducer, _derivative, _mxnet_rule, _numpy_rule) in _IN_BOTH.items():
    _aliases = (f"{_name}_axis",) if _name in ("sum", "max", "min") else ()
    _define(_name, _doc, _reducer, _derivative, _mxnet_rule, params=_MXNET, aliases=_aliases)
    _params = (*((_AXIS, KEEPDIMS) if _name in ("max", "min") else _NUMPY), _INITIAL)
    _define(f"_npi_{_name}", _doc, _reducer, _derivative, _numpy_rule, params=_params, aliases=(f"_np_{_name}",))
for _name in ("any", "all"):
    _is_bool = result_type(lambda params, dtype: BOOL)
    _define(
        f"_npi_{_name}",
        f"Whether {_name} is true",
        _folding(_name),
        None,
        _is_bool,
        params=(_AXIS, KEEPDIMS),
        aliases=(f"_np_{_name}",),
    )
_define("_npi_var", "The variance", _variance, _variance_gradient, _FLOAT, params=_SPREAD, expansion=_variance_in_steps)
_deviation = functools.partial(_variance, root=True)
_define(
    "_npi_std",
    "The standard deviation",
    _deviation,
    _deviation_gradient,
    _FLOAT,
    params=_SPREAD,
    expansion=functools.partial(_variance_in_steps, root=True),
)
_define(
    "norm",
    "The L1 or L2 norm",
    _norm,
    _norm_gradient,
    result_type(lambda params, dtype: params.out_dtype or as_float(dtype)),
    params=(
        Param("ord", INTEGER.where((1, 2).__contains__, "1 or 2"), 2, "The order of the norm."),
        _AXIS,
        Param("out_dtype", DTYPE, None, "The dtype of the result."),
        KEEPDIMS,
    ),
    aliases=("_npx_norm",),
    examples=(Example(_BLOCK), Example(_BLOCK, ord=1, axis=1, keepdims=True)),
)


def _moments(call: Call) -> Kernel:
    axes = _mxnet_axes(Params(axis=call.params.axes), call.inputs[0].ndim)
    single = replace(call, params=_BIASED, outputs=call.outputs[:1])
    mean, variance = _mean(single, axes)(single), _variance(single, axes)(single)
    return lambda data, first, second: (mean(data, first), variance(data, second))


def _moments_shape(params: Params, shape: Shape) -> Shape:
    return reduced_shape(shape, _mxnet_axes(Params(axis=params.axes), len(shape)), params.keepdims) or (1,)


def _moments_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    x = node.inputs[0]
    axes = _mxnet_axes(Params(axis=node.params.axes), len(x.shape))
    by_mean, by_variance = (_aligned(head, x.shape, axes) for head in heads)
    return [by_mean / _count(x.shape, axes) + _variance_gradient(by_variance, x, x, axes, _BIASED)]


_BIASED = Params(ddof=0)
define(
    "moments",
    "The mean and the variance over the given axes.",
    shape_from(_moments_shape, partial=True),
    _moments,
    infer_type=float_type,
    params=(Param("axes", INTEGER_TUPLE, None, _AXIS.doc), KEEPDIMS),
    num_outputs=2,
    gradient=_moments_gradient,
    examples=(Example(_BLOCK, axes=(0, 2)),),
)


def _sum_to_shape(params: Params, shape: Shape) -> Shape:
    check_broadcasts(params.shape, shape)
    return params.shape


def _sum_to(call: Call) -> Compute:
    shape, target = call.inputs[0].shape, call.output.shape
    padded = (1,) * (len(shape) - len(target)) + target
    return Reduction("sum", tuple(axis for axis, length in enumerate(shape) if padded[axis] != length))


define(
    "_sum_to",
    "`data` summed over the axes along which `shape` broadcasts to its shape.",
    shape_from(_sum_to_shape),
    Depending(_sum_to),
    params=(Param("shape", SHAPE),),
    gradient=lambda node, heads: [broadcast_to(heads[0], node.inputs[0].shape)],
    examples=(Example(_BLOCK, shape=(3, 1)), Example(_BLOCK, shape=(4,)), Example(_BLOCK, shape=())),
)
