"""Capturing a steady pass as a CUDA graph, which then replaces all of its launches with one.

A graph fixes every address and every number that its kernels were given. So a pass is *steady* once it has run a few
times on the same memory, and draws stay fresh only because they read their key from an array on the device.
"""

import collections
import contextlib
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from mxsample.engine.generator import generator
from mxsample.engine.gpu.refusals import Flags
from mxsample.engine.prepare import observers
from mxsample.engine.resources import TempSpace

_RUNS_BEFORE_CAPTURE = 2
_MOST_GRAPHS = 8
_MOST_REMEMBERED = 64

_one_at_a_time = threading.RLock()
"""A graph also fixes the frames of the loops inside it, which no other thread may be using as it is launched."""


class _Captured(NamedTuple):
    graph: Any
    watchers: list[Any]
    kept: tuple[Any, ...]
    """The memory that only the graph still uses: its own pool, and its flags."""


class Replayer:
    """`replay(execute, slots)` stands for `execute(slots)`, where only the arrays at `places` can differ."""

    def __init__(self, xp: Any, flags: Flags, temp: TempSpace, places: Sequence[int]) -> None:
        self.cuda, self.flags, self.temp, self.places = xp.cuda, flags, temp, places
        self.runs: collections.Counter[Hashable] = collections.Counter()
        self.graphs: dict[Hashable, _Captured] = {}
        self.is_possible = True

    def __call__(self, execute: Callable[[list[Any]], None], slots: list[Any]) -> None:
        with _one_at_a_time:
            if not self.is_possible or observers or self.cuda.get_current_stream().is_capturing():
                return execute(slots)
            flags = self.flags
            key = (id(flags.memory), len(flags.watchers), *[slots[place].data.ptr for place in self.places])
            captured = self.graphs.get(key)
            if captured is None and self.runs[key] >= _RUNS_BEFORE_CAPTURE:
                captured = self._capture(key, execute, slots)
            if captured is None:
                return self._rehearse(key, execute, slots)
            captured.graph.launch()
            flags.watchers += captured.watchers

    def _rehearse(self, key: Hashable, execute: Callable[[list[Any]], None], slots: list[Any]) -> None:
        before = generator.snapshot()
        execute(slots)
        if len(self.runs) >= _MOST_REMEMBERED:
            self.runs.clear()
        # A kernel that takes its key from the host would draw the same on every replay.
        self.runs[key] = self.runs[key] + 1 if generator.snapshot() == before else 0

    def _capture(self, key: Hashable, execute: Callable[[list[Any]], None], slots: list[Any]) -> _Captured | None:
        """Nothing runs meanwhile. CUDA refuses a pass that waits, and CuPy one that calls a library or uploads."""
        stream, pool, watchers = self.cuda.Stream(non_blocking=True), self.cuda.MemoryPool(), self.flags.watchers
        earlier = len(watchers)
        with stream, self.cuda.using_allocator(pool.malloc), self.temp.set_aside():
            stream.begin_capture()
            try:
                execute(slots)
                kept = stream, pool, self.flags.memory
                self.graphs[key] = _Captured(stream.end_capture(), watchers[earlier:], kept)
            except Exception:  # The pass runs as usual instead, and raises again if the fault is its own.
                self.is_possible = False
            finally:
                del watchers[earlier:]
                if key not in self.graphs:
                    with contextlib.suppress(RuntimeError):  # It raises for a capture that has failed, but ends it.
                        stream.end_capture()
        if len(self.graphs) > _MOST_GRAPHS:
            del self.graphs[next(iter(self.graphs))]
        return self.graphs.get(key)
