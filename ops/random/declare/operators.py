"""The operators that draw from a law. They differ only in how they name its parameters and shape its result."""

import dataclasses
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, FLOATS, INT64, INTEGERS, UINT32, UINT64, DType, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, typed_node
from mxsample.engine.inference import DTypes, PartialShape, Shapes, broadcast, merge_shapes
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
from mxsample.engine.params import ARRAY, BOOLEAN, CONTEXT, NUMBER, SHAPE, Param, Params, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, get_op
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, TEMP_SPACE
from mxsample.engine.spec import Shape
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.declaration import Affine, Distribution
from mxsample.ops.random.drivers.job import Job, Operand, runner

CTX = Param("ctx", CONTEXT, None, "The context of the result.")
GET_PROB = Param("get_prob", BOOLEAN, False, "Whether to return the draws' log-likelihoods too.")


def numpy_names(law: Distribution) -> list[str]:
    return [parameter.numpy_name or parameter.name for parameter in law.parameters]


def numpy_operator_name(law: Distribution) -> str:
    return law.numpy_operator or f"_npi_{law.numpy_name or law.name}"


def _saving_key(draw: Kernel, count: int, call: Call) -> Kernel:
    """`draw`, with a second output that gets its ticket's key. It is generated, since small draws notice `*args`."""
    given = f"{listed(numbered('p', count))}out"
    save = "key.view(UINT64).fill(stream[0])" if call.backend.ctx.device_type == "gpu" else "pack(key, 0, stream[0])"
    scope = {"draw": draw, "UINT64": UINT64, "pack": struct.Struct("=Q").pack_into}
    return generate_function(
        "draw_and_save_key", [given, "key", "stream", "temp"], [save, f"draw({given}, stream, temp)"], scope
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Form:
    """One way to call a law. Its methods are the parts of an operator.

    A discrete law's second output is the log-likelihood. That of a law with a standard form is hidden: it is the key of
    the call's stream, from which the gradient gets the standard draw without the forward pass having to write it.
    """

    law: Distribution
    names: Sequence[str]
    shape_of: Callable[[Params, Any], PartialShape]
    """The result's shape, from that to which the arrays broadcast."""
    appends_shape: bool = False
    """Whether the parameters broadcast to the first axes of the result, rather than to its last."""
    default_dtype: DType | None = FLOAT32
    """None if the first input is `data`, which gives the dtype."""

    def has_arrays(self, params: Params) -> bool:
        return any(getattr(params, name) is ARRAY for name in self.names)

    def gets_prob(self, params: Params) -> bool:
        return getattr(params, "get_prob", False)

    def saves_key(self, params: Params) -> bool:
        has_standard = any(parameter.standard is not None for parameter in self.law.parameters)
        return has_standard and not params.keyed and self.has_arrays(params)

    def trailing(self, params: Params) -> int:
        return len(params.shape or ()) if self.appends_shape else 0

    def aligned(self, params: Params, name: str, shape: Shape) -> Shape:
        """The shape in which an operand broadcasts to the result."""
        return shape + (1,) * self.trailing(params)

    def infer_shape(self, params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        known = [shape for shape in inputs if shape is not None]
        shape = self.shape_of(params, broadcast(*known)) if len(known) == len(inputs) else None
        if self.default_dtype is None:
            inputs = [merge_shapes(inputs[0], outputs[0])]
        elif self.appends_shape and shape is None:  # As in MXNet, a parameter of unknown shape follows the others.
            batch = broadcast(*known) if known else outputs[0] and outputs[0][: len(outputs[0]) - self.trailing(params)]
            inputs = [batch if given is None else given for given in inputs]
        return inputs, [shape, (2,) if self.saves_key(params) else shape][: len(outputs)]

    def infer_type(self, params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        known = [dtype for dtype in inputs if dtype is not None]
        if self.default_dtype is None:
            dtype = inputs[0] or outputs[0]
            if dtype is not None and dtype not in FLOATS and not self.law.discrete:
                raise ArgumentTypeError(f"data has dtype {dtype}, but must have a float one")
            return [dtype], [dtype]
        second = UINT32 if self.saves_key(params) else formulas.likelihood_dtype(known) if known or not inputs else None
        inputs = [known[0] if dtype is None and known else dtype for dtype in inputs]
        return inputs, [params.dtype or self.default_dtype, second][: len(outputs)]

    def compute(self, call: Call) -> Kernel:
        operands = tuple(
            Operand(name, spec, self.aligned(call.params, name, spec.shape)) if spec else Operand(name)
            for name, spec in zip(self.names, map(call.input, self.names), strict=True)
        )
        draw = runner(Job(self.law, operands, call.output))
        if self.default_dtype is None:
            return lambda data, *arguments: draw(*arguments)
        if self.saves_key(call.params):
            return _saving_key(draw, len(operands), call)
        if self.gets_prob(call.params):
            rate = formulas.formula_kernel(
                formulas.density(self.law, True), call, call.output, operands, call.outputs[1]
            )

            def draw_and_rate(*arguments: Any) -> None:
                *values, out, likelihoods, stream, temp = arguments
                draw(*values, out, stream, temp)
                rate(out, *values, likelihoods, temp)

            return draw_and_rate
        return draw

    def gradient(self, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        law, given = self.law, {name: node.argument(name) for name in self.names}
        shapes = [self.aligned(node.params, name, getattr(value, "shape", ())) for name, value in given.items()]
        values = formulas.aligned_values(list(given.values()), shapes)
        if law.discrete:
            if not self.gets_prob(node.params) or heads[1].is_zero:
                return zero_gradient(node, heads)
            slope = formulas.slopes(law, "log_density", heads[1], node.output, values)
        elif not self.has_arrays(node.params):
            return zero_gradient(node, heads)
        elif isinstance(law.derivative, Affine):
            slope = [None, *law.derivative.gradient(heads[0], self._standard_draw(node, values))].__getitem__
        else:
            slope = formulas.slopes(law, "draw", heads[0], self._standard_draw(node, values), values)
        return formulas.operand_gradients(slope, values)

    def _standard_draw(self, node: Node, values: Sequence[Any]) -> Entry:
        """What the node's noise gives when the parameters that have a standard value take it."""
        law, result = self.law, node.output
        if all(parameter.standard is None for parameter in law.parameters):
            return result
        values = [value if p.standard is None else p.standard for p, value in zip(law.parameters, values, strict=True)]
        arrays = [value for value in values if isinstance(value, Entry)]
        op = get_op(numpy_operator_name(law))
        given = {name: ARRAY if isinstance(v, Entry) else v for name, v in zip(numpy_names(law), values, strict=True)}
        dtype = FLOAT32 if result.dtype == FLOAT16 else result.dtype
        params = op.parse({**given, "size": result.shape, "dtype": dtype, "keyed": True})
        key = node.inputs[-1] if node.params.keyed else node.outputs[1]
        return typed_node(op, params, [*arrays, key], result.spec.ctx).output

    def operator(self, name: str, doc: str, params: Sequence[Param], example: Example, **parts: Any) -> Operator:
        law = self.law
        takes_arrays = any(param.role is Role.OPERAND for param in params)
        offers_prob = law.discrete and law.log_density is not None and self.default_dtype is not None
        has_gradient = law.derivative is not None or (law.discrete and (law.score is not None or not offers_prob))
        if offers_prob and takes_arrays:
            example = Example(**example.params, get_prob=True)
        defaults: dict[str, Any] = {"inputs": (), "resources": (PARALLEL_RANDOM, TEMP_SPACE)}
        return Operator(
            name,
            doc=f"{law.doc.strip()}\n\n{doc}",
            params=(*params, *[GET_PROB] * offers_prob),
            num_outputs=lambda params: 1 + (self.gets_prob(params) or self.saves_key(params)),
            num_hidden_outputs=lambda params: int(self.saves_key(params)),
            infer_shape=self.infer_shape,
            infer_type=self.infer_type,
            gradient=zero_gradient if not takes_arrays else self.gradient if has_gradient else None,
            gradient_advice=formulas.ADD_SCORE,
            refuses_late=lambda call: law.discrete or self.has_arrays(call.params),
            cpu=self.compute,
            gpu=self.compute,
            examples=(example,),
            **defaults | parts,
        )


def dtype_param(default: DType, discrete: bool = False) -> Param:
    kind = dtype_among(*FLOATS, *(*INTEGERS, BOOL) * discrete)
    return Param("dtype", kind, None, f"The dtype of the result, by default {default}.")


def _value_params(law: Distribution, names: Sequence[str], role: Role) -> list[Param]:
    return [Param(name, NUMBER, p.default, p.doc, role) for name, p in zip(names, law.parameters, strict=True)]


def _example_arrays(law: Distribution, names: Sequence[str]) -> dict[str, Values]:
    return {name: formulas.example_values(p, (3,)) for name, p in zip(names, law.parameters, strict=True)}


def mxnet_operators(law: Distribution) -> Iterator[Operator]:
    """`_random_X`, `_random_X_like` and `_sample_X`."""
    names = [parameter.name for parameter in law.parameters]
    numbers, dtype = _value_params(law, names, Role.VALUE), dtype_param(FLOAT32, law.discrete)
    example = {p.name: int(p.example[1]) if p.domain.whole else p.example[1] for p in law.parameters}
    yield Form(law, names, lambda params, batch: params.shape).operator(
        f"_random_{law.name}",
        "The parameters are numbers.",
        [*numbers, Param("shape", SHAPE, None, "The shape of the result."), CTX, dtype],
        Example(**example, shape=(5, 7)),
        aliases=(f"random_{law.name}",),
    )
    yield Form(law, names, lambda params, batch: batch, default_dtype=None).operator(
        f"_random_{law.name}_like",
        "The parameters are numbers, and the result has the shape and the dtype of `data`.",
        numbers,
        Example(Values((5, 7)), **example),
        inputs=("data",),
    )
    names = formulas.input_names(law)
    yield Form(law, names, lambda params, batch: batch + (params.shape or ()), appends_shape=True).operator(
        f"_sample_{law.name}",
        "The parameters broadcast together, and each of their elements gets draws of `shape`.",
        [*formulas.operand_params(law), Param("shape", SHAPE, None, "The axes to append."), dtype, CTX],
        Example(**_example_arrays(law, names), shape=5),
        aliases=(f"sample_{law.name}",),
    )


def _whole_size(params: Params, batch: Any) -> PartialShape:
    size = params.size or batch
    if not formulas.broadcasts_to(batch, size):
        raise ArgumentError(f"the parameters have shape {batch}, which does not broadcast to size {size}")
    return size


def numpy_operator(law: Distribution, batched: bool = False) -> Operator:
    """`_npi_X`, or if `batched` then `_npi_X_n`, whose size goes before the parameters' axes."""
    names = numpy_names(law)
    dtype = as_dtype(law.numpy_dtype or (INT64 if law.discrete else FLOAT32))
    shape_of = (lambda params, batch: (params.size or ()) + batch) if batched else _whole_size
    size = Param("size", SHAPE, None, "The axes to put first." if batched else "The shape of the result.")
    return Form(law, names, shape_of, default_dtype=dtype).operator(
        numpy_operator_name(law) + "_n" * batched,
        "The parameters broadcast together" + (", and `size` goes before their axes." if batched else ", to `size`."),
        [*_value_params(law, names, Role.OPERAND), size, CTX, dtype_param(dtype, law.discrete)],
        Example(**_example_arrays(law, names), size=(5, 3)),
        resources=(RANDOM, TEMP_SPACE),
    )
