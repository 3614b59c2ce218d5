"""Running code as it runs before anything is compiled, and as it runs afterwards."""

import contextlib
from unittest import mock

import mxsample as mx
from mxsample.engine.caches import clear_all
from mxsample.engine.cpu.background import Compilation


@contextlib.contextmanager
def never_compiled():
    clear_all()
    try:
        unready = property(lambda self: None, lambda self, value: vars(self).update(result=value))
        with mock.patch.multiple(Compilation, create=True, result=unready, after=lambda self, call_ns: None):
            yield
    finally:
        clear_all()


compiled = mx.compile_now
