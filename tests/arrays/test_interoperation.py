import gc

import numpy as onp
import pytest
import torch

import mxsample as mx
from mxsample import autograd, nd, np


def test_numpy_gets_a_copy_unless_it_forbids_one():
    x = nd.zeros(2)
    onp.asarray(x)[0] = onp.array(x, "float64")[0] = 1
    onp.asarray(x, copy=False)[1] = 2
    assert x.tolist() == [0, 2]
    with pytest.raises(ValueError, match="copy"):
        onp.asarray(x, "int32", copy=False)


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "bool"])
@pytest.mark.parametrize("front", [nd, np])
def test_dlpack_shares_memory_both_ways(front, dtype):
    source = onp.zeros((2, 2), dtype)
    ours = front.from_dlpack(source)
    ours[0] = 1
    onp.from_dlpack(ours[1])[1] = 1
    assert source.tolist() == [[1, 1], [0, 1]] and ours.dtype == source.dtype
    assert type(ours) is type(front.zeros(1))


def test_a_bare_capsule_is_shared_once_and_outlives_its_source():
    x = nd.ones(3)
    capsule = nd.to_dlpack_for_write(x)
    y = nd.from_dlpack(capsule)
    y += 1
    assert x.tolist() == [2, 2, 2]
    with pytest.raises(mx.MXNetError, match="from_dlpack"):
        nd.from_dlpack(capsule)
    del x, capsule
    gc.collect()
    assert y.tolist() == [2, 2, 2]


def test_strided_memory_is_copied_or_refused():
    source = onp.arange(6.0).reshape(2, 3).T
    assert (nd.from_dlpack(source) + 0).tolist() == nd.from_numpy(source, zero_copy=False).tolist() == source.tolist()
    for share in (lambda: nd.from_dlpack(source, copy=False), lambda: nd.from_numpy(source)):
        with pytest.raises(ValueError, match="contiguous"):
            share()
    assert source.flags.writeable


@pytest.mark.parametrize("source", [onp.ones(2, complex), [1], None])
def test_what_cannot_be_shared_is_refused(source):
    for share in (nd.from_dlpack, nd.from_numpy):
        with pytest.raises(mx.MXNetError, match=share.__name__):
            share(source)


def test_read_only_memory_stays_read_only():
    source = onp.ones(2)
    source.flags.writeable = False
    x = nd.from_dlpack(source)
    for change in (
        lambda: x.__setitem__(0, 2),
        lambda: x.__iadd__(1),
        lambda: nd.exp(x, out=x),
        lambda: x[:1].__imul__(2),
    ):
        with pytest.raises(mx.MXNetError, match="read-only"):
            change()
    assert not x.writable and source.tolist() == [1, 1]


def test_from_numpy_takes_the_memory_over():
    source = onp.zeros(2, "int32")
    nd.from_numpy(source)[0] = 5
    assert source.tolist() == [5, 0] and not source.flags.writeable


def test_backward_notices_a_change_through_our_own_dlpack_view():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = x * x
    nd.from_dlpack(x)[:] = 3
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_a_cpu_array_has_no_cuda_interface():
    assert not hasattr(nd.ones(1), "__cuda_array_interface__")


def test_samplers_take_strided_and_read_only_numpy_arrays():
    weights = onp.eye(3)[::-1].T
    weights.flags.writeable = False
    draws = nd.random.categorical(weights, shape=[onp.int64(2)], dtype=onp.dtype("int32"))
    assert draws.tolist() == [[2, 2], [1, 1], [0, 0]]


def test_numpys_functions_on_np_arrays_are_ours_and_so_are_recorded():
    x = np.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = onp.sum(onp.concatenate([onp.square(x), onp.float32(3) * x])) + onp.linalg.norm(x, 1)
    y.backward()
    assert type(y) is np.ndarray and x.grad.tolist() == [6, 8]


def test_what_np_lacks_runs_in_numpy_and_cannot_write_to_our_arrays():
    x, total = np.array([1, 2]), onp.ones(2)
    total += x
    assert type(total) is onp.ndarray and total.tolist() == [2, 3]
    assert onp.add.reduce(x) == 3 and onp.sum(x, where=[True, False]) == 1 and onp.fft.fft(x)[0] == 3
    onp.testing.assert_allclose(x, [1, 2])
    with pytest.raises(ValueError, match="read-only"):
        onp.copyto(x, 0)


def test_pytorch_tensors_pass_both_ways():
    tensor = torch.zeros(2, 2)
    ours = nd.from_dlpack(tensor)
    ours[0] = 1
    torch.from_dlpack(ours)[1, 1] = 2
    assert tensor.tolist() == [[1, 1], [0, 2]]
    assert (ours + tensor.T).tolist() == [[2, 1], [1, 4]]
    assert nd.array(tensor.double()).dtype == onp.float32 and np.array(tensor.long()).dtype == "int64"
    assert nd.random.categorical(torch.eye(3).flip(0).T).tolist() == [2, 1, 0]
    assert nd.random.categorical(logits=torch.eye(2).bfloat16(), temperature=0).tolist() == [0, 1]
    assert ours[torch.tensor([1])].tolist() == [[0, 2]]
    with pytest.raises(mx.MXNetError, match="detach"):
        nd.array(torch.ones(1, requires_grad=True))
