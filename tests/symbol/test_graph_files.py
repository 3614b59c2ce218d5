import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import ROOT

import mxsample as mx
from mxsample import nd, sym

FILES = ROOT / "tests" / "mxnet_files"
EXPECTED = json.loads((FILES / "expected.json").read_text())["symbols"]


def array_of(record):
    return nd.array(np.reshape(record["values"], record["shape"]), dtype=record["dtype"])


def assert_matches(array, record):
    mx.test_utils.assert_almost_equal(array, array_of(record), 1e-5, 1e-6, use_broadcast=False)


@pytest.mark.parametrize("numpy_mode", [False, True])
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_graph_of_mxnet_is_what_mxnet_says(name, saved_again, numpy_mode):
    expected = EXPECTED[name]
    with mx.np_shape(numpy_mode):
        graph = sym.load(FILES / name)
        graph = sym.fromjson(graph.tojson()) if saved_again else graph
        shapes = graph.infer_shape(**{name: tuple(shape) for name, shape in expected["input_shapes"].items()})
        dtypes = graph.infer_type(**expected["input_dtypes"])
    for question in ("list_arguments", "list_outputs", "list_auxiliary_states", "attr_dict"):
        assert getattr(graph, question)() == expected[question]
    assert [list(map(list, group)) for group in shapes[:2]] == [expected["arg_shapes"], expected["out_shapes"]]
    assert [[each.__name__ for each in group] for group in dtypes[:2]] == [
        expected["arg_dtypes"],
        expected["out_dtypes"],
    ]


@pytest.mark.parametrize("name", [name for name, record in EXPECTED.items() if record["deterministic"]])
def test_a_graph_of_mxnet_computes_what_mxnet_does(name):
    expected = EXPECTED[name]
    inputs = {name: array_of(record) for name, record in expected["inputs"].items()}
    gradients = {name: nd.zeros_like(inputs[name]) for name in expected["gradients"]}
    executor = sym.load(FILES / name).bind(mx.cpu(), inputs, gradients)
    for output, record in zip(executor.forward(is_train=True), expected["outputs"], strict=True):
        assert_matches(output, record)
    executor.backward(list(map(array_of, expected["head_grads"])))
    for argument, record in expected["gradients"].items():
        assert_matches(gradients[argument], record)


@pytest.mark.parametrize("name", [name for name, record in EXPECTED.items() if not record["deterministic"]])
def test_a_sampling_graph_of_mxnet_runs(name):
    expected = EXPECTED[name]
    shapes = zip(expected["list_arguments"], expected["arg_shapes"], strict=True)
    inputs = {argument: nd.full(shape, 3 if argument in ("n", "b") else 0.5) for argument, shape in shapes}
    outputs = sym.load(FILES / name).eval(**inputs)
    assert [list(output.shape) for output in outputs] == expected["out_shapes"]
    assert [output.dtype.__name__ for output in outputs] == expected["out_dtypes"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("v19")])
def test_we_write_what_mxnet_wrote(name):
    ours, theirs = json.loads(sym.load(FILES / name).tojson()), json.loads((FILES / name).read_text())
    # node_row_ptr counts hidden outputs, which our differentiable samplers have. No reader uses it.
    assert ours | {"node_row_ptr": len(ours["node_row_ptr"])} == theirs | {"node_row_ptr": len(theirs["node_row_ptr"])}


@pytest.mark.parametrize("restore", [lambda s: sym.load_json(s.tojson()), lambda s: pickle.loads(pickle.dumps(s))])
def test_a_saved_graph_keeps_the_order_of_its_draws(restore):
    first, second = sym.random.uniform(shape=3), sym.random.uniform(shape=3)
    mx.random.seed(1)
    expected = [nd.random.uniform(shape=3).asnumpy() for _ in range(2)]
    mx.random.seed(1)
    np.testing.assert_array_equal([y.asnumpy() for y in restore(sym.Group([second, first])).eval()], expected[::-1])


def test_index_and_count_draws_are_told_apart_by_their_inputs(x, y):
    key = sym.var("key")
    draws = sym.Group([sym.random.multinomial(x, get_prob=False, key=key), sym.random.multinomial(y, x, key=key)])
    assert sym.load_json(draws.tojson()).infer_shape(x=(2, 5), y=(2,))[1] == [(2,), (2, 5)]


def test_any_name_survives(tmp_path):
    name = 'é "quoted" \\ \n \ud800 __import__("os")'
    sym.var(name, attr={name: name}).save(tmp_path / "graph.json")
    loaded = sym.load(str(tmp_path / "graph.json"))
    assert (loaded.name, loaded.attr(name)) == (name, name)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, x):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "graph.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(mx.MXNetError, match=r"graph\.json: No space"):
        x.save(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["graph.json"])


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        sym.load(tmp_path / "absent.json")
    with pytest.raises(mx.MXNetError, match="not a regular file"):
        sym.load(tmp_path)


def graph_text(op="exp", inputs=([0, 0, 0],), heads=([1, 0, 0],), **attrs):
    nodes = [{"op": "null", "name": "x", "inputs": []}, {"op": op, "name": "y", "attrs": attrs, "inputs": inputs}]
    return json.dumps({"nodes": nodes, "heads": heads})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        (graph_text()[:-9], "cut short"),
        ("[" * 100_000, "not JSON"),
        ('{"name": "a package"}', "'nodes' is missing"),
        (graph_text("expp"), "no operator 'expp'; did you mean exp"),
        (graph_text(inputs=[[1, 0, 0]]), "cycle"),
        (graph_text(inputs=[[7, 0, 0]]), "node 7, but there are 2"),
        (graph_text(inputs=[[0, 1, 0]]), "output 1 of node 0"),
        (graph_text(inputs=[]), "takes 1 inputs"),
        (graph_text(heads=[]), "heads"),
        (graph_text("sum", axis="__import__('os').getpid()"), "axis is"),
        (graph_text("sum", axis=1), "must be a string"),
        (graph_text("SliceChannel", num_outputs=str(10**12)), "num_outputs"),
        (graph_text("Concat", num_args=str(10**12)), "num_args"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(text, cause, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(mx.MXNetError, match=rf"bad\.json.*{cause}"):
        sym.load(tmp_path / "bad.json")


def load_or_refuse(text, name):
    """Damage may leave a valid graph. All else is an MXNetError, when loading or in inference."""
    try:
        graph = sym.load_json(text)
        assert sym.load_json(graph.tojson()).tojson() == graph.tojson()
        graph.infer_type_partial(**EXPECTED[name]["input_dtypes"])
        graph.infer_shape_partial(**{name: tuple(shape) for name, shape in EXPECTED[name]["input_shapes"].items()})
    except mx.MXNetError:
        pass


@settings(max_examples=300)
@given(st.sampled_from(list(EXPECTED)), st.data())
def test_damaged_text_is_loaded_or_refused(name, data):
    text = json.dumps(json.loads((FILES / name).read_text()))
    start = data.draw(st.integers(0, len(text)))
    removed, inserted = data.draw(st.integers(0, 20)), data.draw(st.text('0129-.,e"[]{}() xé', max_size=3))
    load_or_refuse(text[:start] + inserted + text[start + removed :], name)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


STRANGE = [
    None,
    True,
    -1,
    0,
    1,
    10**30,
    0.5,
    [],
    {},
    [[0, 0]],
    "",
    "None",
    "-1",
    "0",
    "nan",
    "inf",
    "1e400",
    "9" * 5000,
]
STRANGE += ["(-1,)", "(0, 0)", "((2,),)", "(99999999999999999999,)", "object", "null", "Concat", "SliceChannel"]


@settings(max_examples=600)
@given(st.sampled_from(list(EXPECTED)), st.sampled_from(STRANGE), st.data())
def test_a_damaged_field_is_loaded_or_refused(name, value, data):
    graph = json.loads((FILES / name).read_text())
    spots = list(places(graph))
    container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    container[key] = value
    load_or_refuse(json.dumps(graph), name)
