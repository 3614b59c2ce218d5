"""Block: a part of a model, which owns parameters and other blocks."""

from __future__ import annotations

import contextlib
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import DTypeLike

from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentTypeError
from mxsample.gluon.naming import NameScope
from mxsample.gluon.parameter import Contexts, Parameter
from mxsample.gluon.parameter_dict import ParameterDict, load_arrays, save_arrays
from mxsample.gluon.summary import summarize
from mxsample.gluon.utils import HookHandle
from mxsample.initializer import without_roles
from mxsample.ndarray import NDArray
from mxsample.ndarray.files import PathLike
from mxsample.ndarray.ndarray import numpy_class

Hook = Callable[..., Any]
_CONTAINERS = (list, tuple, dict)


class Block:
    """A subclass defines `forward`. The blocks and parameters that it keeps as attributes become its own.

    `prefix` starts the names of its parameters. With `params`, another block's, it shares those that are there.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._scope = NameScope(prefix, params, self._alias())
        self._children: dict[str, Block] = {}
        self._reg_params = self.params._paths
        """Its parameters by the names of their attributes."""
        self._forward_pre_hooks: dict[HookHandle, Hook] = {}
        self._forward_hooks: dict[HookHandle, Hook] = {}

    def _alias(self) -> str:
        """What automatic prefixes call this kind of block."""
        return type(self).__name__.lower()

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Block | Parameter):
            self._forget_attribute(name, replacement=value)
        if isinstance(value, Block | Parameter) and "_scope" not in vars(self):
            raise ArgumentTypeError(
                f"{type(self).__name__}.__init__ must call super().__init__() before it sets {name}"
            )
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._reg_params[name] = value
            value._full_name = value._full_name or self.prefix + name
            self.params.setdefault(value._full_name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._forget_attribute(name, replacement=None)
        super().__delattr__(name)

    def _forget_attribute(self, name: str, replacement: Any) -> None:
        """Give up what an attribute held. A replacement of the same kind keeps its place in the order."""
        if old := self._reg_params.get(name):
            self.params.pop(str(old._full_name), None)
        if not isinstance(replacement, Parameter):
            self._reg_params.pop(name, None)
        if not isinstance(replacement, Block):
            self._children.pop(name, None)

    def __repr__(self) -> str:
        children = "".join(f"\n({name}): {child}" for name, child in self._children.items())
        contents = self._described() or (children and textwrap.indent(children, "  ") + "\n")
        return f"{type(self).__name__}({contents})"

    def _described(self) -> str:
        """What a layer shows of its settings."""
        return ""

    # The tree

    @property
    def prefix(self) -> str:
        return self._scope.prefix

    @property
    def name(self) -> str:
        return self.prefix.removesuffix("_")

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without its children's."""
        return self._scope.params

    _params, _prefix = params, prefix  # Programs written for MXNet reach for these.

    def name_scope(self) -> contextlib.AbstractContextManager[None]:
        """A `with` block in which new blocks get this block's prefix in front of their own."""
        return self._scope.entered()

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Own a block that is not an attribute, such as one in a list."""
        if not isinstance(block, Block):
            raise ArgumentTypeError(f"a child is {block!r:.100}, but must be a Block: nn.Lambda wraps a function")
        self._children[str(len(self._children)) if name is None else name] = block

    def _blocks_by_path(self, path: str = "") -> Iterator[tuple[str, Block]]:
        """This block and all under it, each with the path of attributes that leads to it."""
        yield path, self
        for name, child in self._children.items():
            yield from child._blocks_by_path(f"{path}{name}.")

    def _collect_params_with_prefix(self) -> dict[str, Parameter]:
        """The parameters by path. One that is shared has several."""
        return {
            path + name: param for path, block in self._blocks_by_path() for name, param in block._own_by_path().items()
        }

    def _own_by_path(self) -> dict[str, Parameter]:
        attributes = set(self._reg_params.values())
        others = {name.removeprefix(self.params.prefix): p for name, p in self.params.items() if p not in attributes}
        return others | self._reg_params

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of this block and of all under it, or those whose name or path `select` matches."""
        collected, seen = ParameterDict(self.params.prefix), set()
        for block_path, block in self._blocks_by_path():
            block._warn_of_strays()
            for attribute, param in block._own_by_path().items():
                path, name = block_path + attribute, param._full_name or param.name
                if select is None or re.match(select, name) or re.match(select, path):
                    collected._paths[path] = param
                    if param not in seen:  # A copy of a block has the names of the original.
                        collected[path if name in collected.keys() else name] = param  # noqa: SIM118
                        seen.add(param)
        return collected

    def _warn_of_strays(self) -> None:
        for name, value in vars(self).items():
            if name[0] != "_" and isinstance(value, _CONTAINERS):
                blocks = [
                    item for item in (value.values() if isinstance(value, dict) else value) if isinstance(item, Block)
                ]
                if blocks and not set(blocks) <= {block for _, block in self._blocks_by_path()}:
                    message = f"{type(self).__name__}.{name} holds blocks that it does not own: use register_child"
                    warnings.warn(message, stacklevel=3)

    def share_parameters(self, shared: Mapping[str, Parameter] | None) -> Self:
        """Use another block's `collect_params()` in the place of the parameters that have the same paths."""
        by_path = {**(shared or {}), **getattr(shared, "_paths", {})}
        by_path = {name.removeprefix(getattr(shared, "prefix", "")): p for name, p in by_path.items()} | by_path
        places = [
            (block, name, by_path.get(path + name))
            for path, block in self._blocks_by_path()
            for name in block._reg_params
        ]
        for block, name, param in places:
            if param is not None:
                setattr(block, name, param)
        if unused := set(by_path.values()) - {param for _, _, param in places}:
            warnings.warn(f"nothing has the path of {', '.join(sorted(p.name for p in unused))}", stacklevel=2)
        return self

    def apply(self, fn: Callable[[Block], Any]) -> Self:
        """Call `fn` on every block under this one, and then on this one."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    # All parameters at once

    def initialize(self, *args: Any, **kwargs: Any) -> None:
        """`initialize(init=Uniform(), ctx=None, verbose=False, force_reinit=False)` of `collect_params()`."""
        self.collect_params().initialize(*args, **kwargs)

    def zero_grad(self) -> None:
        self.collect_params().zero_grad()

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter, such as `grad_req` or `lr_mult`."""
        self.collect_params().setattr(name, value)

    def reset_ctx(self, ctx: Contexts = None, *, device: Contexts = None) -> None:
        """Move every parameter to another device."""
        self.collect_params().reset_ctx(ctx or device)

    reset_device = reset_ctx

    def cast(self, dtype: DTypeLike) -> None:
        """Change the dtype of every parameter."""
        for child in self._children.values():
            child.cast(dtype)
        for param in self._own_by_path().values():
            param.cast(dtype)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Compile each HybridBlock under this block. MXNet's options are accepted, and ignored."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    # Files

    def save_parameters(self, filename: PathLike, deduplicate: bool = False) -> None:
        """Save the parameters by path. With `deduplicate`, one that is shared is saved under its last path alone."""
        params = self._collect_params_with_prefix()
        if deduplicate:
            params = {path: param for param, path in {param: path for path, param in params.items()}.items()}
        save_arrays(filename, {path: param.data() for path, param in params.items()})

    def save_params(self, filename: PathLike) -> None:
        """Save the parameters by name, less this block's prefix. `save_parameters` needs no name scopes."""
        self.collect_params().save(filename, self.prefix)

    def load_parameters(self, filename: PathLike, *args: Any, **kwargs: Any) -> None:
        """`load_dict` of a file from `save_parameters`, `save_params` or `export`."""
        self.load_dict(nd.load(filename), *args, **kwargs, filename=filename)

    load_params = load_parameters

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
        *,
        device: Contexts = None,
        filename: PathLike | None = None,
    ) -> None:
        """Take the parameters' values from arrays that are keyed by path or by name. A refusal changes nothing.

        With `cast_dtype` the dtypes may differ, and `dtype_source`, "current" or "saved", says which wins.
        """
        arrays = without_roles(param_dict)
        for path, block in self._blocks_by_path():
            block._translate_saved(path, arrays)
        names = dict(self.collect_params())
        shortened = {name.removeprefix(self.prefix): param for name, param in names.items()}
        params = max(self._collect_params_with_prefix(), shortened, names, key=lambda keyed: len(keyed.keys() & arrays))
        load_arrays(params, arrays, filename, ctx or device, allow_missing, ignore_extra, cast_dtype, dtype_source)

    def _translate_saved(self, path: str, arrays: dict[str, NDArray]) -> None:
        """Bring this block's arrays to the form that we save, if a version of MXNet saves them in another."""

    # Calling

    def register_forward_pre_hook(self, hook: Hook) -> HookHandle:
        """Have `hook(block, inputs)` called before each call."""
        return HookHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Hook) -> HookHandle:
        """Have `hook(block, inputs, output)` called after each call."""
        return HookHandle(self._forward_hooks, hook)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        output = self._call_between_hooks(args, kwargs)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def _call_between_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._settle_parameters(args)
        return self.forward(*args, **kwargs)

    def _settle_parameters(self, args: tuple[Any, ...]) -> None:
        """Settle the shapes that these inputs decide, and let 2.0's blocks have `mx.np` parameters in any mode."""
        is_numpy = args and getattr(args[0], "_has_scalars", False)
        for param in self._reg_params.values():
            if param._deferred:
                if not param._has_shape:
                    self.infer_shape(*args)
                if param._has_shape:
                    param._finish_deferred_init()
            if is_numpy and param._data and not param._data[0]._has_scalars:
                for array in (param._data[0].grad, param._data[0]):
                    if array is not None:
                        array.__class__ = numpy_class()

    def infer_shape(self, *args: Any) -> None:
        """Set the `shape` of the block's own parameters from its first inputs. A subclass may define it."""

    if TYPE_CHECKING:
        forward: Any
    else:

        def forward(self, *args: Any) -> Any:
            raise NotImplementedError(f"{type(self).__name__} must define forward")

    def summary(self, *inputs: Any) -> None:
        """Call the block, and print the shape of each layer's output and its number of parameters."""
        print(summarize(self, inputs))
