"""The kernel cache on disk, as several processes and a read-only system meet it."""

import pytest
from processes import output_of, start_python

import mxsample as mx
from mxsample import precompile

# The smallest kernel that the package has.
SOURCE = "import mxsample as mx; print(mx.random.key(1).asnumpy())"


def run(cache, processes=1, **environment):
    started = [start_python("-c", SOURCE, MXSAMPLE_CACHE_DIR=cache, **environment) for _ in range(processes)]
    assert set(map(output_of, started)) == {f"{mx.random.key(1).asnumpy()}\n"}


def stamps(cache):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.iterdir()}


def test_processes_that_start_at_once_fill_one_cache_and_later_ones_only_read_it(tmp_path):
    cache = tmp_path / "not" / "yet"
    run(cache, processes=3)
    filled = stamps(cache)
    assert len(filled) == 1
    run(cache)
    assert stamps(cache) == filled


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A file in the folder's place stops root too, as permissions would not.
    (tmp_path / "file").touch()
    run(tmp_path / "file" / "cache")


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    run(tmp_path)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:1000], whole[:512] + bytes(4096) + whole[512 + 4096 :]):
        path.write_bytes(damaged)
        run(tmp_path)
        assert path.read_bytes() != damaged


def test_kernels_compile_where_numba_is_switched_off(tmp_path):
    run(tmp_path, NUMBA_DISABLE_JIT=1)


def test_an_edited_or_renamed_kernel_is_compiled_again(tmp_path):
    def result(module, number):
        (tmp_path / f"{module}.py").write_text(
            "from mxsample.engine.kernels.language import device\n"
            f"@device\ndef helper(): return {number}\n"
            "def kernel(): return helper()\n"
        )
        call = f"import mxsample.engine.cpu.compiler as c, {module} as m; print(c.compile_kernel(m.kernel)())"
        printed = output_of(start_python("-B", "-c", call, cwd=tmp_path, MXSAMPLE_CACHE_DIR=tmp_path / "cache"))
        (tmp_path / f"{module}.py").unlink()
        return int(printed)

    assert [result("first", 1), result("first", 2), result("second", 2)] == [1, 2, 2]


def test_precompiling_leaves_nothing_to_compile(tmp_path):
    output_of(start_python("-m", "mxsample.precompile", "key", MXSAMPLE_CACHE_DIR=tmp_path))
    filled = stamps(tmp_path)
    run(tmp_path)
    assert stamps(tmp_path) == filled


def test_precompiling_refuses_an_unknown_name_and_a_cache_that_it_cannot_write(tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        precompile.main(["gama"])
    assert "categorical, chisquare" in capsys.readouterr().err
    (tmp_path / "file").touch()
    monkeypatch.setenv("MXSAMPLE_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.raises(SystemExit, match="cannot write"):
        precompile.main(["key"])
