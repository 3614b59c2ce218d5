import pytest

from mxsample.engine import registry


@pytest.fixture
def scratch_registry(monkeypatch):
    """What a test registers is gone after it."""
    monkeypatch.setattr(registry, "_operators", dict(registry._operators))
