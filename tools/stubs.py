"""Stubs for the modules whose functions are made at run time, so that editors and mypy see them."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from mxsample.engine.params import REQUIRED, Param, Role
from mxsample.engine.registry import Operator, get_op, operators
from mxsample.engine.signature import default_of, public_params
from mxsample.ndarray.fluent import FLUENT_METHODS
from mxsample.ndarray.namespaces import extension_names, extension_operator


class Kind(NamedTuple):
    """A class of results, and what its functions accept for an array."""

    name: str
    argument: str


ND, NP = Kind("NDArray", "ArrayLike"), Kind("ndarray", "ArrayLike")
SYM, SYM_NP = Kind("Symbol", "Symbol"), Kind("NumpySymbol", "Symbol")

_SAMPLER_MODULES = {
    "ndarray.random": ND,
    "ndarray.contrib": ND,
    "ndarray.numpy.random": NP,
    "ndarray.numpy_extension.random": NP,
    "symbol.random": SYM,
    "symbol.contrib": SYM,
    "symbol.numpy.random": SYM_NP,
    "symbol.numpy_extension.random": SYM_NP,
}
_HOMES = {
    "Sequence": "collections.abc",
    "Any": "typing",
    "Self": "typing",
    "ArrayLike": "numpy.typing",
    "DTypeLike": "numpy.typing",
    "Context": "mxsample.engine.context",
    "ArrayBase": "mxsample.ndarray.base",
    "NDArray": "mxsample.ndarray.ndarray",
    "ndarray": "mxsample.ndarray.numpy.multiarray",
    "SymbolBase": "mxsample.symbol.compose",
    "Symbol": "mxsample.symbol.symbol",
    "NumpySymbol": "mxsample.symbol.numpy.symbol",
}
# The samplers' functions serve arrays and symbols alike, so their source leaves these as Any.
_COMMON_ANNOTATIONS = {
    **dict.fromkeys(("shape", "size", "batch_shape"), "int | Sequence[int] | None"),
    **dict.fromkeys(("ctx", "device"), "Context | str | None"),
    "dtype": "DTypeLike | None",
}
_TWO_MEANINGS = "sample_multinomial"
_WRITTEN_OUT = ("expand_dims", "flatten", "squeeze")
"""The fluent methods that NDArray defines itself, with other signatures."""


def _default(value: Any) -> str:
    return repr(value) if re.fullmatch(r"None|True|False|-?\d[\d.e-]*|'\w*'", repr(value)) else "..."


def _definition(name: str, arguments: Iterable[str], result: str, doc: str) -> str:
    text = textwrap.indent(inspect.cleandoc(doc).replace("\\", "\\\\").replace('"""', "'''"), "    ").lstrip()
    ending = "\n    " if "\n" in text else " " * text.endswith('"')
    return f'def {name}({", ".join(arguments)}) -> {result}:\n    """{text}{ending}"""'


def _parameter(param: Param, kind: Kind, optional: bool) -> str:
    annotation = param.kind.annotation + f" | {kind.argument}" * (param.role is Role.OPERAND)
    default = "..." if param.default is REQUIRED else _default(default_of(param))
    return f"{param.name}: {annotation} | None" + f" = {default}" * optional


def _arguments(op: Operator, kind: Kind) -> list[str]:
    symbolic = kind in (SYM, SYM_NP)
    optional = symbolic or op.select_inputs is not None
    if op.variadic:
        arguments = [f"*data: {kind.argument}" + " | Sequence[Symbol]" * symbolic]
    else:
        arguments = [f"{name}: {kind.argument}" + " | None = None" * optional for name in op.inputs]
    for param in public_params(op):
        optional = optional or param.default is not REQUIRED or param.name in ("shape", "size", "dtype")
        arguments.append(_parameter(param, kind, optional))
    if symbolic:
        arguments += ["name: str | None = None", "attr: dict[str, str] | None = None"]
    else:
        arguments += ["out: NDArray" + " | Sequence[NDArray]" * (op.num_outputs != 1) + " | None = None"]
        arguments += ["name: str | None = None"]
    keywords = [f"key: {kind.argument} | None = None"] * op.is_random
    keywords += [f"device: {_COMMON_ANNOTATIONS['device']} = None"] * ("ctx" in op.param_named)
    return [*arguments, *["*"] * bool(keywords and not op.variadic), *keywords, *["**kwargs: Any"] * symbolic]


def _result(op: Operator, kind: Kind, name: str) -> str:
    """`X | Any` offers X's members, yet lets a call with several outputs stand where a list is wanted."""
    counts = op.num_outputs, op.num_hidden_outputs
    if kind in (SYM, SYM_NP):
        return name
    if isinstance(counts[0], int) and isinstance(counts[1], int):
        return name if counts[0] - counts[1] == 1 else f"list[{name}]"
    return f"{name} | Any"


def _operator_definition(name: str, op: Operator, kind: Kind) -> str:
    described = [f"{param.name}: {param.doc}" for param in public_params(op) if param.doc]
    doc = "\n".join([inspect.cleandoc(op.doc), *[""] * bool(described), *described])
    return _definition(name, _arguments(op, kind), _result(op, kind, kind.name), doc)


def public_names(op: Operator) -> list[str]:
    return [name for name in (op.name, *op.aliases) if not name.startswith("_")]


def _operator_stub(package: str, kind: Kind) -> list[str]:
    parts, exported = ["def __getattr__(name: str) -> Any: ..."], []
    for op in operators():
        first, *aliases = public_names(op) or [""]
        if first == _TWO_MEANINGS:
            doc = getattr(importlib.import_module(f"mxsample.{package}"), first).__doc__
            parts.append(_definition(first, ["*args: Any", "**kwargs: Any"], _result(op, kind, kind.name), doc))
        elif first:
            parts.append(_operator_definition(first, op, kind))
        parts += [f"{alias} = {first}" for alias in aliases]
        exported += public_names(op)
    # The package imports these, and a function of its own, such as `maximum`, must keep its name.
    own = vars(importlib.import_module(f"mxsample.{package}"))
    generated = importlib.import_module(f"mxsample.{package}.op")
    exported = [name for name in exported if name not in own or own[name] is getattr(generated, name)]
    return [*parts, "\n".join(textwrap.wrap(f"__all__ = {sorted(exported)}", 120, subsequent_indent="    "))]


def _fluent_stub(base: str, kind: Kind) -> list[str]:
    methods = []
    for name in FLUENT_METHODS:
        op = get_op(name)
        if kind is ND and name in _WRITTEN_OUT:
            continue
        arguments = ["self", *_arguments(op, kind)[1:]]
        summary = inspect.cleandoc(op.doc).split("\n\n")[0]
        methods.append(textwrap.indent(_definition(name, arguments, _result(op, kind, "Self"), summary), "    "))
    return [f"class FluentMethods({base}):\n    __slots__ = ()", *methods]


def _annotation(annotation: Any) -> str:
    """The annotation as source, if it uses only built-in names."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return text if re.fullmatch(r"((int|float|bool|str|None)( \| )?)+", text) else "Any"


def _sampler_definition(name: str, sampler: Callable[..., Any], kind: Kind) -> str:
    signature = inspect.signature(sampler)
    arguments = []
    for item in signature.parameters.values():
        stars = {item.VAR_POSITIONAL: "*", item.VAR_KEYWORD: "**"}.get(item.kind, "")
        if item.kind is item.KEYWORD_ONLY and not any(argument.startswith("*") for argument in arguments):
            arguments.append("*")
        annotation = _annotation(item.annotation)
        if annotation == "Any" and not stars and item.default is None:
            annotation = _COMMON_ANNOTATIONS.get(item.name, annotation)
        default = "" if item.default is item.empty else f" = {_default(item.default)}"
        arguments.append(f"{stars}{item.name}: {annotation}{default}")
    result = _annotation(signature.return_annotation)
    if result == "Any":
        several = "get_prob" in signature.parameters or "get_prob" in (sampler.__doc__ or "")
        result = kind.name + " | Any" * (several and kind in (ND, NP))
        result = "Any" if "tuple" in str(signature.return_annotation) else result
    return _definition(name, arguments, result, sampler.__doc__ or "")


def _sampler_stub(module_name: str, kind: Kind) -> list[str]:
    module = importlib.import_module(f"mxsample.{module_name}")
    return [_sampler_definition(name, getattr(module, name), kind) for name in dir(module)]


def _extension_stub(kind: Kind) -> list[str]:
    named = {name: get_op(extension_operator(name)) for name in sorted(extension_names())}
    return [_operator_definition(name, op, kind) for name, op in named.items()]


def _linalg_stub(kind: Kind) -> list[str]:
    names = dir(importlib.import_module("mxsample.ndarray.linalg"))
    return [_operator_definition(name, get_op(f"_linalg_{name}"), kind) for name in names]


def _file(parts: list[str]) -> str:
    body = "\n".join(parts)
    code = re.sub(r'""".*?"""', "", body, flags=re.DOTALL)
    imports: dict[str, list[str]] = {}
    for name, home in _HOMES.items():
        if re.search(rf"\b{name}\b", code):
            imports.setdefault(home, []).append(name)
    lines = ["# Generated from the registry by `make generate`. Do not edit.", "# ruff: noqa", "# fmt: off"]
    return "\n".join([*lines, *(f"from {home} import {', '.join(names)}" for home, names in imports.items()), body, ""])


def stubs() -> dict[str, str]:
    """The text of each stub, by its path."""
    modules = {
        "ndarray.op": _operator_stub("ndarray", ND),
        "symbol.op": _operator_stub("symbol", SYM),
        "ndarray.fluent": [
            *_fluent_stub("ArrayBase", ND),
            "FLUENT_METHODS: tuple[str, ...]",
            "def add_fluent_methods(cls: type[FluentMethods]) -> None: ...",
        ],
        "symbol.fluent": _fluent_stub("SymbolBase", SYM),
        "ndarray.linalg": _linalg_stub(ND),
        "symbol.linalg": _linalg_stub(SYM),
        # Only type checkers import these two.
        "ndarray.numpy_extension.operators": _extension_stub(NP),
        "symbol.numpy_extension.operators": _extension_stub(SYM_NP),
        **{
            f"src.mxsample.{name}.random": [
                f"from mxsample.ndarray.{name}.random import *",
                "from mxsample.random import seed as seed",
            ]
            for name in ("numpy", "numpy_extension")
        },
        **{name: _sampler_stub(name, kind) for name, kind in _SAMPLER_MODULES.items()},
    }
    return {f"{name.replace('.', '/')}.pyi": _file(parts) for name, parts in modules.items()}
