"""`gluon.data`: datasets, the orders in which to read them, and batches of them."""

# ruff: noqa: F401, F403
from mxsample.gluon.data import vision
from mxsample.gluon.data.dataloader import DataLoader
from mxsample.gluon.data.dataset import *
from mxsample.gluon.data.sampler import *
