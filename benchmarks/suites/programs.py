"""Whole programs written for MXNet, run unchanged on it and on mxsample. Each times itself after a warm-up.

They end sooner than their kernels compile, so the kernel cache is filled first.
"""

import itertools
import json
import os
import subprocess
import sys

from benchmarks.workload import ROOT, SelfTimed

TITLE = "Programs written for MXNet"
_FILL_CACHE = """
import sys, mxsample as mx
from mxsample.__main__ import main
with mx.compile_now():
    main(sys.argv[1:])
"""


def program(path):
    def setup(mx):
        seeds = itertools.count()  # What a program learns sets how long it runs, so no one seed should decide.
        if mx.__name__ == "mxsample":
            subprocess.check_output([sys.executable, "-c", _FILL_CACHE, path], env=os.environ | {"MX": "mxsample"})

        def run():
            environment = os.environ | {"MX": mx.__name__, "SEED": str(next(seeds))}
            command = [sys.executable, *["-m", "mxsample"] * (mx.__name__ == "mxsample"), path]
            report = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
            if not report["ok"]:
                raise RuntimeError(f"the program's own check failed: {report}")
            return report["seconds"]

        return run

    return SelfTimed(f"`{path.relative_to(ROOT)}`, seeds 0 to 2", mxsample=setup, mxnet=setup)


ROWS = {path.stem.replace("_", "-"): program(path) for path in sorted(ROOT.glob("benchmarks/programs/*.py"))}
