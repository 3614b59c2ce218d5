"""Pictures and tables of a Symbol's graph."""

from __future__ import annotations

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.engine.inference import is_known
from mxsample.symbol import Symbol
from mxsample.symbol.arguments import check_names, variable_dtypes, variable_shapes
from mxsample.symbol.inference import Facts, infer_graph_dtypes, infer_graph_shapes
from mxsample.symbol.nodes import is_annotation, output_name, subgraphs_of, visible_outputs

if TYPE_CHECKING:
    import graphviz

__all__ = ["plot_network", "print_summary"]

_WEIGHT_ENDINGS = ("_weight", "_bias", "_gamma")
_LONGEST_LINE = 48
_SUBGRAPHS = {"_foreach": ["body"], "_while_loop": ["cond", "func"], "_cond": ["pred", "then", "else"]}

_VARIABLE = {"shape": "ellipse", "fillcolor": "#d5ecdf"}
_OPERATOR = {"shape": "box", "style": "filled,rounded", "fillcolor": "#dce8f6"}
_RANDOM = {"shape": "octagon", "fillcolor": "#ffd9a0", "penwidth": "2", "margin": "0"}
_LOSS = _OPERATOR | {"fillcolor": "#f6d3d3"}


class MissingExtraError(MXNetError, ImportError):
    """A package that only one feature needs is not installed."""


def _nodes_of(symbol: Symbol) -> list[Node]:
    if not isinstance(symbol, Symbol):
        raise ArgumentTypeError(f"symbol is of type {type(symbol).__name__}, but must be a Symbol")
    return post_order(symbol._entries)


def _shapes(nodes: Sequence[Node], given: Mapping[str, Any] | None) -> Facts:
    """Every shape that follows. If any are given, they must settle all the variables."""
    variables = [node for node in nodes if node.op is None]
    check_names(given or {}, [str(node.name) for node in variables])
    shapes = infer_graph_shapes(nodes, variable_shapes(nodes, given or {}))
    unknown = [str(node.name) for node in variables if not is_known(shapes[node][0])]
    if given is not None and unknown:
        raise ArgumentError(f"cannot infer the shape of {', '.join(unknown):.500}: add it to shape")
    return shapes


def _weights(nodes: Sequence[Node]) -> set[Node]:
    """The variables that are a layer's weight or bias, or are named like one."""
    weights = {node for node in nodes if node.op is None and str(node.name).endswith(_WEIGHT_ENDINGS)}
    for node in nodes:
        if node.op is not None:
            inputs = zip(node.op.input_names(node.params), node.inputs, strict=True)
            weights |= {source for name, (source, _) in inputs if source.op is None and f"_{name}" in _WEIGHT_ENDINGS}
    return weights


def _shape_text(shape: tuple[int | None, ...] | None) -> str:
    return "" if shape is None else "x".join("?" if size is None else str(size) for size in shape) or "scalar"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 3, 0)] + "..."[:width]


def _label(*lines: str) -> str:
    """Lines as a DOT label that shows them as they are. Graphviz would read backslashes, entities and <...>."""
    import graphviz

    shown = (_shortened(_printable(line), _LONGEST_LINE) for line in lines if line)
    return graphviz.nohtml("\\n".join(line.replace("\\", "\\\\").replace("&", "&amp;") for line in shown))


def _draws(node: Node) -> bool:
    """A loop or a branch does if some node inside it does."""
    if graphs := subgraphs_of(node):
        return any(_draws(inner) for graph in graphs for inner in graph.nodes)
    return bool(node.op and node.op.is_random)


def _draw_subgraphs(picture: graphviz.Digraph, node: Node, target: str, node_attrs: Mapping[str, str]) -> None:
    """A dashed box for each graph that a node holds, with a dashed edge from each of its outputs to the node."""
    for number, graph in enumerate(subgraphs_of(node)):
        assert node.op is not None
        identifier = {inner: f"{target}_{number}_{index}" for index, inner in enumerate(post_order(graph.outputs))}
        with picture.subgraph(name=f"cluster_{target}_{number}") as box:
            box.attr(label=_label(f"{node.name}: {_SUBGRAPHS[node.op.name][number]}"), style="dashed", fontsize="11")
            for inner, name in identifier.items():
                box.node(name, **_appearance(inner) | dict(node_attrs))
                box.edges((identifier[source], name) for source, _ in inner.inputs)
                _draw_subgraphs(box, inner, name, node_attrs)
        for source, _ in graph.outputs:
            picture.edge(identifier[source], target, style="dashed")


def _appearance(node: Node) -> dict[str, str]:
    if node.op is None:
        return _VARIABLE | {"label": _label(str(node.name))}
    settings = [f"{key}={text}" for key, text in (node.attrs or {}).items() if not is_annotation(key)]
    settings = [] if subgraphs_of(node) else settings  # They only say how it is wired, which the picture shows.
    style = _RANDOM if _draws(node) else _LOSS if node.op.is_loss else _OPERATOR
    return style | {"label": _label(str(node.name), node.op.name + " (random)" * _draws(node), *settings)}


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Sequence[int]] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> graphviz.Digraph:
    """The graph as a picture, which a notebook shows inline and whose `render()` writes a file.

    Random nodes are orange octagons, and a loop's body is a dashed box.
    Given the `shape` or `dtype` of enough variables, each edge shows its own.
    `node_attrs` are Graphviz attributes for every node.
    """
    try:
        import graphviz
    except ImportError:
        raise MissingExtraError("plot_network needs the graphviz package: pip install 'mxsample[viz]'") from None
    nodes = _nodes_of(symbol)
    shapes = _shapes(nodes, shape)
    check_names(dtype or {}, symbol.list_inputs())
    dtypes = None if dtype is None else infer_graph_dtypes(nodes, variable_dtypes(nodes, dtype), complete=True)
    if repeated := [name for name, count in Counter(str(node.name) for node in nodes).items() if count > 1]:
        message = f"There are multiple variables with the same name in your graph: {', '.join(repeated):.500}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)

    hidden = _weights(nodes) - {node for node, _ in symbol._entries} if hide_weights else set()
    identifier = {node: f"n{number}" for number, node in enumerate(nodes) if node not in hidden}
    font = {"fontname": "Helvetica", "fontsize": "11"}
    picture = graphviz.Digraph(
        graphviz.escape(_printable(title)),
        filename=f"{title}.gv",
        format=save_format,
        node_attr=font | {"style": "filled"},
        edge_attr=font | {"fontsize": "10", "color": "#666666"},
    )

    def connect(entry: Entry, target: str) -> None:
        node, slot = entry
        parts = [
            f"[{slot}]" * (len(visible_outputs(node)) > 1),
            _shape_text(shapes[node][slot]),
            str(dtypes[node][slot]) if dtypes else "",
        ]
        picture.edge(identifier[node], target, label="".join(f" {part}" for part in parts if part))

    for node in identifier:
        picture.node(identifier[node], **_appearance(node) | dict(node_attrs or {}))
        _draw_subgraphs(picture, node, identifier[node], node_attrs or {})
        for entry in node.inputs:
            if entry.node in identifier:
                connect(entry, identifier[node])
    for number, entry in enumerate(symbol._entries):
        picture.node(f"output{number}", _label(output_name(entry)), shape="plaintext", style="")
        connect(entry, f"output{number}")
    return picture


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Sequence[int]] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print a row for each node, with its shapes, its number of weights and its inputs. A * marks a random node.

    `positions` are the right edges of the four columns, in characters or as shares of `line_length`. A weight that
    several nodes share counts for the first. Without the `shape` of enough variables, counts are "?".
    """
    nodes = _nodes_of(symbol)
    shapes, weights = _shapes(nodes, shape), _weights(nodes)
    edges = [0, *(int(edge * line_length if positions[-1] <= 1 else edge) for edge in positions)]
    if len(positions) != 4 or any(left >= right for left, right in itertools.pairwise(edges)):
        raise ArgumentError(f"positions is {positions}, but must be four rising column edges")

    def print_row(*columns: Sequence[str]) -> None:
        widths = [right - left for left, right in itertools.pairwise(edges)]
        for cells in itertools.zip_longest(*columns, fillvalue=""):
            texts = zip(map(_printable, cells), widths, strict=True)
            print("".join(_shortened(text, width - 1).ljust(width) for text, width in texts).rstrip())

    def count(variables: set[Node]) -> str:
        sizes = [shapes[variable][0] for variable in variables]
        return str(sum(map(math.prod, sizes))) if all(map(is_known, sizes)) else "?"

    print("_" * line_length)
    print_row(["Layer (type)"], ["Output Shape"], ["Param #"], ["Previous Layer"])
    print("=" * line_length)
    uncounted = set(weights)
    for node in nodes:
        if node not in weights:
            own = {source for source, _ in node.inputs if source in uncounted}
            uncounted -= own
            kind = "(null)" if node.op is None else f"({node.op.name})"
            print_row(
                [f"{'*' * _draws(node)}{node.name}{kind}"],
                [_shape_text(shapes[node][slot]) for _, slot in visible_outputs(node)],
                [count(own)],
                [str(source.name) for source, _ in node.inputs if source not in weights],
            )
    print("=" * line_length)
    print(f"Total params: {count(weights)}")
    print("_" * line_length)
