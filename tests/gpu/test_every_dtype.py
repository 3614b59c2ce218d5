"""Every kernel compiles for sm_90 in each dtype. The other tests run them, but have the time for only some dtypes."""

import numpy as np
import pytest
from gpu.devices import offline_only
from index_reference import array

from mxsample import nd
from mxsample.engine.dtypes import BOOL, FLOAT32, FLOATS, INT32, INT64, UINT8
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu import compiler
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case

pytestmark = offline_only


@pytest.fixture
def compile_new_kernels(monkeypatch):
    """From now on a kernel that is new to this process is compiled at once, and for the device only."""
    from gpu.standin.library import compile_for_sm90

    translate = compiler.Launch.__init__

    def translate_and_compile(launch, *arguments):
        translate(launch, *arguments)
        # The last option leaves out the slowest optimisations.
        binary = compile_for_sm90(compiler.PRELUDE + launch.source, (*compiler.OPTIONS, "-Ofc=mid"))
        assert binary.startswith(b"\x7fELF") and launch.name.encode() in binary

    return lambda: monkeypatch.setattr(compiler.Launch, "__init__", translate_and_compile)


def is_accepted(case, arrays):
    """Whether the operator takes these dtypes. If it does, its gpu compute function runs."""
    try:
        case.prepared(arrays)
    except MXNetError:
        return False
    return True


@pytest.mark.parametrize("op", operators(), ids=lambda op: op.name)
def test_operator(op, gpu, compile_new_kernels):
    cases = [Case(op, example, gpu, is_train=True) for example in op.examples]
    compile_new_kernels()
    for case in cases:
        keywords, reals = case.keywords, [name for name, values in case.arrays.items() if values.dtype == FLOAT32]
        accepted = [is_accepted(case, case.arrays)]
        for dtype in (*FLOATS, *(INT32, INT64, UINT8, BOOL) * (case is cases[0])):
            case.keywords = keywords | ({"dtype": dtype} if "dtype" in op.param_named else {})
            retyped = {name: case.arrays[name].astype(dtype) for name in reals if dtype in FLOATS}
            accepted.append(is_accepted(case, case.arrays | retyped))
        assert accepted[0] and (any(accepted[1:]) or "dtype" in keywords)


@pytest.mark.parametrize(("real", "index"), [("float16", "int64"), ("float32", "float64"), ("float64", "int32")])
@pytest.mark.parametrize("name", ["data", "logits"])
def test_each_shape_of_index_draw(gpu, compile_new_kernels, monkeypatch, name, real, index):
    launched = set()
    compile_new_kernels()
    monkeypatch.setattr(compiler.Launch, "__call__", lambda launch, *arguments: launched.add(launch.name))
    with gpu:
        for classes, draws in [(8, 1), (300, 1), (300, 300), (70_000, 1), (70_000, 300)]:
            nd.random.categorical(**{name: array(np.ones(classes, real))}, shape=draws, get_prob=True, dtype=index)
        wide = {name: array(np.ones(70_000, real))}
        nd.random.categorical(**wide, shape=9, top_p=0.5, replace=False, get_prob=True, dtype=index)
    kernels = "draw_narrow draw_wide draw_many coarsen survey_spans find_rules first_heat _later_heat conditional_logs"
    assert launched >= {f"mxsample_{kernel}" for kernel in kernels.split()}
