# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any
from mxsample.engine.context import Context
from mxsample.ndarray.ndarray import NDArray
def arange_like(data: Any = None, start: Any = 0, step: Any = 1, repeat: Any = 1, ctx: Context | str | None = None, axis: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """Values from `start` at intervals of `step`, in the shape of `data` or with the length of one of its axes.

    Inputs: data
    Parameters:
        start (a finite number; default 0)
        step (a finite number; default 1)
        repeat (1 or more; default 1): How many times each value occurs.
        ctx (a context such as mx.cpu(); default None): The device of the result.
        axis (a whole number; default None)
    Names: _contrib_arange_like, _npx_arange_like
    Resources: none
    Gradient: zero
    Devices: cpu, gpu
    """
def cond(pred: Any, then_func: Any, else_func: Any) -> NDArray:
    """`then_func()` if the one element of `pred` is not zero, and otherwise `else_func()`.

    Under `mx.jit` both are traced, and must return arrays of the same shapes and dtypes. Only one of them runs.
    """
def foreach(body: Any, data: Any, init_states: Any) -> Any:
    """Call `body(data[i], states)` for each `i` along the first axis, and return (stacked outputs, final states).

    `body` returns (outputs, new states). Data, states and outputs are each an array, or nested lists of arrays. Under
    `mx.jit` the body is traced once, so each state must keep its shape and dtype.
    """
def isfinite(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """1 where an element is finite, and 0 elsewhere.

    Inputs: data
    Resources: none
    Gradient: zero
    Devices: cpu, gpu
    """
def isinf(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """1 where an element is infinite, and 0 elsewhere.

    Inputs: data
    Resources: none
    Gradient: zero
    Devices: cpu, gpu
    """
def isnan(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """1 where an element is NaN, and 0 elsewhere.

    Inputs: data
    Resources: none
    Gradient: zero
    Devices: cpu, gpu
    """
def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Context | str | None = None, *, key: Any = None) -> Any:
    """Draw `num_sampled` classes below `range_max`, with replacement, from the log-uniform law.

    Class c has the probability log((c + 2) / (c + 1)) / log(range_max + 1). The results are the int64 classes, and then
    as float64 how often each of `true_classes`, and each of the drawn classes, is expected among the draws.
    """
def round_ste(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """`round`, with the gradient of the identity: the straight-through estimator.

    Inputs: data
    Resources: none
    Gradient: yes
    Devices: cpu, gpu
    """
def sign_ste(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> NDArray:
    """`sign`, with the gradient of the identity: the straight-through estimator.

    Inputs: data
    Resources: none
    Gradient: yes
    Devices: cpu, gpu
    """
def while_loop(cond: Any, func: Any, loop_vars: Any, max_iterations: Any = None) -> Any:
    """Call `func(*loop_vars)` while `cond(*loop_vars)` is true, and return (stacked outputs, final loop_vars).

    `func` returns (outputs, new loop_vars). `max_iterations` is required: the loop ends there, and each stacked output
    has so many rows, of which those beyond the last step are zeros.
    """
