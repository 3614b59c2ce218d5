"""What the declarations of tensor operators share."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import copy_into
from mxsample.engine.dtypes import FLOAT16, FLOAT32, INT64, DType, promote
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, ShapeRule, TypeRule, normalize_axis, promoted_type
from mxsample.engine.params import BOOLEAN, COUNT, REAL, REQUIRED, Param, Params, Role
from mxsample.engine.prepare import Call, quiet_context
from mxsample.engine.registry import Compute, FGradient, Kernel, Operator, get_op, register
from mxsample.engine.spec import Array, Shape, Spec, spec_of

Lengths = tuple[Any, ...]
"""A shape in which a length may be None, which is unknown."""
Block = tuple[int, int, int]
"""An array seen as three axes, along the middle one of which an operator works."""
PAIR = ("lhs", "rhs")
NUM_ARGS = Param("num_args", COUNT.where(bool, "1 or more"), doc="The number of inputs.")
KEEPDIMS = Param("keepdims", BOOLEAN, False, "Whether the reduced axes stay, with length 1.")


def define(name: str, doc: str, infer_shape: ShapeRule, compute: Compute, **parts: Any) -> Operator:
    """Register an operator whose one compute function, written against `call.xp`, serves both devices.

    A compute function that is made from a formula brings it along.
    """
    parts.setdefault("formula", getattr(compute, "formula", None))
    return register(Operator(name, doc=doc, infer_shape=infer_shape, cpu=compute, gpu=compute, **parts))


def on_cpu(call: Call) -> bool:
    return call.backend.ctx.device_type != "gpu"


def as_float(dtype: DType) -> DType:
    return dtype if dtype.kind == "f" else FLOAT32


def working_type(dtype: DType) -> DType:
    """The dtype to compute a result in: float16 is too coarse for the steps between."""
    return FLOAT32 if dtype == FLOAT16 else dtype


def float_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """As `promoted_type`, except that integers give float32."""
    inputs, outputs = promoted_type(params, inputs, outputs)
    return inputs, [None if dtype is None else as_float(dtype) for dtype in outputs]


def type_of_inputs(*positions: int, rule: TypeRule = promoted_type) -> TypeRule:
    """`rule` on these inputs alone. The others, such as indices, have any dtype, and the result's if none is given."""

    def partial_rule(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        chosen, outputs = rule(params, [inputs[position] for position in positions], outputs)
        concluded = dict(zip(positions, chosen, strict=True))
        return [concluded.get(position, dtype) for position, dtype in enumerate(inputs)], outputs

    return partial_rule


def result_type(compute: Callable[[Params, DType], DType]) -> TypeRule:
    """The outputs have `compute(params, the inputs' promoted dtype)`. An input of unknown dtype follows the others."""

    def rule(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        known = [dtype for dtype in inputs if dtype is not None]
        if not known:
            return inputs, outputs
        common = promote(*known)
        return [common if dtype is None else dtype for dtype in inputs], [compute(params, common)] * len(outputs)

    return rule


def distinct_axes(axes: Sequence[int], ndim: int, name: str = "axis") -> tuple[int, ...]:
    if len(axes) == 1:
        return (normalize_axis(axes[0], ndim, name),)
    normalized = tuple([normalize_axis(axis, ndim, name) for axis in axes])
    if len(set(normalized)) < len(normalized):
        raise ArgumentError(f"{name} is {tuple(axes)}, which repeats an axis")
    return normalized


def replaced(shape: tuple[Any, ...], axis: int, *lengths: int | None) -> tuple[Any, ...]:
    """`shape` with `lengths` in the place of one axis."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def around(shape: Shape, axis: int) -> Block:
    """`shape` as three axes: all those before `axis`, `axis` itself, and all those after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def block_around(shape: Shape, first: int, last: int) -> Block:
    """`shape` as three axes, of which the middle one stands for those from `first` up to `last`."""
    return math.prod(shape[:first]), math.prod(shape[first:last]), math.prod(shape[last:])


def size_of(shape: Sequence[Any]) -> int | None:
    return None if None in shape else math.prod(shape)


def shapeless(kernel: Any) -> Kernel:
    """Mark a kernel that serves every shape of its family (see ndarray/families.py)."""
    kernel.is_shapeless = True
    return kernel


def with_stand_in(kernel: Any, stand_in: Kernel) -> Kernel:
    """Give a kernel a slower one for the first calls of any new shape (see ndarray/families.py)."""
    if not isinstance(kernel, np.ufunc):  # That serves as its own.
        kernel.stand_in = stand_in
    return kernel


@shapeless
def assign(data: Array, out: Array) -> None:
    """The kernel that copies, with broadcasting and casting."""
    copy_into(out, data)


def as_call_of(name: str, call: Call) -> Call:
    """The call as one of another operator on its first input, so as to borrow that operator's kernel."""
    return dataclasses.replace(call, op=get_op(name), inputs=call.inputs[:1])


def borrowed_kernel(name: str, call: Call, inputs: Sequence[Spec], output: Spec, **params: Any) -> Kernel:
    """Another operator's kernel, as a step of this call. `params` gives the types of its VALUE parameters too."""
    op = get_op(name)
    step = dataclasses.replace(call, op=op, params=op.parse(params), inputs=tuple(inputs), outputs=(output,))
    return op.cpu(step)


def _all_in(call: Call, dtype: DType) -> bool:
    return all([spec.dtype is dtype for spec in call.inputs + call.outputs])  # noqa: C419


def retyped(call: Call, dtype: DType) -> Call:
    """The call with all its arrays in one dtype."""
    if _all_in(call, dtype):
        return call
    inputs, outputs = (tuple(spec_of(s.shape, dtype, s.ctx) for s in specs) for specs in (call.inputs, call.outputs))
    return dataclasses.replace(call, inputs=inputs, outputs=outputs)


def in_working_type(call: Call, kernel: Kernel, dtype: DType | None = None) -> Kernel:
    """Let a kernel of one output see all its arrays in one dtype, by default the working type of the result."""
    dtype = dtype or working_type(call.output.dtype)
    if _all_in(call, dtype):
        return kernel
    working, empty, cast = retyped(call, dtype), call.backend.empty, get_op("Cast")

    def converter(source: Spec, target: Spec) -> Kernel | None:
        step = dataclasses.replace(
            call, op=cast, params=Params(dtype=target.dtype), inputs=(source,), outputs=(target,)
        )
        return None if source.dtype == target.dtype else cast.cpu(step)

    before, after = list(map(converter, call.inputs, working.inputs)), converter(working.output, call.output)
    if not (any(before) or after):
        return kernel

    def converted(*given: Any) -> None:
        *arguments, out = given
        for place, convert in enumerate(before):
            if convert:
                arguments[place] = empty(given[place].shape, working.output.dtype)
                convert(given[place], arguments[place])
        result = empty(out.shape, working.output.dtype) if after else out
        kernel(*arguments, result)
        if after:
            after(result, out)

    return converted


def first_only(gradient: Callable[[Node, Entry], Entry]) -> FGradient:
    """The FGradient that gives the first input `gradient(node, head)`, and the others, such as indices, zero."""
    return lambda node, heads: [gradient(node, heads[0]), *[None] * (len(node.inputs) - 1)]


def count_up(count: int, like: Entry) -> Entry:
    """The int64s from 0 up to `count`, on the device of `like`."""
    return apply("_arange", start=count, dtype=INT64, ctx=like.spec.ctx)


def as_list(outputs: Entry | list[Entry]) -> list[Entry]:
    return outputs if isinstance(outputs, list) else [outputs]


def real(name: str, default: Any = REQUIRED, doc: str = "") -> Param:
    """A number that may change from call to call."""
    return Param(name, REAL, default, doc, Role.VALUE)


def copying(key: Any) -> Kernel:
    """The kernel that copies a basic selection of its first input."""

    def kernel(*arrays: Array) -> None:
        copy_into(arrays[-1], arrays[0][key])

    return kernel


def fitting(value: float, dtype: DType, name: str) -> Any:
    """A number as a scalar of `dtype`. An integer dtype drops its fraction, and refuses what it cannot hold."""
    try:
        return quiet_context().run(dtype.type, value if dtype.kind in "fb" else int(value))
    except (OverflowError, ValueError):
        raise ArgumentError(f"{name} is {value}, which {dtype} cannot hold") from None
