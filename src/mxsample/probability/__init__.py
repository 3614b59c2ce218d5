"""Distributions as objects, with transformations, constraints and divergences. It is also `mx.gluon.probability`."""

# ruff: noqa: F403
from mxsample.probability import (
    categorical,
    constraint,
    continuous,
    discrete,
    divergence,
    matrices,
    relaxed,
    transformation,
    utils,
    vectors,
)
from mxsample.probability.categorical import *
from mxsample.probability.composite import Independent, MixtureSameFamily, TransformedDistribution
from mxsample.probability.continuous import *
from mxsample.probability.declared import distribution_class
from mxsample.probability.discrete import *
from mxsample.probability.distribution import Distribution, ExponentialFamily
from mxsample.probability.divergence import *
from mxsample.probability.domain_map import biject_to, domain_map, transform_to
from mxsample.probability.matrices import *
from mxsample.probability.relaxed import *
from mxsample.probability.transformation import *
from mxsample.probability.utils import *
from mxsample.probability.vectors import *

__all__ = ["Distribution", "ExponentialFamily", "Independent", "MixtureSameFamily", "TransformedDistribution"]
__all__ += ["biject_to", "constraint", "distribution_class", "domain_map", "transform_to"]
for _module in (categorical, continuous, discrete, divergence, matrices, relaxed, transformation, utils, vectors):
    __all__ += _module.__all__
