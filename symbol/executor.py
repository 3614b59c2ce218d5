"""Executor: a graph bound to arrays, which runs forward and backward through a plan made once."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import Entry, Node, clock, post_order
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ndarray.backward import filled
from mxsample.ndarray.base import ArrayBase, as_array, check_writable, view_of, wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tape import GRADIENT_REQUESTS
from mxsample.symbol.arguments import GradRequests, NamedArrays, requests_for
from mxsample.symbol.nodes import split_variables
from mxsample.symbol.plan.lowering import lower
from mxsample.symbol.plan.plan import Plan, Target
from mxsample.symbol.plan.report import describe

if TYPE_CHECKING:
    from mxsample.symbol.symbol import Symbol


class Executor:
    """The result of `Symbol.bind`. It shares its arrays with the caller, and each `forward` overwrites `outputs`.

    With `optimize=False` it runs every node as written, which gives the same results more slowly.
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Context,
        args: NamedArrays,
        args_grad: NamedArrays | None = None,
        grad_req: GradRequests = "write",
        aux_states: NamedArrays | None = None,
        *,
        optimize: bool = True,
        reused_outputs: Sequence[NDArray] = (),
    ) -> None:
        if not isinstance(ctx, Context):
            raise ArgumentTypeError(f"bind: ctx is {ctx!r:.100}, but must be a context such as mx.cpu()")
        self._symbol, self._ctx, self._backend, self._optimize = symbol, ctx, backend_of(ctx), optimize
        nodes = post_order(symbol._entries)
        self._arguments, self._states = split_variables(nodes)
        self._has_modes = any(node.op and node.op.uses_train_mode for node in nodes)
        try:
            self.arg_arrays: list[NDArray] = self._gather("args", args, self._arguments)
            self.aux_arrays: list[NDArray] = self._gather("aux_states", aux_states or {}, self._states)
            self.grad_arrays: list[Any] = self._gather("args_grad", args_grad or {}, self._arguments, optional=True)
            self._grad_reqs = requests_for(grad_req, _names(self._arguments))
            self._learned = self._check_gradients()
        except MXNetError as error:
            raise error.within("bind") from None
        self.outputs: list[NDArray] = []
        self._reused_outputs = reused_outputs
        self._plans: dict[bool, Plan] = {}
        self._default_mode = self._has_modes and bool(self._learned)
        self._plan(self._default_mode)
        self._written_forward = [array._stamp for array in (*self.outputs, *self.aux_arrays)]
        self._written_backward = [gradient._stamp for gradient, _ in self._learned.values()]
        self._ran: Plan | None = None
        self._has_ones: Plan | None = None

    def _gather(self, what: str, given: Any, variables: Sequence[Node], optional: bool = False) -> list[Any]:
        names = _names(variables)
        if isinstance(given, Mapping):
            given = [given.get(name) for name in names]
        if not isinstance(given, list | tuple):
            raise ArgumentTypeError(f"{what} is {given!r:.100}, but must be a list or a dict of arrays")
        if len(given) != len(names):
            raise ArgumentError(f"{what} has {len(given)} arrays, but must have {len(names)}: {', '.join(names):.500}")
        arrays = []
        for name, value in zip(names, given, strict=True):
            if value is None and not optional:
                raise ArgumentError(f"{what} has no array for {name!r}")
            if what != "args" and not isinstance(value, ArrayBase | None):
                raise ArgumentTypeError(f"{what} has {value!r:.100} for {name!r}, but it is written: pass an NDArray")
            array = None if value is None else as_array(NDArray, value, self._ctx, name)
            if array is not None and array._spec.ctx is not self._ctx:
                raise ArgumentError(f"{name!r} in {what} is on {array._spec.ctx}, but the graph is on {self._ctx}")
            arrays.append(array)
        return arrays

    def _check_gradients(self) -> dict[Node, tuple[NDArray, str]]:
        learned = {}
        rows = zip(self._arguments, self.arg_arrays, self.grad_arrays, self._grad_reqs, strict=True)
        for node, array, gradient, request in rows:
            if request not in GRADIENT_REQUESTS:
                raise ArgumentError(f"grad_req is {request!r} for {node.name!r}, but must be 'write', 'add' or 'null'")
            if gradient is not None and request != "null":
                if (gradient._spec.shape, gradient._spec.dtype) != (array._spec.shape, array._spec.dtype):
                    raise ArgumentError(f"the gradient of {node.name!r} is {gradient._spec}, but must be {array._spec}")
                check_writable(gradient)
                learned[node] = gradient, request
        return learned

    def _plan(self, is_train: bool) -> Plan:
        bound = dict(zip((*self._arguments, *self._states), (*self.arg_arrays, *self.aux_arrays), strict=True))
        entries = self._symbol._entries
        typed = lower(entries, {node: array._spec for node, array in bound.items()}, self._learned, self._ctx, is_train)
        results = [Entry(typed[node], slot) for node, slot in entries]
        if not self.outputs:
            reused: Sequence[NDArray | None] = self._reused_outputs or [None] * len(results)
            outputs = [self._resized(old, entry.shape, entry.dtype) for old, entry in zip(reused, results, strict=True)]
            self.outputs = [output.as_np_ndarray() for output in outputs] if self._symbol._is_numpy else outputs

        # Variables that were given one gradient array, as tied weights are, put their sum in it.
        takers: dict[int, list[Node]] = {}
        for node, (gradient, _) in self._learned.items():
            takers.setdefault(id(gradient), []).append(node)
        buffers = [self._learned[nodes[0]] for nodes in takers.values()]
        sharers = Counter(id(array._stamp) for array in (*bound.values(), *(gradient for gradient, _ in buffers)))
        targets = [
            Target(gradient._data, [typed[node] for node in nodes], request, sharers[id(gradient._stamp)] == 1)
            for nodes, (gradient, request) in zip(takers.values(), buffers, strict=True)
        ]
        plan = self._plans[is_train] = Plan(
            self._backend,
            [node for node in typed.values() if node.op is not None],
            {typed[node]: array._data for node, array in bound.items()},
            [(entry, output._data) for entry, output in zip(results, self.outputs, strict=True)],
            targets,
            self._optimize,
        )
        return plan

    def _resized(self, array: NDArray | None, shape: Shape, dtype: Any) -> Any:
        """`array` or the start of its memory in this shape, or zeros if there is too little of it."""
        if array is not None and array._spec.shape == shape:
            return array
        if array is not None and math.prod(shape) <= array._spec.size:
            return view_of(type(array), array, array._data.reshape(-1)[: math.prod(shape)].reshape(shape))
        spec = spec_of(shape, dtype, self._ctx)
        self._backend.check_fits(spec)
        return wrap(NDArray if array is None else type(array), filled(spec, 0), self._ctx)

    @cached_property
    def arg_dict(self) -> dict[str, NDArray]:
        return _by_name(_names(self._arguments), self.arg_arrays)

    @cached_property
    def grad_dict(self) -> dict[str, Any]:
        """The gradient array of each argument, or None for one that has none."""
        return _by_name(_names(self._arguments), self.grad_arrays)

    @cached_property
    def aux_dict(self) -> dict[str, NDArray]:
        return _by_name(_names(self._states), self.aux_arrays)

    @cached_property
    def output_dict(self) -> dict[str, NDArray]:
        return _by_name(self._symbol.list_outputs(), self.outputs)

    def forward(self, /, is_train: bool = False, **inputs: Any) -> list[NDArray]:
        """Copy `inputs` into the arguments of those names, run the graph, and return `outputs`.

        `is_train` switches Dropout on. Samplers draw anew in either mode.
        """
        if inputs:
            self._assign("forward", [(name, self.arg_dict.get(name), value) for name, value in inputs.items()])
        mode = self._has_modes and bool(is_train)
        plan = self._plans.get(mode) or self._plan(mode)
        self._ran, now = None, clock()
        for stamp in self._written_forward:
            stamp[0] = now
        plan.forward()
        self._ran = plan
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Write or add the gradients of the last `forward` to the gradient arrays. It may be repeated.

        `out_grads` is an array, a list or a dict by output name. None, for one output or for all, means ones. Losses
        and blocked outputs ignore theirs, and at the end of a list may be left off.
        """
        plan = self._ran
        if plan is None:
            raise MXNetError("backward: run forward first, with no error")
        if out_grads is not None or self._has_ones is not plan:
            self._set_heads(plan, out_grads)
        now = clock()
        for stamp in self._written_backward:
            stamp[0] = now
        plan.backward()

    def _set_heads(self, plan: Plan, out_grads: Any) -> None:
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads.get(name) for name in self._symbol.list_outputs()]
        given = [None] * len(plan.heads) if out_grads is None else out_grads
        given = given if isinstance(given, list | tuple) else [given]
        if len(given) > len(plan.heads) or any(head is not None for head in plan.heads[len(given) :]):
            raise ArgumentError(f"backward: there are {len(plan.heads)} outputs but {len(given)} head gradients")
        self._has_ones = None
        for index, (head, gradient) in enumerate(zip(plan.heads, given, strict=False)):
            if head is not None and gradient is None:
                self._backend.guard(head.fill)(1)
            elif head is not None:
                self._copy(head, self._source("backward", f"head gradient {index}", head.shape, gradient))
        self._has_ones = plan if out_grads is None else None

    def _source(self, caller: str, name: str, shape: Shape, value: Any) -> Array:
        source = as_array(NDArray, value, self._ctx, name, exact=True)
        data, spec = source._data, source._spec
        if spec.shape != shape and not spec.size == math.prod(shape) == 1:
            raise ArgumentError(f"{caller}: {name} has shape {spec.shape}, but must have shape {shape}")
        if spec.ctx is not self._ctx:
            data = self._backend.from_host(backend_of(spec.ctx).to_host(data))
        return data if spec.shape == shape else data.reshape(shape)

    def _copy(self, target: Array, source: Array) -> None:
        quiet_context().run(self._backend.guard(target.__setitem__), ..., source)

    def _assign(self, caller: str, assignments: Sequence[tuple[str, NDArray | None, Any]]) -> None:
        """Copy values into bound arrays, once they have all been checked."""
        copies = []
        for name, target, value in assignments:
            if target is None:
                raise _UnknownArgumentError(f"{caller}: there is no {name!r} among {', '.join(self.arg_dict):.500}")
            check_writable(target)
            copies.append((target, self._source(caller, name, target._spec.shape, value)))
        for target, source in copies:
            target._stamp[0] = clock()
            self._copy(target._data, source)

    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy arrays into the arguments and auxiliary states of the same names, converting their dtypes."""
        pairs = ((self.arg_dict, arg_params), (self.aux_dict, aux_params or {}))
        assignments = [(name, own.get(name), value) for own, given in pairs for name, value in given.items()]
        self._assign("copy_params_from", [row for row in assignments if row[1] is not None or not allow_extra_params])

    def reshape(self, /, partial_shaping: bool = False, allow_up_sizing: bool = False, **shapes: Any) -> Executor:
        """An executor of the same graph for other shapes, which shares this one's arrays and so must not run with it.

        `partial_shaping` lets arguments that were not named change shape too. `allow_up_sizing` lets an array grow; it
        then becomes a new array of zeros.
        """
        old = self.arg_dict | self.aux_dict
        partial = self._symbol.infer_shape_partial(**shapes)
        found = dict(zip(old, (*partial[0], *partial[2]), strict=True))
        open_shapes = {name: array._spec.shape for name, array in old.items() if not found[name] and name not in shapes}
        arg_shapes, _, aux_shapes = self._symbol.infer_shape(**open_shapes, **shapes)
        if arg_shapes is None:
            raise ArgumentError("reshape: the shapes given do not determine the others")
        new = dict(zip(old, (*arg_shapes, *aux_shapes), strict=True))
        for name, array in old.items():
            change = f"reshape: {name!r} would go from shape {array._spec.shape} to {new[name]}"
            if new[name] != array._spec.shape and not (partial_shaping or name in shapes):
                raise ArgumentError(f"{change}: name it, or pass partial_shaping=True")
            if math.prod(new[name]) > array._spec.size and not allow_up_sizing:
                raise ArgumentError(f"{change}: pass allow_up_sizing=True to allocate it anew")

        def resized(arrays: Mapping[str, Any]) -> list[Any]:
            return [a if a is None else self._resized(a, new[name], a._spec.dtype) for name, a in arrays.items()]

        return Executor(
            self._symbol,
            self._ctx,
            resized(self.arg_dict),
            resized(self.grad_dict),
            self._grad_reqs,
            resized(self.aux_dict),
            optimize=self._optimize,
            reused_outputs=self.outputs,
        )

    def debug_str(self) -> str:
        """The plan, a line for each step, and the memory that it holds beside the bound arrays."""
        return describe(self._ran or self._plans[self._default_mode])


class _UnknownArgumentError(ArgumentError, TypeError):
    """MXNet raises TypeError for this in `forward`, and ValueError in `copy_params_from`."""


def _names(variables: Sequence[Node]) -> list[str]:
    return [str(node.name) for node in variables]


def _by_name(names: Sequence[str], arrays: Sequence[Any]) -> dict[str, Any]:
    named = dict(zip(names, arrays, strict=True))
    for name, array in zip(names, arrays, strict=True):
        if named[name] is not array:
            raise ArgumentError(f"two arrays are named {name!r}: give their nodes different names, or use the list")
    return named
