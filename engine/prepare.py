"""Preparing a call: inference, resources and the compute function run once, and leave a kernel to call many times."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend, backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import Context
from mxsample.engine.cpu.tiling import tiled
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.inference import DTypes, PartialShape, Shapes, is_known, merge_dtypes, merge_shapes
from mxsample.engine.params import ARRAY, Params, Role
from mxsample.engine.registry import Kernel, Operator
from mxsample.engine.resources import TEMP_SPACE, TICKET, Stream, keying_of
from mxsample.engine.spec import Array, Spec, spec_of

MAX_DIMENSIONS = 32

_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
quiet_context = _quiet.copy
"""`quiet_context().run(kernel, ...)` runs without NumPy's floating-point warnings, at a tenth of errstate's cost."""


@dataclass(eq=False)
class Call:
    """What a compute function is told. `inputs` has the arrays, then the operands given as arrays, but not the key."""

    op: Operator
    params: Params
    inputs: tuple[Spec, ...]
    outputs: tuple[Spec, ...]
    requests: tuple[str, ...]
    backend: Backend
    keying: int = TICKET
    late_refusals: list[str] = field(default_factory=list)
    """A compute function adds the name of each input that its kernel refuses only after writing: see `refuses_late`."""

    @property
    def xp(self) -> Any:
        """NumPy or CuPy."""
        return self.backend.xp

    @property
    def output(self) -> Spec:
        return self.outputs[0]

    def input(self, name: str) -> Spec | None:
        """The spec of the input or operand of this name, or None if the call has no such array."""
        return dict(zip(self.op.input_names(self.params), self.inputs, strict=False)).get(name)


def wrapped(wrap: Callable[..., Any], *kernels: Any) -> Any:
    """`wrap(*kernels)`, which has `at_size` for new shapes (see ndarray/families.py) if they all have it."""
    kernel = wrap(*kernels)
    if all(hasattr(each, "at_size") for each in kernels):
        kernel.at_size = lambda size: wrap(*[each.at_size(size) for each in kernels])
    return kernel


def _infer(op: Operator, params: Params, rule: Any, merge: Any, inputs: Any, outputs: Any) -> tuple[Any, Any]:
    count = len(inputs) - op.is_keyed(params)
    concluded_inputs, concluded_outputs = rule(params, inputs[:count], outputs)
    merged = list(inputs)
    for index, (known, concluded) in enumerate(zip(inputs[:count], concluded_inputs, strict=True)):
        if known is concluded:
            continue
        try:
            merged[index] = merge(known, concluded)
        except MXNetError as error:
            raise type(error)(f"{op.input_names(params)[index]} is {known}, but must be {concluded}") from None
    return merged, [merge(*pair) for pair in zip(outputs, concluded_outputs, strict=True)]


def infer_shapes(op: Operator, params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    """Apply the operator's shape rule to partial knowledge. A key's shape passes through untouched."""
    return _infer(op, params, op.infer_shape, merge_shapes, inputs, outputs)


def infer_types(op: Operator, params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """Apply the operator's type rule to partial knowledge. A key's dtype passes through untouched."""
    return _infer(op, params, op.infer_type, merge_dtypes, inputs, outputs)


def structure_of(op: Operator, params: Params) -> tuple[Hashable, ...]:
    """All of the parameters that a prepared call may depend on."""
    structure = [
        value if param.role is Role.STRUCTURE else value.__class__
        for param in op.param_named.values()
        for value in [getattr(params, param.name)]
    ]
    return (op, getattr(params, "is_train", None), *structure)


def values_of(op: Operator, params: Params) -> tuple[Any, ...]:
    return tuple([getattr(params, param.name) for param in op.value_params])


def in_mode(op: Operator, params: Params, is_train: bool) -> Params:
    """The parameters of a call made in train or in predict mode."""
    return Params(**{**vars(params), "is_train": is_train}) if op.uses_train_mode else params


_inferred: BoundedCache[tuple[Spec, ...]] = BoundedCache(4096)


def infer_specs(op: Operator, params: Params, inputs: Sequence[Spec], ctx: Context) -> tuple[Spec, ...]:
    """The specs of every output of a call on `ctx`."""
    key = (structure_of(op, params), ctx, *inputs)
    return _inferred.get(key) or _inferred.put(key, _infer_specs(op, params, inputs, ctx))


def _infer_specs(op: Operator, params: Params, inputs: Sequence[Spec], ctx: Context) -> tuple[Spec, ...]:
    names = op.input_names(params)
    if len(names) != len(inputs):
        raise ArgumentTypeError(f"it takes {len(names)} arrays ({', '.join(names)}), but got {len(inputs)}")
    for name, spec in zip(names, inputs, strict=True):
        if spec.ctx is not ctx:
            raise ArgumentError(f"{name} is on {spec.ctx}, but the call is on {ctx}: move it with as_in_context")
    unknown = [None] * op.count_outputs(params)
    _, shapes = infer_shapes(op, params, [spec.shape for spec in inputs], unknown)
    _, dtypes = infer_types(op, params, [spec.dtype for spec in inputs], unknown)
    return tuple([result_spec(shape, dtype, ctx) for shape, dtype in zip(shapes, dtypes, strict=True)])


def result_spec(shape: PartialShape, dtype: DType | None, ctx: Context) -> Spec:
    """The spec of an output, once inference has said all that it can."""
    if not is_known(shape) or dtype is None:
        raise ArgumentError(f"the result's {'shape' if dtype is not None else 'dtype'} is not determined: pass it")
    if len(shape) > MAX_DIMENSIONS:
        raise ArgumentError(f"the result would have {len(shape)} dimensions, and the limit is {MAX_DIMENSIONS}")
    return spec_of(shape, dtype, ctx)


class Prepared:
    """A call that is ready to run on any arrays of its specs, with any values of its VALUE parameters."""

    def __init__(self, op: Operator, params: Params, inputs: Sequence[Spec], outputs: Sequence[Spec], requests: Any):
        self.op, self.backend, self.keyed = op, backend_of(outputs[0].ctx), op.is_keyed(params)
        resources = op.requested_resources(params)
        self.draws = op.is_random and bool(resources)
        self.temp = (self.backend.temp,) if TEMP_SPACE in resources else ()
        self._requests = requests
        self._honoured = tuple([request if request in op.requests else "write" for request in requests])
        self._operands = [index for index, value in enumerate(values_of(op, params)) if value is ARRAY]
        self._num_arrays = len(inputs) - self.keyed - len(self._operands)
        self._compute(params, inputs, outputs)

    def resized(self, params: Params, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> Prepared:
        """This call for other shapes. `params` may differ only in `shape` or `size`."""
        other = object.__new__(Prepared)
        other.__dict__.update(self.__dict__)
        other._compute(params, inputs, outputs)
        return other

    def _compute(self, params: Params, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> None:
        """All that depends on shapes."""
        op, backend = self.op, self.backend
        for spec in outputs:
            backend.check_fits(spec)
        self.params, self.inputs, self.outputs = params, tuple(inputs), tuple(outputs)
        arrays, keying = (self.inputs[:-1], keying_of(inputs[-1], outputs[0])) if self.keyed else (self.inputs, TICKET)
        self.call = Call(op, params, arrays, self.outputs, self._honoured, backend, keying)
        self.refuses_late = op.refuses_late if isinstance(op.refuses_late, bool) else op.refuses_late(self.call)

        compute = op.compute_on(backend.ctx)
        # Samplers, operators that have formulas, and whatever asks for temp space, use the threads themselves.
        self.kernel = compute(self.call) if op.is_random or op.formula or self.temp else tiled(self.call, compute)
        self.refuses_late |= bool(self.call.late_refusals)
        if self._honoured != self._requests:
            self.kernel = self._supply_requests(self.kernel, self._requests)
        self.kernel = observed(self.call, self.kernel)

    def _supply_requests(self, kernel: Kernel, requests: Sequence[str]) -> Kernel:
        """Honour "add" and "null" for a kernel that only writes, by letting it write elsewhere."""
        first = self._num_arrays + len(self.op.value_params)
        diverted = [
            (first + index, spec, request == "add")
            for index, (spec, request) in enumerate(zip(self.outputs, requests, strict=True))
            if request not in self.op.requests
        ]
        empty, add = self.backend.empty, self.backend.xp.add

        def run(*arguments: Any) -> None:
            redirected = list(arguments)
            for position, spec, _ in diverted:
                redirected[position] = empty(spec.shape, spec.dtype)
            kernel(*redirected)
            for position, _, adds in diverted:
                if adds:
                    add(arguments[position], redirected[position], arguments[position])

        return run

    def arrange(self, inputs: Sequence[Any], values: Sequence[Any]) -> list[Any]:
        """The kernel's arguments before its outputs: operand arrays move to their parameters' places."""
        arguments = [*inputs[: self._num_arrays], *values]
        for source, place in enumerate(self._operands, self._num_arrays):
            arguments[self._num_arrays + place] = inputs[source]
        return arguments

    def stream(self, inputs: Sequence[Array]) -> Stream:
        """The stream of the call's key, or else of a new ticket."""
        if self.keyed:
            return 0, inputs[-1], self.call.keying
        return generator.take(), self.backend.no_keys, TICKET

    def run(self, inputs: Sequence[Array], values: Sequence[Any], outputs: Sequence[Array]) -> None:
        resources = (self.stream(inputs), *self.temp) if self.draws else self.temp
        try:
            quiet_context().run(self.backend.guard(self.kernel), *self.arrange(inputs, values), *outputs, *resources)
        except MXNetError as error:
            raise error.within(self.op.name) from None


class TooLarge(Prepared):
    """A call whose results do not fit in memory. It can still be traced, since a fused kernel need not store them."""

    def _compute(self, params: Params, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> None:
        self.params, self.inputs, self.outputs, self.refuses_late = params, tuple(inputs), tuple(outputs), False
        keying = keying_of(inputs[-1], outputs[0]) if self.keyed else TICKET
        arrays = self.inputs[: len(inputs) - self.keyed]
        self.call = Call(self.op, params, arrays, self.outputs, self._honoured, self.backend, keying)
        self.kernel = lambda *arguments: list(map(self.backend.check_fits, outputs))


observers: list[Callable[[Call, Kernel], Kernel]] = []
"""The last of these wraps each kernel as it is prepared. Whoever changes the list calls `caches.clear_all`."""


def observed(call: Call, kernel: Kernel) -> Kernel:
    return observers[-1](call, kernel) if observers else kernel


_prepared: BoundedCache[Prepared] = BoundedCache(4096)


def prepare(
    op: Operator, params: Params, inputs: Sequence[Spec], outputs: Sequence[Spec], requests: Sequence[str] = ()
) -> Prepared:
    """The prepared call for these specs, with a request for each output ("write" by default)."""
    requests = tuple(requests) or ("write",) * len(outputs)
    key = (structure_of(op, params), requests, *inputs, *outputs)
    return _prepared.get(key) or _prepared.put(key, Prepared(op, params, inputs, outputs, requests))
