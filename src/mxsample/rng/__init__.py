"""`default_rng`: a `numpy.random.Generator` whose methods are mxsample's samplers."""

from mxsample.rng.generator import Generator, default_rng
from mxsample.rng.state import PCG64

__all__ = ["PCG64", "Generator", "default_rng"]
