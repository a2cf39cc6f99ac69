"""What is deleted in time, and what must not be."""

import os
import tarfile
import time

import pytest

from plainfit.jobs import worker
from plainfit.settings import Settings
from plainfit.store import Store, backup, jobs, migrations, sweeping, tables
from plainfit.store.datasets import StoredDataset, add
from tests.support.servers import CHURN, SUNNY, TENNIS, Server, ok, until


def test_a_job_s_blobs_are_kept_and_backed_up_until_it_ends(tmp_path):
    def swept():
        sweeping.sweep(store)
        backup.back_up(store, tmp_path / "backup.tar")
        with tarfile.open(tmp_path / "backup.tar") as archive:
            backed_up = {kept, sent} & set(archive.getnames())
        assert set(store.blobs.listing()) == backed_up
        return backed_up

    migrations.prepare(store := Store(Settings(data_dir=tmp_path / "data")))
    kept, sent = store.blobs.add(TENNIS), store.blobs.add(CHURN)
    with store.database.write() as connection:
        add(connection, StoredDataset({"id": "d", "name": "d"}, kept, kept))
        id = jobs.add(connection, jobs.Order("predict", {}, [], blobs=[sent]))
    assert swept() == {kept, sent}
    with store.database.write() as connection:
        attempt = jobs.claim(connection, id, 60)
    assert (attempt.order.blobs, swept()) == ([sent], {kept, sent})
    with store.database.write() as connection:
        jobs.succeed(connection, attempt, {})
        sweeping.hold_blobs(connection, 0)
    assert swept() == {kept}


@pytest.mark.slow
def test_old_jobs_expire_only_when_asked_and_the_metrics_keep_their_count(tmp_path, stores):
    def listed():
        return [job["id"] for job in ok(server.api.get("/jobs"))["items"]]

    def counted():
        figures = server.api.get(f"{server.url}/metrics").text
        return 'plainfit_job_seconds_count{kind="train",state="succeeded"} 2.0' in figures

    with Server(tmp_path, **stores()) as server:
        tennis = server.upload(TENNIS)
        old, recent = (ok(server.submit(tennis, "naive_bayes", "play", wait=60)) for _ in range(2))
        running = server.long_job(tennis)
        with (store := server.store()).database.write() as connection:
            connection.execute(tables.jobs.update().values(created_at=0))
            for job, days in ((old, 3.1), (recent, 2.9)):
                chosen = tables.jobs.update().where(tables.jobs.c.id == job["id"])
                connection.execute(chosen.values(finished_at=time.time() - days * 86_400))
        sweeping.expire_jobs(store)
        assert len(listed()) == 3 and counted()
        with Server(tmp_path / "worker", "worker", **server.settings | {"job_record_days": 3}):
            until(lambda: listed() == [running["id"], recent["id"]])
        assert counted()
        assert server.predict(old["result"], [SUNNY])["predictions"] == ["no"]


def test_a_bug_in_the_sweeper_is_logged(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as unforked:
        for owner, name in (
            (worker, "die_with_parent"),
            (worker, "collect_rarely"),
            (worker.signal, "signal"),
            (os, "_exit"),
        ):
            unforked.setattr(owner, name, lambda *_: None)
        worker.Worker(Settings(data_dir=tmp_path))._as_child(lambda _: 1 / 0, os.getppid())
    assert "ZeroDivisionError" in capsys.readouterr().err
