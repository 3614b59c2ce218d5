"""Every deterministic operator against MXNet 1.9.1, forward and backward. `make test-mxnet` runs it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from differential.dice import Dice
from differential.matrix_cases import MAKERS
from differential.observe import observe

import mxsample as mx
from mxsample.engine.registry import get_op, operators

pytestmark = pytest.mark.skipif("MXNET_PYTHON" not in os.environ, reason="needs MXNet: run `make test-mxnet`")


CASES = 24
WRONG_IN_MXNET = {
    "gradients": {
        "_npi_rarctan2_scalar": "is that of arctan2 with its operands exchanged",
        "_npi_std": "is zero",
        "_npi_var": "is zero",
        "_npi_where_lscalar": "is that of the other branch",
        "'out_grad'": "of SoftmaxOutput does not follow the head gradient",
        "'output_mean_var'": "of LayerNorm ignores the head gradients of the mean and the deviation",
        "'selu'": "uses the result where it needs the input",
    },
    "inferred": {
        "Concat": "counts an unknown length as 0",
        "_npi_concatenate": "counts an unknown length as 0",
        "_npi_where(": "takes the condition's shape for the result's",
    },
}
"""By a part of the call's text. The contract tests hold ours to finite differences and to the results' shapes."""


def saved_graph(name, number):
    """MXNet runs the file that we write, so that the comparison tests the file too."""
    inputs, attributes = MAKERS[name](Dice(name, number))
    variables = [mx.sym.var(f"x{index}") for index in range(len(inputs))]
    return getattr(mx.sym.op, name)(*variables, **attributes).tojson()


@pytest.fixture(scope="module")
def mxnet(tmp_path_factory):
    path = tmp_path_factory.mktemp("mxnet") / "results.json"
    path.write_text(json.dumps({name: [saved_graph(name, number) for number in range(CASES)] for name in MAKERS}))
    # MXNet's oneDNN kernels refuse or mishandle shapes that its own kernels take.
    settings = {"MXNET_MKLDNN_ENABLED": "0", "MXNET_ENGINE_TYPE": "NaiveEngine", "OMP_NUM_THREADS": "1"}
    command = [os.environ["MXNET_PYTHON"], "-m", "differential.observe", path]
    subprocess.run(command, cwd=Path(__file__).parents[1], env=os.environ | settings, check=True)
    return json.loads(path.read_text())


def assert_same(ours, theirs, message):
    assert [(a["dtype"], a["shape"]) for a in ours] == [(a["dtype"], a["shape"]) for a in theirs], message
    for a, b in zip(ours, theirs, strict=True):
        # MXNet keeps many attributes and constants in float32, whatever the dtype.
        tolerance = {"float16": 2e-3, "float32": 2e-5}.get(a["dtype"], 3e-6)
        np.testing.assert_allclose(a["values"], b["values"], rtol=tolerance, atol=tolerance, err_msg=message)


def knows_as_much(ours, theirs):
    if not theirs or not ours or len(ours) != len(theirs):
        return not theirs
    return all(b in (a, 0, -1) for a, b in zip(ours, theirs, strict=True))


@pytest.mark.parametrize("name", MAKERS)
def test_operator(mxnet, name):
    results = mxnet["results"][name]
    for number, theirs in enumerate(results):
        ours = observe(mx, name, number, saved_graph(name, number))
        assert ours["call"] == theirs["call"]
        assert "in operator" not in theirs.get("refusal", "")[:20], "MXNet cannot parse the attributes"
        parts = theirs.keys() - {part for part, calls in WRONG_IN_MXNET.items() for c in calls if c in ours["call"]}
        for part in parts & {"outputs", "inputs", "gradients"}:
            assert part in ours, ours
            assert_same(ours[part], theirs[part], f"{part} of case {number}, {ours['call']}")
        if "inferred" in parts:
            for shapes in zip(ours["inferred"], theirs["inferred"], strict=True):
                assert all(map(knows_as_much, *shapes)), (ours["call"], shapes)
    assert sum("outputs" in theirs for theirs in results) >= CASES // 2, results[-1].get("refusal")


def test_every_shared_operator_has_cases(mxnet):
    shared = [op for op in operators() if {op.name, *op.aliases} & set(mxnet["operators"])]
    deterministic = {op for op in shared if not op.is_random and not op.name.startswith("_backward")}
    # MXNet gives the first three names to other parameters or to `nd`'s operators, and has the last only in place.
    others = {get_op(name) for name in ("_npi_pad", "_npi_rint", "_npi_take", "_scatter_set_nd")}
    assert deterministic - others - set(map(get_op, MAKERS)) == set()
