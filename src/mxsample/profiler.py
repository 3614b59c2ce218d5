"""Times each operator's kernel, in eager calls, backward passes and bound graphs. It costs nothing while it is off."""

import json
import os
import threading
import time
from collections import defaultdict
from typing import Any, NamedTuple

from mxsample.engine import caches, prepare
from mxsample.engine.errors import ArgumentError
from mxsample.engine.files import write_atomically
from mxsample.engine.registry import Kernel

__all__ = ["dump", "dumps", "pause", "resume", "set_config", "set_state", "start", "stop"]

_MXNET_OPTIONS = frozenset(
    {"aggregate_stats", "continuous_dump", "dump_period", "gpu_memory_profile_filename_prefix", "profile_all"}
    | {"profile_api", "profile_imperative", "profile_memory", "profile_process", "profile_symbolic"}
)
_COLUMNS = ("count", "total", "min", "max", "avg")


class _Event(NamedTuple):
    call: prepare.Call
    thread: int
    start_ns: int
    duration_ns: int


_events: list[_Event] = []
_filename: str | os.PathLike[str] = "profile.json"


def _observe(call: prepare.Call, kernel: Kernel) -> Kernel:
    def timed(*arguments: Any) -> None:
        call.backend.synchronize()
        began = time.perf_counter_ns()
        kernel(*arguments)
        call.backend.synchronize()
        _events.append(_Event(call, threading.get_native_id(), began, time.perf_counter_ns() - began))

    if hasattr(kernel, "routine"):  # A loop that is first planned now is to be compiled as it would be otherwise.
        vars(timed)["routine"] = kernel.routine
    return timed


def _name_of(call: prepare.Call) -> str:
    if call.op.name != "_region":
        return call.op.name
    return f"fused({', '.join(dict.fromkeys(node.op.name for node in call.params.body.nodes if not node.op.is_view))})"


def set_config(filename: str | os.PathLike[str] = "profile.json", **options: Any) -> None:
    """Choose the file that `dump` writes. MXNet's other options are accepted, but every operator is always timed."""
    global _filename
    for name in options.keys() - _MXNET_OPTIONS:
        raise ArgumentError(f"profiler.set_config: there is no option {name!r}")
    _filename = filename


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start the profiler with "run", or stop it with "stop". What it has recorded is kept."""
    if state not in ("run", "stop"):
        raise ArgumentError(f"profiler.set_state: state is {state!r:.100}, but must be 'run' or 'stop'")
    prepare.observers[:] = [_observe] if state == "run" else []
    caches.clear_all()


def start(profile_process: str = "worker") -> None:
    """Start recording, or go on after a pause."""
    set_state("run")


def stop(profile_process: str = "worker") -> None:
    """Stop recording."""
    set_state("stop")


resume, pause = start, stop


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write a Chrome trace, which Perfetto and chrome://tracing open, and if `finished` stop the profiler."""
    events = [
        {
            "name": _name_of(call),
            "cat": "operator",
            "ph": "X",
            "ts": start_ns / 1000,
            "dur": duration_ns / 1000,
            "pid": os.getpid(),
            "tid": thread,
            "args": {
                "inputs": str(list(call.inputs)),
                "outputs": str(list(call.outputs)),
                "ctx": str(call.backend.ctx),
            },
        }
        for call, thread, start_ns, duration_ns in list(_events)
    ]
    with write_atomically(_filename) as file:
        file.write(json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}).encode())
    if finished:
        stop()


def dumps(reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False) -> str:
    """The calls and milliseconds of each operator, as a "table" or as "json". `reset` forgets what was recorded."""
    if format not in ("table", "json") or sort_by not in _COLUMNS:
        raise ArgumentError(
            f"profiler.dumps: format is {format!r:.100} and sort_by is {sort_by!r:.100}, "
            f"but they must be 'table' or 'json' and one of {', '.join(_COLUMNS)}"
        )
    times = defaultdict(list)
    for event in list(_events):
        times[_name_of(event.call)].append(event.duration_ns / 1e6)
    if reset:
        _events.clear()
    rows = [(name, len(ms), sum(ms), min(ms), max(ms), sum(ms) / len(ms)) for name, ms in times.items()]
    rows.sort(key=lambda row: row[1 + _COLUMNS.index(sort_by)], reverse=not ascending)
    if format == "json":
        operators = {name: dict(zip(map(str.title, _COLUMNS), row, strict=True)) for name, *row in rows}
        return json.dumps({"Time": {"operator": operators}, "Unit": {"Time": "ms"}})
    width = max(map(len, ["Operator", *times]))
    lines = ["Operator".ljust(width) + f"{'Count':>10}" + "".join(f"{f'{c.title()} ms':>12}" for c in _COLUMNS[1:])]
    lines += [f"{name:{width}}{count:10}" + "".join(f"{value:12.4f}" for value in ms) for name, count, *ms in rows]
    return "\n".join(lines)
