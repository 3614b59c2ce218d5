"""Kernels that run in a slower way until their compiled form is ready, so that no call waits for the compiler.

Compiling holds the GIL for seconds, so a thread alone would still stall the program. The thread here only imports Numba
and loads kernels. It leaves the compiling to a helper process, which ends when it has been idle for a while.
"""

import atexit
import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

# What the slower way must have taken before a kernel is loaded from the disk cache, and before it is compiled.
_WORTH_LOADING_NS, _WORTH_COMPILING_NS = 200_000, 2_000_000
_WORTH_WAITING_NS = 3_000_000_000
LOOKED_FOR_NS = 1e7
"""Given this, `Compilation.after` loads a kernel at once if it is in the disk cache, and else has it compiled."""
_IDLE_SECONDS = 10
_COMPILER = "mxsample.engine.cpu.compiler"

compiler_lock = threading.RLock()
"""Held while a kernel is built or loaded, and by the background thread unless it is waiting. Forks and exit wait for
it: a child must not inherit half an import or half a kernel."""
_waiting: list[None] = []


@contextlib.contextmanager
def compile_now() -> Iterator[None]:
    """Inside this block, a call waits for its kernels to be compiled, and so is as fast as it will ever be afterwards.

    It is for warming up a server or a benchmark, and holds for all threads. Results do not depend on it.
    """
    _waiting.append(None)
    try:
        yield
    finally:
        _waiting.pop()


class _NotCachedError(Exception):
    pass


class _Thread(threading.local):
    on_miss: Callable[[Callable[[], bytes]], bytes | None] | None = None
    is_standing_in = False
    """Whether it is running the slower way, whose own parts are then not worth compiling."""


_thread = _Thread()


def delegate(job: Callable[[], bytes]) -> bytes | None:
    """The bytes of a kernel that the disk cache lacks, or None if the calling thread is to compile it."""
    return _thread.on_miss(job) if _thread.on_miss else None


def _give_up(job: Any) -> None:
    raise _NotCachedError


class Compilation:
    """The `result` of `build()`, a function that compiles kernels, once there is one."""

    def __init__(self, build: Callable[[], Any], worth_loading_ns: float = _WORTH_LOADING_NS) -> None:
        self.build, self._worth_loading_ns = build, worth_loading_ns
        self.result: Any = None
        self._spent_ns, self._has_looked = 0.0, False
        self._queued_with: _Builder | None = None

    def after(self, call_ns: float) -> Any:
        """The result if it is ready, before a call that would take this long without it."""
        if self.result is None and (_waiting or call_ns >= _WORTH_WAITING_NS):
            self.result = self.build()
        earlier, self._spent_ns = self._spent_ns, self._spent_ns + call_ns
        looks = earlier >= self._worth_loading_ns or call_ns >= _WORTH_COMPILING_NS
        if self.result is None and looks and not self._has_looked:
            self._load()
        pays = self._spent_ns >= _WORTH_COMPILING_NS and not _thread.is_standing_in
        if self.result is None and pays and self._queued_with is not _builder:
            self._queued_with = _builder
            _builder.add(self)
        return self.result

    def _load(self) -> None:
        """That takes only milliseconds, once Numba has been imported."""
        if hasattr(sys.modules.get(_COMPILER), "build_and_save"):
            self._has_looked, _thread.on_miss = True, _give_up
            try:
                with contextlib.suppress(_NotCachedError):
                    self.result = self.build()
            finally:
                _thread.on_miss = None


def until_compiled(
    slow: Callable[..., Any], call_ns: float, compilation: Compilation, bind: Callable[[Any], Callable[..., Any]]
) -> Callable[..., Any]:
    """A kernel that is `slow`, at about `call_ns` a call, and later `bind(compilation.result)`."""
    if compilation.result is not None:
        return bind(compilation.result)

    current: Callable[..., Any]

    def before(*arguments: Any) -> Any:
        nonlocal current
        if compilation.after(call_ns) is not None:
            current = bind(compilation.result)
            return current(*arguments)
        outer, _thread.is_standing_in = _thread.is_standing_in, True
        try:
            return slow(*arguments)
        finally:
            _thread.is_standing_in = outer

    current = before
    return lambda *arguments: current(*arguments)


class _Builder:
    """The background thread, which runs while there is work, and its helper process."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Compilation] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._is_running = False

    def add(self, compilation: Compilation) -> None:
        with self._lock:
            self._queue.put(compilation)
            if not self._is_running and not sys.is_finalizing():
                threading.Thread(target=self._run, name="mxsample compiler", daemon=True).start()
                self._is_running = True

    def _next(self) -> Compilation | None:
        with contextlib.suppress(queue.Empty):
            return self._queue.get(timeout=_IDLE_SECONDS)
        with self._lock:
            self._is_running = not self._queue.empty()
            return self._queue.get() if self._is_running else None

    def _run(self) -> None:
        helper = _Helper()
        _thread.on_miss = helper.compile
        while compilation := self._next():
            try:
                with compiler_lock:
                    compilation.result = compilation.build()
            except Exception as error:
                warnings.warn(f"mxsample could not compile a kernel, and runs without it: {error}", stacklevel=1)
        helper.close()


class _Helper:
    def __init__(self) -> None:
        self._process: Any = None

    def compile(self, job: Callable[[], bytes]) -> bytes | None:
        try:
            if self._process is None:
                flags = ["-P", "-B"] if sys.dont_write_bytecode else ["-P"]
                self._process = subprocess.Popen(
                    [sys.executable, *flags, "-c", f"from {__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    start_new_session=True,
                )
            pickle.dump(job(), self._process.stdin)
            self._process.stdin.flush()
            compiler_lock.release()
            try:
                return pickle.load(self._process.stdout)
            finally:
                compiler_lock.acquire()
        except (OSError, EOFError, pickle.PickleError):  # Compiling here instead shows what went wrong, if anything.
            self.close()
            return None

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def serve() -> None:
    """The helper process. If the program ends first, it still saves the kernel in hand for the next run."""
    from mxsample.engine.cpu.compiler import build_and_save

    while True:  # The end of its input raises EOFError.
        pickle.dump(build_and_save(*pickle.loads(pickle.load(sys.stdin.buffer)))[1], sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _after_fork_in_child() -> None:
    global _builder
    _builder = _Builder()
    compiler_lock.release()


_builder = _Builder()
atexit.register(compiler_lock.acquire)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.acquire, after_in_parent=compiler_lock.release, after_in_child=_after_fork_in_child
    )
