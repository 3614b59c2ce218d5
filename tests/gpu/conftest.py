"""These tests run on CuPy over a mock driver, or with MXSAMPLE_TEST_DEVICE=1 on a real GPU."""

from pathlib import Path

import pytest
from gpu.devices import select_device

HERE = Path(__file__).resolve().parent


def pytest_ignore_collect(config):
    """They run only when named, which keeps the mock out of a process that runs the other tests."""
    named = (config.invocation_params.dir / argument.partition("::")[0] for argument in config.args)
    return None if any(path.resolve().is_relative_to(HERE) for path in named) else True


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """The context under test."""
    return select_device()
