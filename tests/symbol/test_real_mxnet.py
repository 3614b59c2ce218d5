"""Graphs go to MXNet 1.9.1 and come from it. This runs only where MXNET_PYTHON names a Python that has it."""

import json
import os
import sys

import numpy as np
import pytest
from graph_exchange import COMPOSED_IN_MXNET, DETERMINISTIC, GRAPHS
from processes import ROOT, output_of, start_python

SCRIPT = ROOT / "tests" / "graph_exchange.py"
PYTHONS = {"mxsample": sys.executable, "mxnet": os.environ.get("MXNET_PYTHON")}
pytestmark = pytest.mark.skipif(PYTHONS["mxnet"] is None, reason="MXNET_PYTHON is not set")


@pytest.fixture(scope="module", params=[("mxsample", "mxnet"), ("mxnet", "mxsample")], ids=" to ".join)
def exchanged(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    for library, role in zip(request.param, ("write", "read"), strict=True):
        output_of(start_python(SCRIPT, library, role, folder, python=PYTHONS[library]))
    return [json.loads((folder / f"{role}.json").read_text()) for role in ("write", "read")]


@pytest.mark.parametrize("name", GRAPHS)
def test_the_reader_computes_what_the_writer_did(name, exchanged):
    written, read = (results[name] for results in exchanged)
    assert isinstance(written, list), written
    if name in COMPOSED_IN_MXNET and str(read).startswith("mxnet:"):
        assert "is not registered" in read
        return
    assert isinstance(read, list), read
    assert [(y["shape"], y["dtype"]) for y in read] == [(y["shape"], y["dtype"]) for y in written]
    for found, expected in zip(read, written, strict=True) if name in DETERMINISTIC else ():
        np.testing.assert_allclose(found["values"], expected["values"], rtol=1e-5, atol=1e-6)
