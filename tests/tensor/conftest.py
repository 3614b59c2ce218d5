import numpy as np
import pytest

from mxsample import nd
from mxsample.engine.caches import clear_all
from mxsample.ops.tensor import tiers


@pytest.fixture
def in_both_tiers(monkeypatch):
    """Calls a function on NumPy arrays as array code and as compiled loops, and returns the results of both."""

    def run(function, *arrays):
        results = []
        for calls in (float("inf"), 0):
            monkeypatch.setattr(tiers, "CALLS_BEFORE_COMPILING", calls)
            clear_all()
            result = function(*(nd.array(array, dtype=array.dtype) for array in arrays))
            results.append(np.stack([y.asnumpy() for y in result]) if isinstance(result, list) else result.asnumpy())
        return results

    yield run
    clear_all()
