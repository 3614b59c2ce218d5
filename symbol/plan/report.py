"""A plan as text."""

from collections.abc import Iterator, Mapping

from mxsample.engine.graph import Entry, Node
from mxsample.symbol.plan.graphs import Graph, outputs_of
from mxsample.symbol.plan.plan import Plan
from mxsample.symbol.plan.schedule import Schedule


class _Names(dict[Entry, str]):
    def __missing__(self, entry: Entry) -> str:
        return self.setdefault(entry, (entry.node.op is None and entry.node.name) or f"%{len(self)}")


def _lines(node: Node, names: _Names, owners: Mapping[Entry, Entry], homes: Mapping[Entry, str]) -> Iterator[str]:
    """A node's line, and beneath it the lines of the graphs that it holds."""
    assert node.op is not None
    inputs = ", ".join(names[owners.get(entry, entry)] for entry in node.inputs)
    results = ", ".join(f"{names[entry]}: {entry.spec}{homes.get(entry, '')}" for entry in outputs_of(node))
    yield f"  {results} = {node.op.name}({inputs})" + (f"  # {node.name!r}" if node.name else "")
    for value in vars(node.params).values():
        for graph in value if isinstance(value, tuple) else [value]:
            if isinstance(graph, Graph):
                yield f"    given {', '.join(names[entry] for entry in graph.inputs)}:"
                yield from (f"    {line}" for inner in graph.nodes for line in _lines(inner, names, {}, {}))
                yield f"      giving {', '.join(names[entry] for entry in graph.outputs)}"


def describe(plan: Plan) -> str:
    """A line for each step, saying where its results live, and then the memory beside the inputs and outputs."""
    names, lines = _Names(), []
    phases: list[tuple[str, Schedule]] = [("forward", plan.forward), ("backward", plan.backward)]
    for title, schedule in [*(("once", schedule.once) for _, schedule in phases if schedule.once), *phases]:
        homes = {entry: f" in block {number}" for entry, number in schedule.blocks.number_of.items()}
        lines += [f"{title}:"] * bool(schedule.steps)
        lines += [line for step in schedule.steps for line in _lines(step.node, names, schedule.owners, homes)]
    scratch = max(sum(schedule.blocks.nbytes) for _, schedule in phases)
    kept = sum(entry.spec.nbytes for entry in plan.forward.outputs[len(plan.pure.outputs) :])
    total = scratch + kept
    return "\n".join([*lines, f"Total {total >> 20} MB allocated: {total:,} bytes, of which backward reads {kept:,}"])
