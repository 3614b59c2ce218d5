import numpy as np
import pytest
from tiers import compiled, never_compiled

from mxsample import nd


@pytest.fixture
def in_both_tiers():
    """Calls a function on NumPy arrays as array code and as compiled loops, and returns the results of both."""

    def run(function, *arrays):
        results = []
        for tier in (never_compiled, compiled):
            with tier():
                result = function(*(nd.array(array, dtype=array.dtype) for array in arrays))
            results.append(np.stack([y.asnumpy() for y in result]) if isinstance(result, list) else result.asnumpy())
        return results

    return run
