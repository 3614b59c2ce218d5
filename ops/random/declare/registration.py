"""Checking a declaration, and entering all its forms in the registry and in the samplers' namespaces."""

import dataclasses
import keyword
import re
import types
from typing import Any

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.kernels.precision import arity
from mxsample.engine.kernels.validation import Domain
from mxsample.engine.params import REQUIRED
from mxsample.engine.registry import Operator, find_op, register
from mxsample.ops.math.differentiation import gradient
from mxsample.ops.random.bits.noise import Noise
from mxsample.ops.random.declare import densities, forms, functions
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.ops.random.distribution import FORMS, MAX_PARAMETERS, Affine, Distribution, Parameter
from mxsample.ops.random.front import NAMESPACES, sampler

DISTRIBUTIONS: dict[str, Distribution] = {}
"""Every registered law, by name."""

_RESERVED = {"F", "shape", "size", "dtype", "ctx", "device", "out", "key", "keyed", "name", "attr", "kwargs", "data"}
_RESERVED |= {"sample", "is_log", "get_prob", "is_train", "batch_shape", "of", "by", "head_gradient", "reparameterize"}
_BESIDE_THE_SAMPLERS = {"seed", "get_state", "set_state", "set_reparameterize"}


def _check_name(word: Any, reserved: set[str]) -> None:
    # Names become Python source, so nothing else may get through.
    if not (isinstance(word, str) and word.isascii() and word.isidentifier()) or keyword.iskeyword(word):
        raise ArgumentError(f"{word!r:.100} cannot be a name: use an ASCII Python identifier")
    if word in reserved or word.startswith("_"):
        raise ArgumentError(f"the name {word!r} is reserved or starts with an underscore: choose another")


def _check_parameters(law: Distribution) -> None:
    parameters = law.parameters
    if not isinstance(parameters, tuple | list) or not all(isinstance(item, Parameter) for item in parameters):
        raise ArgumentTypeError("parameters must be a tuple of Parameter(name, domain, default)")
    if len(parameters) > MAX_PARAMETERS:
        raise ArgumentError(f"it has {len(parameters)} parameters, and the limit is {MAX_PARAMETERS}")
    names = [parameter.name for parameter in parameters]
    for index, name in enumerate(names):
        _check_name(name, _RESERVED)
        if name in names[:index]:
            raise ArgumentError(f"two parameters are called {name!r}: rename one")
    for before, parameter in zip((None, *parameters), parameters, strict=False):
        if not isinstance(parameter.domain, Domain):
            raise ArgumentTypeError(f"add a domain to {parameter.name}, such as POSITIVE or Domain(low, high, text)")
        if before is not None and before.default is not REQUIRED and parameter.default is REQUIRED:
            raise ArgumentError(f"add a default to {parameter.name}, since the parameter before it has one")
        if not all(parameter.domain.low <= value <= parameter.domain.high for value in parameter.example):
            raise ArgumentError(f"add example=(low, high) to {parameter.name}, with two values of its domain")
    for condition in law.conditions:
        if condition.blamed not in names:
            raise ArgumentError(f"a condition blames {condition.blamed!r}, but must name one of {names}")


def _check_function(role: str, function: Any, arguments: list[str], compiled: bool = True) -> None:
    if not isinstance(function, types.FunctionType) or arity(function) != len(arguments) or function.__defaults__:
        raise ArgumentTypeError(f"{role} must be a Python function of ({', '.join(arguments)}), without defaults")
    if compiled and function.__name__ == "<lambda>":
        raise ArgumentTypeError(f"{role} is a lambda, which cannot be translated for the gpu: write it with def")


def _check_functions(law: Distribution) -> None:
    names = [parameter.name for parameter in law.parameters]
    if not isinstance(law.noise, tuple | list) or not all(isinstance(item, Noise) for item in law.noise):
        raise ArgumentTypeError("noise must be a tuple of UNIFORM, CENTRED, EXPONENTIAL and NORMAL")
    if not law.noise and not law.addressed:
        raise ArgumentError("add noise=, with at least one of UNIFORM, CENTRED, EXPONENTIAL and NORMAL")
    sources = ["key", "position"] if law.addressed else [noise.name.lower() for noise in law.noise]
    has_states = law.setup is not None and isinstance(law.draw, types.FunctionType)
    _check_function("draw", law.draw, sources + (["state"] * law.num_states if has_states else names))
    optional = {"setup": names, "bounds": names, "log_density": ["x", *names], "score": ["x", *names]}
    optional |= {} if isinstance(law.derivative, Affine) else {"derivative": ["x", *names]}
    optional |= {"is_possible": ["x", *names]} if callable(law.is_possible) else {}
    for role, arguments in optional.items():
        if getattr(law, role) is not None:
            _check_function(role, getattr(law, role), arguments)
    for condition in law.conditions:
        _check_function("a condition", condition.holds, names)
    if law.often_zero not in (None, *law.draw.__code__.co_varnames[len(sources) : arity(law.draw)]):
        raise ArgumentError(f"often_zero is {law.often_zero!r:.100}, but must name an argument of draw")
    if law.derivative is None and law.parameters and not law.discrete:
        raise ArgumentError("add derivative=, which gives the draw's derivative by each parameter, or discrete=True")
    if law.derivative is not None and law.discrete:
        raise ArgumentError("a discrete draw has no derivative: give log_density and score, for get_prob")
    if isinstance(law.derivative, Affine) and any(parameter.standard is None for parameter in law.parameters):
        raise ArgumentError("add standard= to each parameter, since an Affine derivative needs the standard draw")
    if law.score is not None and law.log_density is None:
        raise ArgumentError("add log_density=, of which score is the derivative")


def _check_axes(law: Distribution) -> None:
    for axes in (law.event, *(parameter.axes for parameter in law.parameters)):
        if not isinstance(axes, str) or not re.fullmatch("[a-z1-9]*", axes):
            raise ArgumentError(f"axes are {axes!r:.100}, but must be letters or digits, such as 'k' for a vector")
    named = "".join(parameter.axes for parameter in law.parameters)
    if not law.event:
        if named or law.combine is not None:
            raise ArgumentError("add event=, the axes of one draw, such as 'k' for a vector")
        return
    for axis in set(law.event) - set(named) - set("123456789"):
        raise ArgumentError(f"add axes={axis!r} to the parameter that gives the length of the event's axis {axis!r}")
    if any(parameter.standard is not None for parameter in law.parameters):
        raise ArgumentError("drop standard=, which is for laws of one number")
    if law.combine is None and law.cpu is None:
        raise ArgumentError("add combine=, a function that makes the draws from their components")
    if law.combine is not None and law.discrete:
        raise ArgumentError("drop discrete=, since combine is for continuous laws")
    if law.draw is None and law.combine is not None and (len(law.noise) != 1 or law.setup or law.conditions):
        raise ArgumentError("add draw=, since without it the components are one noise, with no setup or conditions")
    names = [parameter.name for parameter in law.parameters]
    for role, arguments in {"combine": ["components", *names, "dtype"], "log_density": ["x", *names]}.items():
        if getattr(law, role) is not None:
            _check_function(role, getattr(law, role), arguments, compiled=False)


def _check(law: Distribution) -> None:
    for name in (law.name, law.numpy_name or law.name):
        _check_name(name, _BESIDE_THE_SAMPLERS)
    if law.name in DISTRIBUTIONS:
        raise ArgumentError(f"the name {law.name!r} is taken: choose another name for the distribution")
    if not isinstance(law.doc, str) or not law.doc.strip():
        raise ArgumentError("add doc=, a sentence that says what the law is")
    if not set(law.forms) <= set(FORMS) and law.forms != ("class",):
        raise ArgumentError(f"forms is {law.forms!r:.100}, but must be a tuple of some of {FORMS}")
    _check_parameters(law)
    _check_axes(law)
    if law.draw is not None or law.cpu is None or law.combine is not None:
        _check_functions(forms.components_of(law) if law.event else law)


def _forms_of(law: Distribution) -> tuple[list[Operator], list[tuple[str, functions.Function]]]:
    made: list[Operator] = []
    published = []
    if "operators" in law.forms:
        made.append(forms.sample_operator(law))
        if not law.event:
            made += forms.number_operators(law)
            published += [("random", functions.like_function(law))] * spelling_of(law).is_public
    if "function" in law.forms:
        published.append(("random", functions.mxnet_function(law)))
    if "numpy" in law.forms:
        made.append(forms.numpy_operator(law))
        published.append(("np", functions.numpy_function(law)))
    if "density" in law.forms and law.has_density:
        made += [densities.density_operator(law), densities.log_prob_operator(law)]
    if "class" in law.forms:
        made += [forms.numpy_operator(law), densities.log_prob_operator(law)]
    scalar = dataclasses.replace(forms.components_of(law), event="") if law.event else law
    if callable(scalar.derivative) or scalar.score is not None:
        parameters = tuple(dataclasses.replace(parameter, axes="") for parameter in scalar.parameters)
        made.append(densities.slope_operator(dataclasses.replace(scalar, parameters=parameters)))
    return made, published


def register_distribution(law: Distribution) -> Distribution:
    """Give a law X its operators and functions, on both devices and with gradients.

    These are `random.X` and `random.X_like` in `nd` and `sym`, `np.random.X`, and the operators `random_X`, `sample_X`
    and `random_pdf_X`. Nothing is compiled until it is called. A refused declaration leaves nothing registered.
    """
    if not isinstance(law, Distribution):
        raise ArgumentTypeError(f"register_distribution takes a Distribution, but got {law!r:.100}")
    try:
        _check(law)
        if (
            law.score is None
            and law.log_density is not None
            and not law.event
            and arity(law.log_density) > law.discrete
        ):
            law = dataclasses.replace(law, score=gradient(law.log_density, int(law.discrete)))
        made, published = _forms_of(law)
        taken = [name for op in made for name in (op.name, *op.aliases) if find_op(name) is not None]
        taken += [function.__name__ for namespace, function in published if function.__name__ in NAMESPACES[namespace]]
        if taken:
            raise ArgumentError(f"the name {taken[0]!r} is taken: choose another name for the distribution")
    except MXNetError as error:
        raise error.within(f"cannot register distribution {law.name!r:.100}") from None
    for op in made:
        register(op)
    for namespace, function in published:
        sampler(namespace)(function)
    DISTRIBUTIONS[law.name] = law
    return law
