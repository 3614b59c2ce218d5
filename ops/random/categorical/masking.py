"""Rows as a draw sees them: bfloat16 widened, and the classes that a bitmask forbids masked.

The cpu's draws do this row by row as they go. The operator here serves the gpu, gradients and the naming of faults.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BFLOAT16, BOOL, INT64, UINT16, UINT32
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, merge_shapes
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device, float32_from_bits
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import masked_value
from mxsample.ops.random.categorical.options import BITMASK, mask_stride, option_shapes, option_types


@functools.cache
def reading(is_bfloat16: bool) -> Callable[..., Any]:
    """The device function `(data, position)`, for an array that `as_numbers` gave."""

    @device
    def from_bits(data: Buffer, position: Index) -> Any:
        return np.float64(float32_from_bits(np.uint32(np.uint32(data[position]) << 16)))

    @device
    def as_it_is(data: Buffer, position: Index) -> Any:
        return np.float64(data[position])

    return from_bits if is_bfloat16 else as_it_is


def numbers_dtype(data: Any) -> Any:
    """The dtype in which a kernel of either device takes this array or spec."""
    return UINT16 if data.dtype == BFLOAT16 else data.dtype


@functools.cache
def _masking(is_bfloat16: bool) -> Callable[..., None]:
    read = reading(is_bfloat16)

    @device
    def mask(
        position: Index, data: Buffer, words: Buffer, out: Buffer, classes: Index, stride: Index, is_logits: bool
    ) -> None:
        row = position // classes
        index = position - row * classes
        is_allowed = stride < 0 or (np.int64(words[row * stride + (index >> 5)]) >> (index & 31)) & 1 == 1
        out[position] = read(data, position) if is_allowed else masked_value(is_logits)

    return mask


def masked_rows(call: Call) -> Kernel:
    """`kernel(data, bitmask, out)` for the call's first input. `out` has its `probability_dtype`."""
    spec, stride, no_words = call.inputs[0], mask_stride(call), call.backend.no_keys
    given, real = numbers_dtype(spec), rules.probability_dtype(spec.dtype)
    signature = BufferOf(given), BufferOf(UINT32), BufferOf(real), INT64, INT64, BOOL
    run = for_each(call, _masking(spec.dtype == BFLOAT16), spec.size, 3, *signature)

    def kernel(data: Array, bitmask: Array | None, out: Array) -> None:
        words = no_words if bitmask is None else bitmask.view(UINT32)
        run(data.view(given), words, out, spec.shape[-1], stride if bitmask is not None else -1, call.params.is_logits)

    return kernel


def host_rows(call: Call, data: Array, bitmask: Array | None) -> Array:
    """The call's first input in a dtype that NumPy knows, and masked."""
    if bitmask is None and data.dtype != BFLOAT16:
        return data
    rows = np.empty(data.shape, rules.probability_dtype(data.dtype))
    masked_rows(call)(data, bitmask, rows)
    return rows


def masked_entry(node: Node, data: Entry) -> Entry:
    """An entry of the shape of a node's data, after that node's bitmask."""
    bitmask = node.argument(BITMASK.name)
    if bitmask is None and data.dtype != BFLOAT16:
        return data
    return apply("_mask_classes", data, is_logits=node.params.is_logits, bitmask=bitmask)


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    if data is not None:
        rules.check_classes("data", data)
    return [data, *option_shapes(params, data, inputs[1:])], [data]


def rows_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    data = outputs[0] if inputs[0] is None else inputs[0]
    return [data, *option_types(params, data, inputs[1:])], [None if data is None else rules.probability_dtype(data)]


def _gradient(node: Node, heads: Any) -> list[Entry | None]:
    return [apply("_mask_classes", heads[0], bitmask=node.argument(BITMASK.name)), None][: len(node.inputs)]


EXAMPLE_BITMASK = np.array([[0b10111], [0b11110]], np.int32)

register(
    Operator(
        "_mask_classes",
        doc="Replace the classes that `bitmask` forbids by -inf if `is_logits`, and else by 0.",
        params=(rules.IS_LOGITS, BITMASK),
        infer_shape=_shape,
        infer_type=rows_type,
        gradient=_gradient,
        cpu=masked_rows,
        gpu=masked_rows,
        examples=(Example(Values((2, 5)), bitmask=EXAMPLE_BITMASK),),
    )
)
