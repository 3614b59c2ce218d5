"""A short typed graph as one generated function, which calls its nodes' kernels in turn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mxsample.engine.backend import Backend
from mxsample.engine.graph import Entry, Node
from mxsample.engine.kernels.codegen import constant_in, generate_function, listed
from mxsample.engine.prepare import Prepared, prepare


def prepared_for(node: Node) -> Prepared:
    assert node.op is not None
    return prepare(node.op, node.params, [entry.spec for entry in node.inputs], node.specs)


class StraightCode:
    """`names` has the source for each entry's array. Shapes and kernels are globals, so equal source compiles once."""

    def __init__(self, backend: Backend, names: Mapping[Entry, str]) -> None:
        self.backend, self.names = backend, dict(names)
        self._scope: dict[str, Any] = {"temp": backend.temp}
        self._lines: list[str] = []

    def constant(self, value: Any) -> str:
        return constant_in(self._scope, value)

    def assign(self, entry: Entry, source: str) -> None:
        self.names[entry] = f"t{len(self.names)}"
        self._lines.append(f"{self.names[entry]} = {source}")

    def arrays(self, entries: Iterable[Entry]) -> list[str]:
        """Those that have no array yet get a new one."""
        entries = list(entries)
        for entry in entries:
            if entry not in self.names:
                empty, shape, dtype = map(self.constant, (self.backend.empty_for(entry.spec), entry.shape, entry.dtype))
                self.assign(entry, f"{empty}({shape}, {dtype})")
        return [self.names[entry] for entry in entries]

    def call(self, kernel: Any, arguments: Sequence[str]) -> None:
        self._lines.append(f"{self.constant(kernel)}({listed(arguments)})")

    def run(self, node: Node, prepared: Prepared, values: Sequence[str]) -> None:
        inputs = self.arrays(node.inputs)
        if prepared.op.is_view:
            self.assign(node.output, f"{inputs[0]}.reshape({self.constant(node.output.shape)})")
            return
        resources = [f"{self.constant(prepared)}.stream(({listed(inputs)}))"] if prepared.draws else []
        resources += ["temp"] * len(prepared.temp)
        self.call(prepared.kernel, [*prepared.arrange(inputs, values), *self.arrays(node.outputs), *resources])

    def function(self, name: str, arguments: Sequence[str], result: str = "None") -> Any:
        return generate_function(name, arguments, [*self._lines, f"return {result}"], self._scope)
