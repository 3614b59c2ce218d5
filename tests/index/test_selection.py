"""Selection takes linear work in any order. The work is counted, not timed."""

import numpy as np
import pytest
from index_reference import ordered_logits

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import BOOL, FLOAT64, INT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.categorical.cpu.select import select
from mxsample.ops.random.categorical.definition import BLOCK

COUNT = 50_000
ROWS = ordered_logits(COUNT)


def run_search(values, weights, count, need, weighted, spare, spare_weights, results):
    results[0], results[1], results[2] = select(values, weights, count, need, weighted, spare, spare_weights)


def passes_of(values, weights, share):
    """How many times over the search read the list. Its results must be those of a sort."""
    reals, weighted = BufferOf(FLOAT64), weights is not None
    kernel = compile_kernel(run_search, reals, reals, INT64, FLOAT64, BOOL, reals, reals, reals)
    weights = weights if weighted else np.ones(COUNT)
    lists, results = np.full((4, COUNT + 2 * BLOCK), np.nan), np.empty(3)
    lists[:2, :COUNT] = values, weights
    need, order = share * weights.sum(), np.argsort(-values)
    kernel(lists[0], lists[1], COUNT, need, weighted, lists[2], lists[3], results)
    floor = values[order[weights[order].cumsum().searchsorted(need)]]
    assert results[0] == floor
    assert results[1] == pytest.approx(weights[values > floor].sum())
    return results[2] / COUNT


@pytest.mark.parametrize("name", ROWS)
def test_a_few_passes_select_in_any_order(name):
    values = ROWS[name]
    for weights in (None, np.exp(values - values.max())):
        for share in (1e-9, 0.01, 0.3, 0.5, 0.7, 0.9, 0.999):
            assert passes_of(values, weights, share) <= 20
