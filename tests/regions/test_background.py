"""Kernels are compiled beside the program, which goes on in a slower way until they are ready."""

import textwrap

from processes import output_of, run_source, start_python

PROGRAM = """
    import os, sys, time
    import numpy as np
    import mxsample as mx
    from mxsample import nd
    from mxsample.engine.regions import kernels

    x = nd.linspace(0.1, 9, 100)
    first = nd.digamma(x).asnumpy()
    (compilation,) = kernels._flat.values()
"""


def test_a_few_calls_start_no_compiler(tmp_path):
    source = PROGRAM + "    print('numba' in sys.modules)"
    assert run_source(source, MXSAMPLE_CACHE_DIR=tmp_path).split() == ["False"]
    assert not list(tmp_path.iterdir())


def test_the_calling_process_builds_nothing_and_a_forked_child_goes_on(tmp_path):
    source = """
    from mxsample.engine.cpu import pipeline
    pipeline.build = lambda *arguments, **options: os._exit(3)

    def until_compiled():
        for _ in range(30_000):
            if compilation.result is not None:
                break
            assert np.array_equal(nd.digamma(x).asnumpy(), first)
            time.sleep(0.002)
        assert compilation.result and np.array_equal(nd.digamma(x).asnumpy(), first)

    for _ in range(300):
        nd.digamma(x)
    child = os.fork()
    until_compiled()
    if not child:
        os._exit(0)
    print(os.waitpid(child, 0)[1])
    """
    assert run_source(PROGRAM + source, MXSAMPLE_CACHE_DIR=tmp_path).split() == ["0"]
    assert len(list(tmp_path.glob("region-*"))) == 1


def test_the_helper_writes_no_bytecode_if_the_program_does_not(tmp_path):
    source = """
    for _ in range(30_000):
        if compilation.result is not None:
            break
        nd.digamma(x)
        time.sleep(0.002)
    assert compilation.result
    """
    folders = {"MXSAMPLE_CACHE_DIR": tmp_path / "cache", "PYTHONPYCACHEPREFIX": tmp_path / "bytecode"}
    output_of(start_python("-B", "-c", textwrap.dedent(PROGRAM + source), PYTHONDONTWRITEBYTECODE="", **folders))
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]


def test_the_helper_builds_a_kernel_whose_intrinsics_it_has_not_imported(tmp_path):
    source = """
    import os, time
    import mxsample as mx
    from mxsample.engine.cpu import background, pipeline

    x = mx.sym.var("x")
    graph = mx.sym.where(mx.sym.random.uniform(shape=64) < x, x, 2 * x).simple_bind(mx.cpu(), x=(64,))
    graph.forward()
    pipeline.build = lambda *arguments, **options: os._exit(3)
    queued, add = [], background._builder.add
    background._builder.add = lambda compilation: (queued.append(compilation), add(compilation))
    for _ in range(30_000):
        if queued and all(compilation.result for compilation in queued):
            break
        graph.forward()
        time.sleep(0.002)
    """
    run_source(source, MXSAMPLE_CACHE_DIR=tmp_path)
    assert list(tmp_path.glob("region-*"))
