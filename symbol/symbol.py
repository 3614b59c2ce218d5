"""Symbol: the outputs of a graph, with what can be asked of the graph and done with it."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import DTypeLike

from mxsample.engine.context import Context, current_context
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.files import saving
from mxsample.ndarray.tape import is_tracked
from mxsample.ndarray.tracing import active_tracer
from mxsample.ops.random.front import Front
from mxsample.symbol import arguments
from mxsample.symbol.arguments import GradRequests, Inferred, NamedArrays
from mxsample.symbol.compose import function, single_entry
from mxsample.symbol.graph_json import from_json, to_json
from mxsample.symbol.methods import SymbolMethods
from mxsample.symbol.nodes import (
    copy_graph,
    listed_attributes,
    named_graph,
    output_name,
    split_variables,
    stored_attributes,
    visible_outputs,
)
from mxsample.symbol.scopes import checked_attributes

if TYPE_CHECKING:
    from mxsample.ndarray import NDArray
    from mxsample.symbol.executor import Executor
    from mxsample.symbol.numpy.symbol import NumpySymbol


class Symbol(SymbolMethods):
    """One or more outputs of a graph of operators and variables. Make one with `sym.var` and the functions of `sym`."""

    __slots__ = ()
    _is_numpy = False
    _front: ClassVar[Front]
    """The operators, as functions that return symbols of this class."""

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<Symbol {self.name}>"
        return f"<Symbol group [{', '.join(str(node.name) for node, _ in self._entries)}]>"

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Self]:
        return (type(self)((entry,)) for entry in self._entries)

    def __getitem__(self, index: int | str | slice) -> Self:
        """An output by position or by name, or a slice of the outputs."""
        if isinstance(index, str):
            found = [entry for entry in self._entries if output_name(entry) == index]
            if len(found) != 1:
                raise ArgumentError(f"{len(found)} outputs are named {index!r}; they are {self.list_outputs()!r:.500}")
            return type(self)(found)
        if not (isinstance(index, slice) or hasattr(index, "__index__")):
            raise ArgumentTypeError(
                f"the index is {index!r:.200}, but must be an output's position or name, or a slice"
            )
        chosen = self._entries[index if isinstance(index, slice) else slice(index, operator.index(index) + 1 or None)]
        if not chosen:
            raise OutOfRangeError(f"the index is {index}, but the symbol has {len(self)} outputs")
        return type(self)(chosen)

    def __call__(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Self:
        """A copy in which other symbols replace some variables, named by keyword or in `list_inputs` order."""
        if args and kwargs:
            raise ArgumentTypeError("pass the replacements by position or by name, but not both")
        names = self.list_inputs()
        if len(args) > len(names):
            raise ArgumentError(f"there are {len(args)} replacements, but only {len(names)} variables")
        given = kwargs or dict(zip(names, args, strict=False))
        arguments.check_names(given, names)
        replacements = {variable: single_entry(variable, symbol) for variable, symbol in given.items()}
        return type(self)(copy_graph(self._entries, replacements, name))

    def __copy__(self) -> Self:
        return type(self)(copy_graph(self._entries, {}))

    def __deepcopy__(self, memo: Any) -> Self:
        return self.__copy__()

    def __getstate__(self) -> str:
        return self.tojson()

    def __setstate__(self, state: str) -> None:
        self._entries = tuple(from_json(state, "a pickle"))

    def as_np_ndarray(self) -> NumpySymbol:
        """The same outputs, behaving as `mx.np` arrays do."""
        from mxsample.symbol.numpy.symbol import NumpySymbol

        return NumpySymbol(self._entries)

    def as_nd_ndarray(self) -> Symbol:
        return Symbol(self._entries)

    # Names and attributes

    def _sole_node(self) -> Node | None:
        node = self._entries[0].node
        return node if all(entry.node is node for entry in self._entries) else None

    @property
    def name(self) -> str | None:
        """The name of the node, or None for a group of several nodes."""
        node = self._sole_node()
        return None if node is None else node.name

    def attr(self, key: str) -> str | None:
        """One of the node's attributes, or None."""
        node = self._sole_node()
        if node is None:
            return None
        return ({"name": node.name, "op_name": node.op.name if node.op else "null"} | listed_attributes(node)).get(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The attributes of the node of the first output."""
        if recursive:
            raise DeprecationWarning("list_attr(recursive=True) is gone: use attr_dict()")
        return listed_attributes(self._entries[0].node)

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node of the graph that has any, by its name."""
        attributes: dict[str, dict[str, str]] = {}
        for node in post_order(self._entries):
            if node.attrs:
                attributes.setdefault(str(node.name), {}).update(listed_attributes(node))
        return attributes

    def _set_attr(self, **attributes: str) -> None:
        """Annotate the node, for every symbol that shares it."""
        node = self._sole_node()
        if node is None or (node.op and attributes.keys() & node.op.param_named.keys()):
            raise ArgumentError("attributes can be set only on a single node, and its parameters cannot change")
        node.attrs = (node.attrs or {}) | stored_attributes(checked_attributes(attributes))

    # Structure

    def list_arguments(self) -> list[str]:
        """The variables to bind, depth first in order of first use."""
        return [str(node.name) for node in split_variables(post_order(self._entries))[0]]

    def list_auxiliary_states(self) -> list[str]:
        """The variables that an operator changes in place, such as an optimiser's momentum."""
        return [str(node.name) for node in split_variables(post_order(self._entries))[1]]

    def list_inputs(self) -> list[str]:
        """The arguments and the auxiliary states."""
        return [str(node.name) for node in post_order(self._entries) if node.op is None]

    def list_outputs(self) -> list[str]:
        return [output_name(entry) for entry in self._entries]

    def get_internals(self) -> Self:
        """A group of every variable and every operator's outputs."""
        return type(self)([entry for node in post_order(self._entries) for entry in visible_outputs(node)])

    def get_children(self) -> Self | None:
        """A group of the inputs of the outputs' nodes, or None if they have none."""
        children = [entry for node in dict.fromkeys(node for node, _ in self._entries) for entry in node.inputs]
        return type(self)(children) if children else None

    def debug_str(self) -> str:
        """The graph as text, a line for each node."""
        lines = []
        for node in post_order(self._entries):
            items = [*map(output_name, node.inputs), *(f"{key}={text}" for key, text in (node.attrs or {}).items())]
            lines.append(f"{node.name} = {node.op.name if node.op else 'Variable'}({', '.join(items)})")
        return "\n".join([*lines, f"outputs: {', '.join(self.list_outputs())}"])

    # Inference

    def infer_shape(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """The shapes of (arguments, outputs, auxiliary states), given those of some arguments.

        If they do not settle all the others, it warns and returns (None, None, None).
        """
        return self._complete_or_nothing("shape", *arguments.infer_shapes(self._entries, args, kwargs))

    def infer_shape_partial(self, /, *args: Any, **kwargs: Any) -> Inferred:
        """As `infer_shape`, with 0 for an unknown size and () for an unknown shape; in NumPy mode, -1 and None."""
        return arguments.infer_shapes(self._entries, args, kwargs)[0]

    def infer_type(self, /, *args: DTypeLike | None, **kwargs: DTypeLike | None) -> Inferred:
        """The NumPy types of (arguments, outputs, auxiliary states), given those of some arguments.

        If they do not settle all the others, it warns and returns (None, None, None).
        """
        return self._complete_or_nothing("dtype", *arguments.infer_types(self._entries, args, kwargs))

    def infer_type_partial(self, /, *args: DTypeLike | None, **kwargs: DTypeLike | None) -> Inferred:
        """As `infer_type`, with None for each unknown dtype."""
        return arguments.infer_types(self._entries, args, kwargs)[0]

    @staticmethod
    def _complete_or_nothing(what: str, inferred: Inferred, unknown: Sequence[str]) -> Inferred:
        if not unknown:
            return inferred
        warnings.warn(f"cannot infer the {what} of {', '.join(unknown):.500}: pass more of them", stacklevel=3)
        return None, None, None

    # Running

    def bind(
        self,
        ctx: Context,
        args: NamedArrays,
        args_grad: NamedArrays | None = None,
        grad_req: GradRequests = "write",
        aux_states: NamedArrays | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Executor | None = None,
        static_alloc: bool = False,
    ) -> Executor:
        """An executor that runs the graph on the arrays `args`, which it shares, and puts gradients in `args_grad`.

        Arrays and `grad_req` ("write", "add" or "null") come in `list_arguments` order, or by name. The whole graph
        runs on `ctx`. `shared_exec` and `static_alloc` were hints about memory, and are ignored.
        """
        from mxsample.symbol.executor import Executor

        arguments.check_one_context(ctx, group2ctx)
        return Executor(self, ctx, args, args_grad, grad_req, aux_states)

    def simple_bind(
        self,
        /,
        ctx: Context,
        grad_req: GradRequests = "write",
        type_dict: Mapping[str, DTypeLike] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: dict[str, NDArray] | None = None,
        **shapes: Any,
    ) -> Executor:
        """Infer every shape and dtype from those given, allocate the arguments and gradients as zeros, and bind.

        The arguments in `shared_arg_names`, with their gradients, are those of `shared_exec`. The others are taken
        from `shared_buffer` where it has an array that fits, and are added to it.
        """
        args, args_grad, aux_states = arguments.allocate(
            self._entries, ctx, grad_req, shapes, type_dict or {}, stype_dict or {}
        )
        arguments.share(self.list_arguments(), args, args_grad, shared_arg_names or (), shared_exec, shared_buffer)
        return self.bind(ctx, args, args_grad, grad_req, aux_states, group2ctx)

    _bind, _simple_bind = bind, simple_bind

    def eval(self, /, ctx: Context | None = None, **inputs: NDArray) -> list[NDArray]:
        """Run the graph once on the named arrays, and return its outputs. Autograd and `mx.jit` see through it."""
        if tracer := active_tracer():
            return tracer.evaluate(self, ctx, inputs)
        if any(isinstance(array, ArrayBase) and is_tracked(array) for array in inputs.values()):
            from mxsample.symbol.jit.function import jit

            return jit(self.eval)(ctx, **inputs)
        return self.bind(ctx or current_context(), inputs, grad_req="null", aux_states=inputs).forward()

    # Saving

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph in MXNet's JSON format. `remove_amp_cast` is ignored."""
        return to_json(self._entries)

    def save(self, fname: str | os.PathLike[str], remove_amp_cast: bool = True) -> None:
        """Write `tojson()` to a file. If that fails, a file that was there stays as it was."""
        with saving(fname) as file:
            file.write(self.tojson().encode())


def symbol_from_tape(entries: Sequence[Entry]) -> Symbol:
    """The Symbol for a graph that autograd recorded. Its variables are named var0, var1, ..."""
    return Symbol(named_graph(entries))


Symbol._front = Front(Symbol, lambda name: function(name, Symbol), symbolic=True)
