"""Executor: a graph bound to arrays, which runs forward and backward through a plan made once."""

from __future__ import annotations

import math
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.cpu.copying import copy_into
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import Node, clock, post_order
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.engine.state import current_state
from mxsample.ndarray.backward import filled
from mxsample.ndarray.base import ArrayBase, as_array, view_of, wrap
from mxsample.ndarray.memory import note_write, overlapping
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tape import GRADIENT_REQUESTS, begin_write, check_writable, is_tracked
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.trees import as_list
from mxsample.symbol.arguments import GradRequests, NamedArrays, requests_for
from mxsample.symbol.nodes import split_variables
from mxsample.symbol.plan.binding import Binding, Target
from mxsample.symbol.plan.graphs import Graph
from mxsample.symbol.plan.lowering import Pure, lower, typed
from mxsample.symbol.plan.plan import Plan
from mxsample.symbol.plan.report import describe

if TYPE_CHECKING:
    from mxsample.symbol.symbol import Symbol


_ONE_FOR_EACH = "pass the inputs to forward and use what it returns, or bind an executor for each thread"


class _Run:
    """What one thread's calls write: its outputs, and for each mode the rest of the memory."""

    def __init__(self, outputs: list[NDArray]) -> None:
        self.outputs = outputs
        self.thread: threading.Thread | None = None
        self.bindings: dict[bool, Binding] = {}
        self.finished: Binding | None = None
        """The binding of the last forward, unless that failed."""
        self.finished_at = 0
        self.has_ones: Binding | None = None


class Executor:
    """The result of `Symbol.bind`. It shares its arrays with the caller, and each `forward` overwrites `outputs`.

    Each thread that calls `forward` gets outputs of its own. With `optimize=False` it runs every node as written,
    which gives the same results more slowly.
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
        self._bound = [*self.arg_arrays, *self.aux_arrays]
        self._groups, self._targets = self._gradient_targets()
        self._plans: dict[bool, Plan] = {}
        self._default_mode = self._has_modes and bool(self._learned)
        self._lock = threading.Lock()
        self._latest = self._new_run(self._plan(self._default_mode).pure, reused_outputs)
        self._runs: dict[threading.Thread, _Run] = {}
        self._bind(self._latest, self._default_mode)

    def _gather(self, what: str, given: Any, variables: Sequence[Node], optional: bool = False) -> list[Any]:
        names = _names(variables)
        if isinstance(given, Mapping):
            given = [given.get(name) for name in names]
        if not isinstance(given, list | tuple):
            raise ArgumentTypeError(f"{what} is {given!r:.100}, but must be a list or a dict of arrays")
        if len(given) != len(names):
            raise ArgumentError(f"{what} has {len(given)} arrays, but must have {len(names)}: {', '.join(names):.500}")
        arrays, wide = [], [FLOAT64] * any(getattr(value, "dtype", None) == FLOAT64.type for value in given)
        for name, value in zip(names, given, strict=True):
            if value is None and not optional:
                raise ArgumentError(f"{what} has no array for {name!r}")
            if what != "args" and not isinstance(value, ArrayBase | None):
                raise ArgumentTypeError(f"{what} has {value!r:.100} for {name!r}, but it is written: pass an NDArray")
            array = None if value is None else as_array(NDArray, value, self._ctx, name, beside=wide)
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

    def _gradient_targets(self) -> tuple[list[list[int]], list[Target]]:
        """The arguments, by position, that were given each gradient array, as tied weights share one; and the array."""
        takers: dict[int, list[int]] = {}
        for index, node in enumerate(self._arguments):
            if node in self._learned:
                takers.setdefault(id(self._learned[node][0]), []).append(index)
        buffers = [self._learned[self._arguments[group[0]]] for group in takers.values()]
        shared = overlapping([array._data for array in (*(array for array, _ in buffers), *self._bound)])
        targets = [Target(array._data, request, index not in shared) for index, (array, request) in enumerate(buffers)]
        return list(takers.values()), targets

    def _plan(self, is_train: bool) -> Plan:
        if is_train not in self._plans:
            graph = Graph((node.output for node in (*self._arguments, *self._states)), self._symbol._entries)
            pure = lower(typed(graph, [array._spec for array in self._bound], self._ctx, is_train), self._ctx)
            self._plans[is_train] = Plan(pure, self._groups, [True] * len(pure.outputs), self._optimize)
        return self._plans[is_train]

    def _new_run(self, pure: Pure, reused: Sequence[NDArray | None] = ()) -> _Run:
        reused = reused or [None] * len(pure.outputs)
        outputs = [
            self._resized(old, entry.shape, entry.dtype) for old, entry in zip(reused, pure.outputs, strict=True)
        ]
        return _Run([output.as_np_ndarray() for output in outputs] if self._symbol._is_numpy else outputs)

    def _bind(self, run: _Run, is_train: bool) -> Binding:
        inputs, outputs = ([array._data for array in arrays] for arrays in (self._bound, run.outputs))
        run.bindings[is_train] = Binding(self._plan(is_train), self._backend, inputs, outputs, self._targets)
        return run.bindings[is_train]

    def _take_turn(self, thread: threading.Thread) -> _Run:
        """Make a thread's run the latest. It takes over the last one if no living thread can still be reading that."""
        self._runs = {other: run for other, run in self._runs.items() if other.is_alive()}
        if thread not in self._runs:
            is_taken = self._latest.thread in self._runs
            self._runs[thread] = self._new_run(self._plans[self._default_mode].pure) if is_taken else self._latest
        self._latest = self._runs[thread]
        self._latest.thread = thread
        return self._latest

    def _last_run(self, caller: str) -> _Run:
        latest = self._latest
        if len(self._runs) > 1 and self._runs.get(threading.current_thread(), latest) is not latest:
            raise MXNetError(f"{caller}: another thread has run forward since this one did: {_ONE_FOR_EACH}")
        return latest

    @property
    def outputs(self) -> list[NDArray]:
        """The arrays that `forward` fills."""
        return self._last_run("outputs").outputs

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

    @property
    def output_dict(self) -> dict[str, NDArray]:
        return _by_name(self._symbol.list_outputs(), self.outputs)

    def forward(self, /, is_train: bool = False, **inputs: Any) -> list[NDArray]:
        """Copy `inputs` into the arguments of those names, run the graph, and return `outputs`.

        `is_train` switches Dropout on. Samplers draw anew in either mode.
        """
        if current_state().recording or traces:
            self._check_not_recorded(inputs)
        if not self._lock.acquire(bool(inputs)):  # The other thread may be changing the arguments.
            raise MXNetError(f"forward: another thread is running this executor: {_ONE_FOR_EACH}")
        try:
            if inputs:
                self._assign("forward", [(name, self.arg_dict.get(name), value) for name, value in inputs.items()])
            run, mode = self._latest, self._has_modes and bool(is_train)
            if run.thread is not (thread := threading.current_thread()):
                run = self._take_turn(thread)
            binding = run.bindings.get(mode) or self._bind(run, mode)
            for index in binding.plan.pure.writes:
                self._begin_write(self._bound[index], (*self._arguments, *self._states)[index])
            run.finished, run.finished_at = None, clock()
            for output in run.outputs:
                output._stamp[0] = run.finished_at
            binding.forward()
            run.finished = binding
            return run.outputs
        finally:
            self._lock.release()

    def _check_not_recorded(self, inputs: Mapping[str, Any]) -> None:
        if active_tracer():
            raise MXNetError("forward: mx.jit cannot trace an executor: call the symbol's eval")
        for name, array in (dict(zip(_names(self._arguments), self.arg_arrays, strict=True)) | dict(inputs)).items():
            if isinstance(array, ArrayBase) and is_tracked(array):
                raise MXNetError(
                    f"forward: {name!r} is being recorded, but autograd cannot see into an executor: "
                    "call the symbol's eval, or run forward under autograd.pause()"
                )

    def _begin_write(self, array: NDArray, variable: Node) -> None:
        try:
            begin_write(array)
        except MXNetError as error:
            raise error.within("forward", variable.name) from None

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Write or add the gradients of the last `forward` to the gradient arrays. It may be repeated.

        `out_grads` is an array, a list or a dict by output name. None, for one output or for all, means ones. Losses
        and blocked outputs ignore theirs, and at the end of a list may be left off.
        """
        with self._lock:
            run = self._last_run("backward")
            binding = run.finished
            if binding is None:
                raise MXNetError("backward: run forward first, with no error")
            for index in binding.outputs_read:
                if run.outputs[index]._stamp[0] > run.finished_at:
                    name = self._symbol.list_outputs()[index]
                    raise MXNetError(f"backward needs {name!r}, which was changed after forward: change a copy instead")
            if out_grads is not None or run.has_ones is not binding:
                run.has_ones = None
                self._set_heads(binding, out_grads)
                run.has_ones = binding if out_grads is None else None
            now = clock()
            for gradient, _ in self._learned.values():
                gradient._stamp[0] = now
            binding.backward()

    def _set_heads(self, binding: Binding, out_grads: Any) -> None:
        count = len(self._symbol._entries)
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads.get(name) for name in self._symbol.list_outputs()]
        given = [None] * count if out_grads is None else as_list(out_grads)
        if not max(binding.heads, default=-1) < len(given) <= count:
            raise ArgumentError(f"backward: there are {count} outputs but {len(given)} head gradients")
        for index, head in binding.heads.items():
            if given[index] is None:
                self._backend.guard(head.fill)(1)
            else:
                self._copy(head, self._source("backward", f"head gradient {index}", head.shape, given[index]))

    def _source(self, caller: str, name: str, shape: Shape, value: Any) -> Array:
        source = as_array(NDArray, value, self._ctx, name, exact=True)
        data, spec = source._data, source._spec
        if spec.shape != shape and not spec.size == math.prod(shape) == 1:
            raise ArgumentError(f"{caller}: {name} has shape {spec.shape}, but must have shape {shape}")
        if spec.ctx is not self._ctx:
            data = self._backend.from_host(backend_of(spec.ctx).to_host(data))
        return data if spec.shape == shape else data.reshape(shape)

    def _copy(self, target: Array, source: Array) -> None:
        quiet_context().run(self._backend.guard(copy_into), target, source)

    def _assign(self, caller: str, assignments: Sequence[tuple[str, NDArray | None, Any]]) -> None:
        """Copy values into bound arrays, once they have all been checked."""
        copies = []
        for name, target, value in assignments:
            if target is None:
                raise _UnknownArgumentError(f"{caller}: there is no {name!r} among {', '.join(self.arg_dict):.500}")
            check_writable(target)
            copies.append((target, self._source(caller, name, target._spec.shape, value)))
        for target, source in copies:
            note_write(target)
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
        return describe(finished.plan if (finished := self._latest.finished) else self._plans[self._default_mode])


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
