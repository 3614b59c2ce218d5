"""Second derivatives of the index draws' log-probabilities: the FGradients of the operators in `gradients`.

They are written in float64 with ordinary operators, so that they have derivatives of their own.
"""

import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.graph import Entry, Node, apply
from mxsample.ops.random.categorical.options import aligned_shape
from mxsample.ops.tensor.declare import count_up

_NEVER = -1e300
"""The score of a class that is not in a pool. It is finite, so that an empty pool gives no NaN."""


def _total(rows: Entry, axis: int = -1) -> Entry:
    return apply("sum", rows, axis=axis, keepdims=True)


def _part(rows: Entry, begin: int, end: int) -> Entry:
    return apply("slice_axis", rows, axis=-1, begin=begin, end=end)


def _where(flags: Entry, chosen: Entry, other: float) -> Entry:
    return apply("_npi_where_rscalar", flags, chosen, scalar=other)


class _Draws:
    """The inputs of a gradient's node as matrices with a row each, and the ways between draws and classes."""

    def __init__(self, node: Node) -> None:
        head, data, draws = node.inputs[:3]
        self.rows, self.classes = math.prod(data.shape[:-1]), data.shape[-1]
        self.count = draws.spec.size // self.rows
        self.head, self.data = self.matrix(head), self.matrix(data)
        starts = count_up(self.rows, data).reshape((self.rows, 1)) * self.classes
        self.places = draws.astype(INT64).reshape((self.rows, self.count)) + starts

    def matrix(self, entry: Entry) -> Entry:
        return entry.astype(FLOAT64).reshape((self.rows, entry.spec.size // self.rows))

    def of_draws(self, by_class: Entry) -> Entry:
        return apply("take", by_class.reshape((by_class.spec.size,)), self.places)

    def to_classes(self, by_draw: Entry) -> Entry:
        return apply("_backward_take", by_draw, self.places, shape=(self.data.spec.size,)).reshape(self.data.shape)


def of_plain_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if not node.inputs[2].spec.size:
        return [None] * 3
    draws = _Draws(node)
    weights = draws.of_draws(draws.data)
    by_head = draws.of_draws(draws.matrix(heads[0])) / weights
    return [by_head, draws.to_classes(-by_head * draws.head / weights), None]


class _Pools:
    """The law from which each draw came. Without replacement, it has the later draws and one class for the undrawn."""

    def __init__(self, draws: _Draws, scores: Entry, kept: Entry, replace: bool) -> None:
        self.draws, self.shares = draws, None
        if not replace:
            kept = kept * (1 - draws.to_classes(draws.head * 0 + 1))
        rest = _where(kept, scores, _NEVER)
        self.rest = apply("softmax", rest, axis=-1)
        if not replace:
            members = self._members(scores, apply("logsumexp", rest, axis=-1, keepdims=True))
            order = count_up(draws.count + 1, scores), count_up(draws.count, scores).reshape((draws.count, 1))
            self.shares = apply("softmax", _where(apply("broadcast_greater_equal", *order), members, _NEVER), axis=-1)

    def _members(self, by_class: Entry, of_rest: Entry) -> Entry:
        draws = self.draws
        return apply("Concat", draws.of_draws(by_class), of_rest, dim=1).reshape((draws.rows, 1, draws.count + 1))

    def mean(self, by_class: Entry) -> Entry:
        """Under each draw's law."""
        of_rest = _total(self.rest * by_class)
        if self.shares is None:
            return of_rest
        return _total(self.shares * self._members(by_class, of_rest)).reshape(self.draws.head.shape)

    def mixture(self, by_draw: Entry) -> Entry:
        """The sum of the draws' laws, each times its factor."""
        if self.shares is None:
            return _total(by_draw) * self.rest
        rows, count = by_draw.shape
        members = _total(self.shares * by_draw.reshape((rows, count, 1)), 1).reshape((rows, count + 1))
        return self.draws.to_classes(_part(members, 0, count)) + _part(members, count, count + 1) * self.rest


def of_filtered_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    """The summary follows from the data, so the derivative by the data includes that through the summary.

    A class's score is `x / t`, where `x` is its logit. With `b` the first derivative by the scores, the node's outputs
    times their heads come to `sum(b * v)` for the direction `v` below.
    """
    if not node.inputs[2].spec.size:
        return [None] * len(node.inputs)
    draws, given, batch = _Draws(node), node.argument("temperature"), node.inputs[1].shape[:-1]
    data, summary = draws.data, draws.matrix(apply("BlockGrad", node.inputs[3]))
    floor, last, index = _part(summary, 0, 1), _part(summary, 1, 2), count_up(draws.classes, data).astype(FLOAT64)
    is_tied = apply("broadcast_equal", data, floor) * apply("broadcast_lesser_equal", index, last)
    kept = apply("broadcast_greater", data, floor) + is_tied
    t: Any
    tilt: Any
    if isinstance(given, Entry):
        by_row = given.astype(FLOAT64).reshape(aligned_shape(given.shape, batch))
        t = _where(by_row, by_row, 1.0)
        t, tilt = draws.matrix(t + apply("_zeros", shape=batch, dtype=FLOAT64, ctx=t.spec.ctx)), draws.matrix(heads[1])
    else:
        t, tilt = given or 1.0, 0.0

    values = _where(kept, data, 1.0)
    slope = 1.0 if node.params.is_logits else 1 / values
    x = values if node.params.is_logits else apply("log", values)
    x = _where(kept, x - _part(draws.of_draws(x), 0, 1), 0.0)
    pools, step = _Pools(draws, x / t, kept, node.params.replace), draws.matrix(heads[0]) * slope
    v = _where(kept, (step - x * tilt / t) / t, 0.0)
    mean, pull = pools.mean(v), pools.mixture(draws.head)
    b, by_score = draws.to_classes(draws.head) - pull, pools.mixture(draws.head * mean) - v * pull
    by_x = (by_score - b * tilt / t) / t
    by_data = by_x if node.params.is_logits else (by_x - b * step / t) * slope
    gradients: list[Entry | None] = [draws.of_draws(v) - mean, by_data, None, None]
    if isinstance(given, Entry):
        by_t = _total(b * (2 * x * tilt / t - step) - by_score * x) / t / t
        gradients.append(apply("_sum_to", by_t.reshape((*batch, 1)), shape=(*by_row.shape, 1)))
    return gradients
