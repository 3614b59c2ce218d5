"""Exact verification of a speculative draft.

A draft token `x` is accepted if `u * q(x) < p(x)`, where `p` is the target's law at its position, `q` the draft's and
`u` its `acceptance_uniform`. The first that is not gives way to a draw from `left_over(p, q)`, and a draft that is
accepted whole is followed by a draw from `p`. That draw has the `definition.draw_uniform` of the sequence's number.
"""

import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BFLOAT16, FLOAT32, FLOATS, INT32
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, bad_element
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes, is_known
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.engine.kernels.validation import Domain, checker
from mxsample.engine.params import BOOLEAN, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, do_nothing, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.bits.philox import locate, philox, uniform53
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.filtered import FILTER_PARAMS, filtered_shapes
from mxsample.ops.random.categorical.options import option_shapes, option_types
from mxsample.ops.random.front import Front, check_keywords, sampler

_ACCEPTANCE_SUBSTREAM = 3


@device
def acceptance_uniform(
    ticket: Word, keys: Buffer, keying: Index, row_size: Index, sequence: Index, place: Index
) -> Real:
    key, position = locate(ticket, keys, keying, row_size, sequence)
    word0, word1, _, _ = philox(key, position, _ACCEPTANCE_SUBSTREAM, place)
    return uniform53(word0, word1)


@device
def left_over(p: Real, q: Real) -> Real:
    """`max(p - q, 0)`, with a trace of `p` in case rounding leaves no class with more `p` than `q`."""
    return max(p - q, p * 2.0**-200)


def impossible_token(call: Call, place: int, token: int) -> ArgumentError:
    return bad_element("draft", call.inputs[1].shape, place, token, "a class to which draft_probs gives some weight")


def sequences_per_key(call: Call) -> int:
    """The `row_size` of the uniforms."""
    return math.prod(call.output.shape[1:-1])


def _inputs(params: Params) -> list[str]:
    return [*rules.data_or_logits(params), "draft", *["draft_probs"] * params.has_probs]


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    (target,), arrays = filtered_shapes(Params(is_logits=params.is_logits), inputs[0], []), 2 + params.has_probs
    if not is_known(target):
        return inputs, outputs
    if len(target) < 2 or not target[-2]:
        name = rules.data_name(params, masked=False)
        raise ArgumentError(f"{name} has shape {target}, but must have a row for each draft token and one more")
    batch, draft = target[:-2], (*target[:-2], target[-2] - 1)
    options = option_shapes(params, target, inputs[arrays:], batch)
    return [*(target, draft, (*draft, target[-1]))[:arrays], *options], [target[:-1], batch or (1,)]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    arrays = 2 + params.has_probs
    dtypes = [given or usual for given, usual in zip(inputs[:arrays], (FLOAT32, INT32, FLOAT32), strict=False)]
    for name, dtype in list(zip(_inputs(params), dtypes, strict=True))[::2]:
        if dtype not in FLOATS and not (dtype == BFLOAT16 and name == "logits"):
            raise ArgumentTypeError(f"{name} has dtype {dtype}, but must be float16, float32 or float64")
    return [*dtypes, *option_types(params, dtypes[0], inputs[arrays:])], [INT32, INT32]


def _compute(call: Call) -> Kernel:
    if call.output.ndim == 1 and call.output.size > 1:
        rules.check_one_key(call, "a sequence's tokens")
    if not call.output.size:
        return do_nothing
    classes, verify = call.inputs[0].shape[-1], rules.on_first_use("speculative", "verify", "speculative")(call)
    tokens = Domain(-1.0, classes - 1.0, f"an index below {classes}, or -1 where the draft has ended", whole=True)
    check = checker(call, "draft", call.inputs[1], tokens)

    def kernel(target: Any, draft: Any, *rest: Any) -> None:
        check(draft)
        verify(target, draft, *[None] * (not call.params.has_probs), *rest)

    return kernel


_DRAFT = np.array([[1, 3], [0, -1], [2, 2]], INT32)

register(
    Operator(
        "_verify_draft",
        doc="""Accept a prefix of each draft and draw one more token, so that every token has the target's law.

        The method is that of Leviathan, Kalman and Matias, "Fast inference from transformers via speculative decoding"
        (2023), and of Chen et al., "Accelerating large language model decoding with speculative sampling" (2023).
        """,
        inputs=("data", "logits", "draft", "draft_probs"),
        select_inputs=_inputs,
        params=(*FILTER_PARAMS, Param("has_probs", BOOLEAN, False, "Whether there is an input `draft_probs`.")),
        num_outputs=2,
        infer_shape=_shape,
        infer_type=_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=True,
        bfloat16_inputs=("logits",),
        gradient=zero_gradient,
        cpu=_compute,
        gpu=_compute,
        examples=(
            Example(Values((3, 3, 4)), None, _DRAFT),
            Example(
                None, Values((3, 3, 5), -1, 1), _DRAFT, Values((3, 2, 5)),
                is_logits=True, has_probs=True, temperature=Values((3,), 0.5, 1), top_k=4,
            ),
        ),
    )
)  # fmt: skip


@sampler("random", "npx")
def verify_draft(
    F: Front,
    draft: Any,
    data: Any = None,
    *,
    logits: Any = None,
    draft_probs: Any = None,
    temperature: Any = None,
    top_k: Any = None,
    top_p: Any = None,
    min_p: Any = None,
    bitmask: Any = None,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Check tokens that a cheap model guessed against the target model, for speculative decoding.

    `draft` has the shape `batch + (k,)`, with -1 after the end of a shorter draft. The target's `logits`, or its
    weights `data`, have the shape `batch + (k + 1, classes)`: a row for each draft token and one for the token after.
    `draft_probs`, of shape `batch + (k, classes)`, holds the weights from which the draft was drawn. Leave it out if
    the draft was chosen without chance.

    Returns `(tokens, accepted)`. A sequence's `k + 1` tokens are its `accepted` draft tokens, one new token, and then
    -1. They have the law of `categorical` with these options, each of which is a number or one for each sequence.
    """
    check_keywords(verify_draft, kwargs)
    is_logits, options = rules.is_logits("verify_draft", data, logits), (temperature, top_k, top_p, min_p, bitmask)
    arrays = data, logits, draft, draft_probs
    return F._verify_draft(*arrays, is_logits, *options, draft_probs is not None, key=key, **kwargs)
