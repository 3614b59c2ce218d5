"""Layers, losses, optimisers, initializers, schedules, metrics and data against MXNet 1.9.1."""

import json
import os

import numpy as np
import pytest
from differential import gluon_exchange
from differential.gluon_cases import CASES, plain
from processes import ROOT, output_of, start_python

import mxsample as mx

pytestmark = pytest.mark.skipif("MXNET_PYTHON" not in os.environ, reason="needs MXNet: run `make test-mxnet`")
SETTINGS = {"MXNET_ENGINE_TYPE": "NaiveEngine", "OMP_NUM_THREADS": "1"}


def in_mxnet(*arguments):
    return output_of(start_python(*arguments, python=os.environ["MXNET_PYTHON"], cwd=ROOT / "tests", **SETTINGS))


@pytest.fixture(scope="module")
def mxnet():
    return json.loads(in_mxnet("-m", "differential.gluon_cases").splitlines()[-1])


def assert_same(ours, theirs, place="", tolerance=1e-4):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), place
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{place}/{key}", 2e-2 if key == "roughly" else tolerance)
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), place
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{place}/{index}", tolerance)
    elif isinstance(theirs, float):
        assert np.isclose(ours, theirs, rtol=tolerance, atol=2e-5), (place, ours, theirs)
    else:
        assert ours == theirs, place


@pytest.mark.parametrize("name", CASES)
def test_case(mxnet, name):
    assert not isinstance(mxnet[name], str), mxnet[name]
    assert_same(plain(CASES[name](mx)), mxnet[name])


def test_mxnet_loads_a_traced_graph(tmp_path):
    class Decoder(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = mx.gluon.nn.Dense(4)

        def forward(self, x):
            mean, scale = mx.np.split(self.dense(x[:, -1]), 2, axis=1)
            return mean + mx.np.exp(scale - 30) * mx.np.random.normal(size=mean.shape)

    net = Decoder()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    expected = net(mx.np.ones((3, 2, 5))).tolist()
    graph, params = net.export(tmp_path / "net")
    source = f"""if True:
        import mxnet as mx
        mx.npx.set_np()
        print(mx.gluon.SymbolBlock.imports({graph!r}, "data", {params!r})(mx.np.ones((3, 2, 5))).tolist())"""
    assert_same(expected, json.loads(in_mxnet("-c", source)))


def test_mxnet_loads_our_parameters_and_exported_graphs(tmp_path):
    gluon_exchange.save(mx, tmp_path)
    in_mxnet("-m", "differential.gluon_exchange", "load", tmp_path)
