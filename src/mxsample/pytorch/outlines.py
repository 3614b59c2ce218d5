"""The shapes and dtypes of a function's results, for PyTorch's compiler, whose sizes may be symbols."""

from collections.abc import Callable
from typing import Any

import torch

from mxsample.engine.context import HOST
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import MXNetError
from mxsample.engine.params import ARRAY, Role
from mxsample.engine.prepare import in_mode, infer_shapes, infer_types
from mxsample.engine.registry import get_op
from mxsample.engine.signature import public_params
from mxsample.engine.spec import Spec
from mxsample.ndarray.base import as_array, is_array_like
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import Front
from mxsample.pytorch.calls import Arguments, Function, converted
from mxsample.pytorch.tensors import TORCH_DTYPES, our_dtype


class _HashableSize(torch.SymInt):
    """Shape rules put sizes into sets. Their comparisons still tell the compiler what they assumed."""

    def __hash__(self) -> int:
        return hash(self.node.hint)


def _sizes(shape: Any) -> tuple[Any, ...]:
    return tuple(_HashableSize(size.node) if isinstance(size, torch.SymInt) else size for size in shape)


def _as_sequence(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _outline(shape: Any, dtype: DType) -> NDArray:
    """An array that has no elements to read."""
    array = object.__new__(NDArray)
    array._spec, array._entry = Spec(_sizes(shape), dtype, HOST), None
    return array


def _inferring(name: str) -> Callable[..., Any]:
    op = get_op(name)
    names = [*op.inputs, *(param.name for param in public_params(op))]

    def infer(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(names, arguments, strict=False)) | keywords
        given = {name: given[name] for name in names if given.get(name) is not None}
        raw: dict[str, Any] = {}
        symbolic = {}
        for name, value in given.items():
            param = op.param_named.get(name)
            if param is None or (param.role is Role.OPERAND and is_array_like(value)):
                given[name] = as_array(NDArray, value, HOST, name, exact=param is not None)
                raw |= {name: ARRAY} if param else {}
            elif any(isinstance(size, torch.SymInt) for size in _as_sequence(value)):
                symbolic[name] = _sizes(_as_sequence(value))
                raw[name] = [1] * len(symbolic[name])
            else:
                raw[name] = value
        params = in_mode(op, op.parse(raw), False)
        vars(params).update(symbolic)
        try:
            specs, unknown = [given[name]._spec for name in op.input_names(params)], [None] * op.count_outputs(params)
            _, shapes = infer_shapes(op, params, [spec.shape for spec in specs], unknown)
            _, dtypes = infer_types(op, params, [spec.dtype for spec in specs], unknown)
        except MXNetError as error:
            raise error.within(op.name) from None
        results = list(map(_outline, shapes, dtypes))[: op.count_visible_outputs(params)]  # type: ignore[arg-type]
        return results[0] if len(results) == 1 else results

    return infer


_FRONT = Front(NDArray, _inferring)


def empty_results(function: Function, arguments: Arguments, device: torch.device) -> list[torch.Tensor]:
    results = function.call(
        _FRONT, converted(arguments, lambda tensor: _outline(tensor.shape, our_dtype(tensor.dtype)))
    )
    return [
        torch.empty(
            [torch.SymInt(size.node) if isinstance(size, torch.SymInt) else size for size in result._spec.shape],
            dtype=TORCH_DTYPES[result._spec.dtype],
            device=device,
        )
        for result in results
    ]
