"""`mx.image` is out of scope. It can be imported, since many programs import it and never use it."""

from typing import NoReturn

from mxsample.engine.scope import AbsentAttributeError, out_of_scope


def __getattr__(name: str) -> NoReturn:
    raise AbsentAttributeError(out_of_scope(f"mx.image.{name}"))
