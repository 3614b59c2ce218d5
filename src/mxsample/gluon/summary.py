"""The table of a model's layers that `Block.summary` prints."""

import contextlib
from typing import Any

_ROW = "{:>20}  {:>42} {:>15}"


def _shapes(value: Any) -> str:
    return ", ".join(map(_shapes, value)) if isinstance(value, list | tuple) else str(getattr(value, "shape", value))


def _count(params: Any) -> int:
    return sum(array.size for param in params for array in param._data)


def summarize(model: Any, inputs: tuple[Any, ...]) -> str:
    """A hybridized model is run step by step for this, since a compiled one calls no hooks of its layers."""
    rows, used = [_ROW.format("Input", _shapes(inputs), 0)], []

    def note(block: Any, inputs: Any, output: Any) -> None:
        used.extend(block.params.values())
        rows.append(_ROW.format(f"{type(block).__name__}-{len(rows)}", _shapes(output), _count(block.params.values())))

    with contextlib.ExitStack() as stack:
        for block in dict.fromkeys(block for _, block in model._blocks_by_path()):
            if getattr(block, "_active", False):
                block._active = False
                stack.callback(setattr, block, "_active", True)
            if not hasattr(block, "add"):
                stack.enter_context(block.register_forward_hook(note))
        model(*inputs)
    total, unique, learned = _count(used), _count(set(used)), _count(p for p in used if p.grad_req != "null")
    thin, thick = "-" * 80, "=" * 80
    totals = {
        "Total params": total,
        "Trainable params": learned,
        "Non-trainable params": total - learned,
        "Shared params": total - unique,
        "Unique params": unique,
    }
    heading = _ROW.format("Layer (type)", "Output Shape", "Param #")
    return "\n".join(
        [thin, heading, thick, *rows, thick, *(f"{name}: {count}" for name, count in totals.items()), thin]
    )
