"""An MXNet-style operator registry and execution engine built around fast, exact random sampling.

`import mxsample as mx` runs programs written for MXNet's `nd`, `sym`, `autograd`, `random`, `np` and `npx`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mxsample import autograd, ndarray, symbol
from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.engine.context import Context, cpu, cpu_pinned, current_context, gpu
from mxsample.engine.cpu.parallel import get_num_threads, set_num_threads
from mxsample.engine.errors import MXNetError, UnsupportedError

__version__ = "0.1.0"

# Loaded on first use, so that importing stays quick and needs no extra: (module, attribute or None).
_LAZY: dict[str, tuple[str, str | None]] = {
    **{
        name: (name, None)
        for name in "attribute base context contrib distributed error name numpy numpy_extension profiler random test_utils util viz".split()
    },
    "np": ("numpy", None),
    "npx": ("numpy_extension", None),
    "rnd": ("random", None),
    "AttrScope": ("attribute", "AttrScope"),
    "num_gpus": ("engine.gpu.backend", "num_gpus"),
    "register_distribution": ("ops.random.laws", "register_distribution"),
    "register_op": ("engine.registry", "register"),
    **{
        name: ("util", name)
        for name in "is_np_array is_np_shape np_array np_shape set_np_shape use_np use_np_array use_np_shape".split()
    },
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"mxsample has no attribute {name!r}")
    module, attribute = _LAZY[name]
    loaded = importlib.import_module(f"mxsample.{module}")
    globals()[name] = loaded if attribute is None else getattr(loaded, attribute)
    return globals()[name]
