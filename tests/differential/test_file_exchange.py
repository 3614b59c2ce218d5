"""Graphs and arrays go to MXNet 1.9.1 and come from it. `make test-mxnet` runs it."""

import json
import os
import sys

import numpy as np
import pytest
from differential.graph_exchange import COMPOSED_IN_MXNET, DETERMINISTIC, GRAPHS
from processes import ROOT, output_of, run_source, start_python

import mxsample as mx

SCRIPT = ROOT / "tests" / "differential" / "graph_exchange.py"
PYTHONS = {"mxsample": sys.executable, "mxnet": os.environ.get("MXNET_PYTHON")}
pytestmark = pytest.mark.skipif(PYTHONS["mxnet"] is None, reason="needs MXNet: run `make test-mxnet`")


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


def layout(graph):
    """A saved graph without the names of its nodes, and without the annotations that neither library reads."""
    nodes = [
        (node["op"], node["inputs"], {key: text for key, text in node.get("attrs", {}).items() if key[:2] != "__"})
        for node in graph["nodes"]
    ]
    return nodes, graph["heads"], [layout(inner) for node in graph["nodes"] for inner in node.get("subgraphs", ())]


def test_loops_and_branches_are_saved_as_mxnet_saves_them(tmp_path):
    for library, python in PYTHONS.items():
        (tmp_path / library).mkdir()
        output_of(
            start_python(SCRIPT, library, "write", tmp_path / library, "foreach", "while_loop", "cond", python=python)
        )
    for name in ("foreach", "while_loop", "cond"):
        ours, theirs = (json.loads((tmp_path / library / f"{name}-symbol.json").read_text()) for library in PYTHONS)
        assert layout(ours) == layout(theirs)


def test_arrays_come_back_from_mxnet_as_they_went(tmp_path):
    dtypes = ("float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool")
    arrays = {f"é {dtype}": mx.nd.arange(6).reshape(2, 1, 3).astype(dtype) for dtype in dtypes}
    mx.nd.save(tmp_path / "dict", arrays)
    mx.nd.save(tmp_path / "list", list(arrays.values()))
    mx.npx.save(tmp_path / "numpy", [mx.np.array(1.5), mx.np.ones((0, 3)), mx.np.arange(3)])
    source = """
        from mxnet import nd, npx
        for name in ("dict", "list"):
            nd.save(f"{name} again", nd.load(name))
        npx.set_np()
        npx.save("numpy again", npx.load("numpy"))
    """
    run_source(source, cwd=tmp_path, python=PYTHONS["mxnet"])
    for name in ("dict", "list", "numpy"):
        assert (tmp_path / f"{name} again").read_bytes() == (tmp_path / name).read_bytes()
