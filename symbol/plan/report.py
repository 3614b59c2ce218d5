"""A plan as text."""

from mxsample.engine.graph import Entry
from mxsample.symbol.plan.plan import PHASES, Plan
from mxsample.symbol.plan.steps import Step


def describe(plan: Plan) -> str:
    """A line for each step, saying where its results live, and then the memory of the whole."""
    numbers: dict[Entry, int] = {}

    def name(entry: Entry) -> str:
        owner = plan.owners[entry]
        return str(owner.node.name) if owner.node.op is None else f"%{numbers.setdefault(owner, len(numbers))}"

    def home(entry: Entry) -> str:
        if entry in plan.blocks.number_of:
            return f"block {plan.blocks.number_of[entry]}"
        return "bound array" if entry in plan.placed else "tile"

    def line(step: Step) -> str:
        node = step.node
        assert node.op is not None
        inputs = ", ".join(map(name, node.inputs))
        results = ", ".join(f"{name(entry)}: {entry.spec} in {home(entry)}" for entry in step.writes)
        return f"{results} = {node.op.name}({inputs})" + (f"  # {node.name!r}" if node.name else "")

    lines = []
    for title, steps, deliveries in zip(PHASES, plan.phases, plan.deliveries, strict=True):
        lines += [f"{title}:"] * bool(steps or deliveries)
        for step in steps:
            lines += ["  fused:", *(f"    {line(part)}" for part in step.parts)] if step.parts else [f"  {line(step)}"]
        for _, value, request in deliveries:
            lines.append(f"  {request} {name(value) if value else 'zeros'} to a bound array")
    total = sum(plan.blocks.nbytes)
    lines.append(f"Total {total >> 20} MB allocated: {total:,} bytes in {len(plan.blocks.nbytes)} blocks")
    return "\n".join(lines)
