"""`gluon.nn`: the layers."""

# ruff: noqa: F401, F403
from typing import TYPE_CHECKING, Any

from mxsample.engine.scope import missing_attribute
from mxsample.gluon.block import Block
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.nn.activations import *
from mxsample.gluon.nn.containers import *
from mxsample.gluon.nn.layers import *
from mxsample.gluon.symbol_block import SymbolBlock

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        raise missing_attribute(__name__, name)
