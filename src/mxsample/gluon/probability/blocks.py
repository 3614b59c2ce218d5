"""Blocks for probabilistic models."""

import functools
from collections.abc import Callable
from typing import Any

from mxsample.engine.errors import MXNetError
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.nn.containers import BlockList
from mxsample.probability.transformation import Transformation


class StochasticBlock(HybridBlock):
    """A block whose `forward`, decorated with `collectLoss`, may call `add_loss`. `losses` has the last call's."""

    _is_collecting = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._losses: list[Any] = []

    @property
    def losses(self) -> list[Any]:
        return self._losses

    def add_loss(self, loss: Any) -> None:
        if not self._is_collecting:
            raise MXNetError(f"add_loss: decorate {type(self).__name__}.forward with StochasticBlock.collectLoss")
        self._losses.append(loss)

    @staticmethod
    def collectLoss(func: Callable[..., Any]) -> Callable[..., Any]:
        """The decorator for `forward` or `hybrid_forward`."""

        @functools.wraps(func)
        def collecting(self: StochasticBlock, *args: Any, **kwargs: Any) -> Any:
            if self._is_collecting:  # A subclass's forward has called this one.
                return func(self, *args, **kwargs)
            self._losses, self._is_collecting = [], True
            try:
                return func(self, *args, **kwargs)
            finally:
                del self._is_collecting

        return collecting


class StochasticSequential(BlockList, StochasticBlock):
    """Blocks that run one after another. `losses` has the list of each one that is a StochasticBlock."""

    @StochasticBlock.collectLoss
    def forward(self, x: Any, *args: Any) -> Any:
        output = self._in_turn(x, args)
        for block in self:
            if isinstance(block, StochasticBlock):
                self.add_loss(block.losses)
        return output


class TransformBlock(Transformation, HybridBlock):
    """A Transformation that owns parameters and blocks, as a normalising flow does."""
