"""A disk with no byte left: a small tmpfs that only the service's own processes have mounted."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import (
    CHURN,
    PLAINFIT,
    SUNNY,
    TENNIS,
    Server,
    is_alive,
    ok,
    refused,
    until,
)
from tests.support.tables import need

pytestmark = pytest.mark.slow
UNSHARE = ["unshare", "--map-root-user", "--mount"]
MOUNT = 'mount -t tmpfs -o size=64m none "$PLAINFIT_DATA_DIR" && exec "$@"'


def fill(disk):
    with pytest.raises(OSError) as raised, (disk / "filler").open("ab", buffering=0) as file:
        for _ in range(65):
            file.write(bytes(2**20))
    assert raised.value.errno == errno.ENOSPC


def test_on_a_full_disk_predictions_and_deletes_work_and_new_data_gets_a_503(tmp_path):
    allowed = shutil.which("unshare") and subprocess.run([*UNSHARE, "true"]).returncode == 0
    need(allowed, "needs Linux's unshare, and leave to make a mount namespace")
    server = Server(tmp_path, program=[*UNSHARE, "sh", "-c", MOUNT, "sh", *PLAINFIT])
    server.data.mkdir()
    with server:
        disk = Path(f"/proc/{server.process.pid}/root{server.data}")
        assert shutil.disk_usage(disk).total == 64 * 2**20
        tennis, churn = server.upload(TENNIS), server.upload(CHURN)
        kept, spare = (server.train(tennis, "naive_bayes", "play") for _ in range(2))
        reserved = (reserve := disk / "scratch/reserve").stat().st_size

        # A new worker's files of metrics are new too, so each series wants a page of the disk.
        fill(disk)
        (old_worker := server.part("web")[1]).kill()
        until(lambda: not is_alive(old_worker))
        ok(server.api.get(f"{server.url}/health/live"))
        worker = server.part("web")[1]
        for path in ("/algorithms", "/datasets", "/models", "/jobs", "/keys", server.path(kept)):
            ok(server.api.get(path))
        assert server.predict(kept, [SUNNY])["predictions"] == ["no"]
        ok(server.api.get(f"{server.url}/v2/health/live"))
        for response in (
            server.send(CHURN),
            server.submit(tennis, "id3", "play"),
            server.api.get(f"{server.url}/health/ready"),
        ):
            refused(response, 503, "unavailable", "disk")
        for path in (f"/datasets/{churn['id']}", server.path(spare)):
            fill(disk)
            ok(server.api.delete(path), 204)
        assert server.part("web")[1] == worker

        (disk / "filler").unlink()
        assert server.train(server.upload(CHURN), "naive_bayes", "churned")["version"] == 1
        assert 'route="POST /api/v1/datasets"' in server.api.get(f"{server.url}/metrics").text
        until(lambda: reserve.stat().st_size == reserved)
    assert "SIGBUS" not in server.log.read_text() and '"event":"bug"' not in server.log.read_text()
