"""The compiled copy between strided views, against NumPy's."""

import numpy as np
import pytest
from processes import run_source
from tiers import compiled

import mxsample as mx
from mxsample import nd
from mxsample.engine.cpu import copying


def random_view(rng, shape, dtype):
    """An array of this shape whose axes are permuted, cut, stepped and reversed; and the memory under it."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 1, 1, 2, -1], len(shape))
    order = order if rng.random() < 0.4 else np.arange(len(shape))
    memory = rng.integers(0, 99, [shape[a] * abs(steps[a]) + rng.choice([0, 0, 3]) for a in order]).astype(dtype)
    key = tuple(slice(None, None, step) for step in steps), tuple(map(slice, shape))
    return lambda of=memory: of.transpose(np.argsort(order))[key[0]][key[1]], memory


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_any_copy_is_numpys(monkeypatch, dtype):
    monkeypatch.setattr(copying, "LARGE", 2)
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.choice([1, 2, 3, 5, 8, 12, 20, 32, 70], rng.integers(1, 4)).tolist()
        source = random_view(rng, [1 if rng.random() < 0.1 else length for length in shape], dtype)[0]()
        target, memory = random_view(rng, shape, dtype)
        target(expected := memory.copy())[...] = source
        with compiled():
            copying.copy_into(target(), source)
        np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda np, a: np.concatenate([a, a[:, :5], a], 1),
        lambda np, a: np.stack([a, -a], 1),
        lambda np, a: np.stack([a, -a], 2),
        lambda np, a: np.roll(a, (3, -700, 1), (0, 1, 0)),
        lambda np, a: np.roll(a, 9),
        lambda np, a: np.tril(a, 3) - 2 * np.triu(a, -500),
        lambda np, a: np.pad(a, ((300, 0), (1, 200)), constant_values=7),
        lambda np, a: np.repeat(a.T[::-1], 2, 1),
    ],
)
def test_large_moves_are_numpys(call):
    data = np.arange(401 * 333, dtype=np.float32).reshape(401, 333)
    with compiled():
        np.testing.assert_array_equal(call(mx.np, nd.array(data).as_np_ndarray()).asnumpy(), call(np, data))


def test_openblas_is_told_to_let_its_threads_sleep():
    source = """
        import ctypes, os, numpy as np
        matrix = np.ones((300, 300))
        before = (matrix @ matrix).sum()
        import mxsample as mx
        mx.nd.ones(1)
        library = ctypes.CDLL(np._core._multiarray_umath.__file__)
        assert (matrix @ matrix).sum() == before and "OPENBLAS_THREAD_TIMEOUT" not in os.environ
        print(getattr(library, "openblas_thread_timeout", lambda: "another BLAS")())
    """
    if (timeout := run_source(source, OPENBLAS_NUM_THREADS="2").strip()) == "another BLAS":
        pytest.skip("NumPy does not use OpenBLAS here")
    assert timeout == "18"
