"""The function of an EagerCall: the usual cases of its general path, unrolled into straight code.

The code does not depend on shapes, so it is generated once and closed over each call's kernel and specs. Local names
that start with an underscore cannot clash with an operator's arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from mxsample.engine.caches import BoundedCache
from mxsample.engine.errors import MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.graph import clock
from mxsample.engine.kernels.codegen import generate_function, indented, listed, numbered
from mxsample.engine.params import ARRAY, INTEGER, NUMBER, REAL
from mxsample.engine.prepare import Prepared, quiet_context, values_of
from mxsample.engine.resources import TICKET
from mxsample.engine.state import current_state
from mxsample.ndarray.memory import note_write, overlap
from mxsample.ndarray.tape import record
from mxsample.ndarray.tracing import active_tracer, traces

if TYPE_CHECKING:
    from mxsample.ndarray.call import EagerCall

_MAX_UNROLLED_ARRAYS = 12
_ALREADY_PARSED = ((float, REAL), (float, NUMBER), (int, NUMBER), (int, INTEGER))
_SCOPE = {
    "_MXNetError": MXNetError,
    "_ARRAY": ARRAY,
    "_quiet": quiet_context,
    "_state": current_state,
    "_new": object.__new__,
    "_record": record,
    "_take": generator.take,
    "_clock": clock,
    "_note_write": note_write,
    "_overlap": overlap,
    "_traces": traces,
    "_tracer": active_tracer,
}
_makers: BoundedCache[Callable[..., Any]] = BoundedCache(2048)


def _is_quiet(prepared: Prepared) -> bool:
    """Whether the kernel says that it leaves no arithmetic to NumPy, which could warn, at any shape."""
    return getattr(prepared.kernel, "is_quiet", False)


def function_maker(call: EagerCall, out: Any) -> Callable[..., Any]:
    """`make(call, kernel, *output_specs)`, which gives the function of any call that differs only in shapes.

    That takes every input that the operator declares, its VALUE and OPERAND parameters, `key` and `out`. A variadic
    operator's inputs come as one tuple.
    """
    op, prepared = call.op, call.prepared
    inputs = op.input_names(call.params)
    if len(inputs) + len(call.outputs) > _MAX_UNROLLED_ARRAYS or (out is None and op.mutates):
        write = _Source.general
    elif out is None:
        write = _Source.into_new_arrays
    elif getattr(out, "_spec", None) is call.outputs[0] and len(call.outputs) == 1 and not prepared.refuses_late:
        write = _Source.into_out
    else:
        write = _Source.general
    resources = prepared.backend, prepared.draws, prepared.temp, prepared.call.keying, _is_quiet(prepared)
    key: tuple[Any, ...] = (op, call.cls, write, len(call.outputs), call.visible, *resources, *inputs)
    key += tuple(map(type, values_of(op, call.params)))
    return _makers.get(key) or _makers.put(key, _Source(call, inputs).to_function(write))


class _Source:
    def __init__(self, call: EagerCall, inputs: list[str]) -> None:
        self.call, self.prepared, op = call, call.prepared, call.op
        backend = self.prepared.backend
        self.on_host = backend.ctx.device_type != "gpu"
        self.scope: dict[str, Any] = _SCOPE | {"_cls": call.cls, "_for": backend.empty_for, "_guard": backend.guard}
        self.scope |= {"_temp": backend.temp, "_no_keys": backend.no_keys}
        self.lines: list[str] = []
        self.values = []
        for param, value in zip(op.value_params, values_of(op, call.params), strict=True):
            self.values.append("_ARRAY" if value is ARRAY else param.name)
            if value is not ARRAY:
                self.scope[f"_parse_{param.name}"] = param.parse
                parse = f"{param.name} = _parse_{param.name}({param.name})"
                if (value.__class__, param.kind) in _ALREADY_PARSED:
                    parse = f"if {param.name}.__class__ is not {value.__class__.__name__}: {parse}"
                self.lines.append(parse)
        gathered = call.params.num_args if op.variadic else 0
        self.inputs = [*(f"_arrays[{index}]" for index in range(gathered)), *inputs[gathered:]]
        self.data = [f"{name}._data" for name in self.inputs]
        self.arguments = f"({listed(['*_arrays'] * op.variadic + inputs[gathered:])}), ({listed(self.values)}), out"
        self.lines.append(f"if _traces and _tracer(): return _tracer().call(_self, {self.arguments})")
        self.specs = numbered("_spec", len(call.outputs))

    def to_function(self, write: Callable[[_Source], None]) -> Any:
        write(self)
        op = self.call.op
        arguments = [*(["_arrays"] if op.variadic else op.inputs), *(param.name for param in op.value_params)]
        refuse = "except _MXNetError as _error: raise _error.within(_self.op.name) from None"
        body = [
            *["_kernel = _guard(_kernel)"] * (not self.on_host),
            "_empty = _for(_spec0)",
            f"def call_{op.name}({listed(arguments)}key=None, out=None):",
            *indented(["try:", *indented(self.lines), refuse]),
            f"call_{op.name}.call = _self",
            f"return call_{op.name}",
        ]
        return generate_function(f"make_call_{op.name}", ["_self", "_kernel", *self.specs], body, self.scope)

    def _launch(self, outputs: Sequence[str]) -> str:
        prepared = self.prepared
        stream = f"(0, key._data, {prepared.call.keying})" if prepared.keyed else f"(_take(), _no_keys, {TICKET})"
        resources = [stream] * prepared.draws + ["_temp"] * len(prepared.temp)
        arguments = listed([*prepared.arrange(self.data, self.values), *outputs, *resources])
        return f"_kernel({arguments})" if _is_quiet(prepared) else f"_quiet().run(_kernel, {arguments})"

    def general(self) -> None:
        self.lines.append(f"return _self.run({self.arguments})")

    def into_new_arrays(self) -> None:
        lines, outputs, results = self.lines, numbered("_y", len(self.specs)), numbered("_r", self.call.visible)
        lines += [f"{name} = _empty({s}.shape, {s}.dtype)" for name, s in zip(outputs, self.specs, strict=True)]
        lines.append(self._launch(outputs))
        for result, name, spec in zip(results, outputs, self.specs, strict=False):
            lines.append(f"{result} = _new(_cls); {result}._data = {name}; {result}._spec = {spec}")
            lines.append(f"{result}._entry = None; {result}._stamp = [0]")
        if self.inputs:
            stamps = [f"{name}._stamp" for name in (*self.inputs, *results)] + ["[0]"] * (len(outputs) - len(results))
            groups = (self.inputs, self.values, (*self.data, *outputs), stamps, results)
            lines.append("if _state().recording:")
            lines.append(f"    _record(_self, {listed(f'({listed(group)})' for group in groups)})")
        lines.append(f"return {results[0] if len(results) == 1 else f'[{listed(results)}]'}")

    def into_out(self) -> None:
        """Write straight to `out` if nothing is recorded and it overlaps no input, except as it may."""
        op = self.call.op
        changed = ["out", *(self.inputs[index] for index in op.mutates)]
        tests = ["not _state().recording", *(f"{name}._data.flags.writeable" for name in changed if self.on_host)]
        for data in self.data:
            # Two NumPy arrays that each own their memory are apart, which is quicker to see than their addresses.
            apart = f"{data} is not _y and {data}.base is _y.base is None or " * self.on_host
            tests.append(f"({f'{data} is _y or ' * op.elementwise}{apart}not _overlap({data}, _y))")
        body = [self._launch(["_y"])]
        for name in changed:
            body += [f"if len({name}._stamp) == 1: {name}._stamp[0] = _clock()", f"else: _note_write({name})"]
        self.lines += ["_y = out._data", f"if {' and '.join(tests)}:", *indented([*body, "return out"])]
        self.general()
