"""An operator as a Python function: the order of its arguments, and its docstring."""

from typing import Any

from mxsample.engine.gradient import zero_gradient
from mxsample.engine.params import REQUIRED, Param, Role
from mxsample.engine.registry import Operator


def public_params(op: Operator) -> list[Param]:
    """The parameters that a caller passes, in positional order, after the inputs."""
    return [param for param in op.params if not (op.variadic and param.name == "num_args")]


def default_of(param: Param) -> Any:
    """The default in a function's signature. None means unset, so that `out=` can supply a shape, dtype or context."""
    return None if param.default is REQUIRED or param.name in ("shape", "size", "dtype", "ctx") else param.default


def _describe(param: Param) -> str:
    expected = param.kind.expected + (", or an array" if param.role is Role.OPERAND else "")
    default = param.default if not isinstance(param.default, str) else repr(param.default)
    status = "required" if param.default is REQUIRED else f"default {default}"
    return f"    {param.name} ({expected}; {status})" + (f": {param.doc}" if param.doc else "")


def gradient_kind(op: Operator) -> str:
    return "none" if op.gradient is None else "zero" if op.gradient is zero_gradient else "yes"


def docstring(op: Operator) -> str:
    """What `help()` shows: the operator's own text, and then what its record says."""
    lines = [op.doc.strip(), "", f"Inputs: {'any number of arrays' if op.variadic else ', '.join(op.inputs) or 'none'}"]
    if public_params(op):
        lines += ["Parameters:", *map(_describe, public_params(op))]
    if op.aliases:
        lines.append(f"Names: {', '.join((op.name, *op.aliases))}")
    lines.append(f"Resources: {', '.join(resource.value for resource in op.resources) or 'none'}")
    lines += [f"Gradient: {gradient_kind(op)}", f"Devices: {'cpu, gpu' if op.gpu else 'cpu'}"]
    return "\n".join(lines)
