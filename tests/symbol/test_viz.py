import shutil
import sys
from xml.etree import ElementTree

import pytest

import mxsample as mx
from mxsample import sym

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz's dot program is not installed")


def drawn_text(picture):
    root = ElementTree.fromstring(picture.pipe(format="svg"))
    return [element.text.strip() for element in root.iter("{http://www.w3.org/2000/svg}text") if element.text]


def test_the_picture_marks_random_nodes_and_shows_shapes(policy):
    source = mx.viz.plot_network(policy, shape={"x": (8, 4)}, dtype={"x": "float64"}).source
    (random,) = [line for line in source.splitlines() if "octagon" in line]
    assert "action" in random and "(random)" in random
    assert "8x5 float64" in source and "[0] 8 int32" in source
    assert "hidden_weight" not in source
    assert "hidden_weight" in mx.viz.plot_network(policy, hide_weights=False).source


@needs_dot
def test_a_notebook_shows_it_inline(policy):
    assert "<svg" in mx.viz.plot_network(policy)._repr_mimebundle_()["image/svg+xml"]


@needs_dot
@pytest.mark.parametrize("name", ["<b>bold</b>", 'a" ]; evil [label="x', "\\N \\l \\", "&amp; &", "a:b|{c}", "ünï 名"])
def test_a_name_is_drawn_as_it_is(name):
    picture = mx.viz.plot_network(sym.exp(sym.var(name), name="e"), title=name)
    assert drawn_text(picture) == [name, "e", "exp", "e_output"]


@needs_dot
def test_control_characters_and_long_names_still_render():
    assert drawn_text(mx.viz.plot_network(sym.var("\0\n\ud800")))[0] == r"\x00\n\ud800"
    assert drawn_text(mx.viz.plot_network(sym.var("n" * 100_000)))[0] == "n" * 45 + "..."


def test_nodes_of_one_name_stay_apart(x):
    with pytest.warns(RuntimeWarning, match="same name in your graph: twice"):
        source = mx.viz.plot_network(sym.exp(sym.exp(x, name="twice"), name="twice")).source
    assert "n0 -> n1" in source and "n1 -> n2" in source


def test_without_graphviz_the_message_says_what_to_install(monkeypatch, x):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match=r"mxsample\[viz\]"):
        mx.viz.plot_network(x)


def test_the_summary(policy, capsys):
    mx.viz.print_summary(policy, shape={"x": (8, 4)})
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["hidden(FullyConnected)", "8x5", "25", "x"] in rows
    assert ["*action(_sample_categorical)", "8", "0", "softmax0"] in rows
    assert ["Total", "params:", "43"] in rows


def test_a_shared_weight_counts_once(x, capsys):
    weight = sym.var("w")
    for _ in range(3):
        x = sym.FullyConnected(x, weight, num_hidden=4, no_bias=True)
    mx.viz.print_summary(x, shape={"x": (2, 4)})
    assert "Total params: 16" in capsys.readouterr().out


@pytest.mark.parametrize("show", [mx.viz.plot_network, mx.viz.print_summary])
def test_refusals(show, policy):
    with pytest.raises(ValueError, match="shape of x"):
        show(policy, shape={})
    with pytest.raises(ValueError, match="no variable 'data'"):
        show(policy, shape={"data": (2, 4)})
    with pytest.raises(TypeError, match="must be a Symbol"):
        show(mx.nd.ones(2))
