"""A CUDA driver with two devices. Their memory is the host's, and work is done as it is queued."""

import collections
import contextlib
import ctypes
import functools
import itertools
import threading
import time

import cupy
from cupy_backends.cuda.api import driver, runtime
from gpu.mock import building, shim
from gpu.mock.redirect import redirect

from mxsample.engine.gpu import compiler

DEVICES = 2
CAPACITY = 4 << 30
# An H100's answers, by cudaDeviceAttr: compute capability, multiprocessors, threads, shared memory, warp, memory pools.
_ATTRIBUTES = {75: 9, 76: 0, 16: 132, 1: 1024, 8: 49152, 10: 32, 115: 1}
_INVALID_VALUE, _OUT_OF_MEMORY, _NOT_WHILE_CAPTURING = 1, 2, 900

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype, _libc.aligned_alloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t] * 2
_libc.free.argtypes = [ctypes.c_void_p]

Event = collections.namedtuple("Event", "kind name device stream")
"""Something asked of the driver. The kinds are launch, copy, wait (by the host), order (of streams) and replay."""


class Log(list):
    def count(self, kind):
        return sum(event.kind == kind for event in self)

    def names(self, kind="launch"):
        return [event.name for event in self if event.kind == kind]


class _Thread(threading.local):
    device = 0


_thread = _Thread()
_logs = []
_blocks = {}
"""The size and the device of each allocation, by address. Page-locked host memory has no device."""
_objects = {}
"""Modules, functions, graphs and the times of events, by handle."""
_handles = itertools.count(100)
_captured = {}
"""For each stream that is being captured, the work queued so far."""


@contextlib.contextmanager
def logged():
    """The events of the block, from every thread."""
    _logs.append(Log())
    try:
        yield _logs[-1]
    finally:
        _logs.pop()


def note(kind, name="", stream=0):
    if kind == "wait" and _captured:
        raise runtime.CUDARuntimeError(_NOT_WHILE_CAPTURING)
    for log in _logs:
        log.append(Event(kind, name, _thread.device, stream))


def queue(kind, name, stream, work):
    if stream in _captured:
        _captured[stream].append(work)
    else:
        note(kind, name, stream)
        work()


def _handle(value=None):
    handle = next(_handles)
    _objects[handle] = value
    return handle


def _allocate(size, device):
    if size > CAPACITY:
        raise runtime.CUDARuntimeError(_OUT_OF_MEMORY)
    address = _libc.aligned_alloc(512, size // 512 * 512 + 512)
    ctypes.memset(address, 0x7B, min(size, 1 << 24))
    _blocks[address] = size, device
    if device is None:
        shim.pinned[address] = address + size
    return address


def _free(address):
    ctypes.memset(address, 0x7B, min(_blocks.pop(address)[0], 1 << 24))
    shim.pinned.pop(address, None)
    _libc.free(address)


def _pointer_attributes(address):
    for start, (size, device) in list(_blocks.items()):
        if start <= address < start + size:
            kind = runtime.memoryTypeHost if device is None else runtime.memoryTypeDevice
            return runtime.PointerAttributes(device or 0, address, 0, kind)
    return runtime.PointerAttributes(0, 0, 0, runtime.memoryTypeUnregistered)


def _copy(target, source, size, kind=runtime.memcpyDeviceToDevice, stream=0):
    assert abs(target - source) >= size or target == source, "a copy between memory that overlaps is undefined"
    queue("copy", "memcpy", stream, functools.partial(ctypes.memmove, target, source, size))


def _copy_and_wait(target, source, size, kind):
    _copy(target, source, size)
    if kind != runtime.memcpyDeviceToDevice:
        note("wait", "memcpy")


def _fill(address, value, size, stream=0):
    queue("launch", "memset", stream, functools.partial(ctypes.memset, address, value, size))


def _set_device(device):
    if not 0 <= device < DEVICES:
        raise runtime.CUDARuntimeError(_INVALID_VALUE)
    _thread.device = device


def _record(event, stream):
    _objects[event] = time.perf_counter()
    note("order", "record", stream)


def _begin_capture(stream, mode=None):
    if not stream:
        raise runtime.CUDARuntimeError(_NOT_WHILE_CAPTURING)
    _captured[stream] = []


def _end_capture(stream):
    if stream not in _captured:
        raise runtime.CUDARuntimeError(_INVALID_VALUE)
    return _handle(_captured.pop(stream))


def _replay(graph, stream):
    queue("replay", "graph", stream, lambda: [work() for work in _objects[graph]])


def _launch(function, *numbers):
    *shape, _, stream, arguments, _ = numbers
    kernel, device = _objects[function]
    assert device == _thread.device, f"{kernel.name} was loaded on device {device}"
    queue("launch", kernel.name, stream, kernel.bind(shape[:3], shape[3:], arguments))


def _always(value):
    return lambda *arguments: value


def _each(names, function):
    return dict.fromkeys(names.split(), function)


_RUNTIME = {
    "malloc": lambda size: _allocate(size, _thread.device),
    "hostAlloc": lambda size, flags: _allocate(size, None),
    **_each("free freeHost", _free),
    "memcpy": _copy_and_wait,
    "memcpyAsync": _copy,
    **_each("memset memsetAsync", _fill),
    "memGetInfo": _always((CAPACITY, CAPACITY)),
    "pointerGetAttributes": _pointer_attributes,
    "pointerGetMemoryType": lambda address: _pointer_attributes(address).type,
    "deviceSynchronize": lambda: note("wait", "device"),
    "streamSynchronize": lambda stream: note("wait", "stream", stream),
    "eventSynchronize": lambda event: note("wait", "event"),
    **_each("eventCreate eventCreateWithFlags", lambda *flags: _handle()),
    **_each("streamCreate streamCreateWithFlags streamCreateWithPriority", lambda *flags: _handle()),
    "eventRecord": _record,
    "eventElapsedTime": lambda start, end: 1000 * (_objects[end] - _objects[start]),
    "streamWaitEvent": lambda stream, event, flags=0: note("order", "follow", stream),
    "streamBeginCapture": _begin_capture,
    "streamEndCapture": _end_capture,
    "streamIsCapturing": lambda stream: stream in _captured,
    "graphInstantiate": lambda graph: _handle(_objects[graph]),
    "graphLaunch": _replay,
    **_each("eventDestroy streamDestroy graphDestroy graphExecDestroy", lambda handle: _objects.pop(handle, None)),
    **_each("_ensure_context graphUpload", _always(None)),
    **_each("eventQuery streamGetFlags deviceCanAccessPeer", _always(0)),
    **_each("driverGetVersion runtimeGetVersion", _always(13000)),
    "getDevice": lambda: _thread.device,
    "setDevice": _set_device,
    "getDeviceCount": _always(DEVICES),
    "deviceGetAttribute": lambda attribute, device: _ATTRIBUTES.get(attribute, 0),
    "getDeviceProperties": _always({"name": b"mock", "warpSize": 32, "major": 9, "minor": 0}),
}
_DRIVER = {
    "moduleLoadData": lambda image: _handle(image.decode()),
    "moduleGetFunction": lambda module, name: _handle((shim.kernel(_objects[module], name), _thread.device)),
    "launchKernel": _launch,
    **_each("moduleUnload funcSetAttribute", _always(None)),
    **_each("ctxGetCurrent streamGetCtx", _always(1)),
    "ctxGetDevice": lambda: _thread.device,
    "funcGetAttribute": _always(1024),
}


def _module_of(source, options=(), *, name_expressions=None, **settings):
    """In the place of CuPy's compiler. A module's image is its source, which the shim builds a kernel at a time."""
    module = cupy.cuda.function.Module()
    module.load(source.encode())
    module._set_mapping({name: name for name in name_expressions or ()})
    return module


def install():
    tables = (runtime, _RUNTIME), (driver, _DRIVER)
    redirect({(module, name): function for module, table in tables for name, function in table.items()})
    cupy.cuda.compiler._compile_module_with_cache = _module_of
    cupy.cuda.compiler.compile_using_nvrtc = lambda source, options: (source.encode(), None)
    cupy.cuda.Module = shim.CheckedModule
    compiler.cache_directory = building.folder
