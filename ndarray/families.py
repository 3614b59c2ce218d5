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
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.params import Params
from mxsample.engine.prepare import MAX_DIMENSIONS, Prepared, infer_shapes
from mxsample.engine.registry import Kernel, Operator
from mxsample.engine.spec import Shape, Spec, spec_of
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.unrolled import function_maker

Resized = tuple[Sequence[Shape], Kernel] | None


def lengths_name(op: Operator) -> str | None:
    """The parameter that may differ within a family."""
    return next((name for name in ("shape", "size") if name in op.param_named), None)


class Family:
    def __init__(self, first: EagerCall, out: Any) -> None:
        self.first, self.op, self.prepared = first, first.op, first.prepared
        self.lengths = self.op.param_named.get(lengths_name(self.op) or "")
        self.make_function = function_maker(first, out)
        self.dtypes, self.ctx = [spec.dtype for spec in first.outputs], first.outputs[0].ctx
        self.resized: Callable[[Sequence[Spec], Any], Resized] | None = None
        self.shapeless: Kernel | None = None
        self._learn_from(first.prepared)
        self.serves = getattr(first.prepared.kernel, "serves", None) if out is None else None
        self.first_function = self.serves and first.function(None)

    def _learn_from(self, prepared: Prepared) -> None:
        kernel = prepared.kernel
        is_ufunc = self.op.elementwise and isinstance(kernel, np.ufunc)
        if getattr(kernel, "is_shapeless", False):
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
            lengths = self.lengths.parse(lengths)
        found = self.resized and self.resized(inputs, lengths)
        shapes, kernel = found or (self._infer(inputs, lengths), self.shapeless)
        if shapes is None:
            return None
        outputs = [spec_of(shape, dtype, self.ctx) for shape, dtype in zip(shapes, self.dtypes, strict=True)]
        if kernel and 0 < outputs[0].size < SMALLEST_TILED_SIZE and (out is None or out._spec is outputs[0]):
            call = self.first.resized(inputs, outputs, self.lengths and {self.lengths.name: lengths})
            return self.make_function(call, kernel, *outputs)
        prepared = self.prepared.resized(self._params(lengths), inputs, outputs)
        self._learn_from(prepared)
        call = EagerCall(prepared, self.first.cls)
        is_alike = out is None and not prepared.keyed
        return self.make_function(call, prepared.kernel, *outputs) if is_alike else call.function(out)

    def _infer(self, inputs: Sequence[Spec], lengths: Any) -> Any:
        params, given = self._params(lengths), [spec.shape for spec in inputs]
        shapes = infer_shapes(self.op, params, given, [None] * len(self.dtypes))[1]
        for shape in shapes:
            if shape is None or None in shape or len(shape) > MAX_DIMENSIONS:
                return None
        return shapes

    def _params(self, lengths: Any) -> Params:
        params = self.prepared.params
        return params if self.lengths is None else Params(**vars(params) | {self.lengths.name: lengths})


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

    def resized(inputs: Sequence[Spec], lengths: Any) -> Resized:
        shape = lengths if leader is None else inputs[leader].shape
        if leader is not None and lengths != old_lengths:
            return None
        for spec, old, full in zip(inputs, old_inputs, is_full, strict=True):
            if spec.shape != (shape if full else old.shape):
                return None
        size = math.prod(shape) if shape and len(shape) <= MAX_DIMENSIONS else 0
        return ([own or shape for own in fixed], at_size(size)) if 1 < size < SMALLEST_TILED_SIZE else None

    return resized
