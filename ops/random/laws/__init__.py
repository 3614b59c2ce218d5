"""Elementwise distributions: the declaration that gives one all its forms, and the continuous laws."""

from mxsample.engine.kernels.precision import real
from mxsample.ops.math.elementary import exp, expm1, log, log1p, sincospi
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL, UNIFORM
from mxsample.ops.random.laws import (
    beta,
    gamma,
    location_scale,
    multivariate_normal,
    powers,
    simplex,
    truncated_normal,
    vector_densities,
)
from mxsample.ops.random.laws.declaration import (
    FINITE,
    LOCATION,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    SCALE,
    Affine,
    Condition,
    Distribution,
    Domain,
    Parameter,
)
from mxsample.ops.random.laws.registration import DISTRIBUTIONS, register_distribution

__all__ = [
    "CENTRED",
    "DISTRIBUTIONS",
    "EXPONENTIAL",
    "FINITE",
    "LOCATION",
    "NON_NEGATIVE",
    "NORMAL",
    "POSITIVE",
    "PROBABILITY",
    "SCALE",
    "UNIFORM",
    "Affine",
    "Condition",
    "Distribution",
    "Domain",
    "Parameter",
    "beta",
    "exp",
    "expm1",
    "gamma",
    "location_scale",
    "log",
    "log1p",
    "multivariate_normal",
    "powers",
    "real",
    "register_distribution",
    "simplex",
    "sincospi",
    "truncated_normal",
    "vector_densities",
]
