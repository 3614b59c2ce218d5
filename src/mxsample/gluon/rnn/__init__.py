"""`gluon.rnn`: recurrent cells, which take one step, and recurrent layers, which take a whole sequence."""

# ruff: noqa: F403
from mxsample.gluon.rnn import fused as fused
from mxsample.gluon.rnn.cell import HybridRecurrentCell as HybridRecurrentCell
from mxsample.gluon.rnn.cell import RecurrentCell as RecurrentCell
from mxsample.gluon.rnn.gated import *
from mxsample.gluon.rnn.layers import *
from mxsample.gluon.rnn.modifiers import *
