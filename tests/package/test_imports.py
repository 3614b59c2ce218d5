import ast

import pytest
from processes import ROOT, run_source

LAYERS = ["engine", "ops", "ndarray", "symbol", "api"]


def layers_imported(source):
    """A module of the package that is in no other layer is in `api`, and so is the package's root."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    parts = [[*name.split("."), ""] for name in names]
    return {part[1] if part[1] in LAYERS else "api" for part in parts if part[0] == "mxsample"}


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
