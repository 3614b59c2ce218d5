"""Running a `@device` function on whole arrays. It must have no `if` statement, and no loop that depends on data."""

import ast
import functools
import inspect
import textwrap
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, UINT32, UINT64, DType
from mxsample.engine.kernels import language
from mxsample.engine.kernels.codegen import generate_function


class _Selections(ast.NodeTransformer):
    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        return ast.Call(ast.Name("_where"), [self.visit(part) for part in (node.test, node.body, node.orelse)], [])


def _bit_cast(source: DType, target: DType) -> Any:
    return lambda x: x.astype(source, copy=False).view(target)


def _cast(scalar_type: type) -> Any:
    return lambda x: x.astype(scalar_type, copy=False) if hasattr(x, "astype") else scalar_type(x)


_BIT_CASTS = {
    "float32_bits": _bit_cast(FLOAT32, UINT32),
    "float64_bits": _bit_cast(FLOAT64, UINT64),
    "float32_from_bits": _bit_cast(UINT32, FLOAT32),
    "float64_from_bits": _bit_cast(UINT64, FLOAT64),
}


@functools.cache
def for_arrays(function: Any, xp: Any = np) -> Any:
    """`function` with `xp` in the place of NumPy, and `xp.where` in that of each conditional expression."""

    def translate(value: Any) -> Any:
        if language.is_device_function(value):
            return for_arrays(value, xp)
        if isinstance(value, language.Primitive):
            return _BIT_CASTS[value.name]
        return xp if value is np else _cast(value) if value is np.float32 or value is np.float64 else value

    named, enclosed = language.free_values(function)
    scope = named | dict(zip(function.__code__.co_freevars, enclosed, strict=True))
    definition: Any = _Selections().visit(ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0])
    body = "\n".join(map(ast.unparse, definition.body)).splitlines()
    scope = {name: translate(value) for name, value in scope.items()} | {"_where": xp.where}
    return generate_function(definition.name, [argument.arg for argument in definition.args.args], body, scope)
