import pytest

from nbsim.checks import registry


@pytest.fixture(autouse=True)
def clear_defined_exercises(monkeypatch):
    """Stop the checks of a source notebook that one test runs from leaking into another test."""
    monkeypatch.setattr(registry, "DEFINED_EXERCISES", {})
