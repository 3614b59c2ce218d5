"""The laws of one whole number, and dropout."""

from mxsample.ops.random.discrete import (
    bernoulli,
    dropout,
    hypergeometric,
    integers,
    laws,
    logits,
    logseries,
    zipf,
    zipfian,
)

__all__ = ["bernoulli", "dropout", "hypergeometric", "integers", "laws", "logits", "logseries", "zipf", "zipfian"]
