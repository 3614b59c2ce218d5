"""Translating kernels to CUDA C++ with cupyx.jit. That package is experimental, so no other module touches it.

cupyx.jit handles statements, declarations and operators. The hooks here supply calls and buffers, and Numba's rules for
types, so that one source rounds alike on both devices. Importing this module imports CuPy, but needs no device.
"""

import ast
import builtins
import functools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from cupyx.jit import _compile as jit
from cupyx.jit._cuda_types import PointerBase, Scalar, SharedMem, Tuple, void
from cupyx.jit._internal_types import BuiltinFunc, Constant, Data

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, UINT64, DType
from mxsample.engine.gpu import threads
from mxsample.engine.gpu.syntax import parse
from mxsample.engine.kernels.language import BufferOf, Primitive, free_values, is_device_function

_MODE = "numpy"  # Python's literals are int64 and float64, as in Numba.
_LEAST_RESIDENT = 512  # Threads, which leaves each 128 registers.
_LONG_SOURCE = 20_000  # Characters. A longer kernel may take all the registers that one block can have.


class _Pointer(PointerBase):
    def __init__(self, dtype: DType) -> None:
        super().__init__(Scalar(FLOAT32 if dtype == FLOAT16 else dtype))
        self.element = "Half" if dtype == FLOAT16 else str(self.child_type)

    def __str__(self) -> str:
        return f"{self.element}*"

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)


class _Memory(SharedMem):
    def __init__(self, declaration: str) -> None:
        self.declaration = declaration

    def __str__(self) -> str:
        return self.declaration

    def declvar(self, name: str, init: Any) -> str:
        return self.declaration.format(name)


class _Hook(BuiltinFunc):
    def __init__(self, call: Callable[..., Any], *bound: Any) -> None:
        self.call = functools.partial(call, *bound)


class _Unit(jit.Generated):
    """A kernel's functions. cupyx.jit's own collection holds no more than 100."""

    def add_code(self, code: str) -> None:
        if code not in self.codes:
            self.codes.append(code)


def _dtype(env: Any, value: Any) -> DType:
    ctype = Data.init(value, env).ctype
    if not isinstance(ctype, Scalar):
        raise TypeError(f"expected a number, but got {ctype}")
    return ctype.dtype


def _cast(env: Any, value: Any, dtype: DType) -> Any:
    data = Data.init(value, env)
    return data if _dtype(env, data) == dtype else Data(f"(({Scalar(dtype)})({data.code}))", Scalar(dtype))


def _common(env: Any, *values: Any) -> list[Any]:
    dtype = np.result_type(*(_dtype(env, value) for value in values))
    return [_cast(env, value, dtype) for value in values]


def _arithmetic(env: Any, node: Any, left: Any, right: Any) -> Any:
    op = node.obj
    if not jit.is_constants(left, right) and all(isinstance(Data.init(x, env).ctype, Scalar) for x in (left, right)):
        kinds = _dtype(env, left).kind + _dtype(env, right).kind
        if "f" not in kinds and not (kinds == "bb" and isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor)):
            is_unsigned = kinds[0] == "u" if isinstance(op, ast.LShift | ast.RShift) else kinds == "uu"
            left, right = (_cast(env, x, UINT64 if is_unsigned else INT64) for x in (left, right))
            if isinstance(op, ast.Mod):
                return Data(f"whole_remainder({left.code}, {right.code})", left.ctype)
        elif isinstance(op, ast.Pow) and isinstance(right, Constant) and kinds == "fi" and right.obj >= 0:
            base = Data.init(left, env)
            return Data(f"whole_power<{base.ctype}>({base.code}, {right.obj})", base.ctype)
        elif isinstance(op, ast.Mod | ast.FloorDiv):
            return _math("floored_remainder" if isinstance(op, ast.Mod) else "floored_quotient", None, env, left, right)
    return jit._eval_operand(op, (left, right), env)


_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def _compare(env: Any, node: Any, left: Any, right: Any) -> Any:
    if jit.is_constants(left, right):
        return jit._eval_operand(node.obj, (left, right), env)
    left, right = _common(env, left, right)
    return Data(f"({left.code} {_COMPARISONS[type(node.obj)]} {right.code})", Scalar(BOOL))


def _select(env: Any, condition: Any, chosen: Any, other: Any) -> Any:
    if isinstance(condition, Constant):
        return jit._transpile_expr((chosen if condition.obj else other).obj, env)
    chosen, other = (Data.init(jit._transpile_expr(branch.obj, env), env) for branch in (chosen, other))
    if isinstance(chosen.ctype, Scalar):
        chosen, other = _common(env, chosen, other)
    return Data(f"({condition.code} ? {chosen.code} : {other.code})", chosen.ctype)


def _load(env: Any, buffer: Any, index: Any) -> Any:
    element = jit._indexing(buffer, index, env)
    return Data(f"widen({element.code})", element.ctype) if isinstance(element, Data) else element


def _store(env: Any, buffer: Any, index: Any, value: Any) -> Any:
    return Data(f"store(&{jit._indexing(buffer, index, env).code}, {Data.init(value, env).code})", void)


def _keep_type(env: Any, names: Any, value: Any) -> Any:
    """Refuse an assignment that C++ would silently narrow, where Numba widens the variable."""
    if isinstance(value, Data):
        parts = value.ctype.types if len(names.obj) > 1 and isinstance(value.ctype, Tuple) else [value.ctype]
        for name, new in zip(names.obj, parts, strict=False):
            old = getattr(env[name], "ctype", None)
            if isinstance(old, Scalar) and isinstance(new, Scalar) and new.dtype.itemsize > old.dtype.itemsize:
                raise TypeError(f"{name[:-1]} is {old.dtype} and cannot take {new.dtype}: cast it, or use a new name")
    return value


def _primitive(primitive: Primitive, env: Any, *arguments: Any) -> Any:
    dtypes = [_dtype(env, argument) for argument in arguments]
    fitting = [key for key in primitive.cuda if all(map(np.can_cast, dtypes, key.partition("->")[0]))]
    key = fitting[0] if fitting else list(primitive.cuda)[-1]
    inputs, output = key.split("->")
    name, result = f"{primitive.name}_{inputs}", Scalar(output)
    parameters = ", ".join(f"{Scalar(code)} in{index}" for index, code in enumerate(inputs))
    env.generated.add_code(f"DEVICE {result} {name}({parameters}) {{ return {primitive.cuda[key]}; }}")
    return Data(f"{name}({', '.join(Data.init(argument, env).code for argument in arguments)})", result)


def _intrinsic(intrinsic: threads.Intrinsic, env: Any, *arguments: Any) -> Any:
    data = [Data.init(argument, env) for argument in arguments]
    code = f"({intrinsic.cuda.format(*(f'({argument.code})' for argument in data))})"
    if isinstance(intrinsic.result, int):
        ctype = data[intrinsic.result].ctype
        return Data(code, getattr(ctype, "child_type", ctype))
    return Data(code, void if intrinsic.result is None else Scalar(intrinsic.result))


def _load_four(env: Any, buffer: Any, *places: Any) -> Any:
    index, stop = (_cast(env, place, INT64).code for place in places)
    return Data(f"load_four({buffer.code}, {index}, {stop})", Tuple([buffer.ctype.child_type] * 4))


def _allocate(space: str, env: Any, dtype: Any, length: Any) -> Any:
    pointer, name = _Pointer(np.dtype(dtype.obj)), env.get_fresh_variable_name("memory")
    env.decls[name] = Data(name, _Memory(f"{space}{pointer.element} {{}}[{int(length.obj)}]"))
    return Data(f"({name} + 0)", pointer)


def _math(name: str, result: DType | None, env: Any, *arguments: Any) -> Any:
    real = FLOAT32 if all(_dtype(env, argument) == FLOAT32 for argument in arguments) else FLOAT64
    code = f"{name}({', '.join(_cast(env, argument, real).code for argument in arguments)})"
    return _cast(env, Data(code, Scalar(real)), result or real)


def _extreme(name: str, env: Any, *arguments: Any) -> Any:
    def of_two(left: Any, right: Any) -> Any:
        return Data(f"{name}<{left.ctype}>({left.code}, {right.code})", left.ctype)

    return functools.reduce(of_two, _common(env, *arguments))


_ABS = Primitive("absolute", {"q->q": "in0 < 0 ? -in0 : in0", "Q->Q": "in0"})


def _absolute(env: Any, value: Any) -> Any:
    return _math("fabs", None, env, value) if _dtype(env, value).kind == "f" else _primitive(_ABS, env, value)


def _device_call(function: Any, env: Any, *arguments: Any) -> Any:
    data = [Data.init(argument, env) for argument in arguments]
    known, key = env.generated.device_function, (function, *(str(argument.ctype) for argument in data))
    if key not in known:
        known[key] = None
        name = f"{re.sub(r'[^a-zA-Z_]', '', function.__name__)}_{len(known)}"
        attributes = "DEVICE" if function.device_inline else "static __device__"
        known[key] = name, _define(function, name, attributes, [argument.ctype for argument in data], env.generated)
    name, result = known[key]
    return Data(f"{name}({', '.join(argument.code for argument in data)})", result)


_REAL_FUNCTIONS = (
    "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh erf erfc exp exp2 expm1 fabs fmax fmin fmod hypot "
    "lgamma log log10 log1p log2 nextafter pow rint sin sinh sqrt tan tanh"
)
_CALLS: dict[Any, Any] = {
    **{
        getattr(module, name): _Hook(_math, name, result)
        for modules, names, result in [
            ((math, np), _REAL_FUNCTIONS, None),
            ((math, np), "isfinite isinf isnan", BOOL),
            ((math,), "ceil floor trunc", INT64),
            ((np,), "ceil floor trunc", None),
        ]
        for module in modules
        for name in names.split()
        if hasattr(module, name)
    },
    math.gamma: _Hook(_math, "tgamma", None),
    round: _Hook(_math, "rint", INT64),
    abs: _Hook(_absolute),
    np.absolute: _Hook(_absolute),
    min: _Hook(_extreme, "smaller"),
    max: _Hook(_extreme, "larger"),
    threads.load_four: _Hook(_load_four),
    threads.shared_buffer: _Hook(_allocate, "__shared__ "),
    threads.local_buffer: _Hook(_allocate, ""),
}


def _callee(function: Any) -> Any:
    if is_device_function(function):
        return _Hook(_device_call, function)
    if isinstance(function, Primitive):
        return _Hook(_primitive, function)
    if isinstance(function, threads.Intrinsic):
        return _Hook(_intrinsic, function)
    return _CALLS.get(function, function)


_HOOKS = {"__callee": _callee} | {
    f"_{hook.__name__}": _Hook(hook) for hook in (_arithmetic, _compare, _select, _load, _store, _keep_type)
}


def _define(function: Any, name: str, attributes: str, ctypes: list[Any], unit: _Unit) -> Any:
    """Add a function to the unit, after those that it calls, and return the type of its result."""
    tree, source = parse(function.__code__)
    named, enclosed = free_values(function)
    scope = vars(builtins) | named | dict(zip(function.__code__.co_freevars, enclosed, strict=True)) | _HOOKS
    code, env = jit._transpile_function(tree, name, attributes, _MODE, scope, ctypes, None, unit, source=source)
    unit.add_code(code)
    return env.ret_type


def translate(function: Callable[..., Any], signature: tuple[Any, ...], name: str, max_threads: int) -> str:
    """The CUDA C++ of a kernel called `name`, to follow the prelude."""
    ctypes = [_Pointer(item.dtype) if isinstance(item, BufferOf) else Scalar(item) for item in signature]
    unit = _Unit()
    _define(function, name, 'extern "C" __global__ __launch_bounds__()', ctypes, unit)
    source = "\n".join(unit.codes)
    # Unless it is told how few blocks will do, the assembler spills registers so that more fit on a multiprocessor.
    blocks = max(_LEAST_RESIDENT // max_threads, 1) if len(source) < _LONG_SOURCE else 1
    return source.replace("__launch_bounds__()", f"__launch_bounds__({max_threads}, {blocks})")
