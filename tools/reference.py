"""docs/operators.md: the reference of every sampler function and every operator."""

import inspect
from collections.abc import Iterator, Sequence

import mxsample as mx
from mxsample.catalog import describe
from mxsample.engine.params import REQUIRED, Role
from mxsample.engine.registry import Operator, operators
from mxsample.engine.signature import public_params
from tools.stubs import public_names

_INTRODUCTION = """\
# Operator reference

Generated from the registry by `make generate`. `mx.list_ops()` and `help(mx.nd.NAME)` show the same at run time.

Each operator is a function of `mx.nd` and of `mx.sym` under each of its names. Inputs come first and parameters next.
Every function also takes `name=`, those of `nd` take `out=`, those of `sym` take `attr=`, and samplers take `key=`.
Every operator runs on the cpu and has a gpu compute function, unless its entry says otherwise.

- [Sampler functions](#sampler-functions)
- [Sampling operators](#sampling-operators)
- [Densities](#densities)
- [Tensor operators](#tensor-operators)
- [Internal operators](#internal-operators)"""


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


def _call(op: Operator, name: str) -> str:
    params = [param.name + f"={param.default!r}" * (param.default is not REQUIRED) for param in public_params(op)]
    return f"`{name}({', '.join([*describe(op).inputs, *params])})`"


def _facts(op: Operator) -> str:
    info = describe(op)
    facts = [f"Gradient: {info.gradient}.", f"Resources: {', '.join(info.resources)}." * bool(info.resources)]
    return " ".join(filter(None, [*facts, "Cpu only." * (op.gpu is None)]))


def _entry(op: Operator) -> Iterator[str]:
    name = public_names(op)[0]
    others = ", ".join(f"`{other}`" for other in (op.name, *op.aliases) if other != name)
    yield f"### {name}"
    yield _call(op, name) + f", also {others}" * bool(others)
    yield inspect.cleandoc(op.doc)
    rows = [
        [f"`{param.name}`", param.kind.expected + ", or an array" * (param.role is Role.OPERAND), param.doc]
        for param in public_params(op)
    ]
    if rows:
        yield _table(["Parameter", "Values", "Meaning"], rows)
    yield _facts(op)


def reference() -> str:
    sections: dict[str, list[Operator]] = {"Sampling operators": [], "Densities": [], "Tensor operators": []}
    for op in sorted(filter(public_names, operators()), key=lambda op: public_names(op)[0].lower()):
        title = "Sampling operators" if op.is_random else "Densities" if "_pdf_" in op.name else "Tensor operators"
        sections[title].append(op)
    blocks = [_INTRODUCTION, "## Sampler functions", *_sampler_functions()]
    for title, members in sections.items():
        blocks += [f"## {title}", *(block for op in members for block in _entry(op))]
    internal = [[_call(op, op.name), _summary(op.doc), _facts(op)] for op in operators() if not public_names(op)]
    blocks += [
        "## Internal operators",
        "Arithmetic, `mx.np`, the sampler functions and gradients call these. Their names appear in saved graphs.",
        _table(["Operator", "Result", "Notes"], internal),
    ]
    return "\n\n".join(blocks) + "\n"
