"""The parameters and the inference rules that the index operators share."""

import dataclasses
import math
from typing import Any, NamedTuple

from mxsample.engine.dtypes import BFLOAT16, FLOAT32, FLOAT64, FLOATS, INT32, INT64, UINT8, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.inference import DTypes, PartialShape, Shapes, is_known
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.params import BOOLEAN, SHAPE, Param, Params, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Kernel, get_op
from mxsample.engine.resources import ONE_KEY, TICKET
from mxsample.engine.spec import Spec

INDEX_DTYPES = (INT32, INT64, UINT8, *FLOATS)

IS_LOGITS = Param("is_logits", BOOLEAN, False, "Whether the rows hold logits, and not weights.")
REPLACE = Param("replace", BOOLEAN, True, "Whether a class may be drawn more than once.")
DRAW_PARAMS = (
    Param("shape", SHAPE, (), "The shape of the draws from each row."),
    Param(
        "get_prob", BOOLEAN, False, "Whether a second output gives the natural logarithm of each draw's probability."
    ),
    Param("dtype", dtype_among(*INDEX_DTYPES), "int32", "The dtype of the indices."),
)


class Sizes(NamedTuple):
    rows: int
    classes: int
    draws: int
    """For each row."""
    row_size: int
    """The draws for each index along the first axis of the output, as `philox.locate` wants them."""

    @property
    def races(self) -> int:
        """The rows for each index along the first axis of a batch."""
        return max(self.row_size // max(self.draws, 1), 1)


def sizes_of(call: Call) -> Sizes:
    """The sizes of a call whose first input has the classes, and whose first output has the draws."""
    *batch, classes = call.inputs[0].shape
    rows = math.prod(batch)
    return Sizes(rows, classes, call.output.size // max(rows, 1), math.prod(call.output.shape[1:]))


def on_first_use(module: str, function: str, gpu_module: str = "compute") -> Compute:
    """The compute function of that name in a module under `cpu` or `gpu`, which imports Numba or CuPy."""

    def compute(call: Call) -> Kernel:
        ctx = call.output.ctx
        return getattr(on_device(ctx, __package__, gpu_module if ctx.device_type == "gpu" else module), function)(call)

    return compute


def data_name(params: Params, masked: bool = True) -> str:
    """What a message calls the first input. Unless `masked` is False, that is after any bitmask."""
    name = "logits" if getattr(params, "is_logits", False) else getattr(params, "weights_name", "data")
    return f"masked {name}" if masked and getattr(params, "bitmask", None) is not None else name


def is_logits(function: str, data: Any, logits: Any, weights_name: str = "data") -> bool:
    if (data is None) == (logits is None):
        raise ArgumentError(f"{function}: pass exactly one of {weights_name} and logits")
    return data is None


def data_or_logits(params: Params) -> list[str]:
    """The `select_inputs` of an operator whose inputs are ("data", "logits")."""
    return ["logits" if params.is_logits else "data"]


def inner_call(name: str, call: Call, inputs: tuple[Spec, ...], outputs: tuple[Spec, ...], **given: Any) -> Call:
    """A call of another operator, for a part of this call's work. `weights_name` may be given, for messages."""
    op, weights_name = get_op(name), given.pop("weights_name", "data")
    params = Params(**vars(op.parse(given)), weights_name=weights_name)
    return dataclasses.replace(call, op=op, params=params, inputs=inputs, outputs=outputs)


def kernel_of(call: Call) -> Kernel:
    return call.op.compute_on(call.output.ctx)(call)


def delegated(*arguments: Any, **given: Any) -> Kernel:
    """The kernel of an `inner_call`."""
    return kernel_of(inner_call(*arguments, **given))


def check_classes(name: str, shape: tuple[int | None, ...]) -> None:
    if not shape or shape[-1] == 0:
        raise ArgumentError(f"{name} has shape {shape}, but must have a last axis with at least one class")


def draws_shape(
    params: Params, name: str, data: PartialShape, draws: PartialShape
) -> tuple[PartialShape, PartialShape]:
    """The shapes of the data and of its draws, each from what is known of the other."""
    if data is None:
        return data, draws
    check_classes(name, data)
    limit = largest_exact_integer(params.dtype)
    if data[-1] is not None and data[-1] > limit:
        raise ArgumentError(
            f"dtype is {params.dtype}, which holds at most {limit} classes, but {name} has {data[-1]}: "
            "use a wider dtype"
        )
    batch = data[:-1]
    if draws is not None and len(draws) == len(batch) + len(params.shape):
        batch = tuple(theirs if ours is None else ours for ours, theirs in zip(batch, draws, strict=False))
    return (*batch, data[-1]), (*batch, *params.shape) or (1,)


def check_draws_shape(draws: PartialShape, data: tuple[int, ...]) -> None:
    """Refuse draws that are not so many for each row of the data."""
    check_classes("data", data)
    if is_known(draws) and draws[: len(data) - 1] != data[:-1]:
        raise ArgumentError(f"draws has shape {draws}, but must start with {data[:-1]}, the batch shape of data")


def readable_dtype(data: DType) -> DType:
    """The dtype in which cpu kernels read the data: integer weights are counts, which float64 holds best."""
    return data if data in FLOATS or data == BFLOAT16 else FLOAT64


def probability_dtype(data: DType) -> DType:
    return FLOAT32 if data == BFLOAT16 else readable_dtype(data)


def draws_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """For an operator whose outputs are the indices, some log-probabilities, and as many summaries if it has any."""
    data = outputs[1] if inputs[0] is None and len(outputs) > 1 else inputs[0]
    log_probabilities = [None if data is None else probability_dtype(data)] * (len(outputs) // 2)
    return [data, *inputs[1:]], [params.dtype, *log_probabilities, FLOAT64, FLOAT64][: len(outputs)]


def backward_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """For an operator whose inputs start with the head gradient, the data and the draws."""
    head, data, draws = inputs[:3]
    if data is not None and data not in FLOATS:
        raise ArgumentTypeError(f"data has dtype {data}, but must be float16, float32 or float64")
    if draws is not None and draws not in INDEX_DTYPES:
        raise ArgumentTypeError(f"draws has dtype {draws}, but must be one of {', '.join(map(str, INDEX_DTYPES))}")
    real = head if data is None else data
    return [real, real, *inputs[2:]], [real]


def check_distinct_draws(draws: int, classes: int) -> None:
    if draws > classes:
        raise ArgumentError(f"{draws} draws with replace=False need at least as many classes, but there are {classes}")


def check_one_key(call: Call, draws: str = "draws with replace=False") -> None:
    if call.keying not in (TICKET, ONE_KEY):
        raise ArgumentError(f"key must be one key, of shape (2,), since {draws} depend on each other")


def first_known(shapes: Shapes) -> PartialShape:
    return next((shape for shape in shapes if shape is not None), None)


def has_batch(call: Call) -> bool:
    return call.inputs[0].ndim > 1
