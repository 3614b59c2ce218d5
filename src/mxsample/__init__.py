"""An MXNet-style operator registry and execution engine built around fast, exact random sampling.

`import mxsample as mx` runs programs written for MXNet's `nd`, `sym`, `autograd`, `random`, `np`, `npx` and `gluon`.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from mxsample import (
    attribute,
    autograd,
    base,
    context,
    contrib,
    error,
    executor,
    name,
    ndarray,
    profiler,
    random,
    symbol,
    util,
)
from mxsample import context as device
from mxsample import ndarray as nd
from mxsample import random as rnd
from mxsample import symbol as sym
from mxsample.attribute import AttrScope
from mxsample.catalog import list_ops
from mxsample.context import Context, Device, cpu, cpu_pinned, current_context, current_device, gpu, num_gpus
from mxsample.engine.cpu.background import compile_now
from mxsample.engine.cpu.parallel import get_num_threads, set_num_threads
from mxsample.engine.errors import MXNetError
from mxsample.engine.scope import AbsentModuleFinder
from mxsample.symbol.jit.function import jit
from mxsample.util import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

__version__ = "0.2.0"

__all__ = [
    "AttrScope",
    "Context",
    "Device",
    "MXNetError",
    "attribute",
    "autograd",
    "base",
    "compile_now",
    "context",
    "contrib",
    "cpu",
    "cpu_pinned",
    "current_context",
    "current_device",
    "default_rng",
    "device",
    "error",
    "executor",
    "extend",
    "get_num_threads",
    "gluon",
    "gpu",
    "init",
    "initializer",
    "install_as_mxnet",
    "io",
    "is_np_array",
    "is_np_shape",
    "jit",
    "list_ops",
    "lr_scheduler",
    "metric",
    "name",
    "nd",
    "ndarray",
    "np",
    "np_array",
    "np_shape",
    "npx",
    "num_gpus",
    "numpy",
    "numpy_extension",
    "optimizer",
    "probability",
    "profiler",
    "random",
    "register_distribution",
    "register_op",
    "rnd",
    "set_np_shape",
    "set_num_threads",
    "sym",
    "symbol",
    "test_utils",
    "use_np",
    "use_np_array",
    "use_np_shape",
    "util",
    "visualization",
    "viz",
]

# Imported on first use, so that `import mxsample` stays quick and needs no extra: "module" or "module:attribute".
_LAZY = {
    **{module: module for module in ("distributed", "extend", "numpy", "numpy_extension", "test_utils", "viz")},
    "probability": "probability",
    "default_rng": "rng:default_rng",
    **{module: module for module in ("gluon", "image", "initializer", "io", "lr_scheduler", "metric", "optimizer")},
    "init": "initializer",
    "install_as_mxnet": "as_mxnet:install_as_mxnet",
    "np": "numpy",
    "npx": "numpy_extension",
    "pytorch": "pytorch",
    "visualization": "visualization",
    "register_distribution": "extend:register_distribution",
    "register_op": "extend:register_op",
}
sys.meta_path.append(AbsentModuleFinder)

if TYPE_CHECKING:
    from mxsample import distributed as distributed
    from mxsample import (
        extend,
        gluon,
        initializer,
        io,
        lr_scheduler,
        metric,
        numpy,
        numpy_extension,
        optimizer,
        test_utils,
        visualization,
        viz,
    )
    from mxsample import initializer as init
    from mxsample import numpy as np
    from mxsample import numpy_extension as npx
    from mxsample import probability as probability
    from mxsample import pytorch as pytorch
    from mxsample.as_mxnet import install_as_mxnet
    from mxsample.extend import register_distribution, register_op
    from mxsample.rng import default_rng
else:

    def __getattr__(attribute: str) -> Any:
        AbsentModuleFinder.find_spec(f"mxsample.{attribute}")
        if attribute not in _LAZY:
            raise AttributeError(f"mxsample has no attribute {attribute!r}")
        module, _, member = _LAZY[attribute].partition(":")
        loaded = importlib.import_module(f"mxsample.{module}")
        globals()[attribute] = getattr(loaded, member) if member else loaded
        return globals()[attribute]

    def __dir__() -> list[str]:
        return [*__all__, "distributed"]
