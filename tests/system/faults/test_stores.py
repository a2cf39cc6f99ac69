"""Full disks, lost databases, damaged files, and sweeping."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from plainfit.settings import Settings
from plainfit.store import Store, loose_blobs, sweeping
from tests.support.servers import CHURN, SUNNY, TENNIS, Server, is_alive, ok, refused, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A service of this file's own, for the tests that harm it and then mend it."""
    with Server(tmp_path_factory.mktemp("stores")) as running:
        yield running


def blobs(server):
    return set(server.data.glob("blobs/*-*"))


def test_a_damaged_model_is_caught_before_it_is_loaded(server):
    tennis, before = server.upload(TENNIS), blobs(server)
    version = server.train(tennis, "naive_bayes", "play")
    [file] = blobs(server) - before
    whole = file.read_bytes()
    file.write_bytes(whole.replace(b"sunny", b"funny"))
    refused(server.ask(version, [SUNNY]), 503, "damaged_blob", "checksum")
    file.write_bytes(whole)
    assert server.predict(version, [SUNNY])["predictions"] == ["no"]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's limit on files")
def test_a_disk_that_takes_no_more_gives_a_503_and_recovers(server):
    def limit_files(size):
        for process in server.part("web"):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    version = server.train(tennis := server.upload(TENNIS), "naive_bayes", "play")
    answers, before = server.predict(version, [SUNNY]), blobs(server)
    limit_files(100)
    for response in (server.send(CHURN), server.submit(tennis, "id3", "play")):
        refused(response, 503, "unavailable", "disk")
        assert response.headers["Retry-After"]
    assert (server.predict(version, [SUNNY]), blobs(server)) == (answers, before)
    limit_files(psutil.RLIM_INFINITY)
    assert server.train(server.upload(CHURN), "naive_bayes", "churned")["version"] == 1


def test_a_lost_database_gives_a_503_and_recovers(tmp_path, external):
    with Server(tmp_path, **external.fresh()) as server:
        version = server.train(tennis := server.upload(TENNIS), "naive_bayes", "play")
        external.stop("postgres")
        try:
            refused(server.ask(version, [SUNNY]), 503, "unavailable", "database")
            refused(server.api.get(f"{server.url}/health/ready"), 503, "unavailable")
            ok(server.api.get(f"{server.url}/health/live"))
        finally:
            external.start("postgres")
        assert server.predict(version, [SUNNY])["predictions"] == ["no"]
        assert server.train(tennis, "naive_bayes", "play")["version"] == 1


def test_sigterm_lets_a_request_finish(tmp_path):
    content = TENNIS.read_bytes()
    head = f"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        with socket.create_connection(("127.0.0.1", int(server.settings["port"]))) as connection:
            connection.sendall(f"{head}\r\n\r\n".encode() + content[:50])
            until(lambda: list(server.data.glob("scratch/*/file")))
            stopping = pool.submit(server.stop)
            until(lambda: not server.part("trainers"))
            connection.sendall(content[50:])
            assert connection.recv(12) == b"HTTP/1.1 201"
        assert stopping.result() == 0


def test_the_sweep_takes_only_old_leftovers(tmp_path, monkeypatch):
    with Server(tmp_path, trainers=0) as server:
        server.upload(TENNIS)
    store, kept, long_ago = Store(Settings(data_dir=server.data)), blobs(server), (1, 1)
    young = server.data / "blobs" / store.blobs.add(TENNIS)
    monkeypatch.setattr(loose_blobs, "IN_FLIGHT_SECONDS", 0)
    old = server.data / "blobs" / store.blobs.add(TENNIS)
    (abandoned := store.scratch_root / "abandoned").mkdir()
    with store.scratch() as in_use:
        for path in (*kept, young, abandoned, in_use):
            os.utime(path, long_ago)
        for held_seconds, left in ((60, {old, young}), (0, {young})):
            with store.database.write() as connection:
                sweeping.hold_blobs(connection, held_seconds)
            sweeping.sweep(store)
            sweeping.sweep_scratch(store)
            assert blobs(server) == kept | left
        assert (in_use.exists(), abandoned.exists()) == (True, False)


def test_losing_the_files_of_the_metrics_fails_no_request(tmp_path):
    with Server(tmp_path) as server:
        version = server.train(server.upload(TENNIS), "id3", "play")
        [figures] = {path.parent for path in server.data.glob("scratch/*/counter_*")}
        shutil.rmtree(figures)
        (worker := server.part("web")[1]).kill()
        until(lambda: not is_alive(worker))
        assert server.predict(version, [SUNNY])["predictions"] == ["no"]
