"""Terms: one element of an operator's result, as an expression. An operator's `formula` builds them.

`formula(call, *operands)` gets an operand for each argument that the operator's kernel gets before its outputs, and
then the key of a sampler. It returns a term for each input that the operator mutates and for each output, or None if
the call has no formula. The terms must give the very bits that the operator's kernel gives on the call's device.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, INT64, DType
from mxsample.engine.errors import MXNetError
from mxsample.engine.regions.addressing import Addressing, broadcasting
from mxsample.engine.spec import Shape, Spec

if TYPE_CHECKING:
    from mxsample.engine.regions.source import Source

Name = Hashable
"""What a region calls an array or a number that its kernel is passed."""


class Term:
    """One number for each element. It is never a float16: such an array is read as float32, and rounded when stored."""

    dtype: DType
    arguments: Sequence[Term]

    def astype(self, dtype: DType) -> Term:
        dtype = FLOAT32 if dtype == FLOAT16 else dtype
        return self if dtype == self.dtype else Apply("{0} != 0" if dtype == BOOL else "{0}", (self,), dtype)


class _Leaf(Term):
    arguments = ()


@dataclass(eq=False)
class Load(_Leaf):
    array: Name
    addressing: Addressing
    dtype: DType


@dataclass(eq=False)
class Whole(_Leaf):
    """An array as a buffer, for a function that finds its own way in it."""

    array: Name
    dtype: DType
    rows: int = 1
    """If the array and the result are each cut into this many rows, an element reads only its own row."""


@dataclass(eq=False)
class Place(_Leaf):
    """The place that an addressing gives, as a number."""

    addressing: Addressing
    dtype: DType = INT64


@dataclass(eq=False)
class Constant(_Leaf):
    """A number that is known when the kernel is made. Kernels that differ only in these share their machine code."""

    value: Any
    dtype: DType


@dataclass(eq=False)
class Passed(_Leaf):
    """A number that each call passes to the kernel."""

    name: Name
    dtype: DType


@dataclass(eq=False)
class Apply(Term):
    """`function` is a `@device` function, or source in which {0}, {1}, ... stand for the arguments.

    One that returns a tuple has no dtype, and `item` takes it apart.
    """

    function: Any
    arguments: Sequence[Term]
    dtype: Any


SELECTION = "{1} if {0} else {2}"


def select(condition: Term, if_true: Term, if_false: Term) -> Term:
    return Apply(SELECTION, [condition.astype(BOOL), if_true.astype(if_false.dtype), if_false], if_false.dtype)


def item(results: Term, index: int, dtype: DType) -> Term:
    return Apply(f"{{0}}[{index}]", (results,), dtype)


@dataclass(eq=False)
class Tiled(Term):
    """On the cpu, a term that a routine of its own computes for a tile: the `count` elements from `first` on.

    `write(source, arguments, varies)` returns some lines, and the source of a pointer to the results. An argument that
    `varies` from element to element is a pointer too. To refuse, the lines set `bad`.
    """

    write: Callable[[Source, Sequence[str], Sequence[bool]], tuple[list[str], str]]
    arguments: Sequence[Term]
    dtype: DType
    cost_ns: float
    identity: Hashable = None
    """Unless it is None, terms of one region that have the same are equal, and only one of them is computed."""


@dataclass(eq=False)
class Checked(Term):
    """Its arguments are the value, a reason to refuse that is otherwise 0, and the number to blame."""

    arguments: Sequence[Term]
    dtype: DType
    explain: Callable[[int, int, Any], MXNetError]
    """The error, from the reason, the element and the blamed number."""


class Fold(NamedTuple):
    """A reduction's combining rule. Each function is as `Apply` takes it."""

    start: Any
    merge: Any
    """Two totals as one."""
    ufunc: str
    """NumPy's name for `merge`."""


class Blocks(NamedTuple):
    """An array as `outer` blocks of `count` by `inner` elements, of which a reduction folds the `count`."""

    outer: int
    count: int  # type: ignore[assignment]
    inner: int


@dataclass(eq=False)
class Folded(Term):
    """A reduction of its argument, with totals of this dtype. Nothing in its region can read it.

    The result is `finish`, which is source in which {0} is the total and {1} the divisor.
    """

    arguments: Sequence[Term]
    dtype: DType
    fold: Fold
    blocks: Blocks
    finish: str = "{0}"
    divisor: float = 1.0


class Routine(NamedTuple):
    """A cpu kernel as `loop(*constants, *arguments)` over bare pointers, which a compiled loop can call for itself.

    A kernel that is one has a method `routine()`.
    """

    loop: Any
    constants: Sequence[Any]
    """Numbers and arrays, or functions that give them once the loop is compiled."""
    values: DType
    """The dtype in which it takes the VALUE parameters."""
    checks: bool
    """Whether it returns true for input that it refuses or does not handle."""
    scratch_bytes: int = 0
    """After its outputs, a sampler's takes its key's two words. Last comes scratch memory, if it asks for any."""
    kept_bytes: int = 0
    """If it keeps things in its scratch memory from step to step, so many bytes at the start are first set to 0."""
    work: int = 0
    """Roughly how many elements it goes through, if it reads only a part of an array."""


@dataclass(frozen=True)
class ArrayOperand:
    name: Name
    spec: Spec
    result: Shape
    """The shape of the call's result."""

    def elements(self, dtype: DType | None = None, shape: Shape | None = None) -> Term:
        """The element that broadcasts to each of the result's, if the array had `shape`."""
        loaded = self.at(broadcasting(self.spec.shape if shape is None else shape, self.result))
        return loaded if dtype is None else loaded.astype(dtype)

    def at(self, addressing: Addressing) -> Term:
        return Load(self.name, addressing, FLOAT32 if self.spec.dtype == FLOAT16 else self.spec.dtype)

    def in_order(self) -> Term:
        """Each of its own elements in turn."""
        return self.at(broadcasting(self.spec.shape, self.spec.shape))

    def whole(self, rows: int = 1) -> Term:
        return Whole(self.name, self.spec.dtype, rows)


@dataclass(frozen=True)
class NumberOperand:
    """A VALUE parameter. A graph knows its `value`, whereas an eager kernel is passed it under a `name`."""

    value: Any
    name: Name = None

    def elements(self, dtype: DType, shape: None = None) -> Term:
        return Constant(self.value, dtype) if self.name is None else Passed(self.name, dtype)


Operand = ArrayOperand | NumberOperand
Formula = Callable[..., Sequence[Term] | None]


def in_order(roots: Iterable[Term], arguments_of: Callable[[Term], Sequence[Term]] | None = None) -> list[Term]:
    """All the terms that `roots` are made of, each after its arguments."""
    ordered: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in ordered:
            for argument in arguments_of(term) if arguments_of else term.arguments:
                visit(argument)
            ordered[term] = None

    for root in roots:
        visit(root)
    return list(ordered)
