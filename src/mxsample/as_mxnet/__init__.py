"""Letting `import mxnet` give mxsample, for programs and libraries that were written for MXNet."""

import importlib
import re
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import mxsample
from mxsample.engine.errors import MXNetError

_VERSION = "1.9.1"
"""What `mxnet.__version__` says, since libraries check it. Where versions of MXNet conflict, this one is followed."""
_WITHIN_PARENT = re.compile(r"mxnet\.gluon\.(nn\.basic_layers|rnn\.rnn_(cell|layer)|probability\..+)")
"""MXNet's modules whose contents we have only in the package around them."""


class _Importer:
    """Finds `mxnet`, and gives each `mxnet.a.b` the very module that `mxsample.a.b` is."""

    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != "mxnet":
            return None
        module = _ours(fullname) if "." in fullname else _root()
        if module is None:
            return None
        return ModuleSpec(fullname, cls, loader_state=module, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """Python would overwrite the `__spec__` of a module of ours that this returned."""

    @staticmethod
    def exec_module(module: Any) -> None:
        sys.modules[module.__name__] = module.__spec__.loader_state


def _ours(fullname: str) -> ModuleType | None:
    """The module by its own name, or else as an attribute of its parent, as `mxnet.gluon.metric` is."""
    parent, _, child = fullname.rpartition(".")
    try:
        return importlib.import_module(fullname.replace("mxnet", "mxsample", 1))
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("mxsample"):
            raise
    module = getattr(sys.modules[parent], child, sys.modules[parent] if _WITHIN_PARENT.fullmatch(fullname) else None)
    return module if isinstance(module, ModuleType) else None


def _root() -> ModuleType:
    root = ModuleType("mxnet", mxsample.__doc__)
    vars(root).update(
        __version__=_VERSION,
        __spec__=ModuleSpec("mxnet", _Importer, is_package=True),  # type: ignore[arg-type]
        __path__=[],
        __getattr__=lambda name: getattr(mxsample, name),
        __dir__=lambda: dir(mxsample),
    )
    return root


def install_as_mxnet() -> None:
    """Make `import mxnet` and its submodules give mxsample's from now on, and treat draws as MXNet does.

    That is `reparameterize=False` for `nd.random.normal` and its kin. Children of `multiprocessing` get the same.
    """
    if _Importer in sys.meta_path:
        return
    if "mxnet" in sys.modules:
        raise MXNetError("another mxnet is imported already: call install_as_mxnet() before `import mxnet`")
    mxsample.random.set_reparameterize(False)
    sys.meta_path.insert(0, _Importer)
    # A spawned child inherits the path, and nothing else. It finds the mxnet.py beside this file.
    sys.path.insert(1, __path__[0])
