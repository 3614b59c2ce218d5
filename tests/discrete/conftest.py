import pytest

import mxsample as mx


@pytest.fixture(autouse=True)
def batch_routines():
    """The tests are of the laws' batch routines, and not of the scalar draws that stand in while those compile."""
    with mx.compile_now():
        yield
