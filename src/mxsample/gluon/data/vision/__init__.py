"""`gluon.data.vision`: MNIST from local files, and simple transforms of images."""

from mxsample.gluon.data.vision import datasets, transforms
from mxsample.gluon.data.vision.datasets import MNIST, FashionMNIST

__all__ = ["MNIST", "FashionMNIST", "datasets", "transforms"]
