"""The contract tests, on every registered operator. A new operator needs only its `examples`."""

import pytest

import mxsample as mx
from mxsample.engine.registry import operators


@pytest.mark.parametrize("op", operators(), ids=lambda op: op.name)
def test_contract(op):
    is_straight_through = op.name.endswith(("_straight_through", "_ste"))
    mx.test_utils.check_operator(op, skip=["finite_differences"] * is_straight_through)
