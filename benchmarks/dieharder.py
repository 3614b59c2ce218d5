"""Runs dieharder's battery on the generator's words, in each of the orders in which programs come by them.

It needs the `dieharder` program, which Debian packages under that name.
"""

import argparse
import collections
import contextlib
import itertools
import shutil
import subprocess
import sys

import numpy as np

import mxsample as mx

CHUNK = 2**18
BLOCK = 4  # The words of one Philox block.


def words(shape, key=None):
    return mx.random.randint(0, 2**32, shape, dtype="uint32", key=key).asnumpy()


def elements(seed):
    """Neighbouring elements of one endless call."""
    key = mx.random.key(seed).asnumpy()
    for first in itertools.count(step=CHUNK):
        yield words(CHUNK, np.array([*key, first % 2**32, first >> 32], np.uint32))


def calls(seed):
    """The first block of each of a run of calls. Their keys are evenly spaced, so one batch stands for many calls."""
    mx.random.seed(seed)
    start = mx.random.get_state()["key"]
    words(BLOCK)
    step = np.uint64((mx.random.get_state()["key"] - start) % 2**64)
    for first in itertools.count(1, CHUNK):
        keys = np.uint64(start) + step * np.arange(first, first + CHUNK, dtype=np.uint64)
        yield words((CHUNK, BLOCK), keys.view(np.uint32).reshape(CHUNK, 2))


def split_keys(seed):
    """The first block of each of a key's children, for one key after another."""
    for parent in itertools.count():
        yield words((CHUNK, BLOCK), mx.random.split(mx.random.fold_in(mx.random.key(seed), parent), CHUNK))


STREAMS = {stream.__name__: stream for stream in (elements, calls, split_keys)}


def verdicts(stream, fraction):
    """How many tests got each verdict. A weak result gets more samples (-Y 1) until it passes or fails."""
    command = ["dieharder", "-a", "-g", "200", "-k", "2", "-Y", "1", "-m", str(fraction)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        with contextlib.suppress(BrokenPipeError):
            for chunk in stream:
                process.stdin.write(chunk.data)
        report = process.stdout.read().decode()
    print(report, file=sys.stderr)
    results = [[cell.strip() for cell in line.split("|")] for line in report.splitlines()]
    results = [cells for cells in results if cells[-1] in ("PASSED", "WEAK", "FAILED")]
    samples = {(name, width): count for name, width, _, count, *_ in results}
    return collections.Counter(cells[-1] for cells in results if samples[cells[0], cells[1]] == cells[3])


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.dieharder", description=__doc__)
    parser.add_argument("--streams", nargs="+", choices=STREAMS, default=list(STREAMS))
    parser.add_argument("--fraction", type=float, default=1, help="of dieharder's usual number of p-values a test")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.fraction < 0.3:
        parser.error("below --fraction 0.3 dieharder's p-values crowd towards 1, and even its own AES generator fails")
    if not shutil.which("dieharder"):
        parser.error("dieharder is not on PATH: apt-get install dieharder")
    passed = True
    for name in options.streams:
        counts = verdicts(STREAMS[name](options.seed), options.fraction)
        print(f"{name}: {counts['PASSED']} passed, {counts['WEAK']} weak, {counts['FAILED']} failed", flush=True)
        passed &= counts["PASSED"] > 0 and not counts["FAILED"]
    sys.exit(not passed)


if __name__ == "__main__":
    main()
