"""The process's generator, and every function of `nd.random` under a shorter name."""

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError
from mxsample.engine.generator import generator
from mxsample.ndarray import random as _samplers
from mxsample.ndarray.tracing import check_not_traced
from mxsample.ops.random.declare.reparameterization import set_reparameterize as set_reparameterize
from mxsample.ops.random.front import NAMESPACES

if TYPE_CHECKING:
    from mxsample.ndarray.random import *  # noqa: F403

_STATE_VERSION = 1

_OUTSIDE = "do it before the call, or draw with key="


def seed(
    seed_state: Any = None, ctx: Context | str = "all", *, seed: Any = None, device: Context | str | None = None
) -> None:
    """Restart the generator from any integer, which `np.random` and `npx.random` call `seed`.

    One generator serves every device, so `ctx` changes nothing.
    """
    if (seed_state is None) == (seed is None):
        raise ArgumentError("seed: pass one seed, which must be an int")
    seed_state = seed_state if seed is None else seed
    if not hasattr(seed_state, "__index__") or getattr(seed_state, "ndim", 0) > 0:
        raise ArgumentError(f"seed: the seed is {seed_state!r:.100}, but must be an int")
    for place in (ctx, device):
        if not (place is None or isinstance(place, Context) or (isinstance(place, str) and place == "all")):
            raise ArgumentError(f"seed: the device is {place!r:.100}, but must be 'all' or a context such as mx.cpu()")
    check_not_traced("seeding", _OUTSIDE)
    generator.seed(operator.index(seed_state))


def get_state() -> dict[str, int]:
    """The generator's state, as a dict of three integers that pickle and JSON both keep."""
    check_not_traced("get_state", _OUTSIDE)
    key, forks = generator.snapshot()
    return {"version": _STATE_VERSION, "key": key, "forks": forks}


def set_state(state: Mapping[str, int]) -> None:
    """Resume from a result of `get_state`, in this process or in another."""
    if not isinstance(state, Mapping) or "version" not in state:
        raise ArgumentError(f"set_state: state is {state!r:.100}, but must be a result of get_state()")
    if state["version"] != _STATE_VERSION:
        raise ArgumentError(
            f"set_state: state has version {state['version']!r:.100}, but only {_STATE_VERSION} is known"
        )
    for field in ("key", "forks"):
        if not isinstance(state.get(field), int) or not 0 <= state[field] < 2**64:
            raise ArgumentError(f"set_state: {field} is {state.get(field)!r:.100}, but must be an int of 64 bits")
    check_not_traced("set_state", _OUTSIDE)
    generator.restore(state["key"], state["forks"])


def __dir__() -> list[str]:
    return ["seed", "get_state", "set_state", "set_reparameterize", *NAMESPACES["random"]]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if name not in NAMESPACES["random"]:
            raise AttributeError(f"mxsample.random has no attribute {name!r}")
        globals()[name] = getattr(_samplers, name)
        return globals()[name]
