"""The laws of a vector: counts, probability vectors and the multivariate normal."""

from mxsample.ops.random.vector import counts, multivariate_normal, simplex, urn

__all__ = ["counts", "multivariate_normal", "simplex", "urn"]
