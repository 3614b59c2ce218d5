"""A recorded call's gradient as a function: its FGradient runs once, and the nodes it builds become straight code."""

import collections
import functools
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend, backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.gradient import input_gradients
from mxsample.engine.graph import Entry, Node, post_order, variable
from mxsample.engine.kernels.codegen import listed
from mxsample.engine.params import NUMBER, REAL, Param, Params
from mxsample.engine.prepare import Prepared, prepare, values_of
from mxsample.engine.regions.chains import Chain, chained
from mxsample.engine.registry import get_op
from mxsample.engine.spec import Shape
from mxsample.engine.straight_code import StraightCode, prepared_for
from mxsample.engine.traced import Formula, Trace, Traced
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.sparse_sums import DENSEST, SMALLEST_BYTES, SparseSum
from mxsample.ndarray.tape import is_tracked


def recorded_params(call: EagerCall, values: Sequence[Any]) -> Params:
    """The parameters of one use of a prepared call."""
    return Params(**vars(call.params) | {p.name: value for p, value in zip(call.op.value_params, values, strict=True)})


class Pullback:
    """The gradient of one call, for the inputs in the bit mask `wanted`, from the head gradients that are `present`.

    `run(arrays, values, heads, inputs)` takes what the call saved and returns a gradient, as an array or a SparseSum,
    for each entry of `inputs` that is wanted. `needed` says which of the saved arrays it reads. If `fixes_values`, it
    is right only for the values that it was made with.
    """

    def __init__(self, call: EagerCall, wanted: int, values: Sequence[Any], present: Sequence[bool]) -> None:
        self.cls = call.cls
        inputs = [variable(spec, bool(wanted >> index & 1)) for index, spec in enumerate(call.inputs)]
        trace = Trace()
        params = recorded_params(call, [trace.value(index, value) for index, value in enumerate(values)])
        node = Node(call.op, params, inputs, call.outputs, needs_grad=True)
        heads = [variable(spec) if given else None for spec, given in zip(call.outputs, present, strict=True)]
        self.saved, self.heads = [*inputs, *node.outputs], heads
        place = {entry: index for index, entry in enumerate(inputs)}
        self.results = [(place[entry], gradient) for entry, gradient in input_gradients(node, heads)]
        node.inputs = ()  # Its outputs are saved, never computed again.
        roots = [gradient for _, gradient in self.results if gradient is not None]
        self.steps = [
            (step, prepared_for(step)) for step in post_order(roots) if step.op is not None and step is not node
        ]
        read = {*roots, *(entry for step, _ in self.steps for entry in step.inputs)}
        self.needed = [index for index, entry in enumerate(self.saved) if entry in read]
        uses = collections.Counter([*roots, *(entry for step, _ in self.steps for entry in step.inputs)])
        self._sparse = {root for root in roots if uses[root] == 1 and _is_sparse(root.node)}
        self.fixes_values = trace.saw_values
        backend = backend_of(call.outputs[0].ctx)
        self.run = backend.guard(self._generate(backend))

    def _generate(self, backend: Backend) -> Any:
        names = {entry: f"arrays[{index}]" for index, entry in enumerate(self.saved)}
        code = StraightCode(backend, names | {head: f"heads[{i}]" for i, head in enumerate(self.heads) if head})

        def values_for(step: Node) -> list[str]:
            return [f"{code.constant(how)}(values)" if how else code.constant(value) for how, value in _values_of(step)]

        # On a gpu a launch costs more than the work of a small step.
        kept = [gradient for _, gradient in self.results if gradient is not None]
        for item in chained(self.steps, kept) if backend.ctx.device_type == "gpu" else self.steps:
            if isinstance(item, Chain):
                values = [values_for(step)[place] for place, step in item.values]
                code.call(item.kernel, [*code.arrays(item.inputs), *values, *code.arrays(item.outputs)])
            elif item[0].output in self._sparse:
                code.assign(item[0].output, _sparse_sum(code, *item))
            else:
                code.run(*item, values_for(item[0]))
        pairs = [f"(inputs[{index}], {gradient and code.names[gradient]})" for index, gradient in self.results]
        return code.function("pull_back", ["arrays", "values", "heads", "inputs"], f"({listed(pairs)})")

    def run_recorded(
        self, arrays: Sequence[ArrayBase], values: Sequence[Any], heads: Sequence[Any], inputs: Sequence[Entry]
    ) -> list[Any]:
        """`run`, on NDArrays and through eager calls, so that the gradient is itself recorded."""
        known: dict[Entry | None, Any] = dict(zip((*self.saved, *self.heads), (*arrays, *heads), strict=True))
        for step, prepared in self.steps:
            call = EagerCall(prepared, self.cls)
            own_values = tuple(formula(values) if formula else value for formula, value in _values_of(step))
            results = call.run([known[entry] for entry in step.inputs], own_values)
            known.update(zip(step.outputs, results if isinstance(results, list) else [results], strict=False))
        return [(inputs[index], None if gradient is None else known[gradient]) for index, gradient in self.results]


def _is_sparse(node: Node) -> bool:
    """Whether a step scatters a few values into a large array of zeros, and can add them to another instead."""
    op, result = node.op, node.specs[0]
    if op is None or "add" not in op.requests or op.value_params or op.resources or len(node.specs) > 1:
        return False
    touched = sum(entry.spec.size for entry in node.inputs)
    return result.nbytes >= SMALLEST_BYTES and 0 < touched <= DENSEST * result.size


def _sparse_sum(code: StraightCode, step: Node, prepared: Prepared) -> str:
    adding = prepare(prepared.op, step.params, prepared.inputs, prepared.outputs, ("add",))
    inputs = code.arrays(step.inputs)
    by_rows = step.op is get_op("_backward_take") and step.params.axis == 0
    rows = inputs[1] if by_rows and step.params.mode not in ("clip", "wrap") else None
    kind, spec, kernel = map(code.constant, (SparseSum, step.specs[0], adding.kernel))
    return f"{kind}({spec}, {kernel}, ({listed(inputs)}), {rows})"


def _values_of(step: Node) -> Iterator[tuple[Formula | None, Any]]:
    """For each value of a step: how it follows from the values of the recorded call, if it does; and what it is now."""
    assert step.op is not None
    for param, value in zip(step.op.value_params, values_of(step.op, step.params), strict=True):
        traced = value if type(value) is Traced else (step.saved or {}).get(param.name)
        if traced is None:
            yield None, value
        elif param.kind is NUMBER or (param.kind is REAL and traced.__class__ is float):
            yield traced.formula, value
        else:
            yield functools.partial(_parsed, param, traced.formula), value


def _parsed(param: Param, formula: Formula, values: Sequence[Any]) -> Any:
    return param.parse(formula(values))


class _Resized(Pullback):
    """An elementwise call's, from that of another shape: the same code, with other shapes and kernels as constants."""

    def __init__(self, other: Pullback, *arguments: Any) -> None:
        self.needed, self.results, self.fixes_values, self._arguments = other.needed, other.results, False, arguments
        shape, size, scope = arguments[0].outputs[0].shape, arguments[0].outputs[0].size, dict(other.run.__globals__)
        for name, value in scope.items():
            scope[name] = (
                shape if value.__class__ is tuple else value.at_size(size) if hasattr(value, "at_size") else value
            )
        self.run = types.FunctionType(other.run.__code__, scope)

    def run_recorded(self, *arguments: Any) -> list[Any]:
        return Pullback(*self._arguments).run_recorded(*arguments)


def _is_flat(call: EagerCall | Prepared, shape: Shape) -> bool:
    """Whether it only applies a formula to arrays of this shape."""
    return bool(call.op.elementwise and call.op.formula) and all(
        s.shape == shape for s in (*call.inputs, *call.outputs)
    )


_pullbacks: BoundedCache[Pullback] = BoundedCache(8192)


def _make(call: EagerCall, wanted: int, values: Sequence[Any], present: tuple[bool, ...]) -> Pullback:
    origin, result = getattr(call, "_origin", None), call.outputs[0]
    if origin is None or result.size < 2 or result.ctx.device_type == "gpu" or not _is_flat(call, result.shape):
        return Pullback(call, wanted, values, present)
    key = ("any shape", origin[0], wanted, present)
    if other := _pullbacks.get(key):
        return _Resized(other, call, wanted, values, present)
    pullback = Pullback(call, wanted, values, present)
    resizes = all(
        _is_flat(step, result.shape) and (hasattr(step.kernel, "at_size") or isinstance(step.kernel, np.ufunc))
        for _, step in pullback.steps
    )
    return _pullbacks.put(key, pullback) if resizes and not pullback.fixes_values else pullback


def pullback_of(call: EagerCall, wanted: int, values: Sequence[Any], present: tuple[bool, ...]) -> Pullback:
    key: tuple[Any, ...] = (call, wanted, present)
    pullback = _pullbacks.get(key) or _pullbacks.put(key, _make(call, wanted, values, present))
    if pullback.fixes_values:
        key += tuple(values)
        pullback = _pullbacks.get(key) or _pullbacks.put(key, Pullback(call, wanted, values, present))
    return pullback


def check_has_no_gradient(array: ArrayBase) -> None:
    """Call before another library computes with an array, since its result would silently be a constant.

    What is recorded but passes no gradient on, such as a discrete draw, is allowed.
    """
    pending, seen = [array._entry] if is_tracked(array) and array._spec.dtype.kind == "f" else [], set()
    while pending:
        node, slot = entry = pending.pop()  # type: ignore[misc]
        if entry in seen or (node.op is not None and node.saved is None):
            continue
        seen.add(entry)
        sources = _differentiable_inputs(node, slot)
        if sources is None:
            raise ArgumentError(
                "a recorded array cannot be read as plain numbers, since its gradient would be lost: use a function "
                "of nd or mx.np (stack, for a list of arrays), or call detach() or asnumpy() on it first"
            )
        pending += sources


def _differentiable_inputs(node: Node, slot: int) -> list[Any] | None:
    """The inputs that get a gradient from an output. None for a variable, and where only backward could tell."""
    if node.op is None or node.saved[0].__class__ is not EagerCall:
        return None
    present = tuple(index == slot for index in range(len(node.specs)))
    try:
        results = pullback_of(node.saved[0], node.saved[1], node.saved[2], present).results
    except MXNetError:
        return None
    return [node.inputs[index] for index, gradient in results if gradient is not None]
