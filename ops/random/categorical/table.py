"""`Table`: weights that are drawn from again and again, and changed a few at a time."""

import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT32, INT64
from mxsample.engine.errors import ArgumentError, OutOfRangeError, UnsupportedError, bad_element
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes, is_known
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain, checker, is_within
from mxsample.engine.params import REAL, SHAPE, Param, Params, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, do_nothing, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.options import MOST_CLASSES
from mxsample.ops.random.categorical.rules import on_first_use
from mxsample.ops.random.categorical.sum_tree import FAN, sum_node, tree_for, tree_of_shape
from mxsample.ops.random.front import Front, exact_list, sampler

_WEIGHT = Domain(0.0, 1e250, "a weight from 0 to 1e250")  # No total can then leave the usable range.
_NO_GRADIENT = "a Table has no gradient by its weights: use categorical(..., get_prob=True) for that"
_REALS = BufferOf(FLOAT64)
_EXAMPLE_TREE = np.array([1, 1, 3, 7, 8, 8, 8, 8, 1, 0, 2, 4, 1], FLOAT64)


def _build_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    (weights,) = inputs
    if not is_known(weights):
        return inputs, outputs
    if len(weights) != 1 or not 1 <= weights[0] <= MOST_CLASSES:
        raise ArgumentError(f"weights has shape {weights}, but must have one axis, of 1 to {MOST_CLASSES} classes")
    return inputs, [(tree_for(weights[0]).size,)]


@device
def _sum_level(place: Index, tree: Buffer, first: Index, classes: Index, first_leaf: Index, nodes: Index) -> None:
    sum_node(tree, first + place, classes, first_leaf, nodes)


def _build(call: Call) -> Kernel:
    shape, check = tree_for(call.inputs[0].size), checker(call, "weights", call.inputs[0], _WEIGHT)
    levels = [(first, for_each(call, _sum_level, count, 10, _REALS, *[INT64] * 4)) for first, count in shape.levels()]

    def kernel(weights: Array, tree: Array) -> None:
        check(weights)
        tree[-shape.classes :] = weights
        for first, sum_level in levels:
            sum_level(tree, first, *shape)

    return kernel


register(
    Operator(
        "_table_build",
        doc="The tree of sums that a `Table` of these weights holds.",
        inputs=("weights",),
        infer_shape=_build_shape,
        infer_type=lambda params, inputs, outputs: (inputs, [FLOAT64]),
        refuses_late=True,
        gradient_advice=_NO_GRADIENT,
        cpu=_build,
        gpu=_build,
        examples=(Example(Values((5,))), Example(Values((70,), 0, 9, "int32"))),
    )
)


def _checked(inputs: Shapes) -> Shapes:
    if is_known(inputs[0]):
        tree_of_shape(inputs[0])
    return inputs


def _types(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return [FLOAT64, *inputs[1:]], [getattr(params, "dtype", FLOAT64)]


def _sample(call: Call) -> Kernel:
    return on_first_use("table", "sample", "table")(call) if call.output.size else do_nothing


register(
    Operator(
        "_table_sample",
        doc="Draw class indices from a `Table`: the inverse CDF of a 53-bit uniform, down a tree of sums.",
        inputs=("table",),
        params=(
            Param("shape", SHAPE, (), "The shape of the result, or (1,) if that is empty."),
            Param("dtype", dtype_among(INT32, INT64), "int32", "The dtype of the indices."),
        ),
        infer_shape=lambda params, inputs, outputs: (_checked(inputs), [params.shape or (1,)]),
        infer_type=_types,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=lambda call: call.output.ctx.device_type == "gpu",
        gradient=zero_gradient,
        cpu=_sample,
        gpu=_sample,
        examples=(Example(_EXAMPLE_TREE, shape=(4, 3)),),
    )
)


@device
def _check_index(place: Index, indices: Buffer, classes: Index) -> tuple[bool, Any]:
    return is_within(np.float64(indices[place]), 0.0, classes - 1.0, 1), indices[place]


@device
def _log_prob(
    place: Index, indices: Buffer, classes: Index, tree: Buffer, start: Index, out: Buffer
) -> tuple[bool, Any]:
    is_index, index = _check_index(place, indices, classes)
    weight = tree[start + np.int64(index)] if is_index else 0.0
    out[place] = math.log(weight) - math.log(tree[FAN - 1]) if weight > 0 else -math.inf
    return is_index, index


def _for_each_index(call: Call, body: Any, *signature: Any) -> Any:
    spec, classes = call.inputs[1], tree_of_shape(call.inputs[0].shape).classes

    def explain(place: int, value: Real) -> OutOfRangeError:
        refusal = bad_element("indices", spec.shape, place, spec.dtype.type(value), f"an index below {classes}")
        return OutOfRangeError(*refusal.args)

    return for_each(call, body, spec.size, 15, BufferOf(spec.dtype), INT64, *signature, explain=explain)


def _log_probs(call: Call) -> Kernel:
    shape, run = tree_of_shape(call.inputs[0].shape), _for_each_index(call, _log_prob, _REALS, INT64, _REALS)
    return lambda tree, indices, out: run(indices, shape.classes, tree, FAN * shape.nodes, out)


register(
    Operator(
        "_table_log_prob",
        doc="The natural logarithms, in float64, of the probabilities of some classes of a `Table`.",
        inputs=("table", "indices"),
        infer_shape=lambda params, inputs, outputs: (_checked(inputs), [inputs[1]]),
        infer_type=_types,
        refuses_late=True,
        gradient_advice=_NO_GRADIENT,
        cpu=_log_probs,
        gpu=_log_probs,
        examples=(Example(_EXAMPLE_TREE, np.array([[0, 3], [4, 2]], INT32)),),
    )
)


def _update_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    table, indices, *weights = _checked(inputs)
    return [table, indices, *(shape if shape in ((), (1,)) else indices for shape in weights)], [(1,)]


def _update(call: Call) -> Kernel:
    classes, given, xp = tree_of_shape(call.inputs[0].shape).classes, call.input("weights"), call.xp
    check_indices, check_weights = _for_each_index(call, _check_index), checker(call, "weights", given, _WEIGHT)
    write = on_device(call.output.ctx, __package__, "table").update(call, int(given is not None and given.size > 1))

    @call.backend.guard  # A refused update must leave the table as it was, so a gpu waits here.
    def check(indices: Array, weights: Any) -> None:
        check_indices(indices, classes)
        check_weights(weights)

    def kernel(tree: Array, indices: Array, weights: Any, total: Array) -> None:
        check(indices, weights)
        if indices.size:
            write(tree, indices, xp.asarray(weights, FLOAT64))
        total[...] = tree[FAN - 1]

    return kernel


register(
    Operator(
        "_table_update",
        doc="Give some classes of a `Table` new weights, in place. The result is the new total.",
        inputs=("table", "indices"),
        params=(Param("weights", REAL, doc="One for all the indices, or one for each.", role=Role.OPERAND),),
        infer_shape=_update_shape,
        infer_type=_types,
        mutates=(0,),
        gradient_advice=_NO_GRADIENT,
        cpu=_update,
        gpu=_update,
        examples=(
            Example(_EXAMPLE_TREE, np.array([4, 1, 4], INT32), Values((3,))),
            Example(_EXAMPLE_TREE, np.array([2], INT64), 0.5),
        ),
    )
)


class WeightTable:
    """What `random.Table` returns."""

    def __init__(self, F: Front, weights: Any) -> None:
        self._F, self._tree = F, F._table_build(weights)

    def sample(self, shape: Any = None, dtype: Any = None, out: Any = None, *, key: Any = None) -> Any:
        """Independent class indices, int32 by default, each with the probability of its weight over the total."""
        return self._F._table_sample(self._tree, shape, dtype, out=out, key=key)

    def log_prob(self, indices: Any) -> Any:
        """The natural logarithms of these classes' probabilities, in float64. A weight of 0 gives -inf."""
        return self._F._table_log_prob(self._tree, indices)

    def update(self, indices: Any, weights: Any) -> None:
        """Give these classes new weights: one for all, or one for each. Where an index repeats, the last one counts."""
        if self._F.symbolic:
            raise UnsupportedError(
                "a Table of a Symbol follows that Symbol's weights: change those in place of an update"
            )
        self._F._table_update(self._tree, indices, weights)

    def __len__(self) -> int:
        return tree_of_shape(self._tree.shape).classes

    @property
    def weights(self) -> Any:
        """A copy of the weights, in float64."""
        return self._tree[-len(self) :].copy()

    @property
    def total(self) -> float:
        return float(self._tree[FAN - 1].item())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.weights,)


def _restored(weights: Any) -> WeightTable:
    return WeightTable(weights._front, weights)


@sampler("random", "np")
def Table(F: Front, weights: Any) -> WeightTable:
    """Hold a copy of one row of weights, to draw from it and change it at a cost of O(log classes) for each index.

    The result has `sample(shape)`, `log_prob(indices)` and `update(indices, weights)`, and `weights` and `total`. The
    total is always that of the present weights, however many updates came before. All may be 0 until the first draw.
    """
    return WeightTable(F, exact_list(weights))
