"""One trace of a function: its graph, and all that a later call needs in order to run that in the function's place."""

import inspect
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import Any

from mxsample.engine.context import current_context
from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import zeros
from mxsample.engine.spec import spec_of
from mxsample.engine.state import current_state, set_state
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.memory import overlapping
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tape import check_writable, mark, mark_of
from mxsample.ndarray.tracing import traced_by
from mxsample.ndarray.trees import Structure, flatten, paths, unflatten
from mxsample.symbol.control.wiring import keeping
from mxsample.symbol.jit.closure import Walk, reader
from mxsample.symbol.jit.compiled import Compiled
from mxsample.symbol.jit.handles import ESCAPED, TracingError, is_stand_in, stand_in
from mxsample.symbol.jit.numbers import Arithmetic, Number, scalar_array
from mxsample.symbol.jit.recorder import Input, as_recorded, request_of
from mxsample.symbol.jit.side_effects import Watch
from mxsample.symbol.jit.tracer import Tracer
from mxsample.symbol.plan.graphs import Graph
from mxsample.symbol.plan.lowering import lower


def _argument_names(function: Callable[..., Any], structure: Structure) -> list[str]:
    """A name for each leaf of (args, kwargs)."""
    (_, _, positional), (_, keywords, named) = structure[2]
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # A built-in function may have no signature.
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names = [*names, *(f"arg{index}" for index in range(len(names), len(positional)))][: len(positional)]
    return [
        path
        for name, part in zip([*names, *keywords], [*positional, *named], strict=True)
        for path in paths(part, name)
    ]


def _closure_name(walk: Walk, thing: Any) -> str:
    """The labels on the way to it, from the last that is a public name."""
    labels: list[str] = []
    while (edge := walk.first.get(id(thing))) is not None:
        labels[:0] = [str(edge.label).strip("_")] * (edge.label is not None)
        if isinstance(edge.label, str) and not edge.label.startswith("_"):
            break
        thing = edge.holder
    return "_".join(labels) or "constant"


class Program:
    def __init__(
        self, function: Callable[..., Any], structure: Structure, leaves: Sequence[Any], varying: Container[int]
    ) -> None:
        """Trace `function` on the arguments (args, kwargs) that have this structure and these leaves.

        Of the floats among them, those at the positions `varying` are expected to change from call to call.
        """
        self.held = [leaf for leaf in leaves if not isinstance(leaf, ArrayBase)]
        """The other arguments, whose ids are part of the signature."""
        floats = [place for place, leaf in enumerate(leaves) if type(leaf) is float]
        self.arithmetic = arithmetic = Arithmetic([leaves[place] for place in floats])
        tracer, state = Tracer(arithmetic), current_state()
        traced = [stand_in(type(leaf), leaf._spec) if isinstance(leaf, ArrayBase) else leaf for leaf in leaves]
        for index, place in enumerate(floats):
            traced[place] = Number(arithmetic, index) if index in varying else arithmetic.fix(index)
        for leaf, array in zip(leaves, traced, strict=True):
            if isinstance(leaf, ArrayBase):
                tracer.add_input(leaf, array)
        self.num_arguments = len(tracer.inputs)
        roots, arguments = [function, *self.held], unflatten(structure, traced)
        watch = Watch(roots)
        try:
            with traced_by(tracer):
                returned = function(*arguments[0], **arguments[1])
        finally:
            ended = current_state()
            set_state(state)
            after = Walk(roots)
            escaped = watch.take_back(after)

        self.constants: list[Any] = []
        self.structure, now = flatten(returned, self.constants), list[Any]()
        if flatten(arguments, now) != structure or any(a is not b for a, b in zip(now, traced, strict=True)):
            raise TracingError("the function changes a list or a dict among its arguments: return a new one instead")
        if (ended.recording, ended.training) != (state.recording, state.training):
            raise TracingError("the function leaves autograd in another mode: use a `with` block")
        if escaped:
            raise TracingError(f"{ESCAPED} in {escaped[0].label!r}, or write it into an array there with x[:] = value")
        if any(is_stand_in(edge.value) for edge in Walk([x for x in self.constants if not is_stand_in(x)]).edges):
            raise TracingError("the results must be arrays, alone or in lists, tuples, dicts and dataclasses")

        self._read_outputs(tracer, state.recording)
        self._read_inputs(tracer, watch, after)
        self._first_inputs = [given.array for given in tracer.inputs]
        names = [
            name
            for name, leaf in zip(_argument_names(function, structure), leaves, strict=True)
            if isinstance(leaf, ArrayBase)
        ]
        self._name_inputs(tracer, names, after)

    def _read_outputs(self, tracer: Tracer, recording: bool) -> None:
        self.places = [place for place, leaf in enumerate(self.constants) if isinstance(leaf, ArrayBase)]
        arrays = [self.constants[place] for place in self.places]
        self.constants = [None if isinstance(leaf, ArrayBase) else leaf for leaf in self.constants]
        self.numbers = [(place, leaf.place) for place, leaf in enumerate(self.constants) if type(leaf) is Number]
        """The results that follow from the floats among the arguments, and their positions in `arithmetic`."""
        self.marked: list[tuple[int, str]] = []
        """The inputs on which the function calls `attach_grad`. Their gradients follow its results."""
        for index, (_, real, handle) in enumerate(tracer.inputs):
            if handle.mark is not None and id(real) not in tracer.born:
                self.marked.append((index, handle.mark[1]))
                arrays.append(handle.mark[0])
        self.classes = [array._front.array_class for array in arrays]
        values = [tracer.value_of(array) for array in arrays]
        self.ctx = tracer.ctx or current_context()
        outputs = [as_recorded(v) if recording and i < len(self.places) else v.entry for i, v in enumerate(values)]
        outputs = keeping(outputs or [zeros(spec_of((), FLOAT32, self.ctx))], tracer.root.effects)
        self.graph = Graph((given.entry for given in tracer.inputs), outputs)

    def _read_inputs(self, tracer: Tracer, watch: Watch, after: Walk) -> None:
        """Find how a call gets each array that is not an argument."""
        self.requests, self.buffers, self.delivered = tracer.requests, tracer.buffers, tracer.delivered
        self.conversions: list[tuple[int, Callable[[Any], Any], Any]] = []
        self.private: set[int] = set()
        """The inputs that the function makes anew on each call, so that changing them has no effect outside."""
        sources = []
        for index, (entry, real, _) in enumerate(tracer.inputs[self.num_arguments :], self.num_arguments):
            foreign = tracer.foreign.get(id(real))
            sources.append(real if foreign is None else foreign.source)
            if foreign is not None:
                self.conversions.append((index, foreign.convert, entry.spec))
            if ((foreign and foreign.is_copy) or id(real) in tracer.born) and id(real) not in after.first:
                self.private.add(index)
        watch.check(after, [source for source in sources if id(source) not in tracer.born])
        self.read_closure = reader(watch.before, after, sources)
        self.scalars = tracer.numbers
        self.is_simple = not (self.conversions or self.requests or self.scalars)

    def _name_inputs(self, tracer: Tracer, names: list[str], walk: Walk) -> None:
        def name_of(index: int, given: Input) -> str:
            if index in self.buffers and self.buffers[index] < index:
                return f"{names[self.buffers[index]]}_grad"
            foreign = tracer.foreign.get(id(given.array))
            return _closure_name(walk, given.array if foreign is None else foreign.source)

        seen: Counter[str] = Counter()
        for index, given in enumerate(tracer.inputs):
            if index >= self.num_arguments:
                names.append(name_of(index, given))
            name = names[index]
            while seen[name]:
                seen[names[index]] += 1
                name = f"{names[index]}{seen[names[index]]}"
            seen[name] += 1
            given.entry.node.name = name

    def first_inputs(self) -> list[Any]:
        """The arrays of the call that was traced. Only that call may take them."""
        inputs, self._first_inputs = self._first_inputs, []
        return inputs

    @cached_property
    def compiled(self) -> Compiled:
        pure = lower(self.graph, self.ctx)
        writes = {index: new for index, new in pure.writes.items() if index not in self.private}
        pure = pure._replace(outputs=pure.outputs[: len(self.classes)], writes=writes)
        self.has_effects = bool(writes or self.marked or self.delivered)
        return Compiled(pure, [*self.classes, *[NDArray] * len(writes)])

    def inputs_for(self, arguments: list[Any], values: Sequence[Any]) -> list[Any] | None:
        """An array for each variable, given `arithmetic`'s values, or None if the function has changed since."""
        closed_over = self.read_closure()
        if closed_over is None:
            return None
        inputs = arguments + closed_over
        if self.is_simple:
            return inputs
        for (place, spec), index in self.scalars.items():
            inputs[index] = scalar_array(values[place], spec)
        for index, convert, spec in self.conversions:
            inputs[index] = convert(inputs[index])
            if (inputs[index].shape, inputs[index]._spec.dtype) != (spec.shape, spec.dtype):
                return None
        if any(request_of(inputs[index]) != request for index, request in self.requests.items()):
            return None
        for index, owner in self.buffers.items():
            inputs[index] = inputs[owner].grad
        return inputs

    def run(self, inputs: Sequence[Any], values: Sequence[Any]) -> Any:
        compiled = self.compiled
        results = self._run_with_effects(inputs) if self.has_effects else compiled(inputs)
        if self.structure is None and self.places:
            return results[0]
        leaves = self.constants.copy()
        for place, result in zip(self.places, results, strict=False):
            leaves[place] = result
        for place, index in self.numbers:
            leaves[place] = values[index]
        return unflatten(self.structure, leaves)

    def _run_with_effects(self, inputs: Sequence[Any]) -> list[Any]:
        """A refused call changes nothing."""
        writes = self.compiled.pure.writes
        self._check_changeable(inputs)
        results = self.compiled(inputs)
        for index, new in zip(writes, results[len(self.classes) :], strict=True):
            inputs[index][...] = new
        for (index, request), gradient in zip(self.marked, results[len(self.places) :], strict=False):
            mark(inputs[index], gradient.detach(), request)
        for index in self.delivered:
            mark_of(inputs[index]).fresh = True  # type: ignore[union-attr]
        return results

    def _check_changeable(self, inputs: Sequence[Any]) -> None:
        shared = overlapping([array._data for array in inputs]) if _may_share(inputs) else ()
        for index in self.compiled.pure.writes:
            name = self.graph.inputs[index].node.name
            try:
                check_writable(inputs[index], assigns=True)
            except MXNetError as error:
                raise error.within("mx.jit", name) from None
            if index in shared:
                raise TracingError(
                    f"the function changes {name!r} in place, and also uses another array that shares its memory: "
                    "pass a copy, or take the view inside the function"
                )


def _may_share(arrays: Sequence[Any]) -> bool:
    """Arrays on one memory have one stamp, unless they came from another library."""
    stamps = {id(array._stamp) for array in arrays}
    return len(stamps) < len(arrays) or any(x._data.base is not None or x.ctx.device_type == "gpu" for x in arrays)
