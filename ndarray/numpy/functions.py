"""The functions that `mx.np` and `sym.np` share. One that needs an array's shape refuses a Symbol."""

# ruff: noqa: F403
from mxsample.ndarray.numpy.elementwise import *
from mxsample.ndarray.numpy.products import *
from mxsample.ndarray.numpy.reductions import *
from mxsample.ndarray.numpy.shapes import *
