"""Matrix products in the gradient of a loop. They are most of a recurrent network's time, so none is done twice."""

from mxsample.engine.graph import Entry, apply
from mxsample.symbol.plan.graphs import Graph, operator_of

_LEAST_DEPTH = 16
"""With fewer terms to each element, a product is as quick to redo as to read back."""


def worth_keeping(body: Graph) -> list[Entry]:
    """The results of a step that the forward loop should stack for the backward one."""
    products = [node for node in body.nodes if operator_of(node) in ("FullyConnected", "dot")]
    return [
        node.output
        for node in products
        if node.inputs[0].spec.size * node.inputs[1].spec.size >= _LEAST_DEPTH**2 * node.output.spec.size
    ]


def split_off_products(gradient: Entry) -> tuple[list[tuple[Entry, Entry]], Entry | None]:
    """A step's gradient of a weight as pairs (a, b), each standing for `a.T @ b`, and the sum of its other terms."""
    pairs, others, pending = [], [], [gradient]
    while pending:
        term = pending.pop()
        operator, inputs, params = operator_of(term.node), term.node.inputs, term.node.params
        if operator == "broadcast_add" and all(entry.spec is term.spec for entry in inputs):
            pending += inputs
        elif (
            operator == "dot"
            and (params.transpose_a, params.transpose_b) == (True, False)
            and all(entry.spec.ndim == 2 and 0 < entry.shape[0] <= 4 * min(term.shape) for entry in inputs)
        ):
            pairs.append((inputs[0], inputs[1]))
        else:
            others.append(term)
    if not pairs:
        return [], gradient
    return pairs, sum(others[1:], others[0]) if others else None


def over_all_steps(left: Entry, right: Entry) -> Entry:
    """The sum of `a.T @ b` over two stacks, as one product."""
    rows = left.shape[0] * left.shape[1]
    return apply("dot", left.reshape((rows, left.shape[2])), right.reshape((rows, right.shape[2])), transpose_a=True)
