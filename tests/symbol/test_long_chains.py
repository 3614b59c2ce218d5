import copy
import pickle
import sys

import numpy as np
import pytest

from mxsample import sym


def chain(length):
    node = sym.var("x")
    for _ in range(length):
        node = sym.relu(node)
    return node + sym.var("y")


def zigzag(length):
    """Each link is inferred backwards from the one after it, and then forwards into a side branch."""
    variables = [sym.var(f"v{index}") for index in range(length)]
    links = [sym.relu(left) + right for left, right in zip(variables, [*variables[1:], sym.var("y")], strict=True)]
    return sym.Group([*links[::2], *links[1::2]])


def fan(length):
    shared = sym.var("y")
    return sym.add_n(*(sym.var(f"v{index}") * shared for index in range(length)))


def exercise(build, length, tmp_path):
    graph = build(length)
    assert set(graph.infer_shape(y=(2, 3))[0]) == {(2, 3)}
    assert set(graph.infer_type(y="float64")[0]) == {np.float64}
    graph.save(tmp_path / "chain.json")
    for other in (sym.load(tmp_path / "chain.json"), copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert len(other.get_internals()) > length


def test_a_chain_of_100_000_nodes_meets_no_recursion_limit(tmp_path):
    exercise(chain, 100_000, tmp_path)


@pytest.mark.parametrize("build", [chain, zigzag, fan])
def test_the_work_grows_linearly(build, tmp_path):
    def lines_run(length):
        count = 0

        def trace(frame, event, argument):
            nonlocal count
            count += 1
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            exercise(build, length, tmp_path)
        finally:
            sys.settrace(previous)
        return count

    assert lines_run(400) < 4.4 * lines_run(100)
