"""Blocks made of other blocks, or of a function."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentError
from mxsample.gluon.block import Block
from mxsample.gluon.hybrid import HybridBlock
from mxsample.ndarray.numpy.methods import NumpyMethods

__all__ = ["Concatenate", "HybridConcatenate", "HybridLambda", "HybridSequential", "Identity", "Lambda", "Sequential"]


class BlockList(Block):
    """A block whose children are a list, which can be indexed and sliced."""

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self)[key]
        if not isinstance(chosen, list):
            return chosen
        part = copy.copy(self)
        part._children = {}
        part.add(*chosen)
        return part

    def _in_turn(self, x: Any, args: tuple[Any, ...]) -> Any:
        """A block that returns several arrays passes them all to the next."""
        for block in self._children.values():
            x = block(x, *args)
            x, args = (x[0], tuple(x[1:])) if isinstance(x, list | tuple) else (x, ())
        return (x, *args) if args else x


class Sequential(BlockList):
    """Blocks that run one after another."""

    def forward(self, x: Any, *args: Any) -> Any:
        return self._in_turn(x, args)


class HybridSequential(BlockList, HybridBlock):
    """Blocks that run one after another, and are compiled together by `hybridize()`."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return self._in_turn(x, args)


class Concatenate(BlockList):
    """Gives each of its blocks the same input, and joins their outputs along `axis`."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return x._front.Concat(*(block(x) for block in self), dim=self.axis)


class HybridConcatenate(Concatenate, HybridBlock):
    """A Concatenate that `hybridize()` compiles."""


class Identity(HybridBlock):
    """Returns its input."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


def _by_name(F: Any, name: str, x: Any = None) -> Callable[..., Any]:
    """The function of this name that suits the array or the symbol `x`."""
    for module in (F.np, F.npx, F) if isinstance(x, NumpyMethods) else (F, F.npx, F.np):
        if hasattr(module, name):
            return getattr(module, name)
    raise ArgumentError(f"there is no function {name!r:.100} in nd, np or npx")


class _Function(Block):
    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        if not callable(function):
            _by_name(nd, function)
        self._function = function

    def _described(self) -> str:
        return getattr(self._function, "__name__", str(self._function))


class Lambda(_Function):
    """A function of arrays, or the name of one such as "tanh", as a block."""

    def forward(self, *args: Any) -> Any:
        return (self._function if callable(self._function) else _by_name(nd, self._function, args[0]))(*args)


class HybridLambda(_Function, HybridBlock):
    """A Lambda that `hybridize()` compiles. The function is `function(F, x)` as in 1.x, or `function(x)` as in 2.0."""

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        function = self._function
        if not callable(function):
            return _by_name(F, function, args[0])(*args)
        return function(F, *args) if _takes_module(function, len(args)) else function(*args)


@functools.lru_cache(256)
def _takes_module(function: Callable[..., Any], num_arrays: int) -> bool:
    """Whether its first argument is named F, or it requires more arguments than there are arrays."""
    arguments = inspect.signature(function).parameters.values()
    required = [a.name for a in arguments if a.default is a.empty and a.kind <= a.POSITIONAL_OR_KEYWORD]
    return required[:1] == ["F"] or len(required) > num_arrays
