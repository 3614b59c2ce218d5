"""The parts of MXNet that mxsample leaves out, so that reaching for one gives a message that says so."""

import re
from typing import Any

from mxsample.engine.errors import UnsupportedError

ABSENT_MODULES = frozenset(
    {"amp", "callback", "img", "kv", "kvstore", "mod", "model", "module", "monitor", "onnx", "operator"}
    | {"recordio", "rnn", "rtc", "gluon.contrib", "gluon.model_zoo"}
)
ABSENT_OPERATORS = frozenset(
    {"Convolution", "Custom", "Deconvolution", "Pooling", "RNN", "UpSampling", "cast_storage", "sparse"}
    | {"convolution", "deconvolution", "pooling", "rnn"}
)
_ABSENT_LAYERS = re.compile(r"\w*(Conv|Pool|Pad)\dD\w*")


def out_of_scope(part: str) -> str:
    return (
        f"{part} is out of scope: mxsample has MXNet's nd, sym, autograd, random, np, npx and the core of Gluon, "
        "but not Module, convolution, pooling, sparse arrays, kvstore or CustomOp"
    )


class AbsentModuleError(UnsupportedError, ImportError):
    """Not an AttributeError, whose message `from mxsample import module` would replace with its own."""


class AbsentAttributeError(UnsupportedError, AttributeError):
    """An operator or a layer that is out of scope."""


def missing_attribute(module: str, name: str) -> AttributeError:
    """The error for a name that a module of operators or of layers lacks."""
    if name in ABSENT_OPERATORS or _ABSENT_LAYERS.fullmatch(name):
        return AbsentAttributeError(out_of_scope(name))
    return AttributeError(f"{module} has no attribute {name!r}")


class AbsentModuleFinder:
    """The last resort of `from mxsample.module import Module`, which never asks the package for an attribute."""

    @staticmethod
    def find_spec(fullname: str, path: Any = None, target: Any = None) -> None:
        package, _, module = fullname.partition(".")
        if package == "mxsample" and module in ABSENT_MODULES:
            raise AbsentModuleError(out_of_scope(f"mx.{module}"))
