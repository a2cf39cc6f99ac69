"""A read-only install, trainers that keep dying, a connection pooler, and the alert rules."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from plainfit.processes import CrashLoop
from tests.support.servers import PLAINFIT, SUNNY, TENNIS, Server, environment, ok, refused, until
from tests.support.tables import ROOT, need

UNSHARE = ["unshare", "--map-root-user", "--mount"]
READ_ONLY = 'for d in "$SOURCE" "$HOME"; do mount --bind -o ro "$d" "$d" || exit; done; exec "$@"'


@pytest.fixture
def read_only(tmp_path):
    """A command's start, and its variables, which make the source and the home read-only."""
    allowed = shutil.which("unshare") and subprocess.run([*UNSHARE, "true"]).returncode == 0
    need(allowed, "needs Linux's unshare, and leave to make a mount namespace")
    (home := tmp_path / "home").mkdir()
    variables = {"SOURCE": ROOT / "models", "HOME": home, "NUMBA_CACHE_DIR": home / "kernels"}
    return [*UNSHARE, "sh", "-c", READ_ONLY, "sh"], variables


@pytest.mark.slow
def test_a_read_only_install_trains_and_keeps_its_kernels(tmp_path, read_only, monkeypatch):
    start, variables = read_only
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    with Server(tmp_path, program=[*start, *PLAINFIT], **variables) as server:
        version = server.train(server.upload(TENNIS), "id3", "play", evaluate={"method": "none"})
        assert server.predict(version, [SUNNY])["predictions"] == ["no"]
        assert list(server.data.glob("cache/numba/*/*.nbi"))
    assert '"event":"restarting"' not in server.log.read_text()


@pytest.mark.slow
def test_the_library_needs_no_folder_that_it_can_write(read_only, monkeypatch):
    start, variables = read_only
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    program = "from plainfit_models import warming; warming._fit('kmeans', restarts=1)"
    subprocess.run(
        [*start, sys.executable, "-c", program], env=environment(**variables), check=True
    )


@pytest.mark.slow
def test_trainers_that_keep_dying_make_the_machine_not_ready(tmp_path):
    def ready():
        return server.api.get(f"{server.url}/health/ready")

    def kill_until_restarted(count):
        for process in server.part("trainers"):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        until(lambda: server.log.read_text().count('"event":"restarting"') == count)
        until(lambda: server.part("trainers"))

    with Server(tmp_path) as server:
        until(lambda: server.part("trainers"))
        for count in range(1, CrashLoop.DEATHS + 1):
            ok(ready())
            kill_until_restarted(count)
        until(lambda: not ready().is_success)
        refused(ready(), 503, "unavailable", "trainers")
        assert "plainfit_ready 0.0" in server.api.get(f"{server.url}/metrics").text


def test_a_process_that_stays_alive_ends_the_crash_loop(tmp_path):
    loop = CrashLoop(flag := tmp_path / "flag")
    for _ in range(CrashLoop.DEATHS):
        loop.note_restart()
    assert flag.exists()
    loop.SETTLED_SECONDS = -1
    loop.update_flag()
    assert not flag.exists()


@pytest.mark.slow
def test_every_request_works_behind_pgbouncer_in_transaction_mode(tmp_path, external):
    settings = external.fresh()
    with (
        external.pooled(settings["database_url"]) as url,
        Server(tmp_path, workers=2, **settings | {"database_url": url}) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        version = server.train(server.upload(TENNIS), "naive_bayes", "play")
        calls = [lambda: server.ask(version, [SUNNY]), lambda: server.api.get("/models")] * 60
        assert {each.status_code for each in pool.map(lambda call: call(), calls)} == {200}
        assert server.command_line("backup", tmp_path / "backup.tar").returncode == 0
    assert '"level":"error"' not in server.log.read_text()


@pytest.mark.slow
def test_the_alerts_fire_in_an_outage_and_only_then():
    need(shutil.which("promtool"), "needs promtool, which comes with Prometheus")
    cases = ROOT / "tests/system/faults/alert_cases.yaml"
    done = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
