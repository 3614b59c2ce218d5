"""What MXNet and NumPy call each law and its parameters. A law that is not listed has its declared names."""

import dataclasses
from dataclasses import dataclass

from mxsample.ops.random.distribution import Distribution


@dataclass(frozen=True)
class Spelling:
    names: tuple[str, ...] = ()
    """The parameters in `random.X` and `_random_X`."""
    inputs: tuple[str, ...] = ()
    """Those in `_sample_X` and `random_pdf_X`."""
    numpy: tuple[str, ...] = ()
    """Those in `np.random.X` and `_npi_X`."""
    numpy_required: int = 0
    """How many of them have no default in `np.random`, though they have one in `random`."""
    stem: str = ""
    """The X of `_random_X` and `_sample_X`."""
    density: str = ""
    """The X of `random_pdf_X`."""
    numpy_operator: str = ""
    is_public: bool = True
    """Whether `_random_X` and `_sample_X` are in `nd` without their underscores too, and there is a `random.X_like`."""
    is_top_level: bool = False
    """Whether `_random_X` is also plain `nd.X`."""
    is_in_npx: bool = False
    """Whether `_random_X` is also `npx.scalar_X`, and `_sample_X` is `npx.tensor_X`."""
    constant_in_mxnet: bool = False
    """Whether MXNet gives its `nd` and `sym` draws no gradient, so that they take `reparameterize`."""
    follows_dtype_mode: bool = False
    """Whether `npx.set_np(dtype=True)` makes it float64 in `np.random`."""
    dtype_by_keyword: bool = False
    """Whether MXNet's function in `np.random` has no dtype, so that the argument after `size` is the context."""


_WITHOUT_DTYPE = Spelling(dtype_by_keyword=True)
_OF_ONE_SHAPE = Spelling(numpy_required=1, dtype_by_keyword=True)
_SPELLINGS = {
    "uniform": Spelling(is_top_level=True, constant_in_mxnet=True, follows_dtype_mode=True),
    "normal": Spelling(inputs=("mu", "sigma"), is_top_level=True, constant_in_mxnet=True, follows_dtype_mode=True),
    "lognormal": Spelling(follows_dtype_mode=True),
    "logistic": _WITHOUT_DTYPE,
    "gumbel": _WITHOUT_DTYPE,
    "rayleigh": _WITHOUT_DTYPE,
    "weibull": _OF_ONE_SHAPE,
    "pareto": _OF_ONE_SHAPE,
    "power": dataclasses.replace(_OF_ONE_SHAPE, numpy_operator="_npi_powerd"),
    # MXNet's exponential operators and its gamma density take a rate, which makes them other laws: see `adapters`.
    "exponential": Spelling(
        stem="exponential_by_scale", is_public=False, constant_in_mxnet=True, dtype_by_keyword=True
    ),
    "exponential_by_rate": Spelling(stem="exponential", constant_in_mxnet=True),
    "gamma": Spelling(
        ("alpha", "beta"),
        numpy=("shape", "scale"),
        numpy_required=1,
        density="gamma_by_scale",
        constant_in_mxnet=True,
        follows_dtype_mode=True,
    ),
    "gamma_by_rate": Spelling(("alpha", "beta"), density="gamma"),
    "chisquare": Spelling(numpy_required=1, follows_dtype_mode=True),
    "beta": Spelling(numpy_required=2, follows_dtype_mode=True),
    "f": Spelling(numpy_required=2, follows_dtype_mode=True, dtype_by_keyword=True),
    "standard_t": Spelling(numpy_required=1),
    "binomial": Spelling(numpy_required=2),
    "poisson": Spelling(is_in_npx=True),
    "multivariate_normal": Spelling(is_public=False),
    "negative_binomial": Spelling(numpy=("n", "p"), numpy_required=2),
}


def spelling_of(law: Distribution) -> Spelling:
    """With nothing left empty."""
    given, declared = _SPELLINGS.get(law.name, Spelling()), tuple(parameter.name for parameter in law.parameters)
    names, stem = given.names or declared, given.stem or law.name
    return dataclasses.replace(
        given,
        names=names,
        inputs=given.inputs or names,
        numpy=given.numpy or declared,
        stem=stem,
        density=given.density or stem,
        numpy_operator=given.numpy_operator or f"_npi_{law.numpy_name or law.name}",
    )
