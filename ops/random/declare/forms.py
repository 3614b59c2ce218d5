"""The operators that draw from a law. They differ only in how they name its parameters and shape its result."""

import dataclasses
import functools
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, FLOATS, INT64, INTEGERS, UINT32, UINT64, DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply, typed_node
from mxsample.engine.inference import DTypes, Shapes, broadcast, merge_shapes
from mxsample.engine.kernels.codegen import generate_device_function, generate_function, listed, numbered
from mxsample.engine.params import ARRAY, BOOLEAN, SHAPE, Param, Params, Role, dtype_among
from mxsample.engine.prepare import Call, wrapped
from mxsample.engine.regions.terms import Term
from mxsample.engine.registry import Example, Kernel, Operator, Values, get_op
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, ROW_KEYS, SHARD_KEY, TEMP_SPACE
from mxsample.engine.spec import Spec
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.binding import (
    CTX,
    Binding,
    example_arrays,
    has_arrays,
    likelihood_dtype,
    value_params,
)
from mxsample.ops.random.declare.densities import ADD_SCORE
from mxsample.ops.random.declare.graphs import graph_gradients, graph_kernel
from mxsample.ops.random.declare.reparameterization import REPARAMETERIZE, is_reparameterized
from mxsample.ops.random.declare.shapes import Sizing, batch_and_event, batch_of
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.ops.random.distribution import Affine, Distribution, Graph
from mxsample.ops.random.drivers.job import Job, Operand, domain_checks, runner, tuned_for
from mxsample.ops.random.drivers.terms import job_term

GET_PROB = Param("get_prob", BOOLEAN, False, "Whether to return the draws' log-likelihoods too.")
_NOISE_ITSELF = generate_device_function("noise_itself", ["z"], ["return z"])


def component_places(law: Distribution) -> list[int]:
    """The parameters that a vector law's scalar functions take."""
    return [place for place, p in enumerate(law.parameters) if law.draw and len(p.axes) <= len(law.event)]


@functools.cache
def components_of(law: Distribution) -> Distribution:
    """The law of a vector's independent components."""
    parameters = tuple(law.parameters[place] for place in component_places(law))
    parts: dict[str, Any] = dict.fromkeys(
        ("combine", "log_density", "score", "density_kernel", "cpu", "gpu", "checker")
    )
    parts |= {} if law.draw else {"draw": _NOISE_ITSELF, "float32": True}
    return dataclasses.replace(law, parameters=parameters, **parts)


def _combination(law: Distribution, dtype: DType) -> Graph:
    def graph(components: Entry, *values: Entry) -> Entry:
        assert law.combine is not None
        return law.combine(components, *(value.astype(components.dtype) for value in values), dtype)

    return graph


def _combining(job: Job, components: Spec) -> Kernel:
    """`kernel(*operands, out, components, stream, temp)`."""
    law, places = job.law, component_places(job.law)
    draw = runner(Job(components_of(law), tuple(job.operands[place] for place in places), components))
    scope: dict[str, Any] = {"draw": draw}
    names = numbered("p", len(job.operands))
    body = [f"draw({listed(names[place] for place in places)}components, stream, temp)"]
    make = tuned_for(job) if job.output.size else None
    if make is None:
        scope["check"] = domain_checks(job, [None if i in places else p.domain for i, p in enumerate(law.parameters)])
        body.insert(0, f"check({listed(names)})")
    if job.output.size:
        operands = [Operand("components", components, components.shape), *job.operands]
        scope["combine"] = (
            make(job) if make else graph_kernel(_combination(law, job.output.dtype), operands, job.output)
        )
        body.append(f"combine(components, {listed(names)}out)")
    return generate_function(f"draw_{law.name}", [*names, "out", "components", "stream", "temp"], body, scope)


@functools.cache
def _key_saver(count: int, is_gpu: bool) -> Any:
    """Gives a kernel a second output, which gets its ticket's key. It is generated, as `*args` is slow."""
    given = f"{listed(numbered('p', count))}out"
    save = "key.view(UINT64).fill(stream[0])" if is_gpu else "pack(key, 0, stream[0])"
    body = [f"def draw_and_save_key({given}, key, stream, temp):", f"    {save}", f"    draw({given}, stream, temp)"]
    scope = {"UINT64": UINT64, "pack": struct.Struct("=Q").pack_into}
    return generate_function("saving_key", ["draw"], [*body, "return draw_and_save_key"], scope)


def _with_likelihood(draw: Kernel, likelihood: Kernel) -> Kernel:
    def draw_with_likelihood(*arguments: Any) -> None:
        *values, out, likelihoods, stream, temp = arguments
        draw(*values, out, stream, temp)
        likelihood(out, *values, likelihoods, temp)

    return draw_with_likelihood


@dataclasses.dataclass(eq=False)
class Form(Binding):
    """One way to draw from a law.

    A discrete law's second output is the log-likelihood. Any other law's is hidden, and is for the gradient. For a
    vector law it is the components. For a law with a standard form it is the key of the call's stream, from which the
    gradient gets the standard draw without the forward pass having to write it.
    """

    sizing: Sizing = Sizing.APPENDED
    dtype: DType = FLOAT32
    """That of the draws, unless the call asks for another."""
    leaves_shape_open: bool = False
    """Whether, with numbers and no `shape`, the other nodes of a graph settle the shape."""

    def __post_init__(self) -> None:
        self.has_standard = any(parameter.standard is not None for parameter in self.law.parameters)

    def gets_prob(self, params: Params) -> bool:
        return getattr(params, "get_prob", False)

    def saves_key(self, params: Params) -> bool:
        return self.has_standard and not params.keyed and has_arrays(params, self.names)

    def hides_output(self, params: Params) -> bool:
        return self.law.combine is not None or self.saves_key(params)

    def appended(self, params: Params) -> int:
        return len(params.shape or ()) if self.sizing is Sizing.APPENDED else 0

    def operand_shapes(self, params: Params, inputs: Shapes) -> list[Any]:
        given = self.by_name(params, inputs)
        return [given.get(name, ()) for name in self.resolve(params)[1]]

    def infer_shape(self, params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        law, names = self.resolve(params)
        if None in inputs and self.sizing is Sizing.APPENDED:
            inputs = self._guess_shapes(params, inputs, outputs[0])
        shapes, draws, shape = self.operand_shapes(params, inputs), None, None
        if None not in shapes and (inputs or not self.leaves_shape_open or params.shape is not None):
            batch, event = batch_and_event(law, names, shapes)
            draws = self.sizing.draws(params, batch)
            shape = draws + event
        if len(outputs) == 1:
            return inputs, [shape]
        if self.saves_key(params):
            return inputs, [shape, (2,)]
        if law.event and self.gets_prob(params):
            return inputs, [shape, (1,) if draws == () and self.sizing is Sizing.APPENDED else draws]
        return inputs, [outputs[0] if shape is None else shape] * 2

    def _guess_shapes(self, params: Params, inputs: Shapes, output: Any) -> Shapes:
        """As in MXNet, a parameter of unknown shape follows the others, or else the result."""
        law, names = self.resolve(params)
        axes = {name: parameter.axes for name, parameter in zip(names, law.parameters, strict=True)}
        given = self.by_name(params, inputs)
        known = [batch_of(shape, axes[name]) for name, shape in given.items() if shape is not None]
        batch = (
            broadcast(*known) if known else output and output[: len(output) - self.appended(params) - len(law.event)]
        )
        return [batch if shape is None and not axes[name] else shape for name, shape in given.items()]

    def default_dtype(self, params: Params, inputs: DTypes) -> DType | None:
        return self.dtype

    def second_dtype(self, params: Params, inputs: DTypes, dtype: DType | None) -> DType | None:
        law, names = self.resolve(params)
        if law.combine is not None:
            return FLOAT32 if components_of(law).float32 and dtype != FLOAT64 else FLOAT64
        if self.saves_key(params):
            return UINT32
        given = self.by_name(params, inputs)
        pairs = zip(names, law.parameters, strict=True)
        dtypes = [given[name] for name, p in pairs if name in given and (p.axes or not law.event)]
        return None if any(each is None for each in dtypes) else likelihood_dtype(dtypes)

    def infer_type(self, params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        known = [dtype for dtype in inputs if dtype is not None]
        inputs = [known[0] if dtype is None and known else dtype for dtype in inputs]
        dtype = self.default_dtype(params, inputs) if params.dtype is None else params.dtype
        return inputs, [dtype] if len(outputs) == 1 else [dtype, self.second_dtype(params, inputs, dtype)]

    def job(self, params: Params, inputs: Sequence[Spec], output: Spec) -> Job:
        return Job(self.resolve(params)[0], self.operands(params, inputs, self.appended(params)), output)

    def likelihood_kernel(self, job: Job, out: Spec) -> Kernel:
        return formulas.density_kernel(job, out, is_log=True)

    def other_terms(self, call: Call, job: Job, first: Term, parameters: Sequence[Term]) -> list[Term] | None:
        if len(call.outputs) == 1:
            return []
        if job.law.density_kernel is not None or job.output.dtype == FLOAT16:
            return None
        term = job_term(formulas.density(job, call.outputs[1], True), parameters, first)
        return None if term is None else [term]

    def kernel(self, call: Call, job: Job) -> Kernel:
        """`kernel(*operands, *outputs, stream, temp)`."""
        if job.law.event and not job.draws and call.keying in (ROW_KEYS, SHARD_KEY):
            raise ArgumentError("key must be one key, of shape (2,), since the parts of one draw depend on each other")
        if job.law.combine is not None:
            return _combining(job, call.outputs[1])
        draw = runner(job)
        if len(call.outputs) == 1:
            return draw
        if not self.saves_key(call.params):
            return wrapped(_with_likelihood, draw, self.likelihood_kernel(job, call.outputs[1]))
        save = _key_saver(len(job.operands), job.output.ctx.device_type == "gpu")
        # A key that has the result's shape by chance would be resized with it.
        return save(draw) if job.output.shape == call.outputs[1].shape else wrapped(save, draw)

    def compute(self, call: Call) -> Kernel:
        job = self.job(call.params, call.inputs, call.output)
        return self.taking_all_arguments(call, self.resolve(call.params)[1], self.kernel(call, job))

    def gradient(self, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        law, names = self.resolve(node.params)
        if law.discrete:
            is_constant = not self.gets_prob(node.params) or heads[1].is_zero or not node.output.spec.size
        else:
            is_constant = not has_arrays(node.params, names) or not is_reparameterized(node.params)
        if is_constant:
            return zero_gradient(node, heads)
        job = self.job(node.params, [entry.spec for entry in node.inputs], node.output.spec)
        values = self.values(node, job)
        if law.discrete:
            gradients = formulas.log_density_gradients(law, heads[1], node.output, values)[1:]
        elif law.combine is not None:
            gradients = _combined_gradients(law, node, heads, values)
        else:
            gradients = _pathwise_gradients(law, node, heads[0], values)
        return self.input_gradients(node, job, gradients)

    def draw_operator(self, name: str, doc: str, params: Sequence[Param], *examples: Example, **parts: Any) -> Operator:
        law = self.law
        takes_arrays = any(param.role is Role.OPERAND for param in params) or "select_inputs" in parts
        offers_prob = law.discrete and law.has_density and any(param.name == "dtype" for param in params)
        has_gradient = not law.discrete or not offers_prob or law.score is not None or bool(law.event)
        defaults: dict[str, Any] = {"inputs": (), "resources": (PARALLEL_RANDOM, TEMP_SPACE)}
        defaults["gradient"] = zero_gradient if not takes_arrays else self.gradient if has_gradient else None
        return self.operator(
            name,
            self.compute,
            doc=f"{law.doc.strip()}\n\n{doc}".strip(),
            params=(*params, *[GET_PROB] * offers_prob),
            num_outputs=lambda params: 1 + (self.gets_prob(params) or self.hides_output(params)),
            num_hidden_outputs=lambda params: int(self.hides_output(params)),
            infer_shape=self.infer_shape,
            infer_type=self.infer_type,
            gradient_advice=ADD_SCORE,
            refuses_late=lambda call: (law.discrete and law.cpu is None) or bool(call.inputs) or bool(law.event),
            examples=examples,
            **defaults | parts,
        )

    @property
    def size_param(self) -> Param:
        return Param(self.sizing.param, self.sizing.kind, None, self.sizing.value)

    @property
    def dtype_param(self) -> Param:
        whole = [*INTEGERS, BOOL] * self.law.discrete
        kind = dtype_among(*(() if any(p.integer for p in self.law.parameters) else FLOATS), *whole)
        return Param("dtype", kind, None, f"The dtype of the result, by default {self.dtype}.")


def _pathwise_gradients(law: Distribution, node: Node, head: Entry, values: Sequence[Any]) -> list[Entry | None]:
    standard, derivative = _standard_draw(law, node, values), law.derivative
    if not isinstance(derivative, Affine):
        return formulas.wanted(formulas.slopes(law, "draw", head, standard, values), values)
    if derivative.of_logarithm:
        head, standard = head * node.output, apply("log", standard)
    return formulas.wanted(derivative.gradient(head, standard).__getitem__, values, first=0)


def _standard_draw(law: Distribution, node: Node, values: Sequence[Any]) -> Entry:
    """What the node's noise gives when the parameters that have a standard value take it."""
    result, spelling = node.output, spelling_of(law)
    if all(parameter.standard is None for parameter in law.parameters):
        return result
    values = [value if p.standard is None else p.standard for p, value in zip(law.parameters, values, strict=True)]
    arrays = [value for value in values if isinstance(value, Entry)]
    op = get_op(spelling.numpy_operator)
    given = {name: ARRAY if isinstance(v, Entry) else v for name, v in zip(spelling.numpy, values, strict=True)}
    dtype = FLOAT32 if result.dtype == FLOAT16 else result.dtype
    params = op.parse({**given, "size": result.shape, "dtype": dtype, "keyed": True})
    key = node.inputs[-1] if node.params.keyed else node.outputs[1]
    return typed_node(op, params, [*arrays, key], result.spec.ctx).output


def _combined_gradients(law: Distribution, node: Node, heads: Sequence[Entry], values: Sequence[Any]) -> list[Any]:
    components, places = node.outputs[1], component_places(law)
    source = components if places else apply("BlockGrad", components)
    head, *gradients = graph_gradients(_combination(law, node.output.dtype), [source, *values], heads[0])
    if places and not heads[1].is_zero:
        head = heads[1] if head is None else head + heads[1]
    if head is not None:
        own = [values[place] for place in places]
        slopes = formulas.wanted(formulas.slopes(components_of(law), "draw", head, components, own), own)
        for place, slope in zip(places, slopes, strict=True):
            if slope is not None:
                direct, slope = gradients[place], apply("_sum_to", slope, shape=values[place].shape)
                gradients[place] = slope if direct is None else slope + direct
    return gradients


class _Like(Form):
    """Its input `data` gives the shape and the dtype."""

    def appended(self, params: Params) -> int:
        return 0

    def infer_shape(self, params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        return [merge_shapes(inputs[0], outputs[0])], inputs

    def infer_type(self, params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        dtype = inputs[0] or outputs[0]
        if dtype is not None and dtype not in FLOATS and not self.law.discrete:
            raise ArgumentTypeError(f"data has dtype {dtype}, but must have a float one")
        return [dtype], [dtype]


def _example(law: Distribution, names: Sequence[str], **params: Any) -> Example:
    offers_prob = {"get_prob": True} if law.discrete and law.has_density else {}
    return Example(**example_arrays(law, names, (3,)), **params, **offers_prob)


def number_operators(law: Distribution) -> Iterator[Operator]:
    """`_random_X` and `_random_X_like`, whose parameters are numbers."""
    spelling = spelling_of(law)
    names, name = spelling.names, f"random_{spelling.stem}"
    numbers, form = value_params(law, names, Role.VALUE), Form(law, names, leaves_shape_open=True)
    ends = [int(p.example[1]) if p.domain.whole else p.example[1] for p in law.parameters]
    example = dict(zip(names, ends, strict=True))
    yield form.draw_operator(
        f"_{name}",
        "The parameters are numbers.",
        [*numbers, Param("shape", SHAPE, None, "The shape of the result."), CTX, form.dtype_param],
        Example(**example, shape=(5, 7)),
        aliases=[name] * spelling.is_public
        + [law.name] * spelling.is_top_level
        + [f"_npx_scalar_{law.name}"] * spelling.is_in_npx,
    )
    yield _Like(law, names).draw_operator(
        f"_{name}_like",
        "The parameters are numbers, and the result has the shape and the dtype of `data`.",
        numbers,
        Example(Values((5, 7)), **example),
        inputs=("data",),
    )


def sample_operator(law: Distribution, name: str = "", *examples: Example, kind: type[Form] = Form) -> Operator:
    """`_sample_X`, or the like under another name."""
    spelling = spelling_of(law)
    form, public = kind(law, spelling.inputs), f"sample_{spelling.stem}"
    operands = value_params(law, form.names, Role.OPERAND, defaults=False)
    chosen = {REPARAMETERIZE.name: True} if spelling.constant_in_mxnet else {}
    return form.draw_operator(
        name or f"_{public}",
        "The parameters broadcast together, and each of their elements gets draws of `shape`.",
        [*operands, form.size_param, form.dtype_param, CTX, *[REPARAMETERIZE] * spelling.constant_in_mxnet],
        *examples or [_example(law, form.names, shape=5, **chosen)],
        aliases=[public] * (spelling.is_public and not name) + [f"_npx_tensor_{law.name}"] * spelling.is_in_npx,
    )


def numpy_operator(law: Distribution, name: str = "", sizing: Sizing = Sizing.WHOLE) -> Operator:
    """`_npi_X`, or the like under another name."""
    spelling = spelling_of(law)
    form = Form(law, spelling.numpy, sizing, INT64 if law.discrete else FLOAT32)
    return form.draw_operator(
        name or spelling.numpy_operator,
        "The parameters broadcast together" + (", to `size`." if sizing is Sizing.WHOLE else ", after `size`."),
        [*value_params(law, form.names, Role.OPERAND), form.size_param, CTX, form.dtype_param],
        _example(law, form.names, size=(5, 3)),
        resources=(RANDOM, TEMP_SPACE),
    )
