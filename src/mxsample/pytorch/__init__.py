"""Every function of `nd.random`, and every density `random_pdf_X`, on PyTorch's tensors.

They take the same arguments, with torch dtypes, `device=` and `generator=`. `Sampler` is for transformers' `generate`.
"""

from typing import TYPE_CHECKING, Any

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError(f'mxsample.pytorch needs PyTorch: pip install ".[torch]" in a clone ({error})') from error

from mxsample.pytorch.functions import function_names, public_function

if TYPE_CHECKING:
    from mxsample.pytorch.generation import Sampler as Sampler

# They are made now, so that a saved program that names their operators can be loaded.
globals().update({name: public_function(name) for name in function_names()})


def __dir__() -> list[str]:
    return [*function_names(), "Sampler"]


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return function_names()
    if name == "Sampler":  # It imports transformers.
        from mxsample.pytorch.generation import Sampler

        return Sampler
    if name not in function_names():
        raise AttributeError(f"mxsample.pytorch has no attribute {name!r}")
    return globals().setdefault(name, public_function(name))
