"""The declaration of a distribution, from which all its operators, functions and kernels are made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mxsample.engine.graph import Entry
from mxsample.engine.kernels.precision import arity
from mxsample.engine.params import REQUIRED
from mxsample.ops.random.bits.noise import UNIFORM, Noise

Scalar = Callable[..., Any]
"""A function of numbers, in the Python that kernels may use (see `engine.kernels.language`)."""

MAX_PARAMETERS = 6


@dataclass(frozen=True)
class Parameter:
    """A parameter, which a caller may give as a number or as an array."""

    name: str
    domain: Any
    """A Domain. Only the operands of a formula, which need no check, have None."""
    default: Any = REQUIRED
    doc: str = ""
    example: tuple[float, float] = (0.2, 0.8)
    """The range of the values in the operators' examples."""
    input_name: str | None = None
    """Its name in `_sample_X` and `_random_pdf_X`, where that differs."""
    numpy_name: str | None = None
    """Its name in `np.random` and `_npi_X`, where that differs."""
    numpy_required: bool = False
    """Whether it has no default in `np.random`."""
    standard: float | None = None
    """For a location or a scale, its value in the standard law: see `Distribution.derivative`."""


@dataclass(frozen=True)
class Condition:
    """What the parameters must satisfy together. A refusal reads "`blamed` is 1.0, but must be `text`"."""

    holds: Scalar
    blamed: str
    text: str


@dataclass(frozen=True)
class Affine:
    """The derivative of a draw that is linear in its parameters, all of which have a `standard` value.

    `gradient(head, z)` gives each parameter's gradient as graph entries, from the standard draw z. It needs no kernel,
    and has a gradient of its own.
    """

    gradient: Callable[[Entry, Entry], Sequence[Entry]]


FORMS = ("function", "operators", "numpy", "density")


@dataclass(frozen=True, eq=False)
class Distribution:
    """A law of one real or whole number. `register_distribution` makes its operators and functions.

    Parameters reach each function as valid float64s, in their declared order. A function that gives several numbers
    returns a tuple, and one that gives a single number returns it bare.
    """

    name: str
    doc: str
    parameters: tuple[Parameter, ...]
    draw: Scalar
    """`draw(*noise, *state)` is one draw. The state is what `setup` returns, or else the parameters."""
    noise: tuple[Noise, ...] = (UNIFORM,)
    """The independent standard variates that `draw` takes."""
    setup: Scalar | None = None
    """`setup(*parameters)` is the work that draws with the same parameters share."""
    rejects: bool = False
    """Whether `draw` may return NaN, to be called again with new noise."""
    often_zero: str | None = None
    """The name of a state at whose 0 `draw` skips work. Unless it is named, a vectorised loop does that work anyway."""
    conditions: tuple[Condition, ...] = ()
    bounds: Scalar | None = None
    """`bounds(*parameters)` gives the least and the greatest draw. They hold after rounding to the output dtype."""
    excludes_high: bool = False
    """Whether a draw stays below the upper bound, unless the bounds meet."""
    discrete: bool = False
    """Whether draws are whole. They may then have any dtype, are refused if they overflow it, and offer `get_prob`."""
    float32: bool = False
    """Whether `draw` is exact enough in float32, and writes its constants as `real(...)`. For float32 and float16
    results it then gets its noise and state in float32. All else always works in float64."""

    derivative: Scalar | Affine | None = None
    """`derivative(x, *parameters)`: how the draw x moves with each parameter, when its quantile is held fixed.

    If some parameters have a `standard` value, x is the draw that the same noise gives with those values. Unlike
    (x - loc) / scale, that stays exact when the scale is 0 or is lost in the rounding of the result.
    """
    log_density: Scalar | None = None
    """`log_density(x, *parameters)`, which is -inf outside the support. x is finite, and whole if the law is."""
    score: Scalar | None = None
    """`score(x, *parameters)`: the derivatives of `log_density`, by x (unless discrete) and then by each parameter."""
    sample_example: tuple[float, float] = (0.2, 0.8)
    """The range of x in the examples of its density."""
    density_doc: str = ""

    addressed: bool = False
    """Whether it is `draw(key, position, *state)`, which takes no noise and calls `philox` itself."""
    cpu_batch: Callable[[], Scalar] | None = None
    """Makes a cpu routine that gives the same values as an addressed `draw`, for `count` consecutive positions:
    `fill(key, position, count, stride, *state, out)`. Each state is a float64 buffer, read as `buffer[i * stride]`.
    With stride 1, count is at most 512. With stride 0, where the parameters do not change, it is at most 4096."""

    numpy_name: str | None = None
    """Its name in `np.random`, where that differs."""
    numpy_operator: str | None = None
    """The name of the operator behind that function, if not `_npi_X`."""
    numpy_dtype: str | None = None
    """The default dtype in `np.random`, if not float32 for a continuous law and int64 for a discrete one."""
    forms: tuple[str, ...] = FORMS
    """What to make: `random.X`; `_random_X`, `_sample_X` and `X_like`; `np.random.X`; `random_pdf_X`."""
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For some of its operators' names, further names."""

    @property
    def num_states(self) -> int:
        return arity(self.draw) - (2 if self.addressed else len(self.noise))
