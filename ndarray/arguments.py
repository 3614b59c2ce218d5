"""Turning the arguments of an operator's function into our arrays and into plain, hashable parameters."""

from typing import Any

import numpy as np

from mxsample.engine.context import HOST, Context, current_context
from mxsample.engine.dtypes import CODE_OF_DTYPE, FLOAT64
from mxsample.engine.errors import ArgumentTypeError
from mxsample.engine.params import Role
from mxsample.engine.registry import Operator
from mxsample.engine.signature import public_params
from mxsample.engine.state import current_state
from mxsample.ndarray.base import (
    ArrayBase,
    as_array,
    bfloat16_array,
    context_among,
    has_own_dtype,
    in_place_array,
    is_array_like,
    wrap,
)
from mxsample.ndarray.modes import is_np_default_dtype
from mxsample.ndarray.pullback import check_has_no_gradient
from mxsample.ndarray.tracing import traces

# What may stay as it was given: a structural argument must be hashable, and a value's type must fix its parsed type.
_PLAIN_TYPES = ((int, float, bool, np.float32, np.float64, np.int32, np.int64), (int, float, bool, str, type))


def borrowed(value: Any) -> Any:
    """The quick way for a NumPy array that a cpu kernel can read as it stands. Any other value is returned as it is."""
    if value.__class__ is not np.ndarray or not value.ndim or value.dtype not in CODE_OF_DTYPE or traces:
        return value
    state, flags = current_state(), value.flags
    is_usable = flags.c_contiguous and flags.aligned and not (state.recording or state.contexts)
    return wrap(ArrayBase, value, HOST) if is_usable else value


class Converter:
    def __init__(self, op: Operator, cls: type[ArrayBase]) -> None:
        self.op, self.cls = op, cls
        self.plain_types = [(param, _PLAIN_TYPES[param.role is Role.STRUCTURE]) for param in public_params(op)]

    def convert(self, given: dict[str, Any], extra: dict[str, Any], unrounded: list[str] | None) -> None:
        """Change `given` in place. `extra` has the keywords that the operator does not declare.

        With a list `unrounded`, a sampler's lists of floats stay float64, and it gets the names of those inputs.
        """
        op = self.op
        if extra:
            if "device" in extra and "ctx" in given:
                given["ctx"] = extra.pop("device") or given["ctx"]
            for ignored in ("attr", *["num_args"] * op.variadic, *["ctx"] * (extra.get("ctx", 0) is None)):
                extra.pop(ignored, None)
            if extra:
                raise op.unknown_parameter(next(iter(extra)))
        if op.variadic and len(given["_arrays"]) == 1 and isinstance(given["_arrays"][0], list | tuple):
            given["_arrays"] = given["_arrays"][0]
        ctx = context_among([*given.get("_arrays", ()), *given.values()]) or self._context_asked(given)
        for param, plain_types in self.plain_types:
            value = given[param.name]
            if value is None or value.__class__ in plain_types:
                continue
            if param.role is Role.OPERAND and is_array_like(value):
                given[param.name] = as_array(self.cls, value, ctx, param.name, exact=True)
                continue
            if isinstance(value, ArrayBase):
                check_has_no_gradient(value)
            given[param.name] = param.parse(value)
        if given.get("key") is not None:
            given["key"] = as_array(self.cls, given["key"], ctx, "key")
        if op.variadic:
            given["_arrays"] = tuple(self._as_arrays(list(given["_arrays"]), given, ctx, None))
        else:
            draws = op.is_random and not isinstance(given["out"], (list, tuple))
            arrays = self._as_arrays([given[name] for name in op.inputs], given, ctx, unrounded if draws else None)
            given.update(zip(op.inputs, arrays, strict=True))

    def _as_arrays(self, values: list[Any], given: dict[str, Any], ctx: Context, unrounded: Any) -> list[Any]:
        """The inputs as our arrays. Lists come last, since their dtype depends on that of the others."""
        op, lists = self.op, []
        for index, value in enumerate(values):
            if isinstance(value, ArrayBase):
                continue
            name = "data" if op.variadic else op.inputs[index]
            if value is None and not op.variadic:
                if not op.select_inputs:
                    raise ArgumentTypeError(f"{name} is required")
            elif index in op.mutates:
                values[index] = in_place_array(self.cls, value, name)
            elif has_own_dtype(value):
                values[index] = (bfloat16_array if name in op.bfloat16_inputs else as_array)(self.cls, value, ctx, name)
            else:
                lists.append((index, name))
        if lists:
            beside = [array._spec.dtype for array in (*values, given["out"]) if isinstance(array, ArrayBase)]
            beside += [FLOAT64] * (self.cls._has_scalars and is_np_default_dtype())
            if (asked := given.get("dtype")) is not None and (dtype := op.param_named["dtype"].parse(asked)):
                # An integer dtype is that of indices or counts, except in a cast, which must see every digit.
                beside += [dtype] if dtype == FLOAT64 else [FLOAT64] * (op.elementwise and dtype.kind in "iu")
            for index, name in lists:
                array = as_array(self.cls, values[index], ctx, name, exact=True) if unrounded is not None else None
                if array is not None and array._spec.dtype is FLOAT64 and FLOAT64 not in beside:
                    unrounded.append(name)
                else:
                    array = as_array(self.cls, values[index], ctx, name, beside=beside)
                values[index] = array
        return values

    def _context_asked(self, given: dict[str, Any]) -> Any:
        asked = given.get("ctx")
        return current_context() if asked in (None, "") else self.op.param_named["ctx"].parse(asked)
