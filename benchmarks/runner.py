"""Times a suite's rows, one library after another on each, with every library in a process of its own."""

import importlib.util
import json
import os
import subprocess
import sys

from benchmarks.results import Row, describe_ratio, milliseconds
from benchmarks.workload import LIBRARIES, ROOT, rows_of

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def _is_installed(library):
    if library == "mxnet":
        return bool(os.environ.get("MXNET_PYTHON"))
    return library not in ("mkl", "vsl") or importlib.util.find_spec("mkl_random") is not None  # They need an x86.


PEERS = list(filter(_is_installed, LIBRARIES[1:]))


def _pin_to_one_core():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


class _Worker:
    def __init__(self, library, one_core, timing):
        self.library, self.version = library, None
        python = os.environ["MXNET_PYTHON"] if library == "mxnet" else sys.executable
        self.process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", library, json.dumps(timing)],
            cwd=ROOT,
            env=os.environ | (_ONE_THREAD if one_core or timing["is_busy"] else {}),
            preexec_fn=_pin_to_one_core if one_core else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"the {self.library} process ended with status {self.process.wait()}")
        return json.loads(line)

    def ask(self, *question):
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return self.read()


class Runner:
    """The libraries' processes, which last from one suite to the next. Use it in a `with` block."""

    def __init__(self, peers=PEERS, one_core=False, **timing):
        """`timing` replaces fields of `workload.Timing`."""
        self.peers, self.one_core, self.timing = peers, one_core, {"is_busy": False, **timing}
        self.workers = {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for worker in self.workers.values():
            worker.process.communicate()

    @property
    def versions(self):
        return {library: worker.version for library, worker in self.workers.items()}

    def _start(self, libraries):
        running = {name for name, worker in self.workers.items() if worker.process.poll() is None}
        started = [_Worker(name, self.one_core, self.timing) for name in libraries if name not in running]
        for worker in started:
            self.workers[worker.library] = worker
            worker.version = worker.read()

    def run(self, suite, names=None, seed=None, with_memory=False, rivals=None):
        """A Row for each of `names`, or for all. `rivals` may list, for each name, the only peers worth timing."""
        workloads = rows_of(suite, seed)
        libraries = {
            name: [
                library
                for library in ("mxsample", *self.peers)
                if hasattr(workloads[name], library) and (not rivals or library in ("mxsample", *rivals[name]))
            ]
            for name in names or workloads
        }
        self._start([library for library in LIBRARIES if any(library in each for each in libraries.values())])
        rows = [Row(name, workloads[name].description) for name in libraries]
        for row in rows:
            for library in libraries[row.name]:
                to_beat = min((seconds for peer, seconds in row.seconds.items() if peer != "mxsample"), default=None)
                seconds, note = self.workers[library].ask("fastest", suite, seed, row.name, to_beat)
                if seconds is None:
                    row.errors[library] = note
                    continue
                row.seconds[library], row.spellings[library] = seconds, note
                if with_memory and library == "mxsample":
                    row.extra_bytes, _ = self.workers[library].ask("extra_memory", suite, seed, row.name)
            times = ", ".join(f"{library} {milliseconds(seconds)}" for library, seconds in row.seconds.items())
            print(f"{row.name}: {describe_ratio(row)} ({times} ms)", row.errors or "", file=sys.stderr)
        return rows
