"""Nested lists, tuples, dicts and dataclasses, taken apart into their leaves and put together again."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

Structure = Any
"""How leaves are nested: None for a leaf, else (type, the keys or None, the items' structures). It hashes."""


def parts_of(tree: Any) -> tuple[tuple[Any, ...] | None, Collection[Any]] | None:
    """The keys, if it has any, and the items of a container, or None for a leaf. None itself is an empty container."""
    kind = tree.__class__
    if kind is list or kind is tuple or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        return None, tree
    if kind is dict or kind is OrderedDict:
        return tuple(tree), tree.values()
    if hasattr(kind, "__dataclass_fields__"):
        names = tuple(getattr(tree, "__dict__", None) or kind.__dataclass_fields__)
        return names, [getattr(tree, name) for name in names]
    return (None, ()) if tree is None else None


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Append the leaves of `tree` to `leaves`, and return its structure."""
    parts = parts_of(tree)
    if parts is None:
        leaves.append(tree)
        return None
    return tree.__class__, parts[0], tuple([flatten(item, leaves) for item in parts[1]])


def leaves_of(tree: Any, kind: type) -> list[Any]:
    """What is of one class among nested lists, tuples and dicts."""
    leaves: list[Any] = []
    flatten(tree, leaves)
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _built(structure, iter(leaves))


def _built(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    items = [next(leaves) if part is None else _built(part, leaves) for part in parts]
    if kind is list or kind is tuple:
        return kind(items)
    if kind is dict or kind is OrderedDict:
        return kind(zip(keys, items, strict=True))
    if keys is not None:
        instance = object.__new__(kind)  # Its __init__ has run already, and might ask for values.
        for name, item in zip(keys, items, strict=True):
            object.__setattr__(instance, name, item)
        return instance
    return kind._make(items) if issubclass(kind, tuple) else None


def paths(structure: Structure, root: str) -> list[str]:
    """A name for each leaf, such as `params_weight_0`."""
    if structure is None:
        return [root]
    kind, keys, parts = structure
    labels = keys or getattr(kind, "_fields", range(len(parts)))
    return [path for label, part in zip(labels, parts, strict=True) for path in paths(part, f"{root}_{label}")]


def as_list(value: Any) -> list[Any]:
    """The items of a list or a tuple, or else the value alone."""
    return list(value) if isinstance(value, list | tuple) else [value]
