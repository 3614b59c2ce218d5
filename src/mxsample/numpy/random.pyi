# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ndarray.numpy.random import *
from mxsample.random import seed as seed
