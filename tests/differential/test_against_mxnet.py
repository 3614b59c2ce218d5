"""Every deterministic operator against MXNet 1.9.1, forward and backward. `make test-mxnet` runs it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from differential.cases import MAKERS
from differential.observe import CASES, observe

import mxsample as mx
from mxsample.engine.registry import get_op, operators

pytestmark = pytest.mark.skipif("MXNET_PYTHON" not in os.environ, reason="needs MXNet: run `make test-mxnet`")


@pytest.fixture(scope="module")
def mxnet(tmp_path_factory):
    path = tmp_path_factory.mktemp("mxnet") / "results.json"
    # MXNet's oneDNN kernels refuse or mishandle shapes that its own kernels take.
    environment = {
        **os.environ,
        "MXNET_MKLDNN_ENABLED": "0",
        "MXNET_ENGINE_TYPE": "NaiveEngine",
        "OMP_NUM_THREADS": "1",
    }
    command = [os.environ["MXNET_PYTHON"], "-m", "differential.observe", path]
    subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, check=True)
    return json.loads(path.read_text())


def assert_same(ours, theirs, message):
    assert [(a["dtype"], a["shape"]) for a in ours] == [(a["dtype"], a["shape"]) for a in theirs], message
    for a, b in zip(ours, theirs, strict=True):
        # MXNet keeps many attributes and constants in float32, whatever the dtype.
        tolerance = {"float16": 2e-3, "float32": 2e-5}.get(a["dtype"], 1e-6)
        np.testing.assert_allclose(a["values"], b["values"], rtol=tolerance, atol=tolerance, err_msg=message)


def knows_as_much(ours, theirs):
    return not theirs or (
        ours and len(ours) == len(theirs) and all(b in (a, 0, -1) for a, b in zip(ours, theirs, strict=True))
    )


@pytest.mark.parametrize("name", MAKERS)
def test_operator(mxnet, name):
    compared = 0
    for number, theirs in enumerate(mxnet["results"][name]):
        ours = observe(mx, name, number)
        assert ours["call"] == theirs["call"]
        for part in ("outputs", "inputs", "gradients"):
            if part in theirs:
                assert part in ours, ours
                assert_same(ours[part], theirs[part], f"{part} of case {number}, {ours['call']}")
        if "inferred" in theirs:
            for shapes in zip(ours["inferred"], theirs["inferred"], strict=True):
                assert all(map(knows_as_much, *shapes)), (ours["call"], shapes)
        compared += "outputs" in theirs
    assert compared >= CASES // 2, theirs.get("refusal")


def test_every_shared_operator_has_cases(mxnet):
    covered = set(map(get_op, MAKERS))
    shared = [op for op in operators() if {op.name, *op.aliases} & set(mxnet["operators"])]
    deterministic = [op for op in shared if op.cpu is op.gpu and not op.name.startswith("_backward")]
    assert [op.name for op in deterministic if op not in covered] == []
