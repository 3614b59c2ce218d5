"""`mx.list_ops`: what the registry holds."""

from typing import NamedTuple

from mxsample.engine.registry import Operator, get_op, operator_names
from mxsample.engine.signature import gradient_kind, public_params


class OperatorInfo(NamedTuple):
    name: str
    aliases: tuple[str, ...]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    resources: tuple[str, ...]
    gradient: str
    """It is "yes", "zero" or "none"."""
    devices: tuple[str, ...]


def describe(op: Operator) -> OperatorInfo:
    return OperatorInfo(
        op.name,
        op.aliases,
        ("*data",) if op.variadic else op.inputs,
        tuple(param.name for param in public_params(op)),
        tuple(resource.value for resource in op.resources),
        gradient_kind(op),
        ("cpu", "gpu") if op.gpu else ("cpu",),
    )


class Catalog(dict[str, OperatorInfo]):
    """Operators by name and by alias. It prints with a line for each."""

    def __repr__(self) -> str:
        lines = []
        for info in sorted(set(self.values())):
            parameters = f"; {', '.join(info.parameters)}" * bool(info.parameters)
            facts = {
                "gradient": info.gradient,
                "devices": ", ".join(info.devices),
                "resources": ", ".join(info.resources),
                "aliases": ", ".join(info.aliases),
            }
            call = f"{info.name}({(', '.join(info.inputs) + parameters).removeprefix('; ')})"
            lines.append(f"{call:60} " + " | ".join(f"{label}: {text}" for label, text in facts.items() if text))
        return "\n".join(lines) or "no operators"


def list_ops(containing: str = "") -> Catalog:
    """The registered operators, or those with a name or alias that has `containing` in it, in any case."""
    return Catalog({name: describe(get_op(name)) for name in operator_names() if containing.lower() in name.lower()})
