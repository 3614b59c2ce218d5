"""Timing one row with the device's events."""

import importlib.util
import math
import statistics
import sys
from functools import partial

import mxsample as mx
from benchmarks.results import Row
from mxsample.engine.gpu.backend import import_cupy

LIBRARIES = {"mxsample": "mxsample", "torch": "PyTorch", "cupy": "CuPy"}
_SHORTEST_SAMPLE_SECONDS, _FEWEST_SAMPLES = 2e-3, 3


class TorchOn:
    """The `torch` module, but its new tensors are on one device. `set_default_device` would slow each of its calls."""

    def __init__(self, torch, device):
        vars(self).update(vars(torch))
        self.from_numpy = lambda array: torch.from_numpy(array).to(device)
        for name in ("arange", "empty", "full", "rand", "randint", "randn", "randperm"):
            setattr(self, name, partial(getattr(torch, name), device=device))


def torch_on(device):
    if not device:
        return None
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch and (device == "cpu" or torch.cuda.is_available()):
        return TorchOn(torch, device)
    print("PyTorch is left out: it is not installed, or not built for CUDA", file=sys.stderr)
    return None


def measure(cuda, call, to_beat, budget):
    """The median seconds of a call until the device has finished it, or one timing if that takes the whole budget."""
    start, stop = cuda.Event(), cuda.Event()

    def sample(calls):
        start.record()
        for _ in range(calls):
            call()
        stop.record()
        stop.synchronize()
        return cuda.get_elapsed_time(start, stop) / 1e3 / calls

    sample(1)
    once = max(sample(1), 1e-6)
    if once > min(max(3 * to_beat, budget), 5 * budget):
        return once
    calls = math.ceil(_SHORTEST_SAMPLE_SECONDS / once)
    return statistics.median(sample(calls) for _ in range(max(int(budget / calls / once), _FEWEST_SAMPLES)))


def time_row(name, workload, on_cupy, torch, budget):
    """What fails, as many peers' spellings do for lack of memory, is noted and passed over."""
    cupy = import_cupy()
    row, setups = Row(name, workload.description), {"mxsample": lambda: workload.mxsample(mx)}
    if torch and hasattr(workload, "torch"):
        setups["torch"] = lambda: workload.torch(torch)
    if on_cupy:
        setups["cupy"] = lambda: on_cupy(workload, cupy, cupy.random.default_rng(0)).items()

    def attempt(library, work, *arguments):
        try:
            work(library, *arguments)
        except Exception as error:
            row.errors[library] = " ".join(f"{type(error).__name__}: {error}".split())[:100]

    def time_spelling(library, spelling, call):
        best = row.seconds.get(library, math.inf)
        if (seconds := measure(cupy.cuda, call, best, budget)) < best:
            row.seconds[library], row.spellings[library] = seconds, spelling

    def time_library(library):
        for spelling, call in setups[library]():
            attempt(library, time_spelling, spelling, call)
        # Each library has a pool of its own, which would leave the next one short.
        mx.gpu().empty_cache()
        if torch:
            torch.cuda.empty_cache()

    for library in setups:
        attempt(library, time_library)
    return row
