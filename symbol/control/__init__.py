"""The registered operators that hold subgraphs, with MXNet's names and parameters, and those that order effects."""

from mxsample.symbol.control import effects, operators

__all__ = ["effects", "operators"]
