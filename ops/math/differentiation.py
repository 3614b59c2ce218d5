"""Forward-mode differentiation of scalar kernel functions, from source to source.

The result is a kernel function again, in float64, so it can be differentiated once more. Each branch is differentiated
as it stands: a function that treats one point of a smooth curve apart has the special case's derivative there.
"""

import ast
import builtins
import functools
import inspect
import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import UnsupportedError
from mxsample.engine.kernels.codegen import generate_device_function, indented, listed, numbered
from mxsample.engine.kernels.language import Real, device, fma, free_values
from mxsample.engine.kernels.precision import ByPrecision, arity, specialise
from mxsample.ops.math import elementary, special
from mxsample.ops.math.elementary import sincospi

Pair = tuple[str, str | None]
"""Source for a value and for its tangent, which is None if it is always 0."""
_ADVICE = "for a law's first derivatives, add score= to its Distribution"


@device
def _times(a: Real, b: Real) -> Real:
    """A product in which 0 wins over infinity and NaN, so that what does not move or matter adds nothing."""
    return a * b if (a != 0) & (b != 0) else 0.0


def _sincospi_tangent(x: Real, tangent: Real) -> Any:
    """The function itself rounds by adding a large number, which would pass for a slope."""
    sine, cosine = sincospi(x)
    return (sine, cosine), (math.pi * cosine * tangent, -math.pi * sine * tangent)


_HELPERS = {"ad_times": _times, "ad_math": math, "ad_digamma": specialise(special.digamma)}
_HELPERS |= {"ad_exp": specialise(elementary.exp), "ad_log": specialise(elementary.log)}
_HELPERS |= {"ad_exponent": specialise(elementary.exponent_of)}
_IS_NEAR = "ad_exponent({a}) == -{b}"  # Where `log_shortfall` reads its last argument alone.


def _key(function: Any) -> Any:
    """What a function shares with its specialised copies."""
    return getattr(function, "__code__", None) or id(function)


_SLOPES: dict[Any, Sequence[str | None]] = {
    _key(function): slopes
    for functions, *slopes in (
        ((elementary.exp, math.exp, np.exp), "{y}"),
        ((elementary.expm1, math.expm1, np.expm1), "ad_exp({a})"),
        ((elementary.log, elementary.log_finite, elementary.log_positive, math.log, np.log), "1 / {a}"),
        ((elementary.log_near, elementary.log_scaled), "1 / {a}", None),
        (
            (elementary.log_shortfall,),
            f"0.0 if {_IS_NEAR} else 1 / {{a}}",
            None,
            f"-{{c}} / (1 + {{c}}) if {_IS_NEAR} else -1.0",
        ),
        ((elementary.mantissa_of,), "{y} / {a} if {a} > 0 else 0.0"),
        ((elementary.ldexp,), "{y} / {a}", None),
        ((elementary.log1p, math.log1p, np.log1p), "1 / (1 + {a})"),
        ((special.times_log,), "ad_log({b})", "ad_times({a}, 1 / {b})"),
        ((math.sqrt, np.sqrt), "0.5 / {y}"),
        ((math.sin, np.sin), "ad_math.cos({a})"),
        ((math.cos, np.cos), "-ad_math.sin({a})"),
        ((math.tan, np.tan), "1 + {y} * {y}"),
        ((math.tanh, np.tanh), "1 - {y} * {y}"),
        ((math.atan, np.arctan), "1 / (1 + {a} * {a})"),
        ((math.erf,), f"{2 / math.sqrt(math.pi)} * ad_exp(-{{a}} * {{a}})"),
        ((math.erfc,), f"{-2 / math.sqrt(math.pi)} * ad_exp(-{{a}} * {{a}})"),
        ((math.lgamma,), "ad_digamma({a})"),
        ((math.pow, ast.Pow), "{b} * {a} ** ({b} - 1)", "ad_times({y}, ad_log({a}))"),
        ((abs, math.fabs, np.abs), "-1.0 if {a} < 0 else 1.0"),
        ((min,), "1.0 if {a} <= {b} else 0.0", "0.0 if {a} <= {b} else 1.0"),
        ((max,), "1.0 if {a} >= {b} else 0.0", "0.0 if {a} >= {b} else 1.0"),
        ((float, np.float64, np.float32), "1.0"),
        ((int, np.int64, math.floor, math.ceil, np.floor, np.ceil, np.rint, elementary.exponent_of), None),
        ((fma,), "{b}", "{a}", "1.0"),
        ((ast.Add,), "1.0", "1.0"),
        ((ast.Sub,), "1.0", "-1.0"),
        ((ast.Mult, _times), "{b}", "{a}"),
        ((ast.Div,), "1 / {b}", "-{y} / {b}"),
        ((ast.USub,), "-1.0"),
        ((ast.FloorDiv, ast.BitAnd, ast.BitOr), None, None),
    )
    for function in functions
}
"""The derivative by each argument a, b and c, as source that may use the result y."""


def _assignments(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        return list(zip(target.elts, value.elts, strict=True))
    return [(target, value)]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


class _Translation:
    """Writes a function that computes, beside each variable x that depends on the moving arguments, its tangent d_x."""

    def __init__(self, function: Any, moving: Sequence[str]) -> None:
        try:
            definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except OSError:
            raise UnsupportedError(f"the source of {function.__name__} is in no file; {_ADVICE}") from None
        assert isinstance(definition, ast.FunctionDef)
        named, enclosed = free_values(function)
        self.name, self.body = function.__name__, definition.body
        self.scope = named | dict(zip(function.__code__.co_freevars, enclosed, strict=True)) | _HELPERS
        # A function that is itself a derivative already has tangents and temporaries, so each order marks its own.
        self.order = getattr(function, "derivative_order", 0) + 1
        self.temporaries = (f"t{self.order}_{number}" for number in itertools.count())
        self.moving = set(moving)
        statements = [node for node in ast.walk(definition) if isinstance(node, ast.Assign | ast.AugAssign)]
        flows = [pair for statement in statements for pair in self._flows(statement)]
        for _ in flows:
            self.moving.update(*(_names(target) for target, value in flows if self._moves(value)))

    def tangent_of(self, name: str) -> str:
        return f"d{self.order}_{name}"

    def _flows(self, node: ast.Assign | ast.AugAssign) -> list[tuple[ast.expr, ast.expr]]:
        if isinstance(node, ast.AugAssign):
            return [(node.target, ast.BinOp(node.target, node.op, node.value))]
        return [pair for target in node.targets for pair in _assignments(target, node.value)]

    def _moves(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return node.id in self.moving
        if isinstance(node, ast.IfExp):
            return self._moves(node.body) or self._moves(node.orelse)
        if isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not):
            return False
        return any(map(self._moves, ast.iter_child_nodes(node)))

    def _refuse(self, node: ast.AST) -> UnsupportedError:
        return UnsupportedError(f"{self.name} cannot be differentiated at `{ast.unparse(node):.80}`; {_ADVICE}")

    def block(self, statements: Sequence[ast.stmt]) -> list[str]:
        lines: list[str] = []
        for node in statements:
            if isinstance(node, ast.Assign | ast.AugAssign):
                self._assign(node, lines)
            elif isinstance(node, ast.Return) and node.value:
                value, tangent = self._pair(node.value, lines)
                lines.append(f"return {value}, {tangent or '0.0'}")
            elif isinstance(node, ast.If | ast.While | ast.For):
                lines += [ast.unparse(node).partition("\n")[0], *indented(self.block(node.body))]
                lines += ["else:", *indented(self.block(node.orelse))] if node.orelse else []
            elif isinstance(node, ast.Break | ast.Continue | ast.Pass):
                lines.append(ast.unparse(node))
            elif not isinstance(node, ast.Expr):
                raise self._refuse(node)
        return lines

    def _assign(self, node: ast.Assign | ast.AugAssign, lines: list[str]) -> None:
        flows = self._flows(node)
        results = [self._keep(self._pair(value, lines), lines) for _, value in flows]
        for (target, _), (value, tangent) in zip(flows, results, strict=True):
            lines.append(f"{ast.unparse(target)} = {value}")
            names = [ast.unparse(part) for part in getattr(target, "elts", [target])]
            if tangent:
                lines.append(f"{', '.join(map(self.tangent_of, names))} = {tangent}")
            else:
                lines += [f"{self.tangent_of(name)} = 0.0" for name in names if name in self.moving]

    def _keep(self, pair: Pair, lines: list[str]) -> Pair:
        """The pair in new variables, which no later assignment changes."""
        if pair[1] == self.tangent_of(pair[0]) and pair[0].startswith(f"t{self.order}_"):
            return pair
        name = next(self.temporaries)
        lines += [f"{name} = {pair[0]}", *[f"{self.tangent_of(name)} = {pair[1]}"] * bool(pair[1])]
        return name, pair[1] and self.tangent_of(name)

    def _pair(self, node: ast.expr, lines: list[str]) -> Pair:
        if isinstance(node, ast.Tuple):
            pairs = [self._pair(item, lines) for item in node.elts]  # The gpu has no constant tuples.
            values, tangents = zip(*(self._keep((v, tangent or "0.0"), lines) for v, tangent in pairs), strict=True)
            return f"({listed(values)})", f"({listed(tangents)})"
        if not self._moves(node) and not (isinstance(node, ast.IfExp) and isinstance(node.body, ast.Tuple)):
            return f"({ast.unparse(node)})", None
        if isinstance(node, ast.Name):
            return node.id, self.tangent_of(node.id)
        if isinstance(node, ast.Subscript):
            value, tangent = self._pair(node.value, lines)
            return f"({value}[{ast.unparse(node.slice)}])", f"{tangent}[{ast.unparse(node.slice)}]"
        if isinstance(node, ast.IfExp):
            name = next(self.temporaries)
            lines += [f"if {ast.unparse(node.test)}:", *indented(self._branch(name, node.body))]
            lines += ["else:", *indented(self._branch(name, node.orelse))]
            return name, self.tangent_of(name)
        return self._operation(node, lines)

    def _branch(self, name: str, node: ast.expr) -> Iterator[str]:
        lines: list[str] = []
        value, tangent = self._pair(node, lines)
        yield from lines
        yield f"{name} = {value if tangent else f'{value} * 1.0'}"
        yield f"{self.tangent_of(name)} = {tangent or '0.0'}"

    def _operation(self, node: ast.expr, lines: list[str]) -> Pair:
        function: Any
        if isinstance(node, ast.Call):
            first, *attributes = ast.unparse(node.func).split(".")
            function = functools.reduce(getattr, attributes, self.scope.get(first) or getattr(builtins, first))
            operands = node.args
        elif isinstance(node, ast.BinOp | ast.UnaryOp):
            function, operands = (
                type(node.op),
                [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand],
            )
        else:
            raise self._refuse(node)
        pairs = [self._pair(operand, lines) for operand in operands]
        pairs = [pair if pair[0].isidentifier() else self._keep(pair, lines) for pair in pairs]
        values, name, slopes = [pair[0] for pair in pairs], next(self.temporaries), _SLOPES.get(_key(function))
        if slopes is None and inspect.isfunction(function):
            self.scope[f"{name}_function"] = with_tangent(function, tuple(bool(pair[1]) for pair in pairs))
            arguments = listed([*values, *(pair[1] for pair in pairs if pair[1])])
            lines.append(f"{name}, {self.tangent_of(name)} = {name}_function({arguments})")
            return name, self.tangent_of(name)
        if slopes is None or len(slopes) != len(pairs):
            raise self._refuse(node)
        lines.append(f"{name} = {_applied(node, values)}")
        named = dict(zip("abc", values, strict=False), y=name)
        terms = [_term(slope.format(**named), pair[1]) for slope, pair in zip(slopes, pairs) if slope and pair[1]]  # noqa: B905
        lines.append(f"{self.tangent_of(name)} = {' + '.join(terms) or '0.0'}")
        return name, self.tangent_of(name)


def _applied(node: Any, names: Sequence[str]) -> str:
    """Source for the same operation on variables."""
    operands: list[Any] = [ast.Name(name) for name in names]
    if isinstance(node, ast.Call):
        return ast.unparse(ast.Call(node.func, operands, []))
    return ast.unparse(
        ast.BinOp(operands[0], node.op, operands[1]) if operands[1:] else ast.UnaryOp(node.op, *operands)
    )


def _term(slope: str, tangent: str) -> str:
    return {"1.0": tangent, "-1.0": f"-{tangent}"}.get(slope, f"ad_times({slope}, {tangent})")


@functools.cache
def with_tangent(function: Any, moves: tuple[bool, ...]) -> Any:
    """A function of the same arguments, and then the tangents of those that move, to the result and its tangent."""
    if _key(function) is _key(sincospi):
        return specialise(_sincospi_tangent)
    arguments = function.__code__.co_varnames[: arity(function)]
    moving = list(itertools.compress(arguments, moves))
    source = _Translation(specialise(function), moving)
    body = [f"{source.tangent_of(name)} = 0.0" for name in arguments if name in source.moving - set(moving)]
    body += source.block(source.body)
    signature = [*arguments, *map(source.tangent_of, moving)]
    made = generate_device_function(f"{function.__name__}_tangent", signature, body, **source.scope)
    made.__dict__.update(device_inline=getattr(function, "device_inline", True), derivative_order=source.order)
    return made


@functools.cache
def derivative(function: Any, by: int) -> Any:
    """The derivative of a scalar function, or of each of its results, by the argument at this place."""
    names = numbered("x", arity(function))
    both = with_tangent(function, tuple(place == by for place in range(len(names))))
    return generate_device_function("derivative", names, [f"return both({listed(names)}1.0)[1]"], both=both)


class _Deferred(ByPrecision):
    """A derivative that is written only when a kernel needs it, so that declaring one costs no time at import."""

    def __init__(self, function: Any, by: int) -> None:
        self.__dict__.update(function=function, by=by)

    def __getattr__(self, name: str) -> Any:
        if name not in ("single", "double"):
            raise AttributeError(name)
        return derivative(self.function, self.by)


def gradient(function: Any, first: int = 0) -> Any:
    """The function that gives the derivatives of a scalar function by each of its arguments from `first` on."""
    names = numbered("x", arity(function))
    slopes = {f"by_{name}": _Deferred(function, by) for by, name in enumerate(names) if by >= first}
    body = [f"return {', '.join(f'{slope}({listed(names)})' for slope in slopes)}"]
    return generate_device_function("gradient", names, body, **slopes)
