"""Index draws: from weights or logits, filtered or not, with or without replacement.

`definition` says what a draw is, on any device. `plain`, `filtered` and `choice` register the operators, and
`functions` has the public functions. The modules under `cpu` and `gpu` import Numba or CuPy, and load on first use.
"""

from mxsample.ops.random.categorical import choice, filtered, functions, plain

__all__ = ["choice", "filtered", "functions", "plain"]
