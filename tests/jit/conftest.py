import pytest

import mxsample as mx


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(0)
