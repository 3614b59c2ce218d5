"""The contract tests, on every registered operator. A new operator needs only its `examples`."""

import pytest

import mxsample as mx
from mxsample.engine.registry import operators


@pytest.mark.parametrize("op", operators(), ids=lambda op: op.name)
def test_contract(op):
    mx.test_utils.check_operator(op)
