"""Index draws: from weights or logits, filtered or not, with or without replacement.

`definition` says what a draw is, on any device. `plain` and `filtered` register its operators, `gradients` those of
its gradients, and `functions` has their public functions. `choice`, `resampling`, `table`, `speculative` and `serving`
each add operators and functions of their own. The modules under `cpu` and `gpu` load on first use.
"""

from mxsample.ops.random.categorical import choice, filtered, functions, plain, resampling, serving, speculative, table

__all__ = ["choice", "filtered", "functions", "plain", "resampling", "serving", "speculative", "table"]
