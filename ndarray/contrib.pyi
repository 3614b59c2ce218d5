# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any
from mxsample.engine.context import Context
def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Context | str | None = None, *, key: Any = None) -> Any:
    """Draw `num_sampled` classes below `range_max`, with replacement, from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1). The results are the int64 classes, and then
    as float64 how often each of `true_classes`, and each of the drawn classes, is expected among the draws.
    """
