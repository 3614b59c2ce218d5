import io
import json
import os
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as onp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import mxsample as mx
from mxsample import nd, np, npx
from mxsample.engine.dtypes import CODE_OF_DTYPE
from mxsample.ndarray.io import params_format

FIXTURES = Path(__file__).parents[1] / "mxnet_files"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())["params"]
ARRAYS = arrays.arrays(st.sampled_from(list(CODE_OF_DTYPE)), arrays.array_shapes(min_dims=0, min_side=0, max_side=3))


def same_bits(ours, expected):
    return (ours.shape, ours.dtype, ours.asnumpy().tobytes()) == (expected.shape, expected.dtype, expected.tobytes())


def written(write, *args, **kwargs):
    file = io.BytesIO()
    write(file, *args, **kwargs)
    return file.getvalue()


def params_file(*records, count=None):
    return struct.pack("<3Q", 0x112, 0, len(records) if count is None else count) + b"".join(records) + bytes(8)


def record(shape, code=0, storage=0):
    return struct.pack(f"<I2i{len(shape)}q3i", params_format.V2, storage, len(shape), *shape, 1, 0, code)


@pytest.mark.parametrize("numpy_shapes", [False, True])
@pytest.mark.parametrize(("load", "kind"), [(nd.load, nd.NDArray), (npx.load, np.ndarray)])
@pytest.mark.parametrize("name", EXPECTED)
def test_what_mxnet_wrote_loads_in_either_mode(name, load, kind, numpy_shapes):
    with mx.util.np_shape(numpy_shapes):
        loaded = load(FIXTURES / name)
    assert (list(loaded) if isinstance(loaded, dict) else None) == EXPECTED[name]["names"]
    for ours, theirs in zip(
        loaded.values() if isinstance(loaded, dict) else loaded, EXPECTED[name]["arrays"], strict=True
    ):
        assert type(ours) is kind and ours.context is mx.cpu() and ours.writable
        assert same_bits(ours, onp.array(theirs["values"], theirs["dtype"]).reshape(theirs["shape"]))


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".params")])
def test_we_write_the_bytes_that_mxnet_wrote(name, tmp_path):
    with mx.util.np_shape(EXPECTED[name]["format"] == "binary_v3"):
        nd.save(tmp_path / name, nd.load(FIXTURES / name))
    assert (tmp_path / name).read_bytes() == (FIXTURES / name).read_bytes()


@given(st.dictionaries(st.text(max_size=4), ARRAYS, min_size=1, max_size=3))
def test_any_arrays_come_back_bit_for_bit(tmp_path_factory, contents):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    nd.save(path, {name: nd.array(values, dtype=values.dtype) for name, values in contents.items()})
    assert list(nd.load(path)) == list(contents)
    assert all(map(same_bits, nd.load(path).values(), contents.values()))
    npx.savez(path, *map(np.array, contents.values()))
    with onp.load(path) as theirs:
        assert all(map(same_bits, npx.load(path).values(), contents.values()))
        assert [values.tobytes() for values in theirs.values()] == [values.tobytes() for values in contents.values()]


@given(
    ARRAYS, st.sampled_from("<>"), st.sampled_from("CF"), st.sampled_from([onp.save, onp.savez, onp.savez_compressed])
)
def test_what_numpy_wrote_loads(values, byte_order, order, write):
    loaded = nd.load_frombuffer(written(write, values.astype(values.dtype.newbyteorder(byte_order), order=order)))
    assert same_bits(loaded[0 if write is onp.save else "arr_0"], values)


def test_containers_and_names_choose_the_format(tmp_path):
    path, x = tmp_path / "x.npy", np.array([1, 2])
    for data, count in ((nd.ones(1), 1), ((nd.ones(1),) * 2, 2), ([], 0), ({}, 0)):
        nd.save(str(path), data)
        assert [type(array) for array in nd.load(os.fsencode(path))] == [nd.NDArray] * count
    for save in (npx.save, np.save):
        save(path, x)
        assert onp.load(path).tolist() == npx.load(path)[0].tolist() == np.load(path).tolist() == [1, 2]
    npx.save(tmp_path / "x.params", x)
    assert (tmp_path / "x.params").read_bytes()[24:28] == struct.pack("<I", params_format.V3)


def test_the_older_versions_the_null_array_and_bfloat16_load():
    place_and_value = struct.pack("<3if", 2, 3, 0, 1.5)
    loaded = nd.load_frombuffer(
        params_file(
            struct.pack("<Iiq", params_format.V1, 1, 1) + place_and_value,
            struct.pack("<II", 1, 1) + place_and_value,
            struct.pack("<I2i", params_format.V2, 0, 0),
            record((1,), code=12) + struct.pack("<f", 1.5)[2:],
        )
    )
    assert [array.tolist() for array in loaded] == [[1.5], [1.5], [], [1.5]]


def npy_claiming(shape):
    return written(onp.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": shape})


def zipped(name, contents):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, contents)

    return written(write)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "it is empty"),
        (b'{"nodes": []}', "not an MXNet array file"),
        (params_file(count=2**60), "a list of .* arrays needs"),
        (params_file(record((10**9,))), "needs 4,000,000,000 bytes"),
        (params_file(record((2**62, 2**62))), "impossible shape"),
        (params_file(record((-2,))), "impossible shape"),
        (params_file(record((1,), code=99)), "unknown dtype code 99"),
        (params_file(record((1,), storage=2)), "sparse"),
        (params_file(record((1,), code=7) + b"\2"), "holds the byte 2"),
        (params_file() + b"more", "4 bytes follow"),
        (npy_claiming((10**9,)), "needs 4,000,000,000 bytes"),
        (written(onp.save, onp.array([{}])), "never pickled"),
        (written(onp.savez, x=onp.ones(1, complex)), "x.npy.* has dtype '<c16'"),
        (zipped("x.npy", npy_claiming((10**9,))), "needs 4,000,000,000 bytes"),
        (zipped("data.pkl", bytes(20)), "not in the npy format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause_before_memory_is_taken(contents, cause, tmp_path):
    path = tmp_path / "bad.params"
    path.write_bytes(contents)
    tracemalloc.start()
    try:
        with pytest.raises(mx.MXNetError, match=rf"bad\.params: .*{cause}"):
            nd.load(path)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


VALID = [
    *((FIXTURES / name).read_bytes() for name in ("v19_dict.params", "v19_np_shape.params", "v20_dict.npz")),
    written(onp.save, onp.eye(3)),
    written(onp.savez_compressed, x=onp.eye(3), y=onp.ones(2, bool)),
]


@pytest.mark.parametrize("contents", VALID, ids=len)
def test_every_truncation_is_refused(contents):
    for length in range(len(contents)):
        with pytest.raises(mx.MXNetError, match="cannot load"):
            nd.load_frombuffer(contents[:length])


@settings(max_examples=600)
@given(st.sampled_from(VALID), st.data())
def test_a_damaged_file_is_refused_or_gives_usable_arrays(valid, data):
    contents = bytearray(valid)
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(contents) - 1))
        patch = data.draw(st.binary(max_size=8) | st.sampled_from([b"\xff" * 8, b"\xff\xff\xff\x7f", bytes(4)]))
        contents[start : start + data.draw(st.sampled_from([len(patch), len(patch), 1]))] = patch
    try:
        loaded = nd.load_frombuffer(contents)
    except mx.MXNetError as error:
        assert str(error).startswith("cannot load the buffer: ")
    else:
        for array in loaded.values() if isinstance(loaded, dict) else loaded:
            assert same_bits(array.copy(), array.asnumpy())


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent") as refusal:
        nd.load(tmp_path / "absent")
    assert isinstance(refusal.value, mx.MXNetError)
    os.mkfifo(tmp_path / "pipe")
    for name in (tmp_path, tmp_path / "pipe", 0, None, "a\0b"):
        with pytest.raises(mx.MXNetError):
            nd.load(name)
    for name in (tmp_path, tmp_path / "pipe", tmp_path / "absent" / "x", 0):
        with pytest.raises(mx.MXNetError):
            nd.save(name, nd.ones(1))
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"] and (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(
    "data", [onp.ones(1), [nd.ones(1), 1], {1: nd.ones(1)}, {"\ud800": nd.ones(1)}, np.ones(1), None], ids=lambda _: ""
)
def test_a_refused_save_leaves_the_old_file(data, tmp_path):
    path = tmp_path / "x.params"
    path.write_bytes(b"old")
    with pytest.raises(TypeError, match=r"x\.params"):
        nd.save(path, data)
    assert path.read_bytes() == b"old"


def test_a_save_that_fails_half_way_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def run_out_of_space(*arguments):
        raise OSError(28, "No space left on device")

    path = tmp_path / "x.params"
    path.write_bytes(b"old")
    monkeypatch.setattr(params_format, "write_names", run_out_of_space)
    with pytest.raises(mx.MXNetError, match=r"x\.params: No space left"):
        nd.save(path, nd.ones(3))
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_killed_save_leaves_nothing_behind(tmp_path):
    source = "import os, sys; from mxsample import nd; os.fsync = os._exit; nd.save(sys.argv[1], nd.ones(9))"
    assert subprocess.run([sys.executable, "-c", source, tmp_path / "x.params"], check=False).returncode > 2
    assert not list(tmp_path.iterdir())
