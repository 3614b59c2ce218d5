"""The generator's tickets as keys, so that a graph can draw what eager calls would, and still be a pure function.

A ticket is the key that the global generator hands to one random call. Each is the one before it plus a constant.
"""

import struct
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend
from mxsample.engine.dtypes import UINT32, UINT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.generator import key_after
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import shape_from
from mxsample.engine.params import INTEGER, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, Place, Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array, Shape

_WORD: Any = struct.Struct("=Q")


def store_key(array: Array, key: int) -> None:
    """Put a key in an array of two uint32 words. On a gpu that is a copy, which does not wait for the device."""
    if array.__class__ is np.ndarray:
        _WORD.pack_into(array, 0, key)
    else:
        host = np.array([key], UINT64)  # The driver has read pageable memory by the time that it returns.
        array.data.copy_from_host_async(host.ctypes.data, host.nbytes)


def load_key(backend: Backend, array: Array) -> int:
    return _WORD.unpack(backend.to_host(array))[0]


def _on_cpu(call: Call) -> Kernel:
    read, write, step = _WORD.unpack, _WORD.pack_into, key_after(0, call.params.count)
    return lambda key, out: write(out, 0, (read(key)[0] + step) & 0xFFFFFFFFFFFFFFFF)


def _on_gpu(call: Call) -> Kernel:
    add, step = call.xp.add, np.uint64(key_after(0, call.params.count))
    return lambda key, out: add(key.view(UINT64), step, out.view(UINT64))


def key_term(key: ArrayOperand) -> Term:
    """A key of two words as one number."""
    words = [key.at(strided((), (), place)) for place in range(2)]
    return Apply("np.uint64({0}) | np.uint64({1}) << np.uint64(32)", words, UINT64)


def _formula(call: Call, key: ArrayOperand) -> list[Term]:
    arguments = [key_term(key), Constant(key_after(0, call.params.count), UINT64), Place(strided([2], [32]))]
    return [Apply("({0} + {1}) >> np.uint64({2})", arguments, UINT32)]


def _one_key(params: Params, shape: Shape) -> Shape:
    if shape != (2,):
        raise ArgumentError(f"data has shape {shape}, but must be one key, of shape (2,)")
    return shape


_ADVANCE = register(
    Operator(
        "_advance_key",
        doc="The key that the global generator hands out `count` random calls after the key `data`.",
        params=(Param("count", INTEGER, doc="The number of calls, of either sign."),),
        infer_shape=shape_from(_one_key),
        infer_type=lambda params, inputs, outputs: ([UINT32], [UINT32]),
        cpu=_on_cpu,
        gpu=_on_gpu,
        formula=_formula,
        gradient=zero_gradient,
        examples=tuple(Example(Values((2,), 0, 2**32 - 1, "uint32"), count=count) for count in (3, -1)),
    )
)


def advanced(key: Entry, count: int) -> Entry:
    """The key `count` tickets after `key`, in a typed graph."""
    if key.node.op is _ADVANCE:
        key, count = key.node.inputs[0], count + key.node.params.count
    return Node(_ADVANCE, Params(count=count), [key], [key.spec]).output if count else key
