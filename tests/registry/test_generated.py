"""The stubs and the operator reference follow the registry, and the stubs serve a user's program."""

import importlib
import re

import pytest
from processes import ROOT, output_of, start_python

PROGRAM = """
import mxsample as mx
from mxsample import nd, sym

probs = nd.softmax(nd.ones((2, 3)), temperature=0.5)
action, log_prob = nd.random.multinomial(probs, get_prob=True)
x = sym.var("x")
reveal_type(probs.sum(axis=1).exp())  # NDArray
reveal_type(nd.random.normal(0, probs, shape=(2,), dtype="float64"))  # NDArray
reveal_type(mx.random.uniform(shape=3))  # NDArray
reveal_type(sym.FullyConnected(x, num_hidden=3).tanh())  # Symbol
reveal_type(sym.random.gamma(x, 2))  # Symbol
reveal_type(sym.np.random.normal(size=3))  # NumpySymbol
reveal_type(mx.np.random.beta(1, 2, size=3))  # ndarray
reveal_type(mx.npx.random.uniform_n(batch_shape=(2,)))  # ndarray
reveal_type(mx.npx.softmax(mx.np.ones(3)))  # ndarray
mx.npx.set_np(mx.np.zeros(3, mx.np.float32).sum() < mx.np.pi)
mx.npx.savez("arrays.npz", mx.np.linalg.norm(mx.np.arange(3)), mx.np.array([1], ctx=mx.npx.cpu()))
nd.save("arrays", [nd.maximum(probs, 0), nd.from_dlpack(probs), probs[0].reshape(-1, 1) * 2])
nd.op.registered_later(probs)
nd.softmax(probs, axis="last")  # error
nd.softmax(probs, temprature=2)  # error
nd.sofmax(probs)  # error
nd.random.normal(shape="large")  # error
mx.np.random.normale()  # error
sym.exp(probs)  # error
"""


def test_the_generated_files_are_current():
    # In a process of its own, which no test has registered anything in.
    output_of(start_python("-m", "tools.generate", "--check", cwd=ROOT))


def test_mypy_understands_a_users_program(tmp_path):
    (tmp_path / "mxsample").symlink_to(ROOT / "src" / "mxsample")
    (tmp_path / "program.py").write_text(PROGRAM)
    options = ["--config-file", ROOT / "pyproject.toml", "--follow-imports=silent"]
    with start_python("-m", "mypy", *options, "program.py", cwd=tmp_path) as process:
        report = "".join(process.communicate())
    found = {int(line): "error" for line in re.findall(r"program\.py:(\d+): error", report)}
    found |= {int(line): name for line, name in re.findall(r'program\.py:(\d+): note: Revealed .*\b(\w+)"', report)}
    expected = {number: line.split("# ")[1] for number, line in enumerate(PROGRAM.split("\n"), 1) if "# " in line}
    assert found == expected, report


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("visualization", "print_summary"),
        *((f"contrib.{kind}", "rand_zipfian") for kind in ("ndarray", "symbol")),
        *((f"{kind}.linalg", "gemm2") for kind in ("ndarray", "symbol")),
    ],
)
def test_mxnets_dotted_names_can_be_imported(module, name):
    assert callable(getattr(importlib.import_module(f"mxsample.{module}"), name))
