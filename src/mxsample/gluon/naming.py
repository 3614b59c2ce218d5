"""MXNet 1.x's names: a block made inside another's `name_scope()` has that one's prefix in front of its own."""

import contextlib
import contextvars
from collections import Counter
from collections.abc import Iterator

from mxsample.gluon.parameter_dict import ParameterDict
from mxsample.symbol.scopes import Prefix, current_name_manager


class NameScope:
    """A block's prefix, its own parameters, and how many blocks of each kind have been named inside it."""

    def __init__(self, prefix: str | None, shared: ParameterDict | None, hint: str) -> None:
        outer = _innermost.get()
        if prefix is None:
            prefix = f"{outer._next_name(hint) if outer else current_name_manager().get(None, hint)}_"
        self.prefix: str = outer.prefix + prefix if outer else prefix
        self.params: ParameterDict
        if shared is not None:
            self.params = ParameterDict(shared.prefix, shared)
        elif outer:
            self.params = ParameterDict(outer.params.prefix + prefix, outer.params._shared)
        else:
            self.params = ParameterDict(prefix)
        self._is_transparent, self._counts = not prefix, Counter[str]()

    def _next_name(self, hint: str) -> str:
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """A block whose own prefix is "" leaves the naming to the scope around it."""
        if self._is_transparent:
            yield
            return
        token = _innermost.set(self)
        try:
            with Prefix(self.prefix):
                yield
        finally:
            _innermost.reset(token)


_innermost = contextvars.ContextVar[NameScope | None]("name_scope", default=None)
