"""Refusing bad values without waiting for each kernel.

A kernel records what it found in a flag on the device, and the guard looks once, when its work is done. A plan may have
reused the input's memory by then, so the flag holds the value too. That takes four words, each with the reason and the
position in its upper 48 bits and a quarter of the value in the rest: the minimum of each then belongs to the same
refusal, without a lock. A fifth word is the address of an alarm in page-locked host memory, which a device can write to
directly. So a call that is not refused waits for its kernels, but copies nothing.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import UINT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu.threads import Intrinsic, atomic_min
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Primitive, device, device_routine
from mxsample.engine.spec import Array

Explain = Callable[[int, int, Any], MXNetError]
"""Makes the error from (reason, position, value). The value is a Python int or float, as the kernel's was."""

FLAG = BufferOf(UINT64)
"""A flag, in a kernel's signature."""

_WORDS = 4
_CLEAR = np.uint64(2**64 - 1)
_POSITION_BITS = 40

_bits = Primitive("bits", {"q->Q": "in0", "d->Q": "__double_as_longlong(in0)"})
_is_integer = Primitive("is_integer", {"q->q": "1", "d->q": "0"})
_sound_alarm = Intrinsic("*(volatile unsigned long long *){0} = 1")


@device_routine
def refuse(flag: Buffer, reason: Index, position: Index, value: Any) -> None:
    """Record a bad value. The lowest `reason` (0 to 126) wins, and then the lowest `position`."""
    order = np.uint64((((reason << _POSITION_BITS) | position) << 1) | _is_integer(value)) << 16
    if flag[0] == _CLEAR:
        _sound_alarm(flag[_WORDS])
    for word in range(_WORDS):
        entry = order | ((_bits(value) >> (16 * word)) & np.uint64(0xFFFF))
        if entry < flag[word]:
            atomic_min(flag, word, entry)


@device
def refused(flag: Buffer) -> bool:
    """Whether an earlier launch has refused. A kernel that writes only if not leaves `out=` as it was."""
    return flag[0] != _CLEAR


def _decode(words: list[int]) -> tuple[int, int, Any]:
    bits = np.uint64(sum((word & 0xFFFF) << 16 * index for index, word in enumerate(words)))
    order, is_integer = divmod(words[0] >> 16, 2)
    reason, position = divmod(order, 1 << _POSITION_BITS)
    return reason, position, bits.view(np.int64 if is_integer else np.float64).item()


class Flags(threading.local):
    """One thread's flags on one device."""

    CAPACITY = 1024

    def __init__(self, xp: Any) -> None:
        self.xp = xp
        self.alarm: Array = None
        self.memory: Array = None
        self.views: list[Array] = []
        self.watchers: list[tuple[Explain, tuple[str, str | None] | None]] = []
        self.place: tuple[str, str | None] | None = None

    def watch(self, explain: Explain) -> Array:
        if self.memory is None:
            self.alarm = np.frombuffer(self.xp.cuda.alloc_pinned_memory(UINT64.itemsize), UINT64, 1)
            self.alarm[0] = 0
            clear = np.array([*[_CLEAR] * _WORDS, self.alarm.ctypes.data], UINT64)
            self.memory = self.xp.asarray(np.tile(clear, (self.CAPACITY, 1)), blocking=True)
        if len(self.watchers) == self.CAPACITY:
            self.check()
        if len(self.watchers) == len(self.views):
            self.views.append(self.memory[len(self.views)])
        self.watchers.append((explain, self.place))
        return self.views[len(self.watchers) - 1]

    def check(self) -> None:
        """Wait for the device, and raise the earliest refusal."""
        self.xp.cuda.get_current_stream().synchronize()
        watchers, self.watchers = self.watchers, []
        if self.alarm[0]:
            # The next call starts on new flags, even if this one is interrupted.
            memory, self.memory, self.views = self.memory, None, []
            for words, (explain, place) in zip(memory[: len(watchers)].get().tolist(), watchers, strict=True):
                if words[0] != _CLEAR:
                    error = explain(*_decode(words[:_WORDS]))
                    raise error.within(*place) if place else error
