"""Times mxsample beside its peers, one library after another on each row, and prints the ratios.

MXNET_PYTHON names the Python of an environment that has MXNet 1.9.1. Without it MXNet is left out.
"""

import argparse
import dataclasses
import fnmatch
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.results import Row, describe_ratio, milliseconds, table
from benchmarks.workload import LIBRARIES, SUITES, rows_of

ROOT = Path(__file__).resolve().parent.parent


class Worker:
    def __init__(self, library):
        self.library = library
        python = os.environ["MXNET_PYTHON"] if library == "mxnet" else sys.executable
        command = [python, "-m", "benchmarks.worker", library]
        self.process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the {self.library} process ended with status {self.process.wait()}")
        return json.loads(line)

    def time(self, suite, row):
        print(json.dumps([suite, row]), file=self.process.stdin, flush=True)
        return self.read()


def pin_to_one_core():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def run(suite, workloads, libraries):
    """The rows, and the version of each library."""
    workers = [Worker(name) for name in libraries if any(hasattr(each, name) for each in workloads.values())]
    versions = {worker.library: worker.read() for worker in workers}
    rows = [Row(name, workload.description) for name, workload in workloads.items()]
    for row in rows:
        for worker in workers:
            if hasattr(workloads[row.name], worker.library):
                seconds, note = worker.time(suite, row.name)
                if seconds is None:
                    row.errors[worker.library] = note
                else:
                    row.seconds[worker.library], row.spellings[worker.library] = seconds, note
        times = ", ".join(f"{library} {milliseconds(seconds)}" for library, seconds in row.seconds.items())
        print(f"{row.name}: {describe_ratio(row)} ({times} ms)", row.errors or "", file=sys.stderr)
    for worker in workers:
        worker.process.communicate()
    return rows, versions


def main():
    peers = [name for name in LIBRARIES[1:] if name != "mxnet" or os.environ.get("MXNET_PYTHON")]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns such as 'counts-*'; default: all")
    parser.add_argument("--suite", choices=SUITES, default="headline")
    parser.add_argument("--peers", default=",".join(peers), help="some of %(default)s, or none")
    parser.add_argument("--one-core", action="store_true", help="pin every library to one core")
    parser.add_argument("--list", action="store_true", help="print the rows and time nothing")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the results as JSON")
    options = parser.parse_args()

    chosen = [] if options.peers == "none" else options.peers.split(",")
    for name in set(chosen) - set(peers):
        parser.error("set MXNET_PYTHON to time MXNet" if name == "mxnet" else f"there is no peer {name!r}")
    known, workloads = rows_of(options.suite), {}
    for pattern in options.rows:
        names = fnmatch.filter(known, pattern) or parser.error(f"no row matches {pattern!r}: see --list")
        workloads |= {name: known[name] for name in names}
    if options.list:
        print("\n".join(f"{name}: {workload.description}" for name, workload in workloads.items()))
        return
    if options.one_core:
        pin_to_one_core()

    rows, versions = run(options.suite, workloads, ["mxsample", *chosen])
    print(table(rows if options.suite == "headline" else sorted(rows, key=lambda row: row.ratio or 0)))
    if options.save:
        options.save.parent.mkdir(parents=True, exist_ok=True)
        options.save.write_text(json.dumps({"versions": versions, "rows": list(map(dataclasses.asdict, rows))}))
    if any(row.errors for row in rows):
        sys.exit("some rows failed: their errors are above the table")


if __name__ == "__main__":
    main()
