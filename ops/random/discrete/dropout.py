"""Dropout."""

from collections.abc import Sequence

from mxsample.engine.dtypes import FLOAT16, FLOAT64, FLOATS
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import DTypes, Shapes, merge_shapes, normalize_axis, promoted_type
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.params import BOOLEAN, INTEGER_TUPLE, REAL, Param, Params, Role, one_of
from mxsample.engine.prepare import Call, prepare, wrapped
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, NumberOperand, Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, get_op, register
from mxsample.engine.resources import PARALLEL_RANDOM, ROW_KEYS, Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.bernoulli import bernoulli
from mxsample.ops.random.drivers.job import Job, Operand
from mxsample.ops.random.drivers.terms import job_term
from mxsample.ops.random.tickets import key_term


def _is_active(params: Params) -> bool:
    return params.mode == "always" or getattr(params, "is_train", True)


def _shared_axes(params: Params, ndim: int) -> set[int]:
    return {normalize_axis(axis, ndim, "axes") for axis in params.axes}


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = merge_shapes(inputs[0], outputs[0])
    if shape is None:
        return inputs, outputs
    shared = _shared_axes(params, len(shape))
    return [shape], [shape, tuple(1 if axis in shared else length for axis, length in enumerate(shape))]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    if inputs[0] is not None and inputs[0] not in FLOATS:
        raise ArgumentTypeError(f"data has dtype {inputs[0]}, but must be float16, float32 or float64")
    return promoted_type(params, inputs, outputs)


def _pass_through(data: Array, p: float, out: Array, mask: Array) -> None:
    out[...] = data
    mask.fill(1)


def _masking(draw: Kernel, multiply: Kernel) -> Kernel:
    def kernel(data: Array, p: float, out: Array, mask: Array, stream: Stream) -> None:
        draw(1.0 - p, mask, stream, None, 1.0 / (1.0 - p) if p < 1 else 0.0)
        multiply(data, mask, out)

    return kernel


def _compute(call: Call) -> Kernel:
    if not _is_active(call.params):
        return _pass_through
    data, mask = call.outputs
    shares_rows = 0 in _shared_axes(call.params, data.ndim)
    if shares_rows and call.keying == ROW_KEYS:
        raise ArgumentError("key must be one key, of shape (2,), since axes has the rows share one mask")
    # A row size of 0 gives every shard of the rows the same positions.
    job = Job(bernoulli, (Operand("prob"),), mask)
    draw = on_device(mask.ctx, __package__, "bernoulli").bernoulli(job, 0 if shares_rows else None)
    product = get_op("broadcast_mul")
    multiply = prepare(product, product.parse({}), (data, mask), (data,)).kernel

    return wrapped(_masking, draw, multiply) if not call.params.axes else _masking(draw, multiply)


def _formula(call: Call, data: ArrayOperand, p: NumberOperand, *key: ArrayOperand) -> list[Term] | None:
    dtype = call.output.dtype
    if call.params.axes or dtype == FLOAT16:
        return None
    if not _is_active(call.params):
        return [data.elements(), Constant(1, dtype)]
    kept = Apply("1.0 - {0}", [p.elements(FLOAT64)], FLOAT64) if p.name else Constant(1.0 - p.value, FLOAT64)
    drawn = job_term(Job(bernoulli, (Operand("prob"),), call.outputs[1]), [kept], key_term(key[0]))
    assert drawn is not None
    mask = Apply("1.0 / {1} if {0} > 0 else 0.0", [drawn, kept], dtype)
    return [Apply("{0} * {1}", [data.elements(), mask], dtype), mask]


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    return [heads[0] * Entry(node, 1) if _is_active(node.params) else heads[0]]


register(
    Operator(
        "Dropout",
        aliases=("_npx_dropout",),
        doc="""In training, set each element to 0 with probability `p`, and divide the others by `1 - p`.

        Otherwise it is the identity, and draws nothing. See Srivastava and others, "Dropout: a simple way to prevent
        neural networks from overfitting" (2014).
        """,
        params=(
            Param("p", REAL.where(lambda p: 0 <= p <= 1, "from 0 to 1"), 0.5, "The share to drop.", Role.VALUE),
            Param("mode", one_of("training", "always"), "training", "When to drop."),
            Param("axes", INTEGER_TUPLE, (), "The axes along which elements are dropped or kept together."),
            Param("cudnn_off", BOOLEAN, False, "Accepted for MXNet's sake, and ignored."),
        ),
        num_outputs=2,
        num_hidden_outputs=1,
        infer_shape=_shape,
        infer_type=_type,
        resources=(PARALLEL_RANDOM,),
        resources_needed=_is_active,
        uses_train_mode=True,
        gradient=_gradient,
        cpu=_compute,
        gpu=_compute,
        formula=_formula,
        examples=(
            Example(Values((5, 7))),
            Example(Values((5, 7)), p=0.3, mode="always"),
            Example(Values((6, 2, 7)), mode="always", axes=(1,)),
        ),
    )
)
