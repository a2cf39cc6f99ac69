import pytest

from plainfit.monitoring import child, recorder
from tests.service.monitoring.in_process import Service


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(child, "run", lambda store, function, **given: function(store, **given))
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0)


@pytest.fixture
def service(tmp_path, in_this_process, server, tennis_model):
    """With two versions of PlayTennis, which are logged."""
    found, file = Service(tmp_path / "data"), server.api.get(f"{server.path(tennis_model)}/export")
    for _ in range(2):
        found.call("POST", "/imports?name=m", 201, data=file.content)
    found.call("PUT", "/models/m/log", json={"enabled": True, "keep_days": 3})
    return found
