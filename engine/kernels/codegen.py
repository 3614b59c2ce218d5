"""Turning generated Python source into functions: kernels, and glue where a loop over arguments would cost too much.

The source is built only from fixed text, numbers, and names that the registry has checked to be identifiers. Every
other value, and so all of a user's text, reaches it through the function's globals.
"""

import functools
import hashlib
import linecache
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import device


@functools.lru_cache(maxsize=1024)
def _compiled(name: str, source: str) -> CodeType:
    # Tracebacks show what is in `linecache`, and cupyx.jit reads the source back from there.
    filename = f"<mxsample {name} {hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    return compile(source, filename, "exec")


def generate_function(name: str, arguments: Iterable[str], body: Iterable[str], scope: dict[str, Any]) -> Any:
    """The function `name(*arguments)`, with the lines of `body`, and with `scope` as its globals."""
    source = "".join([f"def {name}({', '.join(arguments)}):\n", *(f"    {line}\n" for line in body)])
    scope.setdefault("__name__", __name__)
    defined: dict[str, Any] = {}
    exec(_compiled(name, source), scope, defined)
    return defined[name]


def generate_device_function(name: str, arguments: Iterable[str], body: Iterable[str], /, **scope: Any) -> Any:
    """As `generate_function`, for a `@device` function. Its globals are `np` and the keyword arguments."""
    return device(generate_function(name, arguments, body, {**scope, "np": np}))


def listed(names: Iterable[Any]) -> str:
    """Source for the items of a tuple or of an argument list."""
    return "".join(f"{name}, " for name in names)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def unpack(names: Sequence[str], call: str) -> str:
    """Source that assigns the results of a call: a bare number to one name, or a tuple to several."""
    return f"{', '.join(names)} = {call}"


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]


def constant_in(scope: dict[str, Any], value: Any) -> str:
    """Put a value among the globals of a function that is being generated, and return its name there."""
    name = f"c{len(scope)}"
    scope[name] = value
    return name
