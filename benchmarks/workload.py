"""What a row of a benchmark is, and how it is timed. MXNet's Python imports this too, so it needs only NumPy."""

import functools
import importlib
import pkgutil
import statistics
import time
import timeit
from pathlib import Path

import numpy as np

from benchmarks import suites

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = ("mxsample", "vsl", "numpy", "mkl", "numba", "torch", "jax", "mxnet")
SUITES = tuple(module.name for module in pkgutil.iter_modules(suites.__path__))

_SHORTEST_SAMPLE_SECONDS = 1e-3
_FEWEST_SAMPLES = 3


class Timing:
    seconds = 0.25
    """How long each spelling of a row is timed for."""
    is_busy = False
    """Whether the machine has other work. The least CPU time of one thread then stands for the median."""


class Workload:
    """One row. A method named after a library gets its module, and yields (spelling, call) for each way to do the job.

    `numpy` stands for SciPy too, and gets a Generator; `mkl` gets a random state, and `vsl` a `vsl.Vsl`.
    """

    description = ""
    share = 1
    """Of `Timing.seconds`. A suite of very many rows takes less."""

    def measure(self, call, to_beat):
        """The median seconds of a call after a warm-up, or a single timing if that is far above `to_beat`."""
        timer = timeit.Timer(call, timer=time.process_time if Timing.is_busy else time.perf_counter)
        call()
        once = timer.timeit(1)
        if once > max(3 * to_beat, _SHORTEST_SAMPLE_SECONDS):
            return once
        calls = 1
        while once < _SHORTEST_SAMPLE_SECONDS and timer.timeit(calls) < _SHORTEST_SAMPLE_SECONDS:
            calls *= 4
        samples, deadline = [], time.perf_counter() + self.share * Timing.seconds
        while len(samples) < _FEWEST_SAMPLES or time.perf_counter() < deadline:
            samples.append(timer.timeit(calls) / calls)
        return min(samples) if Timing.is_busy else statistics.median(samples)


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

    def __init__(self, description, runs=_FEWEST_SAMPLES, **setups):
        super().__init__(description, **setups)
        self.runs = runs

    def measure(self, call, to_beat):
        return statistics.median(call() for _ in range(self.runs))


def module_of(suite):
    """A suite has `ROWS`, or `rows(seed)` if they are drawn at random. With a `TITLE`, it is part of the report."""
    return importlib.import_module(f"benchmarks.suites.{suite}")


@functools.cache
def rows_of(suite, seed=None):
    module = module_of(suite)
    return module.rows(seed) if hasattr(module, "rows") else module.ROWS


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
