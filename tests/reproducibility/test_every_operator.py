"""What every random operator owes to seeds, keys and threads, on the examples that it declares."""

import numpy as np
import pytest

import mxsample as mx
from mxsample.engine.caches import clear_all
from mxsample.engine.cpu import parallel
from mxsample.engine.generator import generator
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case

pytestmark = pytest.mark.parametrize("op", [op for op in operators() if op.is_random], ids=lambda op: op.name)


def rows_depend_on_each_other(case):
    if getattr(case.params, "replace", True):
        return case.op.name in ("_shuffle", "_random_permutation", "_random_sobol")
    return case.op.name.startswith("_npi_choice") or case.arrays[case.names[0]].ndim == 1


def cases_of(op):
    cases = [Case(op, example, mx.cpu(), is_train=True) for example in op.examples]
    return [case for case in cases if "key" not in case.arrays]


def with_key(case, key):
    return case.run_kernel({**case.arrays, "key": key})


def keys(seed, count):
    return mx.random.split(mx.random.key(seed), count).asnumpy()


def test_a_key_takes_the_place_of_the_generator(op):
    for case in cases_of(op):
        generator.seed(case.seed)
        ticket = np.array([generator.take()], np.uint64).view(np.uint32)
        np.testing.assert_equal(with_key(case, ticket), case.run_kernel(case.arrays))


def test_other_keys_give_other_draws(op):
    # A loop or a branch draws only if its body does, and the bodies of their examples do not.
    draws = "subgraphs" not in op.param_named
    assert any(len({with_key(case, key)[0].tobytes() for key in keys(0, 8)}) > 1 for case in cases_of(op)) == draws


def test_a_row_depends_on_no_key_but_its_own(op):
    for case in cases_of(op):
        if not case.outputs[0].ndim:
            continue
        rows = len(case.outputs[0])
        if rows > 1 and rows_depend_on_each_other(case):
            with pytest.raises(mx.MXNetError, match="one key"):
                with_key(case, keys(0, rows))
            continue
        first, second, odd = keys(0, rows), keys(1, rows), np.arange(rows) % 2 == 1
        mixed = with_key(case, np.where(odd[:, None], first, second))[0]
        np.testing.assert_array_equal(mixed[odd], with_key(case, first)[0][odd])
        np.testing.assert_array_equal(mixed[~odd], with_key(case, second)[0][~odd])
        np.testing.assert_array_equal(mixed[0], with_key(case, second[0])[0][0])


@pytest.fixture
def threads(monkeypatch):
    """Sets the number of threads, and has even the smallest call cut into parts for them."""
    monkeypatch.setattr(parallel, "THREADING_THRESHOLD_NS", 0)
    monkeypatch.setattr(parallel, "_SHORTEST_PART_NS", 1)
    before = mx.get_num_threads()
    yield lambda count: (mx.set_num_threads(count), clear_all())
    mx.set_num_threads(before)
    clear_all()


def test_threads_change_nothing(op, threads):
    results = []
    for count in (1, 2, 5):
        threads(count)
        results.append([case.outputs for case in cases_of(op)])
    np.testing.assert_equal(results[1:], results[:-1])
