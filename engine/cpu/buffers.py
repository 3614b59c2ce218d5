"""The Numba type of a kernel's arrays: a bare pointer to the elements.

Numba's own arrays cost a type check and an allocation for each argument, need a specialisation for each number of
dimensions and for read-only data, test every index for being negative, and cannot hold float16. A prepared call already
knows its shapes and dtypes, so a pointer is enough.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

_FLOAT, _DOUBLE, _HALF, _INT32 = ir.FloatType(), ir.DoubleType(), ir.HalfType(), ir.IntType(32)


class Pointer(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.element = np.dtype(dtype)
        self.is_half = self.element == np.float16
        self.value_type = types.float32 if self.is_half else from_dtype(self.element)
        super().__init__(f"Pointer({self.element})")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        element = _HALF if pointer.is_half else manager.lookup(pointer.value_type).get_data_type()
        super().__init__(manager, pointer, element.as_pointer())


@unbox(Pointer)
def _unbox(pointer: Pointer, array: Any, call: Any) -> Any:
    # NumPy's ABI puts an array's data pointer right after the object header.
    field = cgutils.pointer_add(
        call.builder, array, object.__basicsize__, call.context.get_value_type(pointer).as_pointer()
    )
    return NativeValue(call.builder.load(field))


def _round_to_odd(builder: Any, double: Any) -> Any:
    """Narrow to float32 in such a way that a second rounding, to float16, gives what a direct one would."""
    single = builder.fptrunc(double, _FLOAT)
    widened = builder.fpext(single, _DOUBLE)
    magnitude = builder.module.declare_intrinsic("llvm.fabs", [_DOUBLE])
    overshot = builder.fcmp_ordered(">", builder.call(magnitude, [widened]), builder.call(magnitude, [double]))
    truncated = builder.sub(builder.bitcast(single, _INT32), builder.zext(overshot, _INT32))
    inexact = builder.zext(builder.fcmp_ordered("!=", widened, double), _INT32)
    return builder.bitcast(builder.or_(truncated, inexact), _FLOAT)


@infer_global(operator.getitem)
class _TypeLoad(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return arguments[0].value_type(*arguments) if _is_indexing(arguments) else None


@infer_global(operator.setitem)
class _TypeStore(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.none(*arguments) if _is_indexing(arguments) else None


@infer_global(operator.add)
class _TypeAdvance(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return arguments[0](*arguments) if _is_indexing(arguments) else None


def _is_indexing(arguments: Any) -> bool:
    return isinstance(arguments[0], Pointer) and isinstance(arguments[1], types.Integer)


@lower_builtin(operator.add, Pointer, types.Integer)
def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(arguments[0], [index], inbounds=True)


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, address = signature.args[0], _address(context, builder, signature, arguments)
    if pointer.is_half:
        return builder.fpext(builder.load(address), _FLOAT)
    return context.unpack_value(builder, pointer.value_type, address)


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, _, value_type = signature.args
    address = _address(context, builder, signature, arguments)
    if pointer.is_half and value_type == types.float64:
        value = _round_to_odd(builder, arguments[2])
    else:
        value = context.cast(builder, arguments[2], value_type, pointer.value_type)
    if pointer.is_half:
        builder.store(builder.fptrunc(value, _HALF), address)
    else:
        context.pack_value(builder, pointer.value_type, value, address)
    return context.get_dummy_value()
