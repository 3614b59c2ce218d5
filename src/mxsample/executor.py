"""The class of bound graphs, under MXNet's name for its module."""

from mxsample.symbol.executor import Executor

__all__ = ["Executor"]
