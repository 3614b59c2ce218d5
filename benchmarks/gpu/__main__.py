"""Times the headline rows and the whole computations on gpu(0), beside PyTorch and CuPy, until the device is done.

The rows are timed in a second process. A fault on a device spoils all of a process's later work, so after a row of ours
has failed, a new one goes on from the next.
"""

import argparse
import dataclasses
import fnmatch
import json
import math
import subprocess
import sys
import time

import mxsample as mx
from benchmarks.gpu.rows import rows_at
from benchmarks.gpu.timing import LIBRARIES, time_row, torch_on
from benchmarks.results import Row, describe_ratio, geometric_mean, milliseconds
from mxsample.engine.gpu.backend import import_cupy

_LINE = "| {:24} | {:>5} | {:>9} | {:>9} | {:>9} | {:>8} | {}"


def parse():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns such as 'top-*'; default: all")
    parser.add_argument("--scale", type=float, action="append", help="a factor on the sizes; default: 1 and 64")
    parser.add_argument("--minutes", type=float, default=9, help="start no row after so long; default: 9")
    parser.add_argument("--seconds", type=float, default=0.2, help="how long to time each call; default: 0.2")
    parser.add_argument(
        "--torch", default="cuda:0", metavar="DEVICE", help="PyTorch's, or '' for none; default: cuda:0"
    )
    parser.add_argument("--from-row", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for pattern in options.rows:
        if not fnmatch.filter(rows_at(1), pattern):
            parser.error(f"no row matches {pattern!r}: the rows are {', '.join(rows_at(1))}")
    if not all(0 < scale < math.inf for scale in options.scale or ()):
        parser.error("--scale must be a positive number")
    return options


def chosen(options):
    """The (scale, name) of each row to time."""
    rows = [(scale, name) for scale in options.scale or (1, 64) for name in rows_at(scale)]
    return [row for row in rows if any(fnmatch.fnmatch(row[1], pattern) for pattern in options.rows)]


def work(options):
    """Print a line of JSON for each row, until one of ours fails."""
    torch = torch_on(options.torch)
    for scale, name in chosen(options)[options.from_row :]:
        with mx.gpu():
            row = time_row(name, *rows_at(scale)[name], torch, options.seconds)
        print(json.dumps(dataclasses.asdict(row)), flush=True)
        if "mxsample" in row.errors:
            break


def timed(names):
    """A Row for each name as it finishes."""
    done = 0
    while done < len(names):
        command = [sys.executable, *sys.orig_argv[1:], f"--from-row={done}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
            try:
                row = None
                for line in worker.stdout:
                    done += 1
                    yield (row := Row(**json.loads(line)))
                if done < len(names) and not (row and "mxsample" in row.errors):
                    done += 1
                    yield Row(names[done - 1], "", errors={"mxsample": f"the process ended with {worker.wait()}"})
            finally:
                worker.kill()


def show(row, scale):
    peer = f"{LIBRARIES[row.fastest_peer]} {row.spellings[row.fastest_peer]}" if row.fastest_peer else ""
    notes = [peer.strip(), *(f"{who} failed: {error}" for who, error in row.errors.items())]
    times = [milliseconds(row.seconds.get(library)) for library in LIBRARIES]
    print(_LINE.format(row.name, f"{scale:g}", *times, describe_ratio(row), "; ".join(filter(None, notes))), flush=True)


def main():
    options = parse()
    try:
        cupy = import_cupy()
    except mx.MXNetError as error:
        return f"nothing is timed: {error}"
    if options.from_row is not None:
        return work(options)
    print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}, CuPy {cupy.__version__}\n")
    print(_LINE.format("ms", "scale", *LIBRARIES.values(), "ratio", "fastest peer"))
    print(_LINE.format(*["---"] * 7), flush=True)
    wanted, rows, deadline = chosen(options), [], time.monotonic() + 60 * options.minutes
    for row, (scale, _) in zip(timed([name for _, name in wanted]), wanted, strict=True):
        rows.append(row)
        show(row, scale)
        if time.monotonic() > deadline:
            break
    failed = [row.name for row in rows if "mxsample" in row.errors]
    print(f"\n{len(rows) - len(failed)} of {len(wanted)} rows were timed.", *(f"{name} failed." for name in failed))
    if any(row.ratio for row in rows):
        print(f"The geometric mean of the ratios is {geometric_mean(rows):.2f}x.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
