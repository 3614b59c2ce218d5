"""`sym.contrib`: the samplers that MXNet keeps there, and each operator named `_contrib_NAME`."""

from typing import Any

from mxsample.engine.registry import find_op, operator_names
from mxsample.symbol.compose import function
from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import Symbol

_PREFIX = "_contrib_"
_sampler, _sampler_names = publish_symbolic(globals(), "contrib", Symbol)


def __getattr__(name: str) -> Any:
    return function(_PREFIX + name, Symbol, name.lower()) if find_op(_PREFIX + name) else _sampler(name)


def __dir__() -> list[str]:
    return [*_sampler_names(), *(name.removeprefix(_PREFIX) for name in operator_names() if name.startswith(_PREFIX))]
