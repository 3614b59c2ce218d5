"""MXNet's longer name for `mx.viz`."""

from mxsample.viz import plot_network, print_summary

__all__ = ["plot_network", "print_summary"]
