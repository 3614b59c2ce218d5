import math

import pytest
from hypothesis import HealthCheck, settings

from mxsample.engine.cpu import background
from mxsample.engine.generator import generator
from mxsample.random import set_reparameterize

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Most kernels would be ready only after their test had ended. A test that wants them uses `tiers.compiled`.
background._WORTH_COMPILING_NS = math.inf


@pytest.fixture(autouse=True)
def seeded():
    """Every test starts from one seed, so that none depends on those before it."""
    generator.seed(20240229)


@pytest.fixture(autouse=True)
def reparameterized():
    """Draws pass gradients on, except in the tests of that choice and in those of the manual."""
    set_reparameterize(True)
