"""Comparing a compiled function with the plain one."""

import functools

import numpy as onp
from numpy.testing import assert_allclose

import mxsample as mx
from mxsample.ndarray.trees import flatten


def leaves_of(tree):
    leaves = []
    flatten(tree, leaves)
    return leaves


def observe(function, args, closed_over=(), gradients=True):
    """The results of one call, the gradients of its float arrays, and where it leaves the generator."""
    floats = [array for array in (*leaves_of(args), *closed_over) if onp.dtype(array.dtype).kind == "f"]
    for array in floats if gradients else ():
        array.attach_grad()
    mx.random.seed(5)
    with mx.autograd.record() if gradients else mx.autograd.pause():
        results = leaves_of(function(*args))
        weights = [mx.nd.arange(1, 1 + r.size, ctx=r.ctx).reshape_like(r.as_nd_ndarray()).cos() for r in results]
        total = sum((r.as_nd_ndarray() * weight).sum() for r, weight in zip(results, weights, strict=True))
        total = total + sum(0 * array.as_nd_ndarray().sum() for array in floats)
    state = mx.random.get_state()
    if gradients:
        total.backward()
    return [*results, *(array.grad for array in floats if gradients)], state


def assert_same(ours, theirs, tolerance=1e-4):
    for one, other in zip(leaves_of(ours), leaves_of(theirs), strict=True):
        assert (type(one), one.shape, one.dtype) == (type(other), other.shape, other.dtype)
        assert_allclose(one.asnumpy(), other.asnumpy(), rtol=tolerance, atol=tolerance)


def assert_agrees(function, *args, closed_over=(), gradients=True):
    """The compiled function gives the plain one's values, draws and gradients, on its first call and on a later one."""
    compiled = mx.jit(function)
    for recorded in (False, *[True] * gradients):
        expected, state = observe(function, args, closed_over, recorded)
        for _ in range(2):
            found, found_state = observe(compiled, args, closed_over, recorded)
            assert_same(found, expected)
            assert found_state == state
    return compiled


def counted(function):
    """The compiled function, and a list with an item for each time that it was traced."""
    traces = []

    @functools.wraps(function)
    def counting(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return mx.jit(counting), traces
