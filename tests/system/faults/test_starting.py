"""Starting, and starting again."""

import os

import pytest

from plainfit.settings import Settings
from tests.support.connections import connect, head
from tests.support.servers import TENNIS, Server, is_alive, until


@pytest.mark.slow
def test_a_killed_service_starts_again_at_once_and_clears_the_upload_it_lost(tmp_path):
    unfinished = head("POST", "/api/v1/datasets", "Content-Length: 999") + b"a,b\n"
    with Server(tmp_path, trainers=0) as server, connect(server, unfinished):
        [upload] = until(lambda: list(server.data.glob("scratch/*/file")))
        os.utime(upload.parent, (1, 1))
        orphans, killed = server.family(), server.process
        killed.kill()
        server.start()
        killed.communicate()
        assert server.upload(TENNIS)["row_count"] == 14
        until(lambda: not upload.parent.exists() and not any(map(is_alive, orphans)))
        assert "Cannot listen" in server.command_line("serve").stderr


def test_the_address_that_kubernetes_gives_is_not_taken_for_the_port(tmp_path, monkeypatch):
    link = "tcp://127.0.0.1:80"
    assert Server(tmp_path, port=link).command_line("keys", "create", "app").returncode == 0
    monkeypatch.setenv("PLAINFIT_PORT", link)
    assert (Settings.from_environment().port, Settings.from_environment(port=9).port) == (8000, 9)
    monkeypatch.setenv("PLAINFIT_PORT", "eighty")
    with pytest.raises(SystemExit, match="PLAINFIT_PORT must be a number"):
        Settings.from_environment()
