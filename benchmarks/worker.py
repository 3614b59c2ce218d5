"""One library's process: reads a row's name from each line of input, and answers with its best time.

Libraries that share a process disturb each other through their thread pools and the state of malloc.
"""

import importlib
import json
import math
import os
import sys
import time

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


def serve(library):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module, version = load(library)
    print(json.dumps(version), file=answers, flush=True)
    for line in sys.stdin:
        suite, row = json.loads(line)
        try:
            answer = fastest(rows_of(suite)[row], library, module)
        except Exception as error:
            answer = (None, f"{type(error).__name__}: {error}"[:200])
        wait_until_idle()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
