"""For a server that decodes many requests in one batch: which rows a draw refuses, and compiling ahead of time."""

import itertools
import math
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import compile_now
from mxsample.engine.dtypes import BFLOAT16, BOOL
from mxsample.engine.errors import UnsupportedError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes
from mxsample.engine.kernels.validation import is_within
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, register
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import INFINITY, masked_value
from mxsample.ops.random.categorical.filtered import FILTER_PARAMS, filtered_shapes
from mxsample.ops.random.categorical.functions import categorical, refused_rows
from mxsample.ops.random.categorical.masking import masked_rows
from mxsample.ops.random.categorical.options import OPTIONS, WORD_CLASSES, aligned_shape, option_types
from mxsample.ops.random.categorical.speculative import verify_draft
from mxsample.ops.random.front import Front, sampler


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = inputs[0]
    return filtered_shapes(params, data, inputs[1:]), [None if data is None else data[:-1] or (1,)]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return [inputs[0], *option_types(params, inputs[0], inputs[1:])], [BOOL]


def _refused(call: Call) -> Kernel:
    spec, masked = call.inputs[0], masked_value(call.params.is_logits)
    mask = masked_rows(call) if call.params.bitmask or spec.dtype == BFLOAT16 else None

    def kernel(rows: Array, *arguments: Any) -> None:
        *options, bitmask, out = arguments
        if mask:
            given, rows = rows, call.backend.empty(spec.shape, rules.probability_dtype(spec.dtype))
            mask(given, bitmask, rows)
        usable = ((rows >= masked) & (rows < INFINITY)).all(axis=-1) & (rows > masked).any(axis=-1)
        for option, value in zip(OPTIONS, options, strict=True):
            if call.input(option.param.name):
                wide = value.astype(np.float64).reshape(aligned_shape(value.shape, spec.shape[:-1]))
                usable = usable & is_within(wide, option.domain.low, option.domain.high, option.domain.whole)
        out[...] = ~usable

    return kernel


register(
    Operator(
        "_refused_rows",
        doc="Whether each row has a value or an option for which `_sample_filtered` would refuse the call.",
        inputs=("data", "logits"),
        select_inputs=rules.data_or_logits,
        params=FILTER_PARAMS,
        infer_shape=_shape,
        infer_type=_type,
        bfloat16_inputs=("logits",),
        gradient=zero_gradient,
        cpu=_refused,
        gpu=_refused,
        examples=(Example(np.array([[1.0, 2], [1, -2], [0, 3]]), top_p=np.array([0.5, 0.5, 1.5])),),
    )
)


@sampler("random", "npx")
def warm_up(F: Front, logits: Any, draft: Any = None, draft_probs: Any = None) -> None:
    """Compile what `categorical` needs to draw one token a row from such logits, so that no request waits for it.

    Pass logits of the shape, dtype and device that the model gives. That covers every option, as a number or as a
    float32 array (`top_k`: int32 or int64), with a bitmask and log-probabilities too. The generator is left as it is.

    With a `draft`, and `draft_probs` if the server has them, it does the same for `verify_draft` instead.
    """
    if F.symbolic:
        raise UnsupportedError("warm_up takes an array of logits: for a graph, run it once")
    *rows, classes = logits.shape
    batch = rows if draft is None else rows[:-1]
    numbers = {"temperature": 0.5, "top_k": 2, "top_p": 0.5, "min_p": 0.125}
    arrays = {
        name: np.full(batch, value, np.int32 if name == "top_k" else np.float32) for name, value in numbers.items()
    }
    choices: list[dict[str, Any]] = [{}, *({name: value} for name, value in numbers.items()), numbers, arrays]
    choices.append(arrays | {"top_k": arrays["top_k"].astype(np.int64)})
    bitmask, key = np.full((*rows, math.ceil(classes / WORD_CLASSES)), -1, np.int32), np.zeros(2, np.uint32)
    with compile_now():
        for options, mask in itertools.product(choices, (None, bitmask)):
            given = {"logits": logits, "bitmask": mask, "key": key, **options}
            if draft is not None:
                verify_draft(F, draft, draft_probs=draft_probs, **given)
                continue
            for get_prob, get_raw_prob in itertools.product((False, True), repeat=2):
                categorical(F, get_prob=get_prob, get_raw_prob=get_raw_prob, **given)
        refused_rows(F, logits=logits, bitmask=bitmask)
