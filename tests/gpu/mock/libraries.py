"""NumPy in the place of the libraries that come compiled for a device: cuBLAS, cuSOLVER and Thrust."""

import ctypes
import functools
import math
import sys
import types

import cupy
import cupyx
import numpy as np
from cupy_backends.cuda import libs
from gpu.mock.driver import note, queue

_DTYPES = {0: np.float32, 1: np.float64, 2: np.float16}
"""By cudaDataType."""


def _at(address, shape, dtype):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)


def _launch(name, work):
    if cupy.cuda.get_current_stream().is_capturing():
        raise NotImplementedError(f"{name} cannot be captured")
    queue("launch", name, cupy.cuda.get_current_stream().ptr, work)


def _matrix(address, code, leading, rows, columns, is_transposed=False):
    if is_transposed:
        return _matrix(address, code, leading, columns, rows).T
    assert leading >= max(rows, 1)
    flat = _at(address, [max(leading * (columns - 1) + rows, 0)], _DTYPES[code])
    return np.lib.stride_tricks.as_strided(flat, (rows, columns), (flat.itemsize, leading * flat.itemsize))


def _multiply(flip_a, flip_b, m, n, k, code, leading, addresses):
    """CuPy asks only for plain products, with an alpha of 1 and a beta of 0. `addresses()` gives each (a, b, c)."""

    def work():
        for a, b, c in addresses():
            left, right = _matrix(a, code, leading[0], m, k, flip_a), _matrix(b, code, leading[1], k, n, flip_b)
            with np.errstate(all="ignore"):
                _matrix(c, code, leading[2], m, n)[...] = left @ right

    _launch("gemm", work)


def _gemm(handle, *given):
    a, code, lda, b, _, ldb, _, c, _, ldc = given[6:16]
    _multiply(*given[:5], code, (lda, ldb, ldc), lambda: [(a, b, c)])


def _gemm_strided(handle, *given):
    a, code, lda, step_a, b, _, ldb, step_b, _, c, _, ldc, step_c, count = given[6:20]
    steps = np.array([step_a, step_b, step_c]) * np.dtype(_DTYPES[code]).itemsize
    _multiply(*given[:5], code, (lda, ldb, ldc), lambda: ([a, b, c] + np.arange(count)[:, None] * steps).tolist())


def _gemm_listed(handle, *given):
    a, code, lda, b, _, ldb, _, c, _, ldc, count = given[6:17]
    lists = [_at(address, [count], np.uintp) for address in (a, b, c)]
    _multiply(*given[:5], code, (lda, ldb, ldc), lambda: np.transpose(lists).tolist())


def _gemm_listed_in(code, handle, *given):
    a, lda, b, ldb, beta, c, ldc, count = given[6:]
    _gemm_listed(handle, *given[:6], a, code, lda, b, code, ldb, beta, c, code, ldc, count)


class _Cublas(types.ModuleType):
    CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C = range(3)
    gemmEx, gemmStridedBatchedEx, gemmBatchedEx = map(staticmethod, (_gemm, _gemm_strided, _gemm_listed))
    sgemmBatched, dgemmBatched = (staticmethod(functools.partial(_gemm_listed_in, code)) for code in (0, 1))
    create = destroy = setStream = staticmethod(lambda *arguments: 1)
    getVersion = staticmethod(lambda handle: 130000)

    def __getattr__(self, name):
        if name.startswith("CUBLAS_"):  # They choose an algorithm.
            return 0
        raise AttributeError(f"the mock cuBLAS has no {name}")


def _sort(dtype, data, keys, shape, is_descending):
    assert not is_descending
    _launch("sort", _at(data, shape, dtype).sort)


def _argsort(dtype, order, data, keys, shape, is_descending):
    assert not is_descending
    values, out = _at(data, shape, dtype), _at(order, shape, np.int64)
    _launch("sort", lambda: np.copyto(out, np.argsort(values, kind="stable")))


def _lexsort(dtype, order, keys, count, length):
    _launch("sort", lambda: np.copyto(_at(order, [length], np.int64), np.lexsort(_at(keys, [count, length], dtype))))


def _peek(array):
    """A copy on the host that the driver does not hear of."""
    whole = array.copy()
    return _at(whole.data.ptr, whole.shape, whole.dtype).copy()


def _poke(value):
    array = cupy.empty(np.shape(value), np.asarray(value).dtype)
    _at(array.data.ptr, array.shape, array.dtype)[...] = value
    return array


def _solver(name):
    """A function of cupy.linalg. As there, a failure raises only under `cupyx.errstate`, and otherwise gives NaN."""

    def solve(*arguments, **keywords):
        assert isinstance(arguments[0], cupy.ndarray) and not any(isinstance(x, np.ndarray) for x in arguments)
        hosted = [_peek(x) if isinstance(x, cupy.ndarray) else x for x in arguments]
        _launch(name, list)
        is_strict = cupyx._ufunc_config.get_config_linalg() == "raise"
        if is_strict:
            note("wait", name)
        try:
            results = getattr(np.linalg, name)(*hosted, **keywords)
        except np.linalg.LinAlgError:
            if is_strict or name not in ("cholesky", "inv", "solve"):
                raise
            results = np.full_like(hosted[-1], np.nan)
        return tuple(map(_poke, results)) if isinstance(results, tuple) else _poke(results)

    return solve


def install():
    libs.cublas = sys.modules[f"{libs.__name__}.cublas"] = _Cublas("cublas")
    cupy.cuda.thrust.sort, cupy.cuda.thrust.argsort, cupy.cuda.thrust.lexsort = _sort, _argsort, _lexsort
    for name in "cholesky det eigh eigvalsh inv lstsq matrix_rank pinv qr slogdet solve svd".split():  # noqa: SIM905
        setattr(cupy.linalg, name, _solver(name))
