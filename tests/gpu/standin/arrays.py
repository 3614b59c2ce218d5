"""A strict stand-in for `cupy.ndarray` and CuPy's functions, which keeps its data in NumPy arrays.

It accepts a name or a keyword only if the installed CuPy has it. Like CuPy, it never converts to or from NumPy arrays
implicitly, gives 0-d arrays where NumPy gives scalars, and works only on the current device.
"""

import ast
import functools
import inspect
import operator
import re
import threading
import types

import cupy
import numpy as np


class _State(threading.local):
    device = 0
    stream = 0
    waits = 0
    """How often the host has waited for the device."""


state = _State()


def on_current_device(array):
    assert array._device == state.device, f"the array is on device {array._device}, but {state.device} is current"
    return array._host


def unwrap(value, numpy_allowed=False):
    """An argument as NumPy wants it."""
    if isinstance(value, ndarray):
        return on_current_device(value)
    if isinstance(value, np.ndarray) and not numpy_allowed:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>: CuPy does not take a host array here")
    if type(value) in (list, tuple):
        return type(value)(unwrap(item, numpy_allowed) for item in value)
    return value


def wrap(value, given=()):
    """A result as CuPy gives it. `given` are the arguments, which it may be one of, or a view of."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(wrap(item, given) for item in value)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    arrays = [item for item in given if isinstance(item, ndarray)]
    for array in arrays:
        if array._host is value:
            return array
    owners = [array for array in arrays if value.base is not None and _owner(array._host) is _owner(value)]
    return ndarray(np.asarray(value), owners[0] if owners else None)


def _owner(host):
    return host.base if isinstance(host.base, np.ndarray) else host


@functools.cache
def signature_of(function):
    """The signature of a function or method of CuPy's. Cython puts it in the first line of the docstring."""
    try:
        return inspect.signature(function)
    except ValueError:
        parameters = re.match(r"[\w.]*\((.*)\)", function.__doc__)[1]
    parameters = re.sub(r"(^|, )[\w.]+ (?=\w)", r"\1", parameters)
    definition = ast.parse(f"def function({parameters}): pass")
    arguments = definition.body[0].args
    for argument in (*arguments.args, *arguments.kwonlyargs):
        argument.annotation = None
    arguments.defaults = [ast.Constant(None)] * len(arguments.defaults)
    scope = {}
    exec(ast.unparse(definition), scope)
    return inspect.signature(scope["function"])


def check_call(real, *arguments, **keywords):
    """The arguments by name, if CuPy's function `real` would take them."""
    try:
        return signature_of(real).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"CuPy's {getattr(real, '__name__', real)} does not take these arguments: {error}") from None


def check_copy(target, source):
    """CuPy copies between like arrays by cudaMemcpy, for which an overlap is undefined. NumPy allows for one."""
    is_memcpy = (target.size, target.dtype) == (source.size, source.dtype) and target.flags.forc and source.flags.forc
    if is_memcpy and target.ctypes.data != source.ctypes.data:
        assert not np.may_share_memory(target, source), "CuPy would copy between overlapping arrays by cudaMemcpy"


# CuPy needs the size of their result on the host.
_WAITING = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "compress", "extract"}


def function_like(real, implementation):
    """NumPy's `implementation`, taking only what CuPy's `real` takes."""
    name = implementation.__name__

    def function(*arguments, **keywords):
        named = check_call(real, *arguments, **keywords)
        state.waits += name in _WAITING
        if "a" in named and not isinstance(named["a"], ndarray):
            raise TypeError(f"CuPy's {name} takes an array, not {type(named['a'])}")
        if name == "copyto" and isinstance(named["src"], ndarray):
            check_copy(named["dst"]._host, named["src"]._host)
        if name == "take":  # CuPy has no modes, and wraps.
            keywords["mode"] = "wrap"
        if name in ("sort", "argsort") and named.get("kind") not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        if name == "argsort" and "kind" not in named:
            keywords["kind"] = "stable"
        if name == "einsum" and keywords.keys() - {"dtype", "optimize"}:
            raise TypeError(f"CuPy's einsum does not take {list(keywords)}")
        result = implementation(*unwrap(arguments), **{key: unwrap(value) for key, value in keywords.items()})
        return wrap(result, [*arguments, *keywords.values()])

    return function


class Ufunc:
    """A ufunc of CuPy's has no `where`, and few have methods."""

    METHODS = types.MappingProxyType(
        {"reduce": "add multiply", "accumulate": "add multiply", "reduceat": "add", "at": "add maximum minimum"}
    )

    def __init__(self, real, implementation):
        self.real, self.implementation, self.__name__ = real, implementation, implementation.__name__
        self.nin, self.nout = real.nin, real.nout

    def __call__(self, *arguments, **keywords):
        if keywords.keys() - {"out", "dtype", "casting"}:
            raise TypeError(f"Wrong arguments {list(keywords)} for CuPy's {self.__name__}")
        for value in arguments[: self.nin]:
            if not isinstance(value, ndarray | np.generic | int | float):
                raise TypeError(f"Unsupported type {type(value)} for CuPy's {self.__name__}")
        result = self.implementation(*unwrap(arguments), **{key: unwrap(value) for key, value in keywords.items()})
        return wrap(result, [*arguments, *keywords.values()])

    def __getattr__(self, name):
        if name not in self.METHODS and name != "outer":
            raise AttributeError(name)
        if self.__name__ not in self.METHODS.get(name, self.__name__).split():
            raise NotImplementedError(f"`{self.real.name}.{name}` is not supported yet")
        if name == "at":
            return self._at
        return function_like(getattr(self.real, name), getattr(self.implementation, name))

    def _at(self, array, indices, values):
        if array.dtype.itemsize < 4 and (self.__name__, array.dtype) != ("add", np.float16):
            raise TypeError(f"cupy.{self.__name__}.at does not support {array.dtype}")
        self.implementation.at(unwrap(array), array._index(indices), np.asarray(unwrap(values, True), array.dtype))


@functools.cache
def counterpart(path):
    """The stand-in for a name in CuPy, such as "sum" or "linalg.norm"."""
    real, implementation = (functools.reduce(getattr, path.split("."), module) for module in (cupy, np))
    if real is implementation or not callable(real):
        return real
    if isinstance(real, cupy.ufunc) and isinstance(implementation, np.ufunc):
        return Ufunc(real, implementation)
    return function_like(real, implementation)


class ndarray:
    __slots__ = ("__weakref__", "_device", "_host", "base")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, host, source=None):
        self._host, self._device = host, state.device if source is None else source._device
        self.base = source if source is None or source.base is None else source.base

    shape, dtype, ndim, size, nbytes, itemsize, strides = (
        property(operator.attrgetter(f"_host.{name}"))
        for name in ("shape", "dtype", "ndim", "size", "nbytes", "itemsize", "strides")
    )

    @property
    def flags(self):
        flags = self._host.flags
        return types.SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    @property
    def data(self):
        return types.SimpleNamespace(ptr=self._host.ctypes.data)

    @property
    def device(self):
        return types.SimpleNamespace(id=self._device)

    @property
    def T(self):
        return self.transpose()

    def __repr__(self):
        return f"stand-in {self._host!r}"

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if "out" in keywords:
            (keywords["out"],) = keywords["out"]
        return getattr(counterpart(ufunc.__name__), method)(*inputs, **keywords)

    def __array_function__(self, function, classes, arguments, keywords):
        return counterpart(".".join([*function.__module__.split(".")[1:], function.__name__]))(*arguments, **keywords)

    def __dlpack_device__(self):
        return 2, self._device

    def __dlpack__(self, **keywords):
        raise BufferError("only the stand-in's from_dlpack can read a stand-in array")

    def get(self, *arguments, **keywords):
        named = check_call(cupy.ndarray.get, self, *arguments, **keywords)
        state.waits += 1
        if named.get("out") is None:
            return self._host.copy()
        assert (named["out"].shape, named["out"].dtype) == (self.shape, self.dtype)
        named["out"][...] = self._host
        return named["out"]

    def set(self, host):
        assert isinstance(host, np.ndarray) and (host.shape, host.dtype) == (self.shape, self.dtype)
        self._host[...] = host

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def _index(self, index):
        """The index for NumPy, which refuses an element out of range that CuPy would silently wrap."""
        parts = index if isinstance(index, tuple) else (index,)
        state.waits += any(isinstance(part, ndarray) and part.dtype == bool for part in parts)
        return unwrap(parts, numpy_allowed=True)

    def __getitem__(self, index):
        index = self._index(index)
        result = self._host[index if any(part is Ellipsis for part in index) else (*index, ...)]
        return self._derived(result)

    def __setitem__(self, index, value):
        index, host = self._index(index), on_current_device(self)
        is_basic = not any(isinstance(part, list | np.ndarray) for part in index)
        if is_basic and not isinstance(value, ndarray) and np.ndim(value):
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        if isinstance(value, ndarray) and is_basic:
            check_copy(host[index if any(part is Ellipsis for part in index) else (*index, ...)], value._host)
        elif isinstance(value, ndarray):
            assert not np.may_share_memory(host, value._host), "CuPy scatters in place, in no order"
        host[index] = unwrap(value, numpy_allowed=True)

    def _derived(self, result):
        """A view may be made with any device current, but a copy may not."""
        if result is self._host:
            return self
        if isinstance(result, np.ndarray) and result.base is not None and _owner(result) is _owner(self._host):
            return ndarray(result, self)
        on_current_device(self)
        return wrap(result)


def _define_methods():
    def define(name, real, implementation):
        def view(self, *arguments, **keywords):
            check_call(real, self, *arguments, **keywords)
            return self._derived(implementation(self._host, *arguments, **keywords))

        is_view = name in ("reshape", "ravel", "view", "transpose", "swapaxes", "squeeze")
        setattr(ndarray, name, view if is_view else function_like(real, implementation))

    for name in set(dir(cupy.ndarray)) & set(dir(np.ndarray)) - set(dir(ndarray)):
        if not name.startswith("_") and callable(getattr(cupy.ndarray, name)):
            define(name, getattr(cupy.ndarray, name), getattr(np.ndarray, name))


def _define_operators():
    def define(method, name, arrange):
        def apply(self, *other):
            if other and getattr(other[0], "__array_ufunc__", True) is None:
                return NotImplemented
            return counterpart(name)(*arrange(self, *other))

        setattr(ndarray, f"__{method}__", apply)

    arithmetic = "add:add sub:subtract mul:multiply truediv:true_divide floordiv:floor_divide mod:remainder pow:power"
    bitwise = "and:bitwise_and or:bitwise_or xor:bitwise_xor lshift:left_shift rshift:right_shift matmul:matmul"
    others = "lt:less le:less_equal gt:greater ge:greater_equal eq:equal ne:not_equal"
    for method, name in (pair.split(":") for pair in f"{arithmetic} {bitwise}".split()):
        define(method, name, lambda self, other: (self, other))
        define(f"r{method}", name, lambda self, other: (other, self))
        define(f"i{method}", name, lambda self, other: (self, other, self))
    for method, name in (pair.split(":") for pair in f"{others} neg:negative abs:absolute invert:invert".split()):
        define(method, name, lambda *operands: operands)


_define_methods()
_define_operators()
