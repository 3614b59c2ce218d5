"""What each thread is doing: whether it records, whether it trains, and its default context."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mxsample.engine.context import Context


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.recording = False
        self.training = False
        self.contexts: tuple[Context, ...] = ()


state = ThreadState()
