import gzip
import struct

import numpy as np
import pytest
from scipy import stats

import mxsample as mx
from mxsample import gluon, nd
from mxsample.gluon.data import ArrayDataset, DataLoader, vision

TABLE, LABELS = np.arange(14, dtype="float32").reshape(7, 2), np.arange(7)


@pytest.mark.parametrize("convert", [np.asarray, list, nd.array, mx.np.array])
def test_gathered_batches_equal_stacked_ones(convert):
    dataset = ArrayDataset(convert(TABLE), convert(LABELS))
    for gathered, stacked in zip(DataLoader(dataset, 3), DataLoader(dataset.take(None), 3), strict=True):
        assert [(x.dtype, x.tolist()) for x in gathered] == [(x.dtype, x.tolist()) for x in stacked]
        assert {type(x) for x in gathered} == {mx.np.ndarray if convert is mx.np.array else nd.NDArray}
    assert gathered[0].tolist() == [[12, 13]]


@pytest.mark.parametrize(
    ("last_batch", "expected"),
    [
        ("keep", [[0, 1, 2], [3, 4, 5], [6]]),
        ("discard", [[0, 1, 2], [3, 4, 5]]),
        ("rollover", [[6, 0, 1], [2, 3, 4]]),
    ],
)
def test_the_second_pass(last_batch, expected):
    loader = DataLoader(LABELS, 3, last_batch=last_batch)
    list(loader)
    assert len(loader) == len(expected)
    assert [batch.tolist() for batch in loader] == expected


def test_samplers_and_subsets():
    dataset = gluon.data.SimpleDataset(range(7))
    assert list(gluon.data.IntervalSampler(7, 3)) == [0, 3, 6, 1, 4, 2, 5]
    assert (
        list(gluon.data.FilterSampler(lambda n: n % 3, dataset))
        == list(dataset.filter(lambda n: n % 3))
        == [1, 2, 4, 5]
    )
    assert [list(dataset.shard(3, index)) for index in range(3)] == [[0, 1, 2], [3, 4], [5, 6]]


def test_every_order_is_as_likely():
    sampler = gluon.data.RandomSampler(3)
    _, counts = np.unique([list(sampler) for _ in range(1200)], axis=0, return_counts=True)
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 1e-4


def test_an_iterator_keeps_examples_with_their_labels_and_pads():
    batches = list(mx.io.NDArrayIter(TABLE, LABELS, 3, shuffle=True))
    labels = np.concatenate([batch.label[0].asnumpy() for batch in batches])
    assert [batch.pad for batch in batches] == [0, 0, 2]
    assert sorted(labels[:7]) == list(LABELS) != list(labels[:7])
    np.testing.assert_array_equal(np.concatenate([batch.data[0].asnumpy()[:, 0] for batch in batches]), 2 * labels)


def write_mnist(folder, images):
    for part in ("train", "t10k"):
        for name, array in (("images-idx3", images), ("labels-idx1", images[:, 0, 0])):
            header = struct.pack(f">{1 + array.ndim}I", 2048 + array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))


def test_mnist_comes_from_local_files(tmp_path):
    images = np.random.default_rng(0).integers(0, 10, (3, 28, 28), "uint8")
    write_mnist(tmp_path, images)
    transform = vision.transforms.Compose([vision.transforms.ToTensor(), vision.transforms.Normalize(0.5, 2)])
    ((x, y),) = DataLoader(vision.FashionMNIST(tmp_path, train=False).transform_first(transform), 3)
    np.testing.assert_allclose(x.asnumpy(), (images[:, None] / 255 - 0.5) / 2, atol=1e-6)
    assert (y.dtype, y.tolist()) == (np.int32, images[:, 0, 0].tolist())
    np.testing.assert_allclose(mx.test_utils.get_mnist(tmp_path)["test_data"], images[:, None] / 255, atol=1e-6)

    damaged = tmp_path / "train-labels-idx1-ubyte.gz"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{damaged.name}.*damaged"):
        vision.MNIST(tmp_path)


def test_absent_files_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"train-images-idx3-ubyte.gz and .* in .*datasets.mnist"):
        vision.MNIST()
    assert not list(tmp_path.iterdir())
