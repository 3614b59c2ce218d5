"""`nd.contrib`: the samplers that MXNet keeps there, and each operator named `_contrib_NAME`."""

from typing import Any

from mxsample.engine.registry import find_op, operator_names
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import publish_samplers

_PREFIX = "_contrib_"
_sampler, _sampler_names = publish_samplers(globals(), "contrib", NDArray._front)


def __getattr__(name: str) -> Any:
    return getattr(NDArray._front, _PREFIX + name) if find_op(_PREFIX + name) else _sampler(name)


def __dir__() -> list[str]:
    return [*_sampler_names(), *(name.removeprefix(_PREFIX) for name in operator_names() if name.startswith(_PREFIX))]
