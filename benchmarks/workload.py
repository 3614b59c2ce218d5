"""What a row of a benchmark is, and how it is timed. MXNet's Python imports this too, so it needs only NumPy."""

import importlib
import pkgutil
import statistics
import time
import timeit
from pathlib import Path

import numpy as np

from benchmarks import suites

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = ("mxsample", "numpy", "mkl", "torch", "jax", "mxnet")
SUITES = tuple(module.name for module in pkgutil.iter_modules(suites.__path__))

_BUDGET_SECONDS = 0.25
_SHORTEST_SAMPLE_SECONDS = 1e-3
_FEWEST_SAMPLES = 3


class Workload:
    """One row. A method named after a library gets its module, and yields (spelling, call) for each way to do the job.

    `numpy` stands for SciPy too, and gets a Generator; `mkl` gets a random state.
    """

    description = ""

    def measure(self, call, to_beat):
        """The median seconds of a call after a warm-up, or a single timing if that is far above `to_beat`."""
        timer = timeit.Timer(call)
        call()
        once = timer.timeit(1)
        if once > max(3 * to_beat, _SHORTEST_SAMPLE_SECONDS):
            return once
        calls = max(1, int(_SHORTEST_SAMPLE_SECONDS / once))
        samples, deadline = [], time.perf_counter() + _BUDGET_SECONDS
        while len(samples) < _FEWEST_SAMPLES or time.perf_counter() < deadline:
            samples.append(timer.timeit(calls) / calls)
        return statistics.median(samples)


class Spelled(Workload):
    """A row given as one function for each library, which takes the library and prepares the inputs.

    It returns the call, or a dict of calls by spelling.
    """

    def __init__(self, description, **setups):
        self.description = description
        for library, setup in setups.items():
            setattr(self, library, lambda module, setup=setup: _spellings(setup(module)))


def _spellings(calls):
    return calls.items() if isinstance(calls, dict) else [("", calls)]


class SelfTimed(Spelled):
    """A row whose calls are long, and return the seconds that count."""

    def measure(self, call, to_beat):
        return statistics.median(call() for _ in range(_FEWEST_SAMPLES))


def rows_of(suite):
    return importlib.import_module(f"benchmarks.suites.{suite}").ROWS


def logits(*shape):
    return 3 * np.random.default_rng(0).standard_normal(shape, np.float32)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def probabilities(*shape):
    return softmax(logits(*shape).astype(np.float64)).astype(np.float32)


def between(low, high, shape, dtype="float32"):
    return np.random.default_rng(1).uniform(low, high, shape).astype(dtype)


def jitted(jax, function, *arrays):
    """A call of `function(key, *arrays)`, compiled. It reuses one key, so it does not pay for splitting."""
    compiled, key = jax.jit(function), jax.random.key(0)
    arguments = [jax.numpy.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(key, *arguments))
