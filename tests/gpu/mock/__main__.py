"""`PYTHONPATH=tests python -m gpu.mock SCRIPT [ARGUMENTS]`, or `... -m MODULE`, runs a program on the mock GPU."""

import runpy
import sys

from gpu.mock import install

install()
is_module = sys.argv[1] == "-m"
del sys.argv[: 1 + is_module]
(runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
