"""`python -m mxsample script.py args`, or `-m module args`: run a program in which `import mxnet` gives mxsample."""

import os
import runpy
import sys

from mxsample.as_mxnet import install_as_mxnet

_USAGE = (
    "usage: python -m mxsample (script.py | -m module) [args]\nRuns a program in which `import mxnet` gives mxsample."
)


def main(arguments: list[str]) -> None:
    install_as_mxnet()
    match arguments:
        case ["-h" | "--help"]:
            print(_USAGE)
        case ["-m", module, *rest]:
            sys.argv[1:] = rest
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                sys.exit(f"mxsample: there is no file {script!r}")
            sys.argv[:] = arguments
            if not sys.flags.safe_path:  # Python would put the script's folder there, and not the current one.
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit(_USAGE)


if __name__ == "__main__":
    main(sys.argv[1:])
