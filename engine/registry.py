"""The operator record and the registry of operators."""

from __future__ import annotations

import difflib
import keyword
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mxsample.engine.context import Context
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, UnsupportedError
from mxsample.engine.inference import ShapeRule, TypeRule, promoted_type
from mxsample.engine.params import ARRAY, BOOLEAN, Param, Params, Role
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, Resource
from mxsample.engine.scope import ABSENT_OPERATORS, out_of_scope

if TYPE_CHECKING:
    from mxsample.engine.graph import Entry, Node
    from mxsample.engine.prepare import Call

Kernel = Callable[..., Any]
"""`kernel(*inputs, *values, *outputs, stream, temp)` fills the outputs; its result is ignored.

`inputs` are the arrays named by `Operator.inputs`. `values` are the VALUE and OPERAND parameters in their declared
order, an operand being a number or an array. `stream` and `temp` are passed only if requested. Arrays are C-contiguous
and have the call's specs. A NumPy or CuPy ufunc is a kernel as it stands.
"""
Compute = Callable[["Call"], Kernel]
"""A compute function does all that depends on shapes, dtypes and structural parameters once, and returns the kernel."""
FGradient = Callable[["Node", Sequence["Entry"]], Sequence["Entry | None"]]
"""Builds the gradient for each input from the head gradient of each output. None is zero.

The nodes have specs. A result may have a shape that the input's broadcasts to, and any dtype: the gradient pass sums
and casts it. The key of a keyed draw needs no result.
"""

KEYED = Param("keyed", BOOLEAN, False, "Whether the last input is a key, which then replaces the global generator.")


def do_nothing(*arguments: object) -> None:
    """The kernel of a call with an empty result."""


@dataclass(frozen=True)
class Values:
    """An input of an example: uniform between `low` and `high`, rounded down if `whole` or for an integer dtype."""

    shape: tuple[int, ...]
    low: float = 0.2
    high: float = 0.8
    dtype: str = "float32"
    whole: bool = False


class Example:
    """A valid call, on which the contract tests run an operator. An array is a `Values` or a NumPy array."""

    def __init__(self, *inputs: Any, **params: Any) -> None:
        self.inputs, self.params = inputs, params


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Operator:
    """All that the engine knows of an operator. NDArray, autograd and the executor drive the same record."""

    name: str = field(kw_only=False)
    doc: str
    infer_shape: ShapeRule
    cpu: Compute
    gpu: Compute | None = None
    infer_type: TypeRule = promoted_type
    gradient: FGradient | None = None
    gradient_advice: str = "if none should pass, put BlockGrad or detach() before it"
    """What the refusal of backward says to do, if there is no gradient."""
    aliases: tuple[str, ...] = ()
    params: tuple[Param, ...] = ()
    inputs: tuple[str, ...] = ("data",)
    select_inputs: Callable[[Params], Sequence[str]] | None = None
    """Which of `inputs` a call has, if that depends on its parameters."""
    bfloat16_inputs: tuple[str, ...] = ()
    """The inputs that it reads in bfloat16 as they are. For any other, such a tensor is first copied to float32."""
    variadic: bool = False
    """Whether it takes any number of arrays, which the front ends count into its `num_args` parameter."""
    num_outputs: int | Callable[[Params], int] = 1
    num_hidden_outputs: int | Callable[[Params], int] = 0
    """How many of the last outputs only the gradient sees."""
    resources: tuple[Resource, ...] = ()
    resources_needed: Callable[[Params], bool] | None = None
    """Whether a call needs its resources at all, if that depends on its parameters."""
    requests: tuple[str, ...] = ("write",)
    """The output requests that its kernels honour, among "write", "add" and "null". The engine supplies the others."""
    mutates: tuple[int, ...] = ()
    """The inputs that it changes in place."""
    refuses_late: bool | Callable[[Call], bool] = False
    """Whether a kernel may refuse after it has begun to write. The engine then shields `out=` with a copy."""
    uses_train_mode: bool = False
    """Whether it differs in training. The engine then sets `params.is_train`."""
    is_loss: bool = False
    """Whether its gradient ignores the head gradient."""
    is_check: bool = False
    """Whether it is called for its refusals, so that a traced call stays in the graph though its result is unused."""
    is_view: bool = False
    """Whether its output is its first input in another shape, so that an executor may share their memory."""
    elementwise: bool = False
    """Whether each output element depends only on the inputs' elements that broadcast to it, and the kernel still works
    when an output is one of the inputs. The engine may then cut a call into tiles, for threads or for fusion. If the
    kernel can refuse values, set `refuses_late` too."""
    rowwise: Callable[[Call], bool] | None = None
    """Whether a call may be cut along the first axis of all its inputs and outputs."""
    formula: Callable[..., Any] | None = None
    """Gives one element of the result as terms, with which it joins generated kernels: see `engine.regions.terms`."""
    expansion: Callable[[Node], Entry | None] | None = None
    """Builds the output from operators that have formulas, which a graph then runs in its place."""
    routine: Callable[[Call], Any] | None = None
    """Gives a cpu call as a `Routine`, which a compiled loop can call. By default it is the kernel's `routine()`."""
    examples: tuple[Example, ...] = ()

    def __repr__(self) -> str:
        return f"<Operator {self.name}>"

    def __reduce__(self) -> tuple[Callable[[str], Operator], tuple[str]]:
        return get_op, (self.name,)

    @cached_property
    def is_random(self) -> bool:
        return RANDOM in self.resources or PARALLEL_RANDOM in self.resources

    @cached_property
    def param_named(self) -> dict[str, Param]:
        """The declared parameters, and `keyed` for a sampler."""
        return {param.name: param for param in (*self.params, *([KEYED] if self.is_random else []))}

    @cached_property
    def value_params(self) -> tuple[Param, ...]:
        """The parameters that the kernel receives on each call."""
        return tuple(param for param in self.params if param.role is not Role.STRUCTURE)

    @cached_property
    def operand_names(self) -> tuple[str, ...]:
        return tuple(param.name for param in self.params if param.role is Role.OPERAND)

    def parse(self, given: Mapping[str, Any]) -> Params:
        """Check and convert parameters, given as Python values or as strings, and fill in the defaults."""
        try:
            for name in given.keys() - self.param_named.keys():
                raise self.unknown_parameter(name)
            parsed = {name: param.parse(given.get(name, param.default)) for name, param in self.param_named.items()}
        except MXNetError as error:
            raise error.within(self.name) from None
        return Params(**parsed)

    def unknown_parameter(self, name: str) -> ArgumentTypeError:
        known = ", ".join(param.name for param in self.params) or "none"
        return ArgumentTypeError(f"there is no parameter {name!r:.100}; the parameters are: {known}")

    def compute_on(self, ctx: Context) -> Compute:
        """The compute function for a device. Every context but a gpu is the host."""
        compute = self.gpu if ctx.device_type == "gpu" else self.cpu
        if compute is None:
            raise UnsupportedError(f"it has no gpu compute function, so it cannot run on {ctx}")
        return compute

    def is_keyed(self, params: Params) -> bool:
        return self.is_random and params.keyed

    def input_names(self, params: Params) -> list[str]:
        """A call's inputs in order: its arrays, then the operands given as arrays, then its key."""
        if self.variadic:
            names = [f"arg{index}" for index in range(params.num_args)]
        else:
            names = list(self.select_inputs(params) if self.select_inputs else self.inputs)
        names += [name for name in self.operand_names if getattr(params, name) is ARRAY]
        return [*names, "key"] if self.is_keyed(params) else names

    def count_outputs(self, params: Params) -> int:
        """The number of outputs, hidden ones included."""
        return self.num_outputs if isinstance(self.num_outputs, int) else self.num_outputs(params)

    def count_visible_outputs(self, params: Params) -> int:
        hidden = self.num_hidden_outputs
        return self.count_outputs(params) - (hidden if isinstance(hidden, int) else hidden(params))

    def requested_resources(self, params: Params) -> tuple[Resource, ...]:
        return self.resources if self.resources_needed is None or self.resources_needed(params) else ()


_operators: dict[str, Operator] = {}
_RESERVED_ARGUMENTS = frozenset({"out", "name", "attr", "key", "keyed", "is_train", "kwargs"})


def _check_declaration(op: Operator) -> None:
    arguments = [*op.inputs, *(param.name for param in op.params)]
    for word in (op.name, *op.aliases, *arguments):
        # Names become Python source in the generated functions, so nothing else may get through.
        if not (isinstance(word, str) and word.isascii() and word.isidentifier()) or keyword.iskeyword(word):
            raise ArgumentError(f"{word!r} cannot be a name: use an ASCII Python identifier")
    for name in (op.name, *op.aliases):
        if name in _operators:
            raise ArgumentError(f"the name {name!r} is taken by operator {_operators[name].name}: choose another")
    for argument in arguments:
        if argument in _RESERVED_ARGUMENTS or argument.startswith("_") or arguments.count(argument) > 1:
            raise ArgumentError(f"argument {argument!r} is reserved, repeated or starts with an underscore: rename it")
    if not callable(op.cpu):
        raise ArgumentTypeError("add cpu=, a function that takes the Call and returns the kernel")
    if not callable(op.infer_shape):
        raise ArgumentTypeError("add infer_shape=, a rule such as same_shape or shape_from(function)")
    if op.variadic and "num_args" not in op.param_named:
        raise ArgumentError("add a num_args parameter, which counts a variadic operator's inputs")


def register(op: Operator) -> Operator:
    """Add an operator under its name and its aliases. It appears in `nd` and `sym` at once."""
    try:
        _check_declaration(op)
    except MXNetError as error:
        raise error.within(f"cannot register {op.name}") from None
    _operators.update(dict.fromkeys((op.name, *op.aliases), op))
    return op


def find_op(name: str) -> Operator | None:
    return _operators.get(name)


def get_op(name: str) -> Operator:
    op = _operators.get(name)
    if op is None:
        if name in ABSENT_OPERATORS:
            raise UnsupportedError(out_of_scope(name))
        close = difflib.get_close_matches(name[:100], _operators, n=1)
        raise UnsupportedError(f"there is no operator {name!r:.200}" + (f"; did you mean {close[0]}?" if close else ""))
    return op


def operator_names() -> list[str]:
    """Every name and alias."""
    return sorted(_operators)


def operators() -> list[Operator]:
    return [op for name, op in sorted(_operators.items()) if name == op.name]
