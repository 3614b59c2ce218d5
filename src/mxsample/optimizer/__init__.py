"""`mx.optimizer`: the rules that turn gradients into new weights."""

from mxsample.optimizer.optimizer import Optimizer, create, register
from mxsample.optimizer.rules import NAG, SGD, SGLD, AdaDelta, AdaGrad, Adam, AdamW, RMSProp
from mxsample.optimizer.updater import Updater, get_updater

__all__ = [
    "NAG",
    "SGD",
    "SGLD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Optimizer",
    "RMSProp",
    "Updater",
    "create",
    "get_updater",
    "register",
]
