"""Index draws: from weights or logits, filtered or not, with or without replacement.

`definition` says what a draw is, on any device. `categorical`, `decoding` and `choice` register the operators, and
`functions` has the public functions. The `cpu` modules import Numba, and are loaded on first use.
"""

from mxsample.ops.random.index import categorical, choice, decoding, functions

__all__ = ["categorical", "choice", "decoding", "functions"]
