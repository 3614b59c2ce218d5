"""What `import mxnet` finds in a process that inherited its `sys.path` from one that called `install_as_mxnet`."""

import importlib
import sys

import mxsample

if __name__ == "mxnet":
    del sys.modules["mxnet"]
    mxsample.install_as_mxnet()
    importlib.import_module("mxnet")
