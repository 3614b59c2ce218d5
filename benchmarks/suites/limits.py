"""Start-up, and graphs long enough to show anything that grows faster than their length."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import ROOT, SelfTimed

TITLE = "Start-up and long graphs"
FIRST_DRAW = "import {} as mx; mx.nd.random.multinomial(mx.nd.array([0.25, 0.75])).asnumpy()"


def seconds_to_run(source, **environment):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", source], env=os.environ | environment, check=True)
    return time.perf_counter() - start


def warm_start(mx):
    seconds_to_run(FIRST_DRAW.format(mx.__name__))
    return lambda: seconds_to_run(FIRST_DRAW.format(mx.__name__))


def cold_start(source):
    def start():
        with tempfile.TemporaryDirectory() as empty:
            return seconds_to_run(source, MXSAMPLE_CACHE_DIR=empty)

    return start


def life_of_chain(length):
    import mxsample as mx

    start = time.perf_counter()
    net = mx.sym.var("x")
    for _ in range(length // 2):
        net = mx.sym.tanh(net + 0.5)
    executor = net.simple_bind(mx.cpu(), x=(8,))
    executor.forward(is_train=True)
    executor.backward(mx.nd.ones(8))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "chain.json"))
        net.save(path)
        mx.sym.load(path)
    return time.perf_counter() - start


def chain(length):
    """In a process of its own, since in a worker every call waits for its kernels to be compiled."""
    command = [sys.executable, "-c", f"from {__name__} import life_of_chain; print(life_of_chain({length}))"]
    description = f"build, bind, run forward and backward, save and load {length:,} nodes"
    return SelfTimed(description, runs=1, mxsample=lambda _: lambda: float(subprocess.check_output(command, cwd=ROOT)))


ROWS = {
    "start-warm": SelfTimed(
        "a new process, import and first draw",
        mxsample=warm_start,
        mxnet=warm_start,
        torch=lambda torch: lambda: seconds_to_run("import torch; torch.multinomial(torch.tensor([0.25, 0.75]), 1)"),
    ),
    "start-cold": SelfTimed(
        "the same with an empty kernel cache", runs=1, mxsample=lambda mx: cold_start(FIRST_DRAW.format("mxsample"))
    ),
    "chain-10k": chain(10_000),
    "chain-100k": chain(100_000),
}
