"""The engine's thread pool, which runs serial kernels that release the GIL on parts of a range.

Numba's own threading layers are not used: its OpenMP one kills forked children, and its workqueue aborts when two
threads use it at once.
"""

import collections
import functools
import operator
import os
import queue
import threading
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import Compilation
from mxsample.engine.cpu.limits import usable_processors
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.resources import Layout, TempSpace, aligned_bytes

THREADING_THRESHOLD_NS = 120_000
"""Below this much work, waking a thread costs more than it gains."""
SHARING_THRESHOLD_NS = 25_000
"""The same for a compiled kernel, which threads share without the GIL (see `sharing`)."""
WANTED, WATCHING = range(2)
"""Where the board of `sharing` says how many workers should watch it, and how many do."""
FIRST_PART = 16
"""From there on, the board says of each part whether it is taken."""
_SHORTEST_PART_NS, _SHORTEST_SHARED_PART_NS = 50_000, 10_000
_LONGEST_PART_NS = 20_000_000  # Ctrl-C is noticed between parts.
_PARTS_PER_THREAD = 4  # Lets the early threads take over from one that woke late.
_MAX_THREADS = 1024
_WORKER_SCRATCH_BYTES = 16 << 20  # Only the pages that a kernel touches take memory.


def _default_threads() -> int:
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if setting.isdecimal() and int(setting) > 0:
        return min(int(setting), _MAX_THREADS)
    return min(usable_processors(), _MAX_THREADS)


_num_threads = _default_threads()


def get_num_threads() -> int:
    """The number of threads that a large cpu call uses."""
    return _num_threads


def set_num_threads(count: int) -> None:
    """Set the number of threads that a large cpu call uses. Results do not depend on it."""
    global _num_threads
    if not hasattr(count, "__index__") or not 1 <= count <= _MAX_THREADS:
        raise ArgumentError(f"set_num_threads: count is {count!r}, but must be an int from 1 to {_MAX_THREADS}")
    _num_threads = operator.index(count)


class _Job:
    """Parts of a range, which the caller and any idle workers take in turn."""

    def __init__(self, task: Callable[..., Any], arguments: tuple[Any, ...], count: int, step: int) -> None:
        self.task, self.arguments, self.count, self.step = task, arguments, count, step
        # Without the GIL, a shared iterator could hand a part out twice. A deque cannot.
        self.starts = collections.deque(range(0, count, step))
        self.errors: list[tuple[int, BaseException]] = []
        self.statuses: list[int] = []
        self.helpers: list[threading.Lock] = []
        self.closed = False

    def work(self) -> None:
        while not (self.errors or self.closed):
            try:
                start = self.starts.popleft()
            except IndexError:
                return
            try:
                self.statuses.append(self.task(start, min(start + self.step, self.count), *self.arguments) or 0)
            except Exception as error:
                self.errors.append((start, error))

    def help(self) -> None:
        busy = threading.Lock()
        with busy:
            self.helpers.append(busy)
            self.work()

    def close(self) -> None:
        """Wait for the parts in progress, even through Ctrl-C: they write to memory that the caller will reuse."""
        self.closed = True
        try:
            for busy in self.helpers:
                with busy:
                    pass
        except KeyboardInterrupt:
            self.close()
            raise
        self.arguments = ()


class _InTask(threading.local):
    active = False
    scratch: np.ndarray | None = None


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.jobs: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()
        self.board = np.zeros(FIRST_PART + 2 * _MAX_THREADS * _PARTS_PER_THREAD, np.int64)
        self.workers = 0
        self.lock = threading.Lock()

    def offer(self, job: Callable[[], Any], helpers: int, already: int = 0) -> None:
        if self.workers < helpers:
            with self.lock:
                while self.workers < helpers:
                    threading.Thread(target=self._serve, name="mxsample", daemon=True).start()
                    self.workers += 1
        for _ in range(already, helpers):
            self.jobs.put(job)

    def _serve(self) -> None:
        _in_task.active = True
        np.seterr(all="ignore")
        while True:
            self.jobs.get()()


_in_task = _InTask()
_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def _step(count: int, cost_ns: float, multiple: int, threads: int, shortest_ns: float) -> int:
    """The length of a part."""
    part_ns = count * cost_ns / (threads * _PARTS_PER_THREAD if threads > 1 else 1)
    return (int(min(max(part_ns, shortest_ns), _LONGEST_PART_NS) / cost_ns - 1e-6) // multiple + 1) * multiple


def _run_parts(task: Callable[..., Any], count: int, cost_ns: float, multiple: int, *arguments: Any) -> int:
    if count * cost_ns < THREADING_THRESHOLD_NS:
        return task(0, count, *arguments)
    nested = _in_task.active
    threads = 1 if nested else _num_threads
    step = _step(count, cost_ns, multiple, threads, _SHORTEST_PART_NS)
    job = _Job(task, arguments, count, step)
    try:
        _in_task.active = True
        _pool.board[WANTED] = 0
        _pool.offer(job.help, min(threads, -(-count // step)) - 1)
        job.work()
    finally:
        _in_task.active = nested
        job.close()
    if job.errors:
        raise min(job.errors, key=operator.itemgetter(0))[1]
    return max(job.statuses)


@functools.cache
def _sharing(task: Callable[..., Any]) -> Compilation:
    def build() -> Any:
        from mxsample.engine.cpu.sharing import shared

        return shared(task)

    return Compilation(build)


def _watch(watch: Callable[..., None], board: np.ndarray) -> None:
    if _in_task.scratch is None:
        _in_task.scratch = aligned_bytes(_WORKER_SCRATCH_BYTES)
    watch(board, _in_task.scratch)


def _post(task: Any, count: int, cost_ns: float, multiple: int, has_scratch: bool, *arguments: Any) -> int | None:
    """The status of a call whose parts are shared without the GIL, or None if they cannot be now."""
    threads, board = _num_threads, _pool.board
    if threads == 1 or _in_task.active or not (ready := _sharing(task).result or _sharing(task).after(count * cost_ns)):
        return None
    (watch, post), step = ready, _step(count, cost_ns, multiple, threads, _SHORTEST_SHARED_PART_NS)
    board[WANTED], helpers = threads - 1, min(threads, -(-count // step)) - 1
    if (watching := board.item(WATCHING)) < helpers:
        _pool.offer(functools.partial(_watch, watch, board), helpers, watching + _pool.jobs.qsize())
    return post(board, count, step, has_scratch, *arguments)


def _share_parts(task: Callable[..., Any], count: int, cost_ns: float, multiple: int, *arguments: Any) -> int:
    status = _post(task, count, cost_ns, multiple, False, *arguments)
    return _run_parts(task, count, cost_ns, multiple, *arguments) if status is None else status


def _suits_sharing(task: Callable[..., Any], count: int, cost_ns: float, multiple: int) -> bool:
    is_compiled = task.__class__ is types.BuiltinFunctionType
    return is_compiled and count > multiple and SHARING_THRESHOLD_NS <= count * cost_ns <= _LONGEST_PART_NS


def in_parts(task: Callable[..., Any], count: int, cost_ns: float, multiple: int = 1) -> Callable[..., Any]:
    """A function of `*arguments` that runs `task(start, stop, *arguments)` over parts of range(count).

    `cost_ns` estimates the time for one item, and parts start at multiples of `multiple`. A task returns nothing or a
    status that is 0 for success; the function returns the largest. Results must not depend on where the parts fall.
    """
    if _suits_sharing(task, count, cost_ns, multiple):
        return functools.partial(_share_parts, task, count, cost_ns, multiple)
    if count > multiple and count * cost_ns >= THREADING_THRESHOLD_NS:
        return functools.partial(_run_parts, task, count, cost_ns, multiple)
    return functools.partial(task, 0, count)


def with_scratch(
    task: Callable[..., Any], count: int, cost_ns: float, multiple: int, room: int, *fixed: Any
) -> Callable[..., Any]:
    """As `in_parts`, a function of `(temp, *arguments)` that runs `task(start, stop, *fixed, *arguments, scratch)`.

    Each thread has a `scratch` of its own, of `room` float64s.
    """
    layout = Layout((room, FLOAT64))

    def own_task(start: int, stop: int, temp: TempSpace, *arguments: Any) -> Any:
        return task(start, stop, *fixed, *arguments, *temp.private(layout))

    def shared(temp: TempSpace, *arguments: Any) -> Any:
        status = _post(task, count, cost_ns, multiple, True, *fixed, *arguments, *temp.private(layout))
        return with_the_gil(temp, *arguments) if status is None else status

    with_the_gil = in_parts(own_task, count, cost_ns, multiple)
    is_shared = _suits_sharing(task, count, cost_ns, multiple) and layout.nbytes <= _WORKER_SCRATCH_BYTES
    return shared if is_shared else with_the_gil
