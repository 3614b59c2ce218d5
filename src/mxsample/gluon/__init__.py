"""`mx.gluon`: models as trees of blocks that own their parameters, and what trains them. See docs/gluon.md."""

import importlib
from typing import TYPE_CHECKING, Any

from mxsample import metric
from mxsample.engine.scope import AbsentModuleFinder, missing_attribute
from mxsample.gluon import block, data, loss, nn, parameter, rnn, utils
from mxsample.gluon.block import Block
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.parameter import Constant, DeferredInitializationError, Parameter
from mxsample.gluon.parameter_dict import ParameterDict
from mxsample.gluon.symbol_block import SymbolBlock
from mxsample.gluon.trainer import Trainer

__all__ = [
    "Block",
    "Constant",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "Trainer",
    "data",
    "loss",
    "metric",
    "nn",
    "rnn",
    "utils",
]

# Programs import these from the modules that hold them in MXNet.
vars(block).update(HybridBlock=HybridBlock, SymbolBlock=SymbolBlock)
vars(parameter).update(ParameterDict=ParameterDict)

if TYPE_CHECKING:
    from mxsample.gluon import probability as probability
else:

    def __getattr__(name: str) -> Any:
        AbsentModuleFinder.find_spec(f"{__name__}.{name}")
        if name == "probability":
            return importlib.import_module(f"{__name__}.{name}")
        raise missing_attribute(__name__, name)
