"""SymbolBlock: a graph as a block."""

from collections.abc import Mapping, Sequence
from typing import Any

from mxsample import symbol as sym
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import post_order
from mxsample.gluon.graphs import evaluated
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.parameter import Contexts, Parameter
from mxsample.ndarray import NDArray
from mxsample.ndarray.files import PathLike
from mxsample.ndarray.trees import leaves_of
from mxsample.symbol import Symbol
from mxsample.symbol.compose import single_entry
from mxsample.symbol.inference import declared_dtype, declared_shape
from mxsample.symbol.nodes import copy_graph


class SymbolBlock(HybridBlock):
    """Computes the symbols `outputs` from the variables `inputs`. Its other variables are its parameters.

    Those that `params` has are shared with it. The block is compiled, hybridized or not.
    """

    _active = True

    def __init__(
        self,
        outputs: Symbol | Sequence[Symbol],
        inputs: Symbol | Sequence[Symbol],
        params: Mapping[str, Parameter] | None = None,
    ) -> None:
        super().__init__(prefix="")
        self._graph = sym.Group([output.as_nd_ndarray() for output in leaves_of(outputs, Symbol)])
        nodes = [node for group in leaves_of(inputs, Symbol) for node, _ in group._entries]
        if not nodes or any(node.op for node in nodes):
            raise ArgumentError("the inputs of a SymbolBlock must be one variable or more")
        self._inputs = [str(node.name) for node in nodes]
        shared = {param.var().name: param for param in (params or {}).values()}
        states = set(self._graph.list_auxiliary_states())
        for node in post_order(self._graph._entries):
            name = str(node.name)
            if node.op is None and name not in self._inputs and name not in self._reg_params:
                param = shared.get(name) or self.params.get(
                    name,
                    shape=_with_zeros(declared_shape(node, zero_is_unknown=True)),
                    dtype=declared_dtype(node) or "float32",
                    init=(node.attrs or {}).get("__init__") or _conventional_init(name),
                    allow_deferred_init=True,
                    differentiable=name not in states,
                )
                self.params[name] = self._reg_params[name] = param

    @staticmethod
    def imports(
        symbol_file: PathLike,
        input_names: str | Sequence[str],
        param_file: PathLike | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        *,
        device: Contexts = None,
    ) -> "SymbolBlock":
        """The block that `export` saved, here or in MXNet."""
        graph, names = sym.load(symbol_file), [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(graph, [sym.var(name) for name in names])
        if param_file is not None:
            block.load_parameters(param_file, ctx or device, allow_missing, ignore_extra, True, "saved")
        return block

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Nothing to do."""

    def hybrid_forward(self, F: Any, /, *args: Any, **params: Any) -> Any:
        given = leaves_of(args, Symbol if F is sym else NDArray)
        if len(given) != len(self._inputs):
            raise ArgumentTypeError(f"the block takes the arrays {self._inputs}, but got {len(given)}")
        named = params | dict(zip(self._inputs, given, strict=True))
        if F is sym:
            outputs = list(
                type(given[0])(copy_graph(self._graph._entries, {k: single_entry(k, v) for k, v in named.items()}))
            )
        else:
            outputs = evaluated(self._graph, given[0], named)
        return outputs[0] if len(outputs) == 1 else outputs


def _with_zeros(shape: Any) -> Any:
    return shape and [length or 0 for length in shape]


def _conventional_init(name: str) -> str | None:
    return "zeros" if name.endswith(("bias", "beta", "mean")) else "ones" if name.endswith(("gamma", "var")) else None
