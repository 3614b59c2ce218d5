"""What happens when a function of NumPy or PyTorch is given one of our arrays."""

import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.numpy.fallback import arrays_in, mapped
from mxsample.ndarray.pullback import check_has_no_gradient
from mxsample.ndarray.tape import is_tracked

_SIGNS = {"add", "sub", "mul", "div", "remainder", "pow", "matmul", "__floordiv__", "eq", "ne", "lt", "le", "gt", "ge"}


def numpy_ufunc(array: NDArray, ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    (out, *more) = options.get("out", (array,))
    if method != "__call__" or more or not isinstance(out, NDArray) or options.keys() - {"out"}:
        return _on_the_host(getattr(ufunc, method), inputs, options)
    inputs = tuple(item[()] if item.__class__ is np.ndarray else item for item in inputs)  # 0-d is a number.
    return _ours_or_numpys(ufunc, inputs, {"out": out} if options else {})


def numpy_function(array: NDArray, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """The function of `mx.np` with its name. For an NDArray it is NumPy's own, unless a gradient must pass."""
    if array._has_scalars:
        return _ours_or_numpys(function, args, kwargs)
    if not any(map(is_tracked, arrays_in((args, kwargs)))):
        return _on_the_host(function, args, kwargs)
    args, kwargs = _each_array(NDArray.as_np_ndarray, (args, kwargs))
    return _each_array(NDArray.as_nd_ndarray, _ours_or_numpys(function, args, kwargs))


def torch_function(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """PyTorch's own function, on tensors in the arrays' memory. It would otherwise read them an element at a time."""
    if getattr(function, "__qualname__", "").startswith("Tensor") and function.__name__ in _SIGNS:
        return NotImplemented  # `tensor * array` falls to the array's own method, which can be recorded.
    args, kwargs = _each_array(sys.modules["torch"].from_dlpack, (args, kwargs))
    return function(*args, **kwargs)


def _each_array(change: Callable[[Any], Any], value: Any) -> Any:
    return mapped(lambda item: change(item) if isinstance(item, NDArray) else item, value)


def _ours_or_numpys(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    module = importlib.import_module("mxsample.ndarray.numpy")  # It imports this one.
    namespace = {"numpy": module, "numpy.linalg": module.linalg}.get(getattr(function, "__module__", "numpy"))
    ours: Any = getattr(namespace, function.__name__, function)
    if ours is function or isinstance(kwargs.get("out"), np.ndarray) or (kwargs and not _accepts(ours, args, kwargs)):
        return _on_the_host(function, args, kwargs)
    return ours(*args, **kwargs)


def _accepts(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _on_the_host(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """NumPy's own result. It sees our arrays as read-only, since autograd would miss a change."""

    def read_only(array: NDArray) -> np.ndarray:
        view = array._on_host().view()
        view.flags.writeable = False
        return view

    def own(item: Any) -> Any:
        if item is None or isinstance(item, float | complex) or getattr(item, "dtype", np.dtype(bool)).kind in "fc":
            for array in arrays:  # Only truth values and integers, as from `isnan` and `shape`, lose no gradient.
                check_has_no_gradient(array)
        return item.copy() if isinstance(item, np.ndarray) and not item.flags.writeable else item

    arrays = arrays_in((args, kwargs))
    if not arrays:  # NumPy found them in some other container, such as a deque, and would only call back.
        return getattr(function, "_implementation", function)(*args, **kwargs)
    args, kwargs = _each_array(read_only, (args, kwargs))
    return mapped(own, function(*args, **kwargs))
