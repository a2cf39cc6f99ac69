import pytest

from plainfit.tabular.storage import loading


@pytest.fixture(params=["in memory", "on disk"])
def either_size(request, monkeypatch):
    """A small file, read once as it is and once as a large one would be."""
    if request.param == "on disk":
        monkeypatch.setattr(loading, "MANY_ROWS", 0)
