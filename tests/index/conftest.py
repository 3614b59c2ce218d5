import pytest

import mxsample as mx


@pytest.fixture(autouse=True)
def kernels():
    """The tests are of the kernels, and not of the sort that stands in while they compile."""
    with mx.compile_now():
        yield
