"""Each contract test fails on the fault that it is there for."""

import itertools

import numpy as np
import pytest

import mxsample as mx
from mxsample.extend import (
    RANDOM,
    Example,
    Values,
    apply,
    register_op,
    same_shape,
    shape_from,
    zero_gradient,
)
from mxsample.test_utils import check_operator

pytestmark = pytest.mark.usefixtures("scratch_registry")
numbers = itertools.count()


def doubling(kernel=lambda data, out: np.multiply(data, 2, out), **changes):
    parts = {
        "cpu": lambda call: kernel,
        "infer_shape": same_shape,
        "gradient": lambda node, heads: heads[0] * 2,
        "examples": [Example(Values((3, 4)))],
    }
    return register_op(f"doubling{next(numbers)}", **parts | changes)


def skips_a_row(data, out):
    out[1:] = 2 * data[1:]


def spoils_its_input(data, out):
    data *= 2
    out[...] = data


def writes_past_the_end(data, out):
    out[...] = 2 * data
    if out.base is not None and out.base.nbytes > out.nbytes:  # Only into the margin that the check provides.
        np.lib.stride_tricks.as_strided(out.ravel(), (out.size + 1,))[-1] = 0


def reads_after_writing(data, out):
    out[...] = data
    out[...] = (out + 1) * 3
    out[...] = out - data - 3


def subtracts_the_mean(data, out):
    out[...] = 2 * data - data.mean()


def assumes_known_sizes(params, inputs, outputs):
    return inputs, [inputs[0] and tuple(size or 1 for size in inputs[0])]


def ignores_the_key(data, out, stream):
    out[...] = 2 * data + mx.random.get_state()["key"] % 1000


def test_a_sound_operator_passes_and_the_generator_is_kept():
    state = mx.random.get_state()
    check_operator(doubling(elementwise=True, rowwise=lambda call: True).name)
    assert mx.random.get_state() == state


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kernel": skips_a_row}, "kernel: the results depend on what the outputs held"),
        ({"kernel": spoils_its_input}, "kernel: the kernel changes its input data"),
        ({"kernel": writes_past_the_end}, "kernel: the kernel writes outside output 0"),
        ({"requests": ["write", "add"]}, r"kernel: requests \['add'\]"),
        ({"is_view": True}, "kernel: is_view"),
        ({"infer_shape": assumes_known_sizes}, r"inference: given inputs \[\(None, 4\)\]"),
        ({"kernel": reads_after_writing, "elementwise": True}, "elementwise: writing over data"),
        ({"kernel": subtracts_the_mean, "elementwise": True}, "elementwise: some elements"),
        ({"kernel": subtracts_the_mean, "rowwise": lambda call: True}, "rowwise: rows 0:1"),
        ({"kernel": ignores_the_key, "resources": [RANDOM]}, "key: one key under two seeds"),
        ({"gradient": lambda node, heads: heads[0] * 2.02}, r"finite_differences: the gradient for data\["),
        ({"gradient": lambda node, heads: apply("ones_like", heads[0]) * 2}, "finite_differences"),
        ({"gradient": zero_gradient}, "finite_differences"),
        ({"is_loss": True}, "the head gradient matters"),
        ({"examples": []}, "has no examples"),
    ],
)
def test_a_fault_is_found(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_operator(doubling(**fault))


@pytest.mark.parametrize(("factor", "passes"), [(1.0, True), (1.1, False)])
def test_a_gradient_that_is_right_only_on_average(factor, passes):
    """The draws are `data` plus noise that changes smoothly with `data`, but whose law does not."""

    def kernel(data, out, stream):
        ticket, keys, keying = stream
        first, second = np.random.default_rng(keys if keying else ticket).normal(0, 0.1, (2, *data.shape))
        out[...] = 2 * data + first * np.cos(data) + second * np.sin(data)

    op = doubling(kernel, resources=[RANDOM], gradient=lambda node, heads: heads[0] * (2 * factor))
    if passes:
        check_operator(op)
    else:
        with pytest.raises(AssertionError, match="finite_differences"):
            check_operator(op)


def test_a_check_can_be_skipped_by_its_name():
    op = doubling(gradient=zero_gradient, infer_shape=shape_from(lambda params, shape: shape))
    check_operator(op, skip=["finite_differences"])
    with pytest.raises(ValueError, match="no check 'gradient'"):
        check_operator(op, skip=["gradient"])
