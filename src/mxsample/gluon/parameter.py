"""A parameter: an array that is learned, with its gradient, and the way to give it first values."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mxsample import initializer
from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.engine.context import Context, current_context
from mxsample.engine.dtypes import as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, UnsupportedError
from mxsample.engine.scope import out_of_scope
from mxsample.named import check_choice
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.creation import context_or_current
from mxsample.ndarray.modes import is_np_array, is_np_shape
from mxsample.ndarray.ndarray import check_dense, numpy_class
from mxsample.ndarray.tracing import traced_by
from mxsample.ndarray.trees import as_list

Contexts = Context | Sequence[Context] | None


class DeferredInitializationError(MXNetError):
    """A parameter was read before the first call of its block had settled its shape."""


def one_context(ctx: Contexts, device: Contexts = None) -> Context | None:
    """The context that `ctx`, or 2.0's `device`, gives alone or in a list."""
    given = ctx or device
    contexts = {context_or_current(each) for each in as_list(given)}
    if len(contexts) > 1:
        raise UnsupportedError(out_of_scope(f"A parameter on several devices, {given},"))
    return contexts.pop() if given else None


def array_class() -> type[NDArray]:
    """The class of the arrays that Gluon makes in the present mode."""
    return numpy_class() if is_np_array() else NDArray


class Parameter:
    """An array that a Trainer updates. A length of 0 or -1 in `shape` is unknown until the block's first call.

    `init` is its own initializer, which wins over the block's. `lr_mult` and `wd_mult` multiply the optimiser's rate
    and weight decay.
    """

    def __init__(
        self,
        name: str = "weight",
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        check_dense(stype)
        check_dense(grad_stype)
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._full_name: str | None = None
        """Its key in `collect_params()`, once a block owns it."""
        self._data: list[NDArray] = []
        """Its array, once it has one. Programs written for MXNet reach for `_data[0]`."""
        self._deferred: tuple[Any, Any, Context] | None = None
        self._shape: tuple[int, ...] | None = None
        self._dtype, self._allow_deferred_init, self._differentiable = dtype, allow_deferred_init, differentiable
        self._var: sym.Symbol | None = None
        self.grad_req, self.shape = grad_req, shape

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={as_dtype(self._dtype)})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._attach_grad()  # A copy of an array has no gradient.

    @property
    def shape(self) -> Any:
        """Setting it fills in the lengths that were unknown."""
        return self._shape and tuple(length or -int(is_np_shape()) for length in self._shape)

    @shape.setter
    def shape(self, shape: Any) -> None:
        if shape is not None:
            merged = self._merged_shape(shape)
            self._shape, self._var = merged, self._var if merged == self._shape else None

    def _merged_shape(self, shape: Any) -> tuple[int, ...]:
        given = tuple(max(0, int(length)) for length in (shape if np.ndim(shape) else (shape,)))
        known = given if self._shape is None else self._shape
        if len(known) != len(given) or any(a and b and a != b for a, b in zip(known, given, strict=True)):
            raise ArgumentError(f"parameter {self.name!r} has shape {self.shape}, which does not fit {shape}")
        return tuple(map(max, known, given))

    @property
    def _has_shape(self) -> bool:
        return self._shape is not None and 0 not in self._shape

    @property
    def dtype(self) -> Any:
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        self.cast(dtype)

    @property
    def grad_req(self) -> str:
        """ "write" or "add", as in `attach_grad`, or "null" for a parameter that is not learned."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: str) -> None:
        check_choice("grad_req", request, "write", "add", "null")
        request = request if self._differentiable else "null"
        if request != getattr(self, "_grad_req", None):
            self._grad_req = request
            self._attach_grad()

    def _attach_grad(self) -> None:
        for array in self._data:
            array.attach_grad(self._grad_req)

    def _adopt(self, array: NDArray) -> None:
        """Make `array`, which nothing else holds, the parameter's."""
        self.shape, self._deferred = array.shape, None
        self._data[:] = [array]
        if as_dtype(self._dtype) != array.dtype:
            self._dtype, self._var = array.dtype, None
        self._attach_grad()

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
        *,
        device: Contexts = None,
    ) -> None:
        """Fill the array with `init`, else with its own initializer, else with `default_init`, else with `Uniform()`.

        If the shape is not known yet, that happens in the block's first call.
        """
        if self._data and not force_reinit:
            warnings.warn(f"{self.name!r} is initialized already: pass force_reinit=True to do it again", stacklevel=2)
            return
        if not (self._has_shape or self._allow_deferred_init):
            raise ArgumentError(
                f"parameter {self.name!r} has shape {self.shape}: give all of it, or allow_deferred_init"
            )
        default = initializer.create(default_init or "uniform")
        self._deferred = (init or self.init or default, default, one_context(ctx, device) or current_context())
        if self._has_shape:
            self._finish_deferred_init()

    def _finish_deferred_init(self) -> None:
        if self._deferred is None:
            return
        if not self._has_shape:
            raise DeferredInitializationError(
                f"parameter {self.name!r} has shape {self.shape}, and so no values yet: call its block once, "
                "or give the missing lengths, as with in_units"
            )
        init, default, ctx = self._deferred
        with traced_by(None), autograd.pause():
            array = array_class()._front._zeros(shape=self._shape, dtype=self._dtype, ctx=ctx)
            caller = default if isinstance(default, initializer.Initializer) else initializer.Initializer()
            caller(initializer.InitDesc(self.name, {"__init__": init}), array)
            self._adopt(array)

    def data(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """The array itself."""
        if not self._data:
            if self._deferred is None:
                raise MXNetError(f"parameter {self.name!r} has no values: call initialize() on the outermost block")
            self._finish_deferred_init()
        array = self._data[0]
        if (ctx or device or array._spec.ctx) is not array._spec.ctx:
            raise ArgumentError(f"parameter {self.name!r} is on {array.context}, and not on {ctx or device}")
        return array

    def grad(self, ctx: Context | None = None, *, device: Context | None = None) -> NDArray:
        """The buffer into which backward puts the gradient."""
        if self._grad_req == "null":
            raise MXNetError(f"parameter {self.name!r} has no gradient, since its grad_req is 'null'")
        return self.data(ctx or device).grad

    @property
    def _grad(self) -> list[NDArray] | None:
        return [self.grad()] if self._data and self._grad_req != "null" else None

    def list_data(self) -> list[NDArray]:
        return [self.data()]

    def list_grad(self) -> list[NDArray]:
        return [self.grad()]

    def list_ctx(self) -> list[Context]:
        return [self._deferred[2] if self._deferred else self.data().context]

    list_device = list_ctx

    def set_data(self, data: Any) -> None:
        """Copy values into the array. They settle the shape, if it was not known."""
        if not hasattr(data, "shape"):
            raise ArgumentTypeError(f"set_data takes an array, and not a {type(data).__name__}")
        self.shape = tuple(data.shape)
        if self._deferred:
            self._deferred = (initializer.Constant(data), None, self._deferred[2])
            self._finish_deferred_init()
        else:
            self.data()[...] = data

    def zero_grad(self) -> None:
        for gradient in self._grad or ():
            gradient[...] = 0

    def cast(self, dtype: DTypeLike) -> None:
        """Change the dtype of the array and of its gradient."""
        for array in self._data:
            with autograd.pause():
                self._adopt(array.astype(dtype))
        self._dtype, self._var = as_dtype(dtype).type, None

    def reset_ctx(self, ctx: Contexts = None, *, device: Contexts = None) -> None:
        """Move the array to another device."""
        target = one_context(ctx, device) or current_context()
        if self._deferred:
            self._deferred = (*self._deferred[:2], target)
        elif self.data().context is not target:
            with autograd.pause():
                self._adopt(self.data().copyto(target))

    reset_device = reset_ctx

    def var(self) -> sym.Symbol:
        """The variable that stands for it in graphs."""
        if self._var is None:
            name, shape, dtype = self._full_name or self.name, self.shape, self._dtype
            self._var = sym.var(name, shape=shape, dtype=dtype, lr_mult=self.lr_mult, wd_mult=self.wd_mult)
        return self._var.as_np_ndarray() if is_np_array() else self._var


class Constant(Parameter):
    """A parameter that keeps the value it is given: `Constant(name, value)`, or in 2.0 `Constant(value)`."""

    def __init__(self, name: Any = "const", value: Any = None) -> None:
        name, value = ("const", name) if value is None else (name, value)
        self.value = value if isinstance(value, NDArray) else nd.array(value)._as_class(array_class())
        init = initializer.Constant(self.value)
        super().__init__(name, "null", self.value.shape, self.value.dtype, init=init, differentiable=False)
