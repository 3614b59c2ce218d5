"""Which operator a name stands for in `npx`, `contrib`, `linalg` and as `sample_multinomial`, for `nd` and `sym`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxsample.engine.registry import find_op, operator_names
from mxsample.engine.scope import missing_attribute
from mxsample.ops.random.front import is_shape

CONTROL_FLOW = ("cond", "foreach", "while_loop")
MULTINOMIAL_NAMES = ("sample_multinomial", "_sample_multinomial")


def multinomial_operator(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    """That of count draws for a call with `(n, p)`, as in MXNet 2.0, and else that of index draws, as in 1.x."""
    counts = "n" in keywords or "p" in keywords or (len(arguments) > 1 and not is_shape(arguments[1]))
    return "_sample_multinomial" if counts else "_sample_categorical"


def _names_after(prefix: str) -> list[str]:
    names = (name.removeprefix(prefix) for name in operator_names() if name.startswith(prefix))
    return [name for name in names if not name.startswith("_")]


def extension_names() -> list[str]:
    """Those of the operators in `npx`, each of which has the alias `_npx_NAME`."""
    return _names_after("_npx_")


def extension_operator(name: str) -> str:
    """The operator behind `npx.name`. If there is none it raises AttributeError, for a module's `__getattr__`."""
    if name not in extension_names():
        raise missing_attribute("npx", name)
    return f"_npx_{name}"


def with_contrib_operators(
    function_of: Callable[[str, str], Any], sampler: Callable[[str], Any], sampler_names: Callable[[], list[str]]
) -> tuple[Any, Any]:
    """The `__getattr__` and `__dir__` of `contrib`, from its samplers' and from `function_of(operator, name)`."""

    def get(name: str) -> Any:
        return function_of(f"_contrib_{name}", name) if find_op(f"_contrib_{name}") else sampler(name)

    return get, lambda: [*CONTROL_FLOW, *sampler_names(), *_names_after("_contrib_")]


def linalg_operators(function_of: Callable[[str, str], Any]) -> tuple[Any, Any]:
    """The `__getattr__` and `__dir__` of `linalg`, from `function_of(operator, name)`."""

    def get(name: str) -> Any:
        if find_op(f"_linalg_{name}") is None:
            raise missing_attribute("linalg", name)
        return function_of(f"_linalg_{name}", name)

    return get, lambda: _names_after("_linalg_")
