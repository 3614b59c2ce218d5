"""Parameters by name, and their files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mxsample import ndarray as nd
from mxsample.engine.context import current_context
from mxsample.engine.dtypes import as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.gluon.parameter import Constant, Contexts, Parameter, array_class, one_context
from mxsample.initializer import without_roles
from mxsample.named import check_choice
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.files import PathLike, write_params


class ParameterDict(dict[str, Parameter]):
    """Parameters by their full names, such as "dense0_weight".

    A block's also answers to 2.0's keys, which are paths of attributes such as "encoder.0.weight".
    """

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self.prefix, self._shared = prefix, shared
        self._paths: dict[str, Parameter] = {}

    def __missing__(self, path: str) -> Parameter:
        return self._paths[path]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._paths

    def __repr__(self) -> str:
        return "\n".join([f"{self.prefix} (".lstrip(), *(f"  {param}" for param in self.values()), ")"])

    @property
    def _params(self) -> dict[str, Parameter]:
        """Programs written for MXNet reach for this."""
        return self

    def _existing(self, name: str) -> Parameter | None:
        full_name = self.prefix + name
        param = dict.get(self, full_name) or dict.get(self._shared or {}, full_name)
        return param and self.setdefault(full_name, param)

    def _add(self, param: Parameter) -> Parameter:
        param._full_name = param.name
        return self.setdefault(param.name, param)

    def get(self, name: str, **kwargs: Any) -> Parameter:  # type: ignore[override]
        """The parameter named `prefix + name`, from here or from the shared dict, or else a new one of `kwargs`."""
        param = self._existing(name) or (None if kwargs else self._paths.get(name))
        if param is None:
            return self._add(Parameter(self.prefix + name, **kwargs))
        if as_dtype(kwargs.get("dtype") or param.dtype) != as_dtype(param.dtype):
            raise ArgumentError(f"{param} cannot be shared with one of dtype {kwargs['dtype']}")
        param.shape, param.init = kwargs.get("shape"), param.init or kwargs.get("init")
        return param

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """As `get`, for a Constant."""
        param = self._existing(name)
        if param is None and value is None:
            raise ArgumentError(f"there is no constant {self.prefix + name!r}: give its value")
        if param is None:
            return self._add(Constant(self.prefix + name, value))
        if not isinstance(param, Constant) or not (value is None or np.array_equal(nd.array(value), param.value)):
            raise ArgumentError(f"{param} exists already, and is not a constant of this value")
        return param

    def update(self, other: Mapping[str, Parameter]) -> None:  # type: ignore[override]
        """Add the parameters of another dict."""
        for name in self.keys() & other.keys():
            if self[name] is not other[name]:
                raise ArgumentError(f"two different parameters are named {name!r}: give their blocks other prefixes")
        super().update(other)

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
        *,
        device: Contexts = None,
    ) -> None:
        """Initialize every parameter. `init` serves those that have no initializer of their own."""
        for param in self.values():
            param.initialize(None, ctx or device, init, force_reinit)

    def zero_grad(self) -> None:
        for param in self.values():
            param.zero_grad()

    def reset_ctx(self, ctx: Contexts = None, *, device: Contexts = None) -> None:
        for param in self.values():
            param.reset_ctx(ctx or device)

    def list_ctx(self) -> list[Any]:
        return list(dict.fromkeys(ctx for param in self.values() for ctx in param.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter, such as `grad_req` or `lr_mult`."""
        for param in self.values():
            setattr(param, name, value)

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        """Save the arrays under their full names, less `strip_prefix`."""
        for name in self:
            if not name.startswith(strip_prefix):
                raise ArgumentError(f"{name!r} does not start with {strip_prefix!r}: use the block's save_parameters")
        save_arrays(filename, {name.removeprefix(strip_prefix): param.data() for name, param in self.items()})

    def load(self, filename: PathLike, *args: Any, **kwargs: Any) -> None:
        """`load_dict` of a file."""
        self.load_dict(nd.load(filename), *args, **kwargs, filename=filename)  # type: ignore[misc]

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: PathLike | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Take values from arrays whose names, after `restore_prefix`, are the parameters'."""
        arrays = {restore_prefix + name: array for name, array in without_roles(param_dict).items()}
        load_arrays(self, arrays, filename, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)


def save_arrays(filename: PathLike, arrays: Mapping[str, NDArray]) -> None:
    """MXNet reads only files of the mode that it is in, which for `mx.np` arrays is NumPy's."""
    write_params(filename, arrays, numpy_arrays=any(array._has_scalars for array in arrays.values()))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + f" and {len(names) - 5} more" * (len(names) > 5)


def load_arrays(
    params: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    filename: PathLike | None,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Give each parameter the array of its name, or of one of its names. A refusal changes no parameter."""
    check_choice("dtype_source", dtype_source, "current", "saved")
    found, target = {param: arrays[name] for name, param in params.items() if name in arrays}, one_context(ctx)
    try:
        if not allow_missing and (missing := [name for name, param in params.items() if param not in found]):
            raise ArgumentError(f"it lacks {_listed(missing)}: pass allow_missing=True to load the rest")
        if not ignore_extra and (extra := [name for name in arrays if name not in params]):
            raise ArgumentError(f"there is no parameter for {_listed(extra)}: pass ignore_extra=True to load the rest")
        for param, array in found.items():
            param._merged_shape(array.shape)
            if as_dtype(param.dtype) != array.dtype and not cast_dtype:
                raise ArgumentTypeError(f"{param} was saved as {as_dtype(array.dtype)}: pass cast_dtype=True")
    except MXNetError as error:
        raise error.within(f"cannot load {filename or 'the dict'}") from None
    with autograd.pause():
        for param, array in found.items():
            dtype = array.dtype if dtype_source == "saved" else as_dtype(param.dtype).type
            place = target or (param.list_ctx()[0] if param._data or param._deferred else current_context())
            if param._data and (param.data().dtype, param.data().context) == (dtype, place):
                param.set_data(array)
            else:
                param._adopt(array.astype(dtype).as_in_context(place)._as_class(array_class()))
