import numpy as np
import pytest
from exact import assert_independent, assert_uniform
from scipy.stats import qmc

import mxsample as mx
from mxsample import nd


@pytest.mark.parametrize(("d", "start", "n"), [(21201, 0, 4), (70, 0, 1024), (300, 2**19 - 64, 128)])
def test_without_scrambling_the_points_are_scipys(d, start, n):
    engine = qmc.Sobol(d, scramble=False)
    expected = (engine.fast_forward(start) if start else engine).random(n)
    np.testing.assert_array_equal(mx.np.random.sobol(n, d, False, start, "float64").asnumpy(), expected)


def test_every_direction_is_scipys():
    engine = qmc.Sobol(21201, scramble=False, bits=32)
    for bit in range(32):  # The Gray code of this number has that one bit.
        point = nd.random.sobol(1, 21201, False, 2 ** (bit + 1) - 1, "float64").asnumpy()
        np.testing.assert_array_equal(point[0] * 2**32, engine._sv[:, bit])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scrambled_points_keep_their_strata(dtype):
    points = nd.random.sobol(4096, 9, start=8192, dtype=dtype).asnumpy().astype(np.float64)
    assert points.min() > 0 and points.max() < 1
    np.testing.assert_array_equal(np.sort(np.floor(points * 4096), 0).T, [np.arange(4096)] * 9)
    for bits in range(13):
        cells = np.floor(points[:, 0] * 2**bits) * 4096 + np.floor(points[:, 1] * 2 ** (12 - bits))
        assert np.unique(cells).size == 4096


def test_each_scrambled_point_is_uniform_and_the_scramble_is_more_than_a_shift():
    points = np.array([nd.random.sobol(3, 2, dtype="float64").asnumpy() for _ in range(4000)])
    for coordinate in points.reshape(4000, -1).T:
        assert_uniform(coordinate)
    assert_independent(points[:, 2, 0], points[:, 2, 1])
    assert_independent(points[:, 0, 0] * 2 % 1, points[:, 1, 0] * 2 % 1)


def test_a_key_continues_a_sequence():
    key = mx.random.key(3)
    whole = mx.sym.random.sobol(200, 5, key=mx.sym.var("key")).eval(key=key)[0].asnumpy()
    np.testing.assert_array_equal(nd.random.sobol(130, 5, start=70, key=key).asnumpy(), whole[70:])
    assert nd.random.sobol(0, 5).shape == (0, 5)


@pytest.mark.parametrize(
    ("arguments", "message"), [((1, 21202), "from 1 to 21201"), ((2, 1, True, 2**32 - 1), r"has 2\*\*32 points")]
)
def test_its_limits(arguments, message):
    with pytest.raises(ValueError, match=message):
        nd.random.sobol(*arguments)
