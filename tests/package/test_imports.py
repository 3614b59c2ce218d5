import ast
import os
from pathlib import Path

import networkx
import pytest
from processes import ROOT, run_source

LAYERS = ["engine", "ops", "ndarray", "symbol", "api"]


def modules_imported(source):
    """Each of the package's names that the source imports, as its parts after "mxsample"."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [tuple(name.split(".")[1:]) for name in names if name.partition(".")[0] == "mxsample"]


def layers_imported(source):
    """A module of the package that is in no other layer is in `api`, and so is the package's root."""
    return {parts[0] if parts and parts[0] in LAYERS else "api" for parts in modules_imported(source)}


@pytest.fixture(scope="module")
def sibling_imports():
    """A graph with an edge wherever anything in one subpackage imports from another of the same parent."""
    root = ROOT / "src" / "mxsample"
    folders = [(Path(folder), names) for folder, _, names in os.walk(root, followlinks=True)]
    files = {f / name: f.relative_to(root).parts for f, names in folders for name in names if name.endswith(".py")}
    packages, graph = set(files.values()), networkx.DiGraph()
    for path, own in files.items():
        for other in modules_imported(path.read_text()):
            depth = len(os.path.commonprefix([own, other])) + 1  # noqa: RUF071 (they are tuples)
            if depth <= min(len(own), len(other)) and other[:depth] in packages:
                graph.add_edge(".".join(own[:depth]), ".".join(other[:depth]))
    return graph


def test_no_subpackages_import_each_other(sibling_imports):
    assert sibling_imports.has_edge("engine.cpu", "engine.kernels")
    assert list(networkx.simple_cycles(sibling_imports)) == []


def test_tensor_operators_know_nothing_of_samplers(sibling_imports):
    assert sibling_imports.has_edge("ops.tensor", "ops.math")
    assert not networkx.has_path(sibling_imports, "ops.tensor", "ops.random")


def test_the_reader_sees_every_form_of_import():
    source = "import mxsample.ops.tensor\nfrom mxsample import symbol, random\ndef f(): from mxsample.engine import x"
    assert layers_imported(source) == {"ops", "symbol", "api", "engine"}


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    upward = {path: layers_imported(path.read_text()) & later for path in (ROOT / layer).rglob("*.py")}
    assert upward
    assert {path: layers for path, layers in upward.items() if layers} == {}


def test_import_compiles_nothing_and_loads_no_extra(tmp_path):
    source = """
        import sys
        import mxsample as mx
        mx.nd.random.normal, mx.sym.random.normal, mx.np.random.normal, mx.npx.random.bernoulli, mx.random.key
        mx.default_rng(0)
        print(*sys.modules)
    """
    loaded = {name.partition(".")[0] for name in run_source(source, MXSAMPLE_CACHE_DIR=tmp_path).split()}
    assert "mxsample" in loaded
    assert not loaded & {
        "numba",
        "llvmlite",
        "cupy",
        "cupyx",
        "dask",
        "distributed",
        "graphviz",
        "scipy",
        "torch",
        "transformers",
    }
    assert not list(tmp_path.iterdir())


def test_a_missing_dask_is_named():
    source = """
        import sys
        sys.modules["dask"] = None
        import mxsample as mx
        try:
            mx.distributed
        except ImportError as error:
            print(error)
    """
    assert "needs Dask: pip install" in run_source(source)
