"""docs/operators.md: the reference of every sampler function and every operator."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

import mxsample as mx
from mxsample.catalog import describe
from mxsample.engine.params import REQUIRED
from mxsample.engine.registry import Operator, operators
from mxsample.engine.signature import public_params
from tools.stubs import public_names

_INTRODUCTION = """\
# Operator reference

Generated from the registry by `make generate`. `mx.list_ops()` and `help(mx.nd.NAME)` show the same at run time.

Each operator is a function of `mx.nd` and of `mx.sym` under each of its names. Inputs come first and parameters next.
`linalg_NAME` is also `linalg.NAME`.
Every function also takes `name=`, those of `nd` take `out=`, those of `sym` take `attr=`, and samplers take `key=`.
Every operator has a gradient, and a cpu and a gpu compute function, unless its notes say otherwise. `ctx` and `dtype`
are those of the result. `help` adds the values that each parameter accepts.

- [Sampler functions](#sampler-functions)
- [Sampling operators](#sampling-operators)
- [Densities](#densities)
- [Tensor operators](#tensor-operators)
- [Internal operators](#internal-operators)"""
_USUAL = ("ctx", "dtype")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _summary(doc: str | None) -> str:
    return " ".join(inspect.cleandoc(doc or "").split("\n\n")[0].split())


def _sampler_functions() -> Iterator[str]:
    modules = {
        "`nd.random`, `sym.random` and `mx.random`": mx.nd.random,
        "`np.random` and `sym.np.random`": mx.np.random,
        "`npx.random` and `sym.npx.random`": mx.npx.random,
        "`nd.contrib` and `sym.contrib`": mx.nd.contrib,
    }
    for title, module in modules.items():
        rows = []
        for name in dir(module):
            function = getattr(module, name)
            signature = inspect.signature(function)
            bare = [item.replace(annotation=item.empty) for item in signature.parameters.values()]
            rows.append([f"`{name}{inspect.Signature(bare)}`", _summary(function.__doc__)])
        yield f"### {title}"
        yield _table(["Function", "Result"], rows)


def _literal(value: object) -> str:
    return repr(str(value) if isinstance(value, np.dtype) else value)


def _call(op: Operator, name: str) -> str:
    params = [
        param.name + f"={_literal(param.default)}" * (param.default is not REQUIRED) for param in public_params(op)
    ]
    return f"`{name}({', '.join([*describe(op).inputs, *params])})`"


def _facts(op: Operator) -> str:
    info = describe(op)
    facts = [f"Gradient: {info.gradient}." * (info.gradient != "yes"), "Cpu only." * (op.gpu is None)]
    return " ".join(filter(None, [*facts, f"Resources: {', '.join(info.resources)}." * bool(info.resources)]))


def _row(op: Operator) -> list[str]:
    name, *others = public_names(op)
    meanings = [
        f"<br>`{param.name}`: {param.doc}" for param in public_params(op) if param.doc and param.name not in _USUAL
    ]
    also = f"<br>Also {', '.join(f'`{other}`' for other in others)}" * bool(others)
    return [_call(op, name) + also, _summary(op.doc) + "".join(meanings), _facts(op)]


def reference() -> str:
    sections: dict[str, list[Operator]] = {"Sampling operators": [], "Densities": [], "Tensor operators": []}
    for op in sorted(filter(public_names, operators()), key=lambda op: public_names(op)[0].lower()):
        title = "Sampling operators" if op.is_random else "Densities" if "_pdf_" in op.name else "Tensor operators"
        sections[title].append(op)
    blocks = [_INTRODUCTION, "## Sampler functions", *_sampler_functions()]
    for title, members in sections.items():
        blocks += [f"## {title}", _table(["Operator", "Result", "Notes"], list(map(_row, members)))]
    internal = ", ".join(f"`{op.name}`" for op in operators() if not public_names(op))
    blocks += [
        "## Internal operators",
        "Arithmetic, `mx.np`, `npx`, `contrib`, the sampler functions and gradients call these. Their names appear in\n"
        "saved graphs, and `help(mx.nd.op.NAME)` describes each.",
        textwrap.fill(internal, 120),
    ]
    return "\n\n".join(blocks) + "\n"
