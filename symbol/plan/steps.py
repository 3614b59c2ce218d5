"""A step of a plan: one node, or a run of nodes that go through their arrays together, a tile at a time."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from mxsample.engine.cpu.tiling import Cut
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import Prepared, prepare
from mxsample.symbol.plan.simplify import Owners


@dataclass(eq=False, slots=True)
class Step:
    """`reads` and `writes` are owners of memory. A fused step has `parts`, and leaves out what only they see."""

    node: Node
    requests: tuple[str, ...]
    reads: Sequence[Entry]
    writes: Sequence[Entry]
    overwritable: Sequence[Entry] = ()
    """The reads whose memory the result may take over."""
    cuts: Sequence[Cut] = ()
    parts: Sequence["Step"] = ()

    def prepare(self) -> Prepared:
        node = self.node
        assert node.op is not None
        try:
            return prepare(node.op, node.params, [entry.spec for entry in node.inputs], node.specs, self.requests)
        except MXNetError as error:
            raise error.within(node.op.name, node.name) from None


def step_of(node: Node, owners: Owners, used: Container[Entry]) -> Step:
    assert node.op is not None
    writes = node.outputs
    may_skip = "null" in node.op.requests
    requests = tuple("null" if may_skip and entry not in used else "write" for entry in writes)
    step = Step(node, requests, [owners[entry] for entry in node.inputs], writes)
    prepared = step.prepare()
    step.cuts = prepared.cuts
    if node.op.elementwise and len(writes) == 1 and not prepared.refuses_late:
        layout = node.specs[0].shape, node.specs[0].dtype
        step.overwritable = [owners[entry] for entry in node.inputs if (entry.shape, entry.dtype) == layout]
    return step
