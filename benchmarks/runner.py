"""Times a suite's rows, one library after another on each, with every library in a process of its own."""

import json
import os
import subprocess
import sys

from benchmarks.results import Row, describe_ratio, milliseconds
from benchmarks.workload import LIBRARIES, ROOT

PEERS = [name for name in LIBRARIES[1:] if name != "mxnet" or os.environ.get("MXNET_PYTHON")]
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def _pin_to_one_core():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


class _Worker:
    def __init__(self, library, one_core):
        self.library = library
        python = os.environ["MXNET_PYTHON"] if library == "mxnet" else sys.executable
        self.process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", library],
            cwd=ROOT,
            env=os.environ | (_ONE_THREAD if one_core else {}),
            preexec_fn=_pin_to_one_core if one_core else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the {self.library} process ended with status {self.process.wait()}")
        return json.loads(line)

    def ask(self, *question):
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return self.read()


def run(suite, workloads, peers=PEERS, one_core=False, with_memory=False):
    """The rows, and the version of each library."""
    libraries = [name for name in ("mxsample", *peers) if any(hasattr(each, name) for each in workloads.values())]
    workers = [_Worker(name, one_core) for name in libraries]
    versions = {worker.library: worker.read() for worker in workers}
    rows = [Row(name, workload.description) for name, workload in workloads.items()]
    for row in rows:
        for worker in workers:
            if not hasattr(workloads[row.name], worker.library):
                continue
            seconds, note = worker.ask("fastest", suite, row.name)
            if seconds is None:
                row.errors[worker.library] = note
                continue
            row.seconds[worker.library], row.spellings[worker.library] = seconds, note
            if with_memory and worker.library == "mxsample":
                row.extra_bytes, _ = worker.ask("extra_memory", suite, row.name)
        times = ", ".join(f"{library} {milliseconds(seconds)}" for library, seconds in row.seconds.items())
        print(f"{row.name}: {describe_ratio(row)} ({times} ms)", row.errors or "", file=sys.stderr)
    for worker in workers:
        worker.process.communicate()
    return rows, versions
