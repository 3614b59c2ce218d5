"""The one gradient pass. The executor runs it on graph entries, and autograd on arrays."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import TypeVar

from mxsample.engine.errors import MXNetError, UnsupportedError
from mxsample.engine.graph import Entry, Node, apply, zeros
from mxsample.engine.registry import FGradient
from mxsample.engine.spec import Spec

T = TypeVar("T")
Contributions = Iterable[tuple[Entry, T | None]]


def zero_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    """The FGradient of an operator whose outputs are locally constant, as a discrete draw's are."""
    return [None] * len(node.inputs)


def backpropagate(
    seeds: Contributions[T],
    pull: Callable[[Node, list[T | None]], Contributions[T]],
    add: Callable[[T, T, Spec], T],
) -> dict[Node, T | None]:
    """Carry gradients from `seeds` back to the variables, and return those of the variables reached. None is zero.

    `pull(node, heads)` gives the node's contribution to each input that needs one. Nodes are visited latest first, so
    all the contributions to a node have arrived by its turn.
    """
    pending: dict[Node, list[T | None]] = {}
    queue: list[tuple[int, Node]] = []
    contributions = seeds
    while True:
        for (source, slot), gradient in contributions:
            heads = pending.get(source)
            if heads is None:
                heads = pending[source] = [None] * len(source.specs)
                if source.op is not None:
                    heappush(queue, (-source.order, source))
            if gradient is not None:
                total = heads[slot]
                heads[slot] = gradient if total is None else add(total, gradient, source.specs[slot])
        if not queue:
            return {node: heads[0] for node, heads in pending.items()}
        node = heappop(queue)[1]
        contributions = pull(node, pending.pop(node))


def input_gradients(node: Node, heads: Sequence[Entry | None]) -> list[tuple[Entry, Entry | None]]:
    """Call a node's FGradient, and fit each result to the shape and dtype of its input."""
    op = node.op
    assert op is not None
    if not op.is_loss and all(head is None for head in heads):
        return [(entry, None) for entry in node.inputs if entry.needs_grad]
    try:
        if op.gradient is None:
            raise UnsupportedError(f"it has no gradient; {op.gradient_advice}")
        filled = [zeros(spec) if head is None else head for head, spec in zip(heads, node.specs, strict=True)]
        gradients = list(op.gradient(node, filled))
    except MXNetError as error:
        raise error.within(op.name, node.name) from None
    if op.is_keyed(node.params):
        gradients[len(node.inputs) - 1 :] = [None]
    return [
        (entry, None if gradient is None else _fit(gradient, entry))
        for entry, gradient in zip(node.inputs, gradients, strict=True)
        if entry.needs_grad
    ]


def _fit(gradient: Entry, target: Entry) -> Entry:
    """Undo broadcasting and promotion."""
    if gradient.spec.size != target.spec.size:
        gradient = apply("_sum_to", gradient, shape=target.shape)
    return gradient.reshape(target.shape).astype(target.dtype)


def gradients_between(sources: Sequence[Entry], seeds: Iterable[tuple[Entry, Entry]]) -> list[Entry | None]:
    """The gradient of each source, from (result, head gradient) pairs. The pass goes no further than the sources."""
    reached: dict[Node, Entry | None] = {source.node: None for source in sources}

    def pull(node: Node, heads: list[Entry | None]) -> Contributions[Entry]:
        if node not in reached:
            return input_gradients(node, heads)
        reached[node] = heads[0]
        return ()

    backpropagate([seed for seed in seeds if seed[0].needs_grad], pull, lambda total, term, spec: total + term)
    return list(reached.values())


def gradient_through(composite: Callable[..., Sequence[Entry]]) -> FGradient:
    """The FGradient of an operator that computes in one kernel what `composite(*inputs)` builds from other ones."""

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        copies = [apply("_copy", entry) for entry in node.inputs]
        return gradients_between(copies, zip(composite(*copies), heads, strict=True))

    return gradient
