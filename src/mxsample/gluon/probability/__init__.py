"""`gluon.probability`: all of `mx.probability`, and the blocks that go with it."""

from mxsample import probability as _distributions
from mxsample.gluon.probability.blocks import StochasticBlock, StochasticSequential, TransformBlock
from mxsample.probability import *  # noqa: F403

__all__ = ["StochasticBlock", "StochasticSequential", "TransformBlock"]
__all__ += _distributions.__all__
