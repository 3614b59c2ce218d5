"""Which operators `npx` and `sym.npx` offer: each that has a name `_npx_NAME`, and a few under their `nd` names."""

from mxsample.engine.registry import find_op, operator_names
from mxsample.engine.scope import missing_attribute

_PREFIX = "_npx_"
_SAME_NAME = """
    broadcast_greater broadcast_like digamma erf erfinv gamma gammaln norm pad shape_array size_array softsign
"""


def extension_names() -> list[str]:
    prefixed = [name.removeprefix(_PREFIX) for name in operator_names() if name.startswith(_PREFIX)]
    return [name for name in (*prefixed, *filter(find_op, _SAME_NAME.split())) if not name.startswith("_")]


def extension_operator(name: str) -> str:
    """The operator behind `npx.name`. If there is none it raises AttributeError, for a module's `__getattr__`."""
    if name not in extension_names():
        raise missing_attribute("npx", name)
    return _PREFIX + name if find_op(_PREFIX + name) else name
