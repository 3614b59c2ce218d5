"""Turning generated Python source into a function, for the paths on which a loop over arguments would cost too much.

The source is built only from fixed text and from names that the registry has checked to be identifiers. Every value,
and so all of a user's text, reaches it through `scope`.
"""

import functools
from types import CodeType
from typing import Any


@functools.lru_cache(maxsize=1024)
def _compiled(source: str) -> CodeType:
    return compile(source, "<mxsample>", "exec")


def define(lines: list[str], scope: dict[str, Any]) -> Any:
    """The function that `lines` define under the name `generated`, with `scope` as its globals."""
    exec(_compiled("\n".join(lines)), scope)
    return scope.pop("generated")


def listed(names: Any) -> str:
    """Source for the items of a tuple or of an argument list."""
    return "".join(f"{name}, " for name in names)
