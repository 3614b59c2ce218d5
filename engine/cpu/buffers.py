"""The Numba type of a kernel's arrays: a bare pointer to the elements.

Numba's own arrays cost a type check and an allocation for each argument, need a specialisation for each number of
dimensions and for read-only data, test every index for being negative, and cannot hold float16 or bfloat16. A prepared
call already knows its shapes and dtypes, so a pointer is enough.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from mxsample.engine.dtypes import BFLOAT16, FLOAT16

_FLOAT, _DOUBLE, _HALF, _INT32 = ir.FloatType(), ir.DoubleType(), ir.HalfType(), ir.IntType(32)
_SHORT_FLOATS = {FLOAT16: _HALF, BFLOAT16: ir.IntType(16)}


class Pointer(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.element = np.dtype(dtype)
        self.short_float = _SHORT_FLOATS.get(self.element)
        self.value_type = types.float32 if self.short_float else from_dtype(self.element)
        super().__init__(f"Pointer({self.element})")


def pointer_to(dtype: Any) -> Pointer:
    """The pointer for Numba's type of a name such as `np.float32` or `BFLOAT16`."""
    return Pointer(as_dtype(dtype.dtype))


def widen(builder: Any, values: Any) -> Any:
    """A float or a vector of floats as it was loaded, with float16 and bfloat16 (an i16) made float32."""
    count = getattr(values.type, "count", None)
    element = values.type.element if count else values.type
    single, bits = (ir.VectorType(kind, count) if count else kind for kind in (_FLOAT, _INT32))
    if element == _SHORT_FLOATS[BFLOAT16]:
        return builder.bitcast(builder.shl(builder.zext(values, bits), bits(16)), single)
    return builder.fpext(values, single) if element == _HALF else values


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        element = pointer.short_float or manager.lookup(pointer.value_type).get_data_type()
        super().__init__(manager, pointer, element.as_pointer())


@unbox(Pointer)
def _unbox(pointer: Pointer, array: Any, call: Any) -> Any:
    # NumPy's ABI puts an array's data pointer right after the object header.
    field = cgutils.pointer_add(
        call.builder, array, object.__basicsize__, call.context.get_value_type(pointer).as_pointer()
    )
    return NativeValue(call.builder.load(field))


def _round_to_odd(builder: Any, double: Any) -> Any:
    """Narrow to float32 in such a way that a second rounding, to 16 bits, gives what a direct one would."""
    single = builder.fptrunc(double, _FLOAT)
    widened = builder.fpext(single, _DOUBLE)
    magnitude = builder.module.declare_intrinsic("llvm.fabs", [_DOUBLE])
    overshot = builder.fcmp_ordered(">", builder.call(magnitude, [widened]), builder.call(magnitude, [double]))
    truncated = builder.sub(builder.bitcast(single, _INT32), builder.zext(overshot, _INT32))
    inexact = builder.zext(builder.fcmp_ordered("!=", widened, double), _INT32)
    return builder.bitcast(builder.or_(truncated, inexact), _FLOAT)


def _narrow(builder: Any, single: Any, short_float: Any) -> Any:
    """The nearest float16 or bfloat16, with ties to even."""
    if short_float == _HALF:
        return builder.fptrunc(single, _HALF)
    bits = builder.bitcast(single, _INT32)
    odd = builder.and_(builder.lshr(bits, _INT32(16)), _INT32(1))
    rounded = builder.trunc(builder.lshr(builder.add(bits, builder.add(odd, _INT32(0x7FFF))), _INT32(16)), short_float)
    return builder.select(builder.fcmp_unordered("uno", single, single), short_float(0x7FC0), rounded)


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
    if pointer.short_float:
        return widen(builder, builder.load(address))
    return context.unpack_value(builder, pointer.value_type, address)


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, _, value_type = signature.args
    address = _address(context, builder, signature, arguments)
    if pointer.short_float and value_type == types.float64:
        value = _round_to_odd(builder, arguments[2])
    else:
        value = context.cast(builder, arguments[2], value_type, pointer.value_type)
    if pointer.short_float:
        builder.store(_narrow(builder, value, pointer.short_float), address)
    else:
        context.pack_value(builder, pointer.value_type, value, address)
    return context.get_dummy_value()
