"""The layers that normalise each example on its own."""

from collections.abc import Sequence

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, merge_shapes, normalize_axis, shape_from
from mxsample.engine.params import BOOLEAN, INTEGER, REAL, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import Lengths, define, float_type, replaced, working_type

_EPSILON = REAL.where(lambda eps: eps >= 0, "0 or more")


def _layer_shapes(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    if data is None:
        return inputs, outputs
    axis = normalize_axis(params.axis, len(data))
    return [data, (data[axis],), (data[axis],)], [data, *[replaced(data, axis, 1)] * 2]


def _along(shape: Shape, axis: int) -> Shape:
    """The shape in which a vector runs along `axis`."""
    return replaced((1,) * len(shape), axis % len(shape), shape[axis])


def _layer(call: Call) -> Kernel:
    xp, axis, eps, shape = call.xp, call.params.axis, call.params.eps, call.inputs[0].shape
    dtype, vector, length = working_type(call.outputs[0].dtype), _along(shape, axis), shape[axis]

    def kernel(data: Array, gamma: Array, beta: Array, out: Array, means: Array, deviations: Array) -> None:
        mean = data.sum(axis, dtype, keepdims=True) / length
        centred = xp.subtract(data, mean, dtype=dtype)
        deviation = xp.sqrt(xp.square(centred).sum(axis, keepdims=True) / length + eps)
        centred /= deviation
        centred *= gamma.reshape(vector)
        xp.add(centred, beta.reshape(vector), out)
        means[...], deviations[...] = mean, deviation

    return kernel


def _layer_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (data, gamma, _), (_, mean, deviation), axis = node.inputs, node.outputs, node.params.axis
    vector, standard = _along(data.shape, axis), (data - mean) / deviation
    scaled = heads[0] * gamma.reshape(vector) / deviation
    by_mean, by_deviation = (
        head - apply("_sum_to", terms, shape=mean.shape)
        for head, terms in zip(heads[1:], (scaled, scaled * standard), strict=True)
    )
    by_data = scaled + (by_mean + by_deviation * standard) / data.shape[axis]
    return [by_data, *(apply("_sum_to", terms, shape=vector) for terms in (heads[0] * standard, heads[0]))]


define(
    "LayerNorm",
    "`data` brought to mean 0 and variance 1 along an axis, then times `gamma` and plus `beta` along it.",
    _layer_shapes,
    _layer,
    inputs=("data", "gamma", "beta"),
    params=(
        Param("axis", INTEGER, -1, "The axis to normalise along."),
        Param("eps", _EPSILON, 1e-5, "What is added to the variance."),
        Param("output_mean_var", BOOLEAN, False, "Whether to return the means and the standard deviations too."),
    ),
    aliases=("_npx_layer_norm",),
    infer_type=float_type,
    num_outputs=3,
    num_hidden_outputs=lambda params: 0 if params.output_mean_var else 2,
    gradient=_layer_gradient,
    examples=(
        Example(Values((2, 4), -2, 2), Values((4,)), Values((4,))),
        Example(Values((2, 3, 2), -2, 2), Values((3,)), Values((3,)), axis=1, eps=0.1, output_mean_var=True),
    ),
)


def _summed_axes(mode: str, ndim: int) -> tuple[int, ...]:
    fewest = {"instance": 1, "channel": 2, "spatial": 3}[mode]
    if ndim < fewest:
        raise ArgumentError(f"data has {ndim} axes, but mode {mode!r} needs {fewest} or more")
    return (1,) if mode == "channel" else tuple(range(1 if mode == "instance" else 2, ndim))


def _unit_shapes(params: Params, data: Lengths) -> list[Lengths]:
    axes = _summed_axes(params.mode, len(data))
    return [data, tuple(1 if axis in axes else length for axis, length in enumerate(data))]


def _unit(call: Call) -> Kernel:
    xp, eps, dtype = call.xp, call.params.eps, working_type(call.outputs[0].dtype)
    axes = _summed_axes(call.params.mode, call.inputs[0].ndim)

    def kernel(data: Array, out: Array, norms: Array) -> None:
        wide = data.astype(dtype, copy=False)
        norms[...] = norm = xp.sqrt(xp.square(wide).sum(axes, keepdims=True) + eps)
        xp.divide(wide, norm, out)

    return kernel


def _unit_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    unit, norm = node.outputs
    scaled = heads[0] / norm
    return [scaled + unit * (heads[1] - apply("_sum_to", scaled * unit, shape=norm.shape))]


define(
    "L2Normalization",
    "`data` divided by its Euclidean norm.",
    shape_from(_unit_shapes, partial=True),
    _unit,
    params=(
        Param("eps", _EPSILON, 1e-10, "What is added to the sum of squares."),
        Param(
            "mode",
            one_of("instance", "channel", "spatial"),
            "instance",
            "The norm is over all axes but the first, over the second, or over all but the first two.",
        ),
    ),
    infer_type=float_type,
    num_outputs=2,
    num_hidden_outputs=1,
    gradient=_unit_gradient,
    examples=tuple(Example(Values((2, 3, 2)), mode=mode, eps=0.1) for mode in ("instance", "channel", "spatial")),
)
