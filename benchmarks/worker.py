"""One library's process: reads a question about a row from each line of input, and answers it.

Libraries that share a process disturb each other through their thread pools and the state of malloc.
"""

import contextlib
import importlib
import json
import math
import os
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.vsl import Vsl
from benchmarks.workload import Timing, rows_of


def load(library):
    """What the workloads get for this library, and its version."""
    module = Vsl() if library == "vsl" else importlib.import_module("mkl_random" if library == "mkl" else library)
    if library == "numpy":
        return np.random.Generator(np.random.SFC64(0)), module.__version__  # The fastest of NumPy's generators.
    if library == "mkl":
        return module.MKLRandomState(0, brng="SFMT19937"), module.__version__
    return module, module.__version__


def wait_until_idle():
    """Thread pools spin for up to 0.2 s after their last task, which would take a core from the next library."""
    for _ in range(400):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.0005:
            return


def fastest(workload, library, module, to_beat):
    best, to_beat = (math.inf, ""), to_beat or math.inf
    for spelling, call in getattr(workload, library)(module):
        finished = (lambda call=call: (call(), module.nd.waitall())[0]) if library == "mxnet" else call
        best = min(best, (workload.measure(finished, min(best[0], to_beat)), spelling))
    return best


def extra_memory(workload, library, mx):
    """The most bytes that one thread holds beyond inputs and results, in a call that finds nothing prepared."""
    from mxsample.engine.caches import clear_all

    spelling, call = next(iter(workload.mxsample(mx)))
    threads = mx.get_num_threads()
    clear_all()
    mx.cpu().empty_cache()  # A result in recycled memory would not be seen.
    mx.set_num_threads(1)
    tracemalloc.start()  # It sees every array, and kernels allocate nothing themselves.
    try:
        with ThreadPoolExecutor(1) as fresh:  # A new thread has no temp space yet.
            result = fresh.submit(call).result()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        mx.set_num_threads(threads)
    results = result if isinstance(result, list) else [result]
    return peak - sum(array.asnumpy().nbytes for array in results if hasattr(array, "asnumpy")), spelling


QUESTIONS = {"fastest": fastest, "extra_memory": extra_memory}


def serve(library):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module, version = load(library)
    print(json.dumps(version), file=answers, flush=True)
    for line in sys.stdin:
        question, suite, seed, row, *rest = json.loads(line)
        try:
            with module.compile_now() if library == "mxsample" else contextlib.nullcontext():
                answer = QUESTIONS[question](rows_of(suite, seed)[row], library, module, *rest)
        except Exception as error:
            answer = (None, f"{type(error).__name__}: {error}"[:200])
        wait_until_idle()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    for field, value in json.loads(sys.argv[2]).items():
        setattr(Timing, field, value)
    serve(sys.argv[1])
