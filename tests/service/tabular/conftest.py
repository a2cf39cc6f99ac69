import pytest

from plainfit.tabular import sql


@pytest.fixture(params=["in memory", "on disk"])
def either_size(request, monkeypatch):
    """A small file, read once as it is and once as a large one would be."""
    if request.param == "on disk":
        monkeypatch.setattr(sql, "MANY_ROWS", 0)
