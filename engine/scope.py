"""The parts of MXNet that mxsample leaves out, so that reaching for one gives a message that says so."""

from typing import Any

from mxsample.engine.errors import UnsupportedError

ABSENT_MODULES = frozenset(
    {"amp", "callback", "gluon", "image", "img", "init", "initializer", "io", "kv", "kvstore", "lr_scheduler", "metric"}
    | {"mod", "model", "module", "monitor", "onnx", "operator", "optimizer", "recordio", "rnn", "rtc"}
)
ABSENT_OPERATORS = frozenset(
    {"BatchNorm", "Convolution", "Custom", "Deconvolution", "Pooling", "RNN", "UpSampling", "cast_storage", "sparse"}
    | {"batch_norm", "convolution", "deconvolution", "pooling", "rnn"}
)


def out_of_scope(part: str) -> str:
    return (
        f"{part} is out of scope: mxsample has MXNet's nd, sym, autograd, random, np and npx, "
        "but not Gluon, Module, convolutional and recurrent layers, sparse arrays or kvstore"
    )


class AbsentModuleError(UnsupportedError, ImportError):
    """Not an AttributeError, whose message `from mxsample import gluon` would replace with its own."""


class AbsentAttributeError(UnsupportedError, AttributeError):
    """An operator that is out of scope."""


def missing_attribute(module: str, name: str) -> AttributeError:
    """The error for a name that a module of operators lacks."""
    if name in ABSENT_OPERATORS:
        return AbsentAttributeError(out_of_scope(name))
    return AttributeError(f"{module} has no attribute {name!r}")


class AbsentModuleFinder:
    """The last resort of `from mxsample.gluon import nn`, which never asks the package for an attribute."""

    @staticmethod
    def find_spec(fullname: str, path: Any = None, target: Any = None) -> None:
        package, _, module = fullname.partition(".")
        if package == "mxsample" and module in ABSENT_MODULES:
            raise AbsentModuleError(out_of_scope(f"mx.{module}"))
