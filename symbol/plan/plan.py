"""A plan: the schedules of a pure graph's forward and backward, and what passes from one to the other."""

from collections.abc import Sequence

from mxsample.engine.collector import without_collecting
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node, variable
from mxsample.symbol.plan import fusion
from mxsample.symbol.plan.differentiate import gradients_of
from mxsample.symbol.plan.graphs import Renaming, copied, nodes_of, operator_of
from mxsample.symbol.plan.lowering import Pure
from mxsample.symbol.plan.recomputing import drawn_again, rematerialize
from mxsample.symbol.plan.schedule import Schedule
from mxsample.symbol.plan.simplify import find_constants, find_views, simplified


class Plan:
    """All that is decided once for a graph. Whoever runs it brings the arrays.

    Each of the `groups` lists inputs, by position, whose gradients are summed into one result. `seeded` says which of
    forward's first results have a head gradient. Without `optimize`, every node runs as written.

    Forward takes [the inputs, the key if it draws], and gives [the outputs, the new values of the inputs in
    `pure.writes`, the next key if there is one, the checks, what else backward needs]. Backward takes [the arrays at
    the places `saved` among both of those lists, the head gradients of the outputs `heads`], and gives the gradient of
    each group in `nonzero`.
    """

    @without_collecting()
    def __init__(
        self, pure: Pure, groups: Sequence[Sequence[int]], seeded: Sequence[bool], optimize: bool = True
    ) -> None:
        self.pure, self.optimize = pure, optimize
        self.gradient_error: MXNetError | None = None
        self.reached: list[int] = []
        """The groups that backward reaches, if only with a gradient of zero."""
        self.nonzero: list[int] = []

        own = [variable(entry.spec, name=entry.node.name) for entry in (*pure.inputs, pure.key)]
        results = [*pure.outputs, *pure.writes.values(), *filter(None, [pure.next_key]), *pure.checks]
        results = copied(nodes_of(results), dict(zip((*pure.inputs, pure.key), own, strict=True))).all(results)
        results = simplified(results) if optimize else results
        inputs = own if pure.draws else own[:-1]
        heads = [variable(entry.spec, name=f"head{index}") for index, entry in enumerate(results[: len(seeded)])]
        given = [head if flag else None for head, flag in zip(heads, seeded, strict=True)]
        gradients = self._differentiate(results[: len(heads)], given, [[own[i] for i in group] for group in groups])
        if optimize and gradients:
            both = simplified([*results, *gradients])
            results, gradients = both[: len(results)], both[len(results) :]

        taken, gradients = self._cut(inputs, results, gradients)
        self.saved, self.heads = list(taken), []
        if gradients:
            read = {*gradients, *(entry for node in nodes_of(gradients) for entry in node.inputs)}
            self.heads = [index for index, head in enumerate(heads) if head in read]
        self.forward = Schedule(inputs, results, optimize, fusion.fuse)
        self.backward = Schedule([*taken.values(), *(heads[i] for i in self.heads)], gradients, optimize, fusion.fuse)

    def _differentiate(
        self, outputs: Sequence[Entry], heads: Sequence[Entry | None], groups: Sequence[Sequence[Entry]]
    ) -> list[Entry]:
        try:
            found = gradients_of(outputs, heads, [entry for group in groups for entry in group])
        except MXNetError as error:  # Gradients may be asked for a graph that only ever runs forward.
            self.gradient_error, found = error, {}
        totals = []
        for index, group in enumerate(groups):
            self.reached += [index] * any(entry in found for entry in group)
            if terms := [gradient for entry in group if (gradient := found.get(entry))]:
                self.nonzero.append(index)
                totals.append(sum(terms[1:], terms[0]))
        return totals

    def _cut(
        self, inputs: Sequence[Entry], results: list[Entry], gradients: Sequence[Entry]
    ) -> tuple[dict[int, Entry], list[Entry]]:
        """Make backward a graph of its own, and add to `results` what it needs.

        Returns its variable for each of forward's arrays that it takes, by the array's place, and its outputs.
        """
        if not gradients:
            return {}, []
        forward = nodes_of(results)
        in_forward = set(forward)
        backward: Sequence[Node] = [node for node in nodes_of(gradients) if node not in in_forward]
        owners, redone = Renaming(), set()
        if self.optimize:
            forward += drawn_again(forward, backward)
            in_forward = set(forward)
            backward, gradients = rematerialize(forward, [n for n in backward if n not in in_forward], gradients)
            owners = find_views(forward)
            redone = find_constants(forward) | {node for node in forward if operator_of(node) == "_advance_key"}
            redone |= {entry.node for entry in owners}

        # An input that is changed in place is no home for its old value, so that is kept as a result.
        homes = {entry: place for place, entry in enumerate(inputs) if place not in self.pure.writes}
        for place, entry in enumerate(results, len(inputs)):
            homes.setdefault(owners[entry], place)
        arrays, taken, replacements = [*inputs, *results], {}, {}
        is_input, again = set(inputs), set()
        pending = [*gradients, *(entry for node in backward for entry in node.inputs)]
        for entry in pending:
            if entry.node in redone and entry.node not in again:
                again.add(entry.node)
                pending += entry.node.inputs
            elif entry.node not in redone and entry not in replacements:  # noqa: SIM102
                if entry.node in in_forward or entry in is_input:
                    place = homes.setdefault(entry, len(arrays))
                    if place == len(arrays):
                        arrays.append(entry)
                        results.append(entry)
                    taken[place] = variable(arrays[place].spec, name=entry.node.name if place < len(inputs) else None)
                    replacements[entry] = taken[place].reshape(entry.shape)
        nodes = [*(node for node in forward if node in again), *backward]
        return taken, copied(nodes, replacements).all(gradients)
