import importlib

import pytest

import mxsample as mx


@pytest.mark.parametrize(
    "reach",
    [
        lambda: mx.gluon.model_zoo,
        lambda: mx.gluon.nn.Conv2D,
        lambda: mx.gluon.nn.GlobalAvgPool1D,
        lambda: mx.mod,
        lambda: mx.kv,
        lambda: mx.image.imread,
        lambda: importlib.import_module("mxsample.module.base_module"),
        lambda: mx.nd.Convolution,
        lambda: mx.sym.Convolution,
        lambda: mx.nd.sparse,
    ],
)
def test_reaching_for_what_is_out_of_scope_says_so(reach):
    with pytest.raises(mx.MXNetError, match="out of scope"):
        reach()


def test_any_other_name_is_just_missing():
    assert not hasattr(mx, "nonsense")
    assert not hasattr(mx.nd, "nonsense")


def test_every_public_name_exists():
    assert all(getattr(mx, name) is not None for name in mx.__all__)


def test_a_context_is_the_default_inside_its_block():
    with mx.cpu(1):
        assert mx.nd.zeros(1).context == mx.current_context() == mx.cpu(1)
    assert mx.nd.zeros(1).context == mx.cpu(0)


def test_mixing_contexts_names_both():
    with pytest.raises(ValueError, match=r"cpu\(1\).*cpu\(0\)"):
        mx.nd.ones(2) + mx.nd.ones(2, mx.cpu(1))
