"""NDArray."""

from __future__ import annotations

import builtins
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.backend import backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import Context
from mxsample.engine.dtypes import as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.inference import normalize_axis
from mxsample.engine.params import CONTEXT, Param
from mxsample.engine.registry import get_op
from mxsample.ndarray import autograd
from mxsample.ndarray.arithmetic import ND, Signs, add_signs, in_place, sign
from mxsample.ndarray.backward import backward
from mxsample.ndarray.base import ArrayBase, detached, view_of, wrap
from mxsample.ndarray.eager import direct_view, function
from mxsample.ndarray.fluent import FluentMethods, add_fluent_methods
from mxsample.ndarray.indexing import get_item, set_item
from mxsample.ndarray.memory import expose
from mxsample.ndarray.pullback import check_has_no_gradient
from mxsample.ndarray.tape import mark, mark_of, place_of
from mxsample.ndarray.tracing import active_tracer, check_readable, traces
from mxsample.ndarray.transfer import copy_to_context
from mxsample.ops.random.front import Front

if TYPE_CHECKING:
    from mxsample.ndarray.numpy.multiarray import ndarray

_CONTEXT = Param("ctx", CONTEXT)
_views: BoundedCache[Callable[[Any], Any]] = BoundedCache(2048)


class NotSupportedForSparseNDArray(UnsupportedError):
    """Sparse arrays are out of scope."""


def check_dense(stype: str | None) -> None:
    if stype not in (None, "default"):
        raise NotSupportedForSparseNDArray(f"stype is {stype!r}, but mxsample has no sparse arrays: use dense ones")


def check_sections(array: ArrayBase, sections: int, axis: int) -> None:
    length = array._spec.shape[normalize_axis(axis, array._spec.ndim)]
    if sections < 1 or length % sections:
        raise ArgumentError(f"split: an axis of length {length} cannot be cut into {sections} equal parts")


def sequence_of(items: tuple[Any, ...]) -> Any:
    """The sequence that a method took either as one argument or spread over its arguments."""
    return items[0] if len(items) == 1 else items


class NDArray(FluentMethods, Signs):
    """An array on one device. Make one with `nd.array`, `nd.zeros`, `nd.random.uniform` and the like."""

    __slots__ = ()
    __array_priority__ = 1000.0  # So that a NumPy array or number on the left defers to the reflected method.
    _front: ClassVar[Front]
    """The operators, as functions that return arrays of this class."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise ArgumentTypeError(f"{type(self).__name__} is not called directly: use array(), zeros() or the like")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def size(self) -> int:
        return self._spec.size

    @property
    def dtype(self) -> Any:
        """NumPy's scalar type, such as `numpy.float32`."""
        return self._spec.dtype.type

    @property
    def context(self) -> Context:
        return self._spec.ctx

    ctx = device = context

    @property
    def stype(self) -> str:
        """Always "default", which means dense."""
        return "default"

    @property
    def writable(self) -> bool:
        return self._spec.ctx.device_type == "gpu" or self._data.flags.writeable

    def __len__(self) -> int:
        if not self._spec.shape:
            raise ArgumentTypeError("a 0-d array has no length")
        return self._spec.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(get_item, itertools.repeat(self), range(len(self)))

    def __repr__(self) -> str:
        return f"\n{self._on_host()}\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if mark_of(self) is None:  # A copy of a variable is a new parameter, and loses nothing.
            check_has_no_gradient(self)
        return _unpickle, (type(self), self._on_host(), self.context)

    # Values

    def _on_host(self) -> np.ndarray:
        check_readable(self)
        data = self._data
        return data if data.__class__ is np.ndarray else backend_of(self._spec.ctx).to_host(data)

    def _only_element(self, wanted: str) -> np.ndarray:
        if self._spec.size != 1:
            raise _NotAScalarError(f"{wanted} needs an array of one element, but the shape is {self.shape}")
        return self._on_host()

    def asnumpy(self) -> np.ndarray:
        """A copy as a NumPy array."""
        data = self._data
        return np.array(self._on_host()) if traces else data.copy() if data.__class__ is np.ndarray else self._on_host()

    def asscalar(self) -> Any:
        """The one element, as a NumPy scalar."""
        data = self._data
        return (
            data[0]
            if self._spec.shape == (1,) and data.__class__ is np.ndarray and not traces
            else self._only_element("asscalar").flat[0]
        )

    def item(self, *index: Any) -> Any:
        """The one element, or the one at a flat or a full index, as a Python number."""
        if index:
            return (self[sequence_of(index)] if np.ndim(sequence_of(index)) else self.reshape(-1)[index]).item()
        return self._only_element("item").item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._on_host().tolist()

    def __float__(self) -> float:
        return float(self._only_element("float()").item())

    def __int__(self) -> int:
        return int(self._only_element("int()").item())

    def __index__(self) -> int:
        if self._spec.shape or self._spec.dtype.kind not in "iu":
            raise ArgumentTypeError(f"only a 0-d array of integers can stand for an int, and not {self._spec}")
        return int(self)

    def __bool__(self) -> bool:
        return self._spec.size > 0 and bool(self._only_element("a truth value").item())

    def __format__(self, specification: str) -> str:
        return format(self._only_element("a format").item(), specification) if specification else str(self)

    def wait_to_read(self) -> None:
        """Wait until the device has computed this array."""
        backend_of(self._spec.ctx).synchronize()

    # Other libraries

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """A copy, unless `copy` is False."""
        if copy is False and self._data.__class__ is not np.ndarray:
            raise ArgumentError(f"an array on {self.context} cannot become a NumPy array without a copy")
        check_has_no_gradient(self)
        return np.array((expose(self) if copy is False else self)._on_host().view(), dtype, copy=copy is not False)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        from mxsample.ndarray.numpy.protocols import numpy_function  # Its package imports this module.

        return numpy_function(self, function, args, kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        from mxsample.ndarray.numpy.protocols import torch_function

        return torch_function(function, args, kwargs or {})

    def _exported(self) -> Any:
        check_readable(self)
        return expose(self)._data

    def __dlpack__(self, **options: Any) -> Any:
        check_readable(self)
        check_has_no_gradient(self)
        # CuPy orders the consumer after the current stream of the current device, which must therefore be the array's.
        return backend_of(self._spec.ctx).guard(self._exported().__dlpack__)(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._data.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface = backend_of(self._spec.ctx).guard(getattr)(self._data, "__cuda_array_interface__")
        check_has_no_gradient(self)
        self._exported()
        return interface

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule that shares this array's memory."""
        return self.detach().__dlpack__()

    to_dlpack_for_write = to_dlpack_for_read

    # Copies and views

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Self:
        """The array in another dtype. With `copy=False` it is the array itself if it has that dtype."""
        dtype = np.float32 if dtype is None else dtype
        return self if not copy and as_dtype(dtype) == self._spec.dtype else self._front.Cast(self, dtype)

    def copy(self) -> Self:
        return self._front._copy(self)

    def copyto(self, other: NDArray | Context) -> Any:
        """Copy into an array of the same shape, in its dtype and on its device, or into a new array on a context."""
        if isinstance(other, Context):
            return copy_to_context(self, other)
        if not isinstance(other, NDArray):
            raise ArgumentTypeError(f"copyto: other is {other!r:.100}, but must be an array or a context")
        if other.shape != self.shape and not other.size == self.size == 1:
            raise ArgumentError(f"copyto: the array has shape {self.shape}, but other has shape {other.shape}")
        other[...] = self
        return other

    def as_in_context(self, context: Context) -> Self:
        """The array itself if it is on `context`, and else a copy there."""
        return self if context is self._spec.ctx else copy_to_context(self, _CONTEXT.parse(context))

    as_in_ctx = to_device = as_in_context

    def tostype(self, stype: str) -> Self:
        """A copy. The only storage type is "default"."""
        check_dense(stype)
        return self.copy()

    def _as_class(self, cls: Any) -> Any:
        if traces and (tracer := active_tracer()):
            return tracer.as_class(self, cls)
        entry, result = place_of(self), view_of(cls, self, self._data)
        result._entry = entry
        return result

    def as_nd_ndarray(self) -> NDArray:
        """An NDArray with this array's memory and its place on the tape."""
        return self._as_class(NDArray)

    def as_np_ndarray(self) -> ndarray:
        """An `mx.np` array with this array's memory and its place on the tape."""
        return self._as_class(numpy_class())

    def _viewed(self, operator: str, *values: Any) -> Self:
        """The result, in this array's memory, of an operator that only reshapes. `values` are its parameters."""
        key = (self._spec, self._has_scalars, operator, values)
        try:
            view = _views[key]
        except KeyError:
            view = _views.put(key, _view(self, operator, values))
        except TypeError:  # A list among the parameters.
            view = _view(self, operator, values)
        return view(self)

    def reshape(self, *codes: Any, shape: Any = None, reverse: bool = False) -> Self:
        """A view in a new shape, which is one sequence or is spread over the arguments. See `nd.reshape` for codes."""
        if (shape is None) == (not codes):
            raise ArgumentTypeError("reshape: give the shape once, as arguments or as shape=")
        return self._viewed("Reshape", codes[0] if len(codes) == 1 else codes or shape, reverse)

    def expand_dims(self, axis: int, inplace: bool = False) -> Self:
        """With a new axis of length 1: a copy, or with `inplace` a view."""
        return self._viewed("expand_dims", axis) if inplace else self._front.expand_dims(self, axis)

    def flatten(self, inplace: bool = False) -> Self:
        """As a matrix that keeps the first axis: a copy, or with `inplace` a view."""
        return self._viewed("Flatten") if inplace else self._front.Flatten(self)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> Self:
        """Without axes of length 1: a copy, or with `inplace` a view."""
        return self._viewed("squeeze", axis) if inplace else self._front.squeeze(self, axis)

    def transpose(self, *order: Any, axes: Any = None, **kwargs: Any) -> Self:
        """A copy with the axes in this order, or reversed."""
        return self._front.transpose(self, sequence_of(order) if order else axes, **kwargs)

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
        """The parts along an axis: a number of equal ones, or those between the given indices."""
        if np.ndim(indices_or_sections):
            return self._front._split_v2(self, (0, *indices_or_sections), axis, squeeze_axis)
        check_sections(self, indices_or_sections, axis)
        return self._front._split_v2(self, (), axis, squeeze_axis, indices_or_sections)

    def slice_assign(self, rhs: Any, begin: Any, end: Any, step: Any = ()) -> Self:
        """Assign an array or a number to the part that `nd.slice` would select, and return this array."""
        self[tuple(itertools.starmap(builtins.slice, itertools.zip_longest(begin, end, step or ())))] = rhs
        return self

    slice_assign_scalar = slice_assign

    @property
    def T(self) -> Self:
        """A copy with the axes reversed, or the array itself if it has fewer than two."""
        return self if self._spec.ndim < 2 else self._front.transpose(self)

    __getitem__ = get_item
    __setitem__ = set_item

    # Gradients

    @property
    def grad(self) -> Any:
        """The gradient buffer that `attach_grad` made, or None if there is none or `grad_req` is "null"."""
        if traces and (tracer := active_tracer()):
            return tracer.gradient_of(self)
        marked = mark_of(self)
        if marked is None or marked.request == "null":
            return None
        gradient = marked.gradient
        return gradient if gradient._has_scalars == self._has_scalars else gradient._as_class(type(self))

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Make this a variable, with a `grad` of zeros that each backward overwrites ("write") or adds to ("add")."""
        check_dense(stype)
        mark(self, self._front._zeros(self._spec.shape, self._spec.ctx, self._spec.dtype), grad_req)

    def detach(self) -> Self:
        """A view through which no gradient flows."""
        if traces and (tracer := active_tracer()):
            return tracer.detach(self)
        return detached(type(self), self)

    def backward(self, out_grad: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
        """`autograd.backward` of this array."""
        (autograd.backward if traces else backward)([self], [out_grad], retain_graph, train_mode)

    # Arithmetic

    def __neg__(self) -> Self:
        return self._front.negative(self)

    def __pos__(self) -> Self:
        return self.copy()

    def __abs__(self) -> Self:
        return self._front.abs(self)

    def __matmul__(self, other: Any) -> Self:
        return self._front._npi_matmul(self, other)

    def __rmatmul__(self, other: Any) -> Self:
        return self._front._npi_matmul(other, self)


class _NotAScalarError(ArgumentError, TypeError):
    """MXNet raises ValueError where NumPy raises TypeError."""


def complete(cls: type[NDArray]) -> None:
    """Give an array class its operators."""
    cls._front = Front(cls, functools.partial(function, cls=cls))
    add_fluent_methods(cls)


def _view(array: NDArray, operator: str, values: tuple[Any, ...]) -> Callable[[Any], Any]:
    params = dict(zip(get_op(operator).param_named, values, strict=False))
    return direct_view(operator, array._front.array_class, array, **params)


@functools.cache
def numpy_class() -> type[ndarray]:
    from mxsample.ndarray.numpy.multiarray import ndarray  # It is a subclass.

    return ndarray


def _unpickle(cls: type[NDArray], data: np.ndarray, ctx: Context) -> NDArray:
    return wrap(cls, backend_of(ctx).from_host(np.array(data, as_dtype(data.dtype))), ctx)


complete(NDArray)
add_signs(NDArray, ND, sign, in_place)
delattr(NDArray, "__ipow__")  # As in MXNet, `x **= 2` makes a new array.
