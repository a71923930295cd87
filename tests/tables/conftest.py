import pytest

from nbsim import load


@pytest.fixture
def load_table(tmp_path):
    """Return a function that writes `text` to a temporary file and loads it."""

    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return load(tmp_path / "table.csv")

    return write_and_load
