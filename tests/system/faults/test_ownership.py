"""A start with the wrong database, or with no files, loses nothing."""

import os
import shutil

import pytest

from plainfit.monitoring import upkeep
from plainfit.store import backup, loose_blobs, migrations, shared_blobs
from plainfit.store.blobs import DamagedBlob, checksum, checksum_in
from tests.golden.test_golden import RELEASES
from tests.support.servers import CHURN, SUNNY, TENNIS, Server, ok, refused


def aged_blobs(server):
    found = set(server.data.glob("blobs/*-*"))
    for path in found:
        os.utime(path, (1, 1))
    return found


def refuses_to_start(server, cause):
    done = server.command_line("serve")
    return done.returncode == 1 and cause in done.stderr and "claim-storage" in done.stderr


def ready(server):
    return server.api.get(f"{server.url}/health/ready")


@pytest.mark.slow
def test_after_a_move_to_postgresql_the_old_database_is_refused(tmp_path, external):
    old = Server(tmp_path, trainers=0)
    with old:
        old.upload(TENNIS)
    new = Server(tmp_path, trainers=0, database_url=external.fresh()["database_url"])
    assert old.command_line("backup", tmp_path / "backup.tar").returncode == 0
    assert new.command_line("restore", tmp_path / "backup.tar").returncode == 0
    with new:
        churn = new.upload(CHURN)
    files = aged_blobs(new)
    assert refuses_to_start(old, "belong to another database")
    with new:
        assert len(new.rows(churn)) == 100 and aged_blobs(new) == files


@pytest.mark.slow
def test_a_new_database_is_refused_and_once_it_claims_the_files_deletes_none(
    tmp_path, stores, monkeypatch
):
    with Server(tmp_path, trainers=0, **stores()) as first:
        tennis = first.upload(TENNIS)
    for name in filter(str.isupper, first.settings):
        monkeypatch.setenv(name, first.settings[name])
    if "database_url" in first.settings:
        second = Server(tmp_path, **first.settings | {"database_url": stores()["database_url"]})
    else:
        second = Server(tmp_path / "second", trainers=0)
        second.data.mkdir()
        (second.data / "blobs").symlink_to(first.data / "blobs")
    assert refuses_to_start(second, "belong to another database")
    assert "2 other files are kept" in second.command_line("claim-storage").stdout
    with second:
        second.upload(CHURN)
    upkeep.sweep(second.store())
    assert refuses_to_start(first, "belong to another database")
    assert "2 of the 2 files" in first.command_line("claim-storage").stdout
    with first:
        assert len(first.rows(tennis)) == 14


@pytest.mark.slow
def test_an_older_database_deletes_none_of_the_newer_one_s_files(tmp_path, monkeypatch):
    def database_in(folder, source):
        for path in folder.glob("records.db*"):
            path.unlink()
        for path in source.glob("records.db*"):
            shutil.copy(path, folder)

    server, older = Server(tmp_path, trainers=0), tmp_path / "older"
    older.mkdir()
    with server:
        server.upload(TENNIS)
    database_in(older, server.data)
    with server:
        server.upload(CHURN)
    database_in(server.data, older)
    files = aged_blobs(server)
    monkeypatch.setattr(loose_blobs, "IN_FLIGHT_SECONDS", 0)
    (store := server.store()).blobs.add(TENNIS)
    upkeep.sweep(store)
    assert len(files) == 4 and aged_blobs(server) == files


@pytest.mark.parametrize("removed", ["records.db", "blobs"])
def test_half_of_an_earlier_release_s_folder_is_refused(tmp_path, removed):
    server = Server(tmp_path)
    shutil.copytree(RELEASES[1] / "data", server.data, ignore=shutil.ignore_patterns(removed))
    cause = "names none of the stored files" if removed == "records.db" else "storage is missing"
    assert refuses_to_start(server, cause)


@pytest.mark.slow
def test_a_missing_folder_is_not_ready_and_takes_no_upload(tmp_path):
    with Server(tmp_path) as server:
        version = server.train(server.upload(TENNIS), "naive_bayes", "play")
        elsewhere = (folder := server.data / "blobs").rename(tmp_path / "elsewhere")
        for leave_a_mount_point in (lambda: None, folder.mkdir):
            leave_a_mount_point()
            refused(ready(server), 503, "storage_mismatch", "missing")
            for response in (server.send(CHURN), server.ask(version, [SUNNY])):
                refused(response, 503, "unavailable", "blobs/")
        elsewhere.rename(folder)
        ok(ready(server))
        assert server.predict(version, [SUNNY])["predictions"] == ["no"]


def test_a_shared_blob_is_stored_once_and_lasts_as_long_as_a_holder(tmp_path):
    migrations.prepare(store := Server(tmp_path / "first", text_encoder="named").store())
    (model := tmp_path / "model").write_text("a model whose version has yet to commit")
    in_flight = store.blobs.add(model)
    for path, holder in ((TENNIS, "named"), (TENNIS, in_flight), (CHURN, in_flight)):
        shared_blobs.keep(store, path, holder)
    upkeep.sweep(store)
    assert len(list(store.blobs.listing())) == 3
    with store.database.write() as connection:
        loose_blobs.give_up(connection, [in_flight])
    upkeep.sweep(store)
    assert [checksum_in(blob) for blob in store.blobs.listing()] == [checksum(TENNIS)]
    shared_blobs.fetch(store, checksum(TENNIS), tmp_path).write_text("damaged")
    with pytest.raises(DamagedBlob):
        shared_blobs.fetch(store, checksum(TENNIS), tmp_path)
    shared_blobs.keep(store, TENNIS, "named")
    backup.back_up(store, tmp_path / "backup.tar")
    backup.restore(copy := Server(tmp_path / "copy").store(), tmp_path / "backup.tar")
    assert shared_blobs.fetch(copy, checksum(TENNIS), tmp_path).read_bytes() == TENNIS.read_bytes()
    assert shared_blobs.find(copy, "named", TENNIS.name) == checksum(TENNIS)
