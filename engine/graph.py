"""The graph that Symbol, the autograd tape and the gradient pass share."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mxsample.engine.context import Context
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import MXNetError
from mxsample.engine.params import ARRAY, Params
from mxsample.engine.prepare import infer_specs
from mxsample.engine.registry import Operator, get_op
from mxsample.engine.spec import Shape, Spec
from mxsample.engine.traced import Traced

clock = itertools.count(1).__next__
"""Orders the creation of nodes and the in-place writes to arrays."""

NO_PARAMS = Params()
HINTS = frozenset({"ctx_group", "force_mirroring", "lr_mult", "mirror_stage", "profiler_scope", "wd_mult"})
"""Attributes that any node may have. They are stored as `__key__`, and answer to both spellings."""


class Node:
    """An operator applied to entries, or a variable if `op` is None.

    `order` is the time of creation, so a node's inputs have lower ones. A Symbol's nodes have a `name` and string
    `attrs`, but no `specs`. The nodes of a bound graph, of the tape and of a gradient have a spec for each output.
    `saved` has what the tape keeps for backward, or in a gradient the parameters that are `Traced`.
    """

    __slots__ = ("attrs", "inputs", "name", "needs_grad", "op", "order", "params", "saved", "specs")

    def __init__(
        self,
        op: Operator | None,
        params: Params = NO_PARAMS,
        inputs: Sequence[Entry] = (),
        specs: Sequence[Spec] = (),
        needs_grad: bool = False,
        saved: Any = None,
        name: str | None = None,
        attrs: dict[str, str] | None = None,
    ) -> None:
        self.op = op
        self.params = params
        self.inputs = inputs
        self.specs = specs
        self.needs_grad = needs_grad
        self.saved = saved
        self.name = name
        self.attrs = attrs
        self.order = clock()

    def __repr__(self) -> str:
        return f"<Node {self.name or ''} {self.op.name if self.op else 'variable'}>"

    @property
    def output(self) -> Entry:
        return Entry(self, 0)

    @property
    def outputs(self) -> list[Entry]:
        """Every output, hidden ones included."""
        return [Entry(self, index) for index in range(self.op.count_outputs(self.params) if self.op else 1)]

    def argument(self, name: str) -> Any:
        """The entry of the input of this name, or else the value of the parameter."""
        assert self.op is not None
        names = self.op.input_names(self.params)
        return self.inputs[names.index(name)] if name in names else getattr(self.params, name)


class Entry(NamedTuple):
    """One output of a node. Where nodes have specs, arithmetic on entries builds new nodes, with broadcasting."""

    node: Node
    slot: int

    @property
    def spec(self) -> Spec:
        return self.node.specs[self.slot]

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def needs_grad(self) -> bool:
        return self.node.needs_grad

    @property
    def is_zero(self) -> bool:
        """Whether it is made by `zeros`, as is the head gradient of an output that no gradient reached."""
        return self.node.op is not None and self.node.op.name == "_zeros"

    def reshape(self, shape: Shape) -> Entry:
        return self if shape == self.shape else apply("_view", self, shape=shape)

    def astype(self, dtype: DType) -> Entry:
        return self if dtype == self.dtype else apply("Cast", self, dtype=dtype)

    def __neg__(self) -> Entry:
        return apply("negative", self)

    def __add__(self, other: Entry | float) -> Entry:  # type: ignore[override]
        return self._combine("broadcast_add", "_plus_scalar", other)

    def __sub__(self, other: Entry | float) -> Entry:
        return self._combine("broadcast_sub", "_minus_scalar", other)

    def __mul__(self, other: Entry | float) -> Entry:  # type: ignore[override]
        return self._combine("broadcast_mul", "_mul_scalar", other)

    def __truediv__(self, other: Entry | float) -> Entry:
        return self._combine("broadcast_div", "_div_scalar", other)

    def __pow__(self, other: Entry | float) -> Entry:
        return self._combine("broadcast_power", "_power_scalar", other)

    def __radd__(self, number: float) -> Entry:
        return apply("_plus_scalar", self, scalar=number)

    def __rsub__(self, number: float) -> Entry:
        return apply("_rminus_scalar", self, scalar=number)

    def __rmul__(self, number: float) -> Entry:  # type: ignore[override]
        return apply("_mul_scalar", self, scalar=number)

    def __rtruediv__(self, number: float) -> Entry:
        return apply("_rdiv_scalar", self, scalar=number)

    def __rpow__(self, number: float) -> Entry:
        return apply("_rpower_scalar", self, scalar=number)

    def _combine(self, with_array: str, with_number: str, other: Entry | float) -> Entry:
        return apply(with_array, self, other) if isinstance(other, Entry) else apply(with_number, self, scalar=other)


def typed_node(op: Operator, params: Params, inputs: Sequence[Entry], ctx: Context, name: str | None = None) -> Node:
    """A node whose specs follow from those of its inputs."""
    try:
        specs = infer_specs(op, params, [entry.spec for entry in inputs], ctx)
    except MXNetError as error:
        raise error.within(op.name, name) from None
    return Node(op, params, tuple(inputs), specs, any(entry.node.needs_grad for entry in inputs), name=name)


def apply(operator: str, /, *inputs: Entry, **params: Any) -> Any:
    """Add a node to a graph that has specs, as an FGradient does. Returns its output, or a list if it has several.

    An operand may be an entry. An operator without inputs needs `ctx`.
    """
    op = get_op(operator)
    operands = [name for name in op.operand_names if isinstance(params.get(name), Entry)]
    entries = [*inputs, *(params[name] for name in operands)]
    params.update(dict.fromkeys(operands, ARRAY))
    if op.variadic:
        params["num_args"] = len(inputs)
    traced = {param.name: value for param in op.value_params if type(value := params.get(param.name)) is Traced}
    params.update({name: v.number if name in traced else v.seen() for name, v in params.items() if type(v) is Traced})
    node = typed_node(op, op.parse(params), entries, entries[0].spec.ctx if entries else params["ctx"])
    node.saved = traced
    outputs = node.outputs[: op.count_visible_outputs(node.params)]
    return outputs[0] if len(outputs) == 1 else outputs


def zeros(spec: Spec) -> Entry:
    return apply("_zeros", shape=spec.shape, dtype=spec.dtype, ctx=spec.ctx)


def variable(spec: Spec, needs_grad: bool = False, name: str | None = None) -> Entry:
    return Node(None, specs=(spec,), needs_grad=needs_grad, name=name).output


def post_order(heads: Iterable[Entry]) -> list[Node]:
    """The nodes that `heads` depend on, depth first, each after its inputs: MXNet's order of arguments and of JSON."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Any]] = [(None, iter(heads))]
    while stack:
        node, remaining = stack[-1]
        for source, _ in remaining:
            if source not in seen:
                seen.add(source)
                stack.append((source, iter(source.inputs)))
                break
        else:
            stack.pop()
            if node is not None:
                order.append(node)
    return order
