"""Calls with shapes that have not been seen before.

A *family* is the calls of one operator that differ only in their arrays' lengths and in a `shape` or `size` argument.
They share their parsed parameters, their dtypes and their generated code, which leaves shape inference and the compute
function. A kernel can spare a new shape some of that, by having one of these attributes:

- `is_shapeless` says that it serves any shapes that inference accepts.
- `at_size(size)` gives the kernel for `size` results, if each input is a single number or has the result's shape.
  Further outputs that have its shape follow it, and the others keep their own.
- `resized(inputs, lengths)` takes the new specs and the parsed `shape` or `size` (else None). It gives a shape for each
  output and the kernel, or None to leave the call, and any refusal, to the compute function.
- `serves(inputs, lengths)`, with `lengths` as given, says whether the same outputs, kernel and gradient fit those too.
- `stand_in` is a slower kernel for any shapes that inference accepts and that are not empty. It may return True to
  leave a call to the real one. Once a family has had many shapes, it runs the first few calls of each new one.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.params import SHAPE, Params
from mxsample.engine.prepare import MAX_DIMENSIONS, Prepared, infer_shapes
from mxsample.engine.registry import Kernel, Operator
from mxsample.engine.spec import Shape, Spec, spec_of
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.unrolled import function_maker

Resized = tuple[Sequence[Shape], Kernel] | None

_MANY_SHAPES, _CALLS_STOOD_IN = 32, 16


def lengths_name(op: Operator) -> str | None:
    """The parameter that may differ within a family."""
    return next((name for name in ("shape", "size") if name in op.param_named), None)


class Family:
    def __init__(self, first: EagerCall, out: Any) -> None:
        self.first, self.op, self.prepared = first, first.op, first.prepared
        self.lengths = self.op.param_named.get(lengths_name(self.op) or "")
        self.make_function = function_maker(first, out)
        self.dtypes, self.contexts = [spec.dtype for spec in first.outputs], [spec.ctx for spec in first.outputs]
        self.resized: Callable[[Sequence[Spec], Any], Resized] | None = None
        self.shapeless: Kernel | None = None
        self.stand_in: Kernel | None = None
        self.num_prepared = 0
        self._learn_from(first.prepared)
        self.serves = getattr(first.prepared.kernel, "serves", None) if out is None else None
        self.first_function = self.serves and first.function(None)

    def _learn_from(self, prepared: Prepared) -> None:
        kernel, self.num_prepared = prepared.kernel, self.num_prepared + 1
        is_ufunc = self.op.elementwise and isinstance(kernel, np.ufunc)
        if self.num_prepared > _MANY_SHAPES:
            self.stand_in = kernel if is_ufunc else getattr(kernel, "stand_in", self.stand_in)
        if getattr(kernel, "is_shapeless", False) and prepared.outputs[0].size:
            self.shapeless = kernel
        elif hasattr(kernel, "resized"):
            self.resized = kernel.resized
        elif prepared.outputs[0].size > 1 and (hasattr(kernel, "at_size") or is_ufunc):
            lengths = self.lengths and getattr(prepared.params, self.lengths.name)
            self.resized = _flat(prepared, lengths, getattr(kernel, "at_size", lambda size: kernel)) or self.resized

    def function_for(self, inputs: Sequence[Spec], lengths: Any, out: Any) -> Callable[..., Any] | None:
        """The function of a call, or None if it needs the full path. That also words any refusal raised here."""
        if self.prepared.keyed and inputs[-1].shape[-1:] != self.prepared.inputs[-1].shape[-1:]:
            return None  # A shard's key and a plain one address the stream differently.
        if self.serves and self.serves(inputs, lengths):
            return self.first_function
        if self.lengths is not None:
            is_length = lengths.__class__ is int and lengths >= 0 and self.lengths.kind is SHAPE
            lengths = (lengths,) if is_length else self.lengths.parse(lengths)
        shapes, kernel = (self.resized and self.resized(inputs, lengths)) or (
            self._infer(inputs, lengths),
            self.shapeless,
        )
        if shapes is None:
            return None
        outputs = tuple(map(spec_of, shapes, self.dtypes, self.contexts))
        if 0 < outputs[0].size < SMALLEST_TILED_SIZE and (out is None or out._spec is outputs[0]):
            call = self.first.resized(inputs, outputs, self.lengths and {self.lengths.name: lengths})
            if kernel is None and out is None and self.stand_in:
                kernel = _deferred(self.stand_in, call)
            if kernel:
                return self.make_function(call, kernel, *outputs)
        prepared = self.prepared.resized(self._params(lengths), inputs, outputs)
        self._learn_from(prepared)
        call = EagerCall(prepared, self.first.cls)
        is_alike = out is None and not prepared.keyed
        return self.make_function(call, prepared.kernel, *outputs) if is_alike else call.function(out)

    def _infer(self, inputs: Sequence[Spec], lengths: Any) -> Any:
        params, given, unknown = self._params(lengths), [spec.shape for spec in inputs], [None] * len(self.dtypes)
        concluded, shapes = (None, unknown) if self.prepared.keyed else self.op.infer_shape(params, given, unknown)
        if concluded != given:
            shapes = infer_shapes(self.op, params, given, unknown)[1]
        for shape in shapes:
            if shape is None or None in shape or len(shape) > MAX_DIMENSIONS:
                return None
        return shapes

    def _params(self, lengths: Any) -> Params:
        params = self.prepared.params
        return params if self.lengths is None else Params(**vars(params) | {self.lengths.name: lengths})


def _deferred(stand_in: Kernel, call: EagerCall) -> Kernel | None:
    """A kernel that has the call prepared only once it has been used often enough to pay for that."""
    calls_left = _CALLS_STOOD_IN

    def kernel(*arguments: Any) -> None:
        nonlocal calls_left
        calls_left -= 1
        if calls_left < 0 or stand_in(*arguments) is True:
            call.prepared.kernel(*arguments)

    for spec in call.inputs:
        if not 0 < spec.size < SMALLEST_TILED_SIZE:
            return None
    return kernel


def _flat(prepared: Prepared, old_lengths: Any, at_size: Callable[[int], Kernel]) -> Any:
    """`resized` for a kernel that has `at_size`, or None if this call does not show how the result's shape follows."""
    old_shape, old_inputs = prepared.outputs[0].shape, prepared.inputs
    fixed = [None if spec.shape == old_shape else spec.shape for spec in prepared.outputs]
    is_full = [spec.shape == old_shape for spec in prepared.call.inputs] + [False] * prepared.keyed
    leader = is_full.index(True) if True in is_full else None
    if any(spec.size != 1 for spec in prepared.call.inputs if spec.shape != old_shape):
        return None
    if prepared.keyed and old_inputs[-1].shape != (2,):
        return None
    if (old_lengths != old_shape or prepared.call.inputs) if leader is None else old_lengths:
        return None

    others = [(place, None if is_full[place] else old.shape) for place, old in enumerate(old_inputs) if place != leader]

    def resized(inputs: Sequence[Spec], lengths: Any) -> Resized:
        if leader is None:
            shape, size = lengths, math.prod(lengths) if lengths and len(lengths) <= MAX_DIMENSIONS else 0
        else:
            shape, size = inputs[leader].shape, inputs[leader].size * (lengths == old_lengths)
        for place, own in others:
            if inputs[place].shape != (shape if own is None else own):
                return None
        if not 1 < size < SMALLEST_TILED_SIZE:
            return None
        return (shape,) if len(fixed) == 1 else [own or shape for own in fixed], at_size(size)

    return resized
