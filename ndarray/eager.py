"""The function of each operator: a look-up from its arguments' specs to an EagerCall, and then that call."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import Context, current_context
from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.errors import ArgumentTypeError, MXNetError
from mxsample.engine.kernels.codegen import generate_function, indented, listed
from mxsample.engine.params import ARRAY, Role
from mxsample.engine.prepare import Prepared, TooLarge, in_mode, infer_specs
from mxsample.engine.registry import Operator, get_op
from mxsample.engine.signature import default_of, docstring, public_params
from mxsample.engine.state import current_state
from mxsample.ndarray.arguments import Converter, borrowed
from mxsample.ndarray.base import (
    ArrayBase,
)
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.families import Family, lengths_name
from mxsample.ndarray.tracing import is_tracing

_CACHED_CALLS = 2048


class _Dispatcher:
    """Builds one operator's function, and serves the calls that its cache lacks."""

    def __init__(self, op: Operator, cls: type[ArrayBase]) -> None:
        self.op, self.cls = op, cls
        self.cache: BoundedCache[Callable[..., Any]] = BoundedCache(_CACHED_CALLS)
        self.families: BoundedCache[Family] = BoundedCache(_CACHED_CALLS)
        self.narrowing: BoundedCache[Callable[..., Any]] = BoundedCache(_CACHED_CALLS)
        self.params = public_params(op)
        self.converter = Converter(op, cls)
        self.inputs = ("_arrays",) if op.variadic else op.inputs
        self.passed = [*self.inputs, *(param.name for param in op.value_params), "key", "out"]
        names = [*self.inputs, *(param.name for param in self.params), *["key"] * op.is_random, "out"]
        scope = {"_cache": self.cache, "_miss": self.miss, "_state": current_state, "_Array": ArrayBase}
        scope |= {"_isinstance": isinstance, **{f"_default_{param.name}": default_of(param) for param in self.params}}
        scope |= {"_families": self.families, "_MXNetError": MXNetError, "_ndarray": np.ndarray, "_borrowed": borrowed}
        key, family_key = self._key("{0}._spec"), self._key("({0}._spec.ndim, {0}._spec.dtype, {0}._spec.ctx)", True)
        self.keys_of = generate_function(f"cache_keys_of_{op.name}", names, [f"return {key}, {family_key}"], scope)

        inputs = [f"{name}=None" for name in self.inputs]
        params = [f"{param.name}=_default_{param.name}" for param in self.params]
        keyed = ["key=None"] * op.is_random
        # The inputs in the order of Operator.input_names.
        arrays = [*(["*_arrays"] if op.variadic else op.inputs), *op.operand_names]
        specs = (
            f"[_array._spec for _array in ({listed(arrays + ['key'] * op.is_random)}) if _isinstance(_array, _Array)]"
        )
        if not (op.variadic or op.select_inputs or op.operand_names):  # A comprehension would cost a call.
            specs = f"({listed(f'{name}._spec' for name in arrays)})"
            specs += " + (() if key is None else (key._spec,))" * op.is_random
        resize = f"_family.function_for({specs}, {lengths_name(op)}, out)"
        # Source that sets _call, or leaves it None.
        look_up = [
            "try:",
            f"    _call = _cache.get(_key := {key})",
            f"    if _call is None and (_family := _families.get({family_key})) and (_call := {resize}):",
            "        _cache.put(_key, _call)",
            "except (AttributeError, TypeError, _MXNetError): _call = None",
        ]
        self.look_up = scope["_look_up"] = generate_function(
            f"look_up_{op.name}", [*inputs, *params, *keyed, "out=None"], [*look_up, "return _call"], scope
        )

        first = ["*data"] if op.variadic else inputs
        signature = [*first, *params, "out=None", "name=None", *["*"] * bool(keyed and not op.variadic), *keyed]
        passed = [name if name != "key" or op.is_random else "None" for name in self.passed]
        self.function = generate_function(
            op.name,
            [*signature, "**kwargs"],
            [
                *["_arrays = data"] * op.variadic,
                "if kwargs: _call = None",
                "else:",
                *indented(look_up),
                "if _call is None:",
                *indented(self._with_numpy_arrays(names, passed)),
                f"    return _miss({{{listed(f'{name!r}: {name}' for name in names)}}}, kwargs)",
                f"return _call({listed(passed)})",
            ],
            scope,
        )
        self.function.__doc__, self.function.__module__ = docstring(op), "mxsample.ndarray"
        self.function.inlined = self.inlined

    def inlined(self, arguments: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
        """Source that returns `function(*arguments)` if the cache has that call, and the globals that it needs."""
        names = [*self.inputs, *(param.name for param in self.params)]
        given = {name: f"_{self.op.name}_{name}" for name in names} | {"key": "None", "out": "None"}
        scope = {given[param.name]: default_of(param) for param in self.params}
        scope |= {f"_{self.op.name}_cache": self.cache, "_state": current_state, "_Array": ArrayBase}
        given |= dict(zip(names, arguments, strict=False))
        return [
            f"try: _call = _{self.op.name}_cache.get({self._key('{0}._spec', given=given)})",
            "except (AttributeError, TypeError): _call = None",
            f"if _call: return _call({listed(given[name] for name in self.passed)})",
        ], scope | {"_isinstance": isinstance}

    def _with_numpy_arrays(self, names: list[str], passed: list[str]) -> list[str]:
        """Source that tries the look-up again with NumPy's arrays wrapped, and makes the call if it finds one."""
        op = self.op
        arrays = () if op.variadic or op.mutates else (*op.inputs, *op.operand_names)
        names, passed = ([f"_own_{name}" if name in arrays else name for name in each] for each in (names, passed))
        return [
            f"if ({' or '.join(f'{name}.__class__ is _ndarray' for name in arrays)}) and not kwargs and out is None:",
            *(f"    _own_{name} = {name} if {name} is None else _borrowed({name})" for name in arrays),
            f"    if _call := _look_up({listed(names)}): return _call({listed(passed)})",
        ] * bool(arrays)

    def _key(self, of_array: str, of_family: bool = False, given: Mapping[str, str] | None = None) -> str:
        """Source for all that a call, or its family, depends on. It fails for an input that is not yet our array.

        `given` has the source of each argument that is not a variable of its own name.
        """
        op, source = self.op, lambda name: (given or {}).get(name, name)
        optional = map(source, [*(op.inputs if op.select_inputs else ()), *["key"] * op.is_random, "out"])
        parts = [
            name if name == "None" else f"None if {name} is None else {of_array.format(name)}" for name in optional
        ]
        if op.variadic:
            parts.append(f"*[{of_array.format('_array')} for _array in _arrays]")
        elif not op.select_inputs:
            parts += map(of_array.format, map(source, op.inputs))
        forms = {
            Role.STRUCTURE: "{0}",
            Role.VALUE: "{0}.__class__",
            Role.OPERAND: of_array + " if _isinstance({0}, _Array) else {0}.__class__",
        }
        for param in self.params:
            varies = of_family and param.name == lengths_name(op)
            parts.append(f"{param.name} is None" if varies else forms[param.role].format(source(param.name)))
        if not op.inputs or op.select_inputs or "ctx" in op.param_named:
            parts.append("_state().contexts")
        return f"({listed(parts + ['_state().training'] * op.uses_train_mode)})"

    def miss(self, given: dict[str, Any], extra: dict[str, Any]) -> Any:
        unrounded: list[str] = []
        call = self.find(given, extra, unrounded)
        if unrounded:
            call = self.narrowing.get(call) or self.narrowing.put(call, self._narrowed(call, given, unrounded))
        return call(*map(given.get, self.passed))

    def _narrowed(self, call: Any, given: dict[str, Any], unrounded: list[str]) -> Callable[..., Any]:
        """`call` draws from lists in float64, since rounding would bend the law. Its results have float32's dtypes."""
        rounded: Any = self.find(given | {name: given[name].astype(FLOAT32) for name in unrounded}, {})
        dtypes = [spec.dtype for spec in rounded.call.outputs]
        if "dtype" in given and call.call.outputs[0].dtype != dtypes[0]:
            call = self.find(given | {"dtype": dtypes[0]}, {})
        if given["out"] is not None or dtypes == [spec.dtype for spec in call.call.outputs]:
            return call

        def narrowed(*arguments: Any) -> Any:
            results = call(*arguments)
            if isinstance(results, list):
                return [result.astype(dtype, copy=False) for result, dtype in zip(results, dtypes, strict=False)]
            return results.astype(dtypes[0], copy=False)

        return narrowed

    def find(self, given: dict[str, Any], extra: dict[str, Any], unrounded: Any = None) -> Callable[..., Any]:
        """The call for these arguments, which are converted in place to what it takes. See `Converter.convert`."""
        try:
            self.converter.convert(given, extra, unrounded)
            if given["out"] is not None and not isinstance(given["out"], ArrayBase):
                return self._plan(given)
            if (call := self.look_up(**given)) is None:
                key, family_key = self.keys_of(**given)
                call = self.cache.put(key, self._plan(given))
                if given["out"] is None or lengths_name(self.op) is None:  # Else `out` may stand in for the lengths.
                    self.families.put(family_key, Family(call.call, given["out"]))  # type: ignore[attr-defined]
            return call
        except MXNetError as error:
            raise error.within(self.op.name) from None

    def _plan(self, given: dict[str, Any]) -> Callable[..., Any]:
        op, out = self.op, given["out"]
        raw = {param.name: given[param.name] for param in self.params}
        raw.update({name: ARRAY for name in op.operand_names if isinstance(raw[name], ArrayBase)})
        arrays = list(given.get("_arrays", ()))
        if op.variadic:
            raw["num_args"] = len(arrays)
        if op.is_random:
            raw["keyed"] = given["key"] is not None
        target = out[0] if isinstance(out, list | tuple) and out else out
        if isinstance(target, ArrayBase):
            # `shape` is the whole result's only where no array adds to it, whereas NumPy's `size` always is.
            has_arrays = any(
                isinstance(value, ArrayBase) for name, value in given.items() if name not in ("out", "key")
            )
            supplied = {"size": target._spec.shape, "dtype": target._spec.dtype, "ctx": target._spec.ctx}
            supplied |= {} if has_arrays else {"shape": target._spec.shape}
            raw.update({name: value for name, value in supplied.items() if name in raw and raw[name] is None})
        params = in_mode(op, op.parse(raw), current_state().training)

        names = op.input_names(params)[len(arrays) :]
        for name in () if op.variadic else op.inputs:
            if (name in names) == (given[name] is None):
                raise ArgumentTypeError(
                    f"{name} is {'required' if name in names else 'not used'} with these parameters"
                )
        specs = [array._spec for array in (*arrays, *(given[name] for name in names))]
        if raw.get("ctx") not in (None, "") and isinstance(params.ctx, Context):
            ctx = params.ctx
        else:
            ctx = specs[0].ctx if specs else target._spec.ctx if isinstance(target, ArrayBase) else current_context()
        outputs = infer_specs(op, params, specs, ctx)
        is_too_large = is_tracing() and any(spec.nbytes > backend_of(ctx).capacity for spec in outputs)
        prepared = (TooLarge if is_too_large else Prepared)(op, params, specs, outputs, ("write",) * len(outputs))
        return EagerCall(prepared, self.cls).function(out)


_dispatcher: Callable[..., _Dispatcher] = functools.cache(_Dispatcher)


def function(name: str, cls: type[ArrayBase]) -> Callable[..., Any]:
    """The operator as `f(*inputs, *params, out=None, name=None, *, key=None)`, returning arrays of class `cls`."""
    return _dispatcher(get_op(name), cls).function


def direct_call(name: str, cls: type[ArrayBase], *inputs: ArrayBase, **params: Any) -> Callable[..., Any]:
    """The call behind `function(name, cls)(*inputs, **params)`, for callers that keep a cache of their own.

    It takes the inputs and then the VALUE parameters, positionally, and checks neither specs nor types. If `out` is
    among `params`, it takes `out=` too. Keep it in a BoundedCache.
    """
    dispatcher = _dispatcher(get_op(name), cls)
    if not dispatcher.op.variadic and (call := dispatcher.look_up(*inputs, **params)):
        return call
    given = {param.name: default_of(param) for param in dispatcher.params} | {"out": None}
    given |= dict.fromkeys([*dispatcher.inputs, *["key"] * dispatcher.op.is_random])
    return dispatcher.find(given | dict(zip(dispatcher.inputs, inputs, strict=False)) | params, {})


def direct_view(name: str, cls: type[ArrayBase], array: ArrayBase, **params: Any) -> Callable[[ArrayBase], Any]:
    """As `direct_call` for an `is_view` operator of one input, except that the result shares the input's memory."""
    return direct_call(name, cls, array, **params).call.view  # type: ignore[attr-defined]
