"""The functions of `mx.np` that CuPy computes must take what NumPy takes, and refuse what it refuses."""

import pytest
from gpu.compare import same_on_both, same_refusal

from mxsample import np

CALLS = {
    "isin of a list": lambda x: np.isin(x, [1]),
    "isin": lambda x: np.isin(x, x[0]),
    "interp of a number": lambda x: np.interp(1.5, x[0], [2, 4, 8]),
    "interp": lambda x: np.interp(x / 3, x[0], x[1]),
    "searchsorted": lambda x: [np.searchsorted(x[0], 1.5), np.searchsorted([1, 4], x)],
    "quantiles": lambda x: [np.percentile(x, [10, 55]), np.quantile(x, 0.3, method="weibull"), np.median(x, 1)],
    "unique": lambda x: np.unique(x // 2, return_counts=True),
    "histogram": lambda x: np.histogram(x, [0, 2, 9]),
    "digitize": lambda x: np.digitize(x, [1, 3]),
    "insert": lambda x: np.insert(x, 1, 7, axis=1),
    "delete": lambda x: np.delete(x, [0], axis=1),
    "select": lambda x: np.select([x > 3, x < 1], [x, 7]),
    "polyval": lambda x: np.polyval([1, 2], x),
    "convolve": lambda x: np.convolve(x[0], [1, 1]),
    "divmod": lambda x: np.divmod(x * 1e9 + 1, 0.1),
    "cross": lambda x: np.cross(x, [1, 0, 0]),
    "isclose": lambda x: np.isclose(x, 2),
}


def block():
    return np.arange(6).reshape(2, 3)


@pytest.mark.parametrize("name", CALLS)
def test_results(name):
    same_on_both(lambda: CALLS[name](block()))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.take_along_axis(x, np.array([[3], [0]], "int64"), 1),
        lambda x: np.delete(x, np.array([5], "int64"), 1),
        lambda x: np.choose(np.array([0, 2, 1], "int64"), x),
        lambda x: np.percentile(x, 101),
    ],
)
def test_refusals(call):
    same_refusal(lambda: call(block()))
