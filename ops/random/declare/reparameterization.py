"""Whether the draws that MXNet treats as constants pass gradients on to their parameters."""

from mxsample.engine import caches
from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.engine.params import BOOLEAN, Param, Params

REPARAMETERIZE = Param(
    "reparameterize",
    BOOLEAN,
    None,
    "True gives the parameters the draws' gradient. False makes the draws constants, as in MXNet. "
    "By default it follows `mx.random.set_reparameterize`.",
)

_setting: bool | None = None


def set_reparameterize(value: bool | None) -> bool | None:
    """Set the process's default for `reparameterize=`, and return the one before.

    It applies to `uniform`, `normal`, `randn`, `exponential` and `gamma` in `nd`, `sym` and `mx.random`. With True
    their draws pass gradients on to their parameters. With False they are constants, as in MXNet. With None, the
    initial setting, a backward pass that needs the choice is refused. Set it before recording or binding.
    """
    global _setting
    if value is not None and not isinstance(value, bool):
        raise ArgumentTypeError(f"set_reparameterize: the value is {value!r:.100}, but must be True, False or None")
    previous, _setting = _setting, value
    if value is not previous:
        caches.clear_all()  # Gradients that were built under the other setting.
    return previous


def is_reparameterized(params: Params) -> bool:
    chosen = getattr(params, REPARAMETERIZE.name, True)
    if chosen is None and _setting is None:
        raise UnsupportedError(
            "backward reached this draw, and must be told what it is: pass reparameterize=True for the gradient of "
            "the draw by its parameters, or reparameterize=False to treat it as a constant, as MXNet does. "
            "mx.random.set_reparameterize(True) or (False) chooses for the whole process"
        )
    return bool(_setting if chosen is None else chosen)
