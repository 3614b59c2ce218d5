"""An eager call: a prepared call together with allocating its results, `out=` and recording."""

from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.codegen import define, listed
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.graph import clock
from mxsample.engine.params import ARRAY, NUMBER, REAL
from mxsample.engine.prepare import Prepared, quiet_context, values_of
from mxsample.engine.resources import TICKET
from mxsample.engine.state import state
from mxsample.ndarray.base import ArrayBase, check_writable, wrap
from mxsample.ndarray.tape import record

_MAX_UNROLLED_ARRAYS = 12


class EagerCall:
    def __init__(self, prepared: Prepared, cls: type[ArrayBase]) -> None:
        self.prepared, self.cls = prepared, cls
        self.op, self.params, self.outputs = prepared.op, prepared.params, prepared.outputs
        self.visible = self.op.count_visible_outputs(self.params)

    def run(self, inputs: Sequence[ArrayBase], values: tuple[Any, ...], out: Any = None) -> Any:
        """The general path. `values` are parsed, and ARRAY for an operand that is among the inputs."""
        prepared, ctx = self.prepared, self.prepared.backend.ctx
        arrays = [array._data for array in inputs]
        stamps = [array._stamp for array in inputs]
        targets = () if out is None else self._check_out(out)
        changed = [*targets, *[inputs[index] for index in self.op.mutates]]
        try:
            for array in changed:
                check_writable(array)
        except MXNetError as error:
            raise error.within(self.op.name) from None
        entries = [array._entry for array in inputs] if state.recording else ()
        recorded = any(entries)
        if recorded:  # The gradient may need the old value of an input that is about to be overwritten.
            saved = list(arrays)
            for index, array in enumerate(inputs):
                if any(array._stamp is other._stamp for other in changed):
                    saved[index], stamps[index] = array._data.copy(), [0]

        results = []
        for index, spec in enumerate(self.outputs):
            if index < len(targets) and self._can_write_directly(targets[index], index, inputs):
                results.append(targets[index])
            else:
                results.append(wrap(self.cls, prepared.backend.empty(spec.shape, spec.dtype), ctx))
        prepared.run(arrays, values, [result._data for result in results])
        for target, result in zip(targets, results, strict=False):
            if target is not result:
                _copy_into(target, result)
        for array in changed:
            array._stamp[0] = clock()

        if recorded:
            saved += [result._data for result in results]
            stamps += [result._stamp for result in results]
            record(self, entries, values, saved, stamps, targets or results[: self.visible])
        if out is not None:
            return out
        return results[0] if self.visible == 1 else results[: self.visible]

    def _check_out(self, out: Any) -> Sequence[ArrayBase]:
        targets = out if isinstance(out, list | tuple) else (out,)
        if len(targets) != self.visible or not all([isinstance(target, ArrayBase) for target in targets]):  # noqa: C419
            raise ArgumentTypeError(f"out must be {self.visible} NDArray(s)").within(self.op.name)
        for target, spec in zip(targets, self.outputs, strict=False):
            given = target._spec
            if given is spec:
                continue
            same_shape = given.shape == spec.shape or given.size == spec.size == 1
            same_kind = given.dtype == spec.dtype or (given.dtype.kind == "f" and "dtype" not in self.op.param_named)
            if not (same_shape and same_kind and given.ctx is spec.ctx):
                message = f"out is {given} on {given.ctx}, but the result is {spec} on {spec.ctx}"
                raise ArgumentError(message).within(self.op.name)
        return targets

    def _can_write_directly(self, target: ArrayBase, index: int, inputs: Sequence[ArrayBase]) -> bool:
        spec = self.outputs[index]
        if self.prepared.refuses_late or target._spec.dtype != spec.dtype or target._spec.shape != spec.shape:
            return False
        overlaps = self.prepared.backend.xp.may_share_memory
        for array in inputs:
            if array._data is target._data:
                if not self.op.elementwise:
                    return False
            elif (array._data.base is not None or target._data.base is not None) and overlaps(
                array._data, target._data
            ):
                return False
        return True

    def function(self, with_out: bool) -> Callable[..., Any]:
        """A function of every input that the operator declares, its VALUE and OPERAND parameters, `key` and `out`.

        A variadic operator's inputs come as one tuple. Without `out`, the general path is unrolled.
        """
        op, prepared = self.op, self.prepared
        scope: dict[str, Any] = {"_self": self, "_MXNetError": MXNetError, "_name": op.name, "_ARRAY": ARRAY}
        declared = ["_arrays"] if op.variadic else op.inputs
        lines = [
            f"def generated({listed([*declared, *(p.name for p in op.value_params)])}key=None, out=None):",
            " try:",
        ]
        values = []
        for param, value in zip(op.value_params, values_of(op, self.params), strict=True):
            values.append("_ARRAY" if value is ARRAY else param.name)
            if value is not ARRAY:
                scope[f"_parse_{param.name}"] = param.parse
                parse = f"{param.name} = _parse_{param.name}({param.name})"
                plain = param.kind in (NUMBER, REAL) and value.__class__ is float
                lines.append(f"  if {param.name}.__class__ is not float: {parse}" if plain else f"  {parse}")
        inputs = op.input_names(self.params)
        if op.variadic:
            inputs[: self.params.num_args] = [f"_arrays[{index}]" for index in range(self.params.num_args)]
        locate = " except _MXNetError as _error: raise _error.within(_name) from None"
        if with_out or op.mutates or len(inputs) + len(self.outputs) > _MAX_UNROLLED_ARRAYS:
            gathered = ["*_arrays", *inputs[self.params.num_args :]] if op.variadic else inputs
            return define([*lines, f"  return _self.run(({listed(gathered)}), ({listed(values)}), out)", locate], scope)

        backend = prepared.backend
        scope.update(_empty=backend.empty, _kernel=backend.guard(prepared.kernel), _quiet=quiet_context, _state=state)
        scope.update(_new=object.__new__, _cls=self.cls, _record=record, _temp=backend.temp)
        scope.update(_take=generator.take, _no_keys=backend.no_keys)
        outputs = [f"_y{index}" for index in range(len(self.outputs))]
        for name, spec in zip(outputs, self.outputs, strict=True):
            scope.update({f"{name}_shape": spec.shape, f"{name}_dtype": spec.dtype, f"{name}_spec": spec})
            lines.append(f"  {name} = _empty({name}_shape, {name}_dtype)")
        data = [f"{name}._data" for name in inputs]
        stream = f"(0, key._data, {prepared.call.keying})" if prepared.keyed else f"(_take(), _no_keys, {TICKET})"
        resources = [stream] * prepared.draws + ["_temp"] * len(prepared.temp)
        lines += [f"  _quiet().run(_kernel, {listed([*prepared.arrange(data, values), *outputs, *resources])})", locate]
        results = [f"_r{index}" for index in range(self.visible)]
        for result, name in zip(results, outputs, strict=False):
            lines.append(f" {result} = _new(_cls); {result}._data = {name}; {result}._spec = {name}_spec")
            lines.append(f" {result}._entry = None; {result}._stamp = [0]")
        if inputs:
            entries = [f"{name}._entry" for name in inputs]
            stamps = [f"{name}._stamp" for name in (*inputs, *results)] + ["[0]"] * (len(outputs) - len(results))
            groups = (entries, values, (*data, *outputs), stamps, results)
            lines.append(f" if ({' or '.join(entries)}) and _state.recording:")
            lines.append(f"  _record(_self, {listed(f'({listed(group)})' for group in groups)})")
        return define([*lines, f" return {results[0] if self.visible == 1 else f'[{listed(results)}]'}"], scope)


def _copy_into(target: ArrayBase, source: ArrayBase) -> None:
    backend = backend_of(target._spec.ctx)
    quiet_context().run(
        backend.guard(backend.xp.copyto), target._data, source._data.reshape(target._spec.shape), "unsafe"
    )
