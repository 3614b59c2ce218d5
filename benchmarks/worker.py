"""One library's process: reads a question about a row from each line of input, and answers it.

Libraries that share a process disturb each other through their thread pools and the state of malloc.
"""

import importlib
import json
import math
import os
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.workload import rows_of


def load(library):
    """What the workloads get for this library, and its version."""
    module = importlib.import_module("mkl_random" if library == "mkl" else library)
    if library == "numpy":
        return np.random.Generator(np.random.SFC64(0)), module.__version__  # The fastest of NumPy's generators.
    if library == "mkl":
        return module.MKLRandomState(0, brng="SFMT19937"), module.__version__
    return module, module.__version__


def wait_until_idle():
    """Thread pools spin for up to 0.2 s after their last task, which would take a core from the next library."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def fastest(workload, library, module):
    best = (math.inf, "")
    for spelling, call in getattr(workload, library)(module):
        finished = (lambda call=call: (call(), module.nd.waitall())[0]) if library == "mxnet" else call
        best = min(best, (workload.measure(finished, best[0]), spelling))
    return best


def extra_memory(workload, library, mx):
    """The most bytes that one thread holds beyond inputs and results, in a call that finds nothing prepared."""
    from mxsample.engine.caches import clear_all

    spelling, call = next(iter(workload.mxsample(mx)))
    threads = mx.get_num_threads()
    clear_all()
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
        question, suite, row = json.loads(line)
        try:
            answer = QUESTIONS[question](rows_of(suite)[row], library, module)
        except Exception as error:
            answer = (None, f"{type(error).__name__}: {error}"[:200])
        wait_until_idle()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
