"""The declaration of a distribution, from which all its operators, functions and kernels are made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mxsample.engine.graph import Entry
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.precision import arity
from mxsample.engine.params import REQUIRED
from mxsample.ops.random.bits.noise import UNIFORM, Noise

Scalar = Callable[..., Any]
"""A function of numbers, in the Python that kernels may use (see `engine.kernels.language`)."""
Graph = Callable[..., Any]
"""A function of graph entries, which builds its result with arithmetic and `apply`, as an operator's gradient does."""
OnArrays = Callable[..., Any]
"""A function of `mx.np` arrays. Its first argument, `xp`, has the functions of `mx.np` and `probability.arrays`."""
Tuned = Callable[..., Callable[..., Any]]
"""Makes a kernel from a `drivers.job.Job`."""

MAX_PARAMETERS = 6
FORMS = ("function", "operators", "numpy", "density")


def between(low: float, high: float, parameters: int) -> Scalar:
    """The `bounds` of a law with so many parameters, on none of which they depend."""
    return generate_device_function("between", numbered("p", parameters), ["return low, high"], low=low, high=high)


@dataclass(frozen=True)
class Parameter:
    """A parameter, which a caller may give as a number or as an array."""

    name: str
    domain: Any
    """The Domain of each element. Only the operands of a formula, which need no check, have None."""
    default: Any = REQUIRED
    doc: str = ""
    example: tuple[float, float] = (0.2, 0.8)
    """The range of the values in the operators' examples."""
    standard: float | None = None
    """For a location or a scale, its value in the standard law: see `Distribution.derivative`."""
    axes: str = ""
    """Its last axes, which one draw takes whole: "k" for a vector, "kk" for a square matrix. A letter stands for the
    same length wherever it appears in a law, and a digit is a fixed length."""
    integer: bool = False
    """Whether a number reaches the law's tuned kernels as an exact int. The draws then have an integer dtype."""


@dataclass(frozen=True)
class Condition:
    """What the parameters must satisfy together. A refusal reads "`blamed` is 1.0, but must be `text`"."""

    holds: Scalar
    blamed: str
    text: str
    only_for_draws: bool = False
    """Whether it is a limit of the sampler, beyond which the density is still right."""


@dataclass(frozen=True)
class Affine:
    """The derivative of a draw that is linear in its parameters, all of which have a `standard` value.

    `gradient(head, z)` gives each parameter's gradient as graph entries, from the standard draw z. It needs no kernel,
    and has a gradient of its own.
    """

    gradient: Callable[[Entry, Entry], Sequence[Entry]]
    of_logarithm: bool = False
    """Whether it is the draw's logarithm that is linear. `head` and z then belong to the logarithm too."""


@dataclass(frozen=True, eq=False)
class Distribution:
    """A law of one number, or of a vector. `register_distribution` makes its operators and functions.

    Parameters reach each scalar function as valid float64s, in their declared order. A function that gives several
    numbers returns a tuple, and one that gives a single number returns it bare.
    """

    name: str
    doc: str
    parameters: tuple[Parameter, ...]
    draw: Any = None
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
    """`bounds(*parameters)` gives the ends of the support. They hold after rounding to the output dtype."""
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
    log_density: Scalar | Graph | None = None
    """`log_density(x, *parameters)`, which is -inf outside the support. x is finite, and whole if the law is."""
    score: Scalar | Graph | None = None
    """`score(x, *parameters)`: the derivatives of `log_density`, by x (unless discrete) and then by each parameter.

    By default they come from differentiating the source of `log_density`, as the higher ones come from this one's.
    """
    is_possible: Scalar | bool | None = field(default=None, kw_only=True)
    """`is_possible(x, *parameters)`: whether `log_density` is above -inf, or True if it always is. The gradient is 0
    where it is not, and without this it has to evaluate `log_density` to know."""
    float32_density: bool = field(default=False, kw_only=True)
    """As `float32`, for `log_density` and `score`. It applies if the result and all parameters are float32."""
    sample_example: tuple[float, float] = (0.2, 0.8)
    """The range of x in the examples of its density."""
    density_doc: str = ""

    excludes_low: bool = field(default=False, kw_only=True)
    """Whether a draw stays above the lower bound, unless the bounds meet. Above 0 it is at least the dtype's least
    normal number, whose reciprocal is finite, and with that the gradient of its logarithm."""
    cannot_fail: bool = field(default=False, kw_only=True)
    """Whether attempts are accepted often and whole draws fit an int64. A gpu call with numbers then does not wait."""

    event: str = field(default="", kw_only=True)
    """The axes of one draw, written as `Parameter.axes` are. A law that has any is a vector law.

    Its scalar functions then give one component, from the parameters that have no more axes than a draw. Without a
    `draw`, the components are the noise itself. Its `log_density` is a Graph, on float64 entries that broadcast
    together, and needs no `score`. If it has one, that is the Graph `score(head, x, *parameters)`.
    """
    combine: Graph | None = field(default=None, kw_only=True)
    """`combine(components, *parameters, dtype)` makes a vector law's draws from its independent components."""

    support: Callable[..., tuple[Any, Any]] | None = field(default=None, kw_only=True)
    """`support(*parameters)` gives the least and the greatest value, from numbers or arrays. Else `bounds` does."""
    cdf: OnArrays | None = field(default=None, kw_only=True)
    """`cdf(xp, x, *parameters)`. With this and the next four, `mx.probability` gives the law's class those methods."""
    icdf: OnArrays | None = field(default=None, kw_only=True)
    """`icdf(xp, p, *parameters)`. Without it, quantiles are found from `cdf` by bisection."""
    entropy: OnArrays | None = field(default=None, kw_only=True)
    """`entropy(xp, *parameters)`, and likewise `mean` and `variance`."""
    mean: OnArrays | None = field(default=None, kw_only=True)
    variance: OnArrays | None = field(default=None, kw_only=True)

    addressed: bool = False
    """Whether it is `draw(key, position, *state)`, which takes no noise and calls `philox` itself."""
    cpu_batch: Callable[[], Scalar] | None = None
    """Makes a cpu routine that gives the same values as an addressed `draw`, for `count` consecutive positions:
    `fill(key, position, count, stride, *state, out)`. Each state is a float64 buffer, read as `buffer[i * stride]`.
    With stride 1, count is at most 512. With stride 0, where the parameters do not change, it is at most 4096."""
    cpu: Tuned | None = field(default=None, kw_only=True)
    """Makes `kernel(*operands, out, stream, temp)`, which checks and draws in the place of the generic loop. For a law
    with `combine` it takes that one's place instead, as `kernel(components, *operands, out)`."""
    gpu: Tuned | None = field(default=None, kw_only=True)
    checker: Tuned | None = field(default=None, kw_only=True)
    """Makes `check(*operands)`, for a tuned law whose domains and conditions do not say all that it refuses."""
    density_kernel: Tuned | None = field(default=None, kw_only=True)
    """From (job, out, is_log), makes `kernel(sample, *operands, out, temp)` in the place of `log_density`."""

    numpy_name: str | None = None
    """Its name in `np.random`, where that differs."""
    forms: tuple[str, ...] = FORMS
    """What to make: `random.X`; `_random_X`, `_sample_X` and `X_like`; `np.random.X`; `random_pdf_X`.

    Or else only ("class",): the operators on which a class of `mx.probability` stands, and no function.
    """
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For some of its operators' names, further names."""

    @property
    def num_states(self) -> int:
        return arity(self.draw) - (2 if self.addressed else len(self.noise))

    @property
    def has_density(self) -> bool:
        return self.log_density is not None or self.density_kernel is not None
