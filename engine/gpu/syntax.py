"""Rewriting a device function's syntax tree so that cupyx.jit gives it the meaning that Numba does.

Each construct on which the two differ becomes a call of a hook, a name that starts with `__`. `translate` defines them.
"""

import ast
import functools
import inspect
import itertools
import re
import textwrap
import types
from typing import Any


def _hook(name: str, *arguments: Any) -> ast.Call:
    wrapped = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in arguments]
    return ast.Call(ast.Name(f"__{name}"), wrapped, [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, code: types.CodeType) -> None:
        self.variables = set(code.co_varnames)

    def rename(self, name: str) -> str:
        # A variable may be called `double` or `exp`, and cupyx.jit substitutes for "in1" wherever it sees it.
        return re.sub(r"in(\d)", r"in__\1", name) + "_" if name in self.variables else name

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.copy_location(ast.Name(self.rename(node.id)), node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(self.rename(node.arg))

    def visit(self, node: ast.AST) -> Any:
        return ast.copy_location(super().visit(node), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return ast.Call(_hook("callee", node.func), node.args, node.keywords)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return _hook("arithmetic", node.op, self.visit(node.left), self.visit(node.right))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        pairs = itertools.pairwise(map(self.visit, [node.left, *node.comparators]))
        links: list[ast.expr] = [_hook("compare", op, *pair) for op, pair in zip(node.ops, pairs, strict=True)]
        return ast.BoolOp(ast.And(), links)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        # The branches go as trees, so that the one which a constant rules out is never translated.
        branches = (ast.Constant(ast.fix_missing_locations(self.visit(part))) for part in (node.body, node.orelse))
        return _hook("select", self.visit(node.test), *branches)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        return _hook("load", self.visit(node.value), self.visit(node.slice))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        target, value = self.visit(node.target), self.visit(node.value)
        return self.assign(target, _hook("arithmetic", node.op, target, value))

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        (target,) = node.targets
        return self.assign(self.visit(target), self.visit(node.value))

    def assign(self, target: ast.expr, value: ast.expr) -> ast.stmt:
        if isinstance(target, ast.Call):
            return ast.Expr(_hook("store", *target.args, value))
        names = tuple(name.id for name in ast.walk(target) if isinstance(name, ast.Name))
        return ast.Assign([target], _hook("keep_type", names, value))


@functools.cache
def parse(code: types.CodeType) -> tuple[ast.FunctionDef, str]:
    """The rewritten definition of a function, and its source."""
    source = textwrap.dedent(inspect.getsource(code))
    definition: Any = ast.parse(source).body[0]
    definition.decorator_list, definition.returns = [], None
    return ast.fix_missing_locations(_Rewriter(code).visit(definition)), source
