"""The first call of each whole computation in a new process, after the imports: tracing, loading and running.

mxsample finds its kernels in the disk cache, as it does from a program's second run on. JAX has no cache by default.
"""

import subprocess
import sys

from benchmarks.computations import SIZES
from benchmarks.workload import ROOT, SelfTimed

TITLE = "The first call of a compiled function"

_SOURCE = """
import time
import benchmarks.computations.on_{0}
from benchmarks.computations import calls_of
began = time.perf_counter()
calls = calls_of({0!r}, {1!r})
(next(iter(calls.values())) if isinstance(calls, dict) else calls)()
print(time.perf_counter() - began)
"""


def row(name):
    def setup(module):
        command = [sys.executable, "-c", _SOURCE.format(module.__name__, name)]

        def run():
            return float(subprocess.check_output(command, cwd=ROOT))

        if module.__name__ == "mxsample":
            run()
        return run

    return SelfTimed("In a new process", runs=1, mxsample=setup, jax=setup)


ROWS = {f"first-{name.replace('_', '-')}": row(name) for name in list(SIZES)[:7]}
