"""Holding the gpu to the cpu. `work` takes no arguments, and runs once with each as the default context."""

import numpy as np
import pytest

from mxsample.engine.context import cpu, gpu
from mxsample.engine.errors import MXNetError
from mxsample.engine.generator import generator

# A device's exp, log and matrix products round differently from the host's.
_TOLERANCES = {np.dtype("float16"): 2e-3, np.dtype("float32"): 1e-5, np.dtype("float64"): 1e-11}


def results_on(ctx, work, seed=7):
    """What `work` returns, an NDArray or several, as a list of NumPy arrays."""
    generator.seed(seed)
    with ctx:
        results = work()
    results = list(results) if isinstance(results, list | tuple) else [results]
    assert results and all(result._spec.ctx is ctx for result in results), f"a result is not on {ctx}"
    return [result.asnumpy() for result in results]


def assert_close(got, expected, tolerance=None):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind != "f" or tolerance == 0:
        np.testing.assert_array_equal(got, expected)
    else:
        tolerance = tolerance or _TOLERANCES[expected.dtype]
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)


def same_on_both(work, tolerance=None, seed=7):
    """With one seed, integers must be equal, and floats equal to rounding or `tolerance`. Returns the gpu's."""
    expected, got = results_on(cpu(), work, seed), results_on(gpu(), work, seed)
    for ours, theirs in zip(got, expected, strict=True):
        assert_close(ours, theirs, tolerance)
    return got


def same_refusal(work):
    """Both must raise an error of one class, with one message, which is returned."""
    errors = []
    for ctx in (cpu(), gpu()):
        with ctx, pytest.raises(MXNetError) as caught:
            work()
        errors.append((caught.type, str(caught.value)))
    assert errors[1] == errors[0], f"\nthe gpu raises {errors[1]},\nthe cpu raises {errors[0]}"
    return errors[0][1]
