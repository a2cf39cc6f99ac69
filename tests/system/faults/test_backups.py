"""Backups, restores, and upgrades from earlier releases, on both databases."""

import io
import json
import shutil
import tarfile
import threading

import pytest
import sqlalchemy as sa

from plainfit.errors import Outage
from plainfit.store import backup, migrations, sweeping
from tests.golden.test_golden import RELEASES, holds
from tests.golden.write import KEY, observed
from tests.support.servers import SUNNY, TENNIS, Server, ok, refused

pytestmark = pytest.mark.slow

FIRST_RELEASE = RELEASES[0]


def test_a_backup_made_while_serving_restores_everything(tmp_path, stores):
    paths = ["/datasets", "/models", "/models/m/versions", "/models/m/aliases", "/keys", "/jobs"]
    paths += ["/datasets/tennis/download?format=original", "/datasets/tennis/rows"]
    file, copy = tmp_path / "backup.tar", Server(tmp_path / "copy", **stores())
    with Server(tmp_path / "first") as server:
        tennis = server.upload(TENNIS)
        first, _ = (server.train(tennis, "naive_bayes", "play", name="m") for _ in range(2))
        server.promote(first)
        key = server.command_line("keys", "create", "ops", "--role", "admin").stdout.strip()
        server.api = server.client(key)
        expected = [server.api.get(path).text for path in paths], server.predict(first, [SUNNY])
        assert server.command_line("backup", file).returncode == 0
    (cut := tmp_path / "cut.tar").write_bytes(file.read_bytes()[:-15_000])
    assert "not a whole plainfit backup" in copy.command_line("restore", cut).stderr
    assert copy.command_line("restore", file).returncode == 0
    assert "already hold data" in copy.command_line("restore", file).stderr
    with copy:
        refused(copy.api.get("/models"), 401, "unauthorized")
        copy.api = copy.client(key)
        assert (
            [copy.api.get(path).text for path in paths],
            copy.predict(first, [SUNNY]),
        ) == expected
        assert copy.train(tennis, "naive_bayes", "play", name="m")["version"] == 3


def test_a_restore_never_replaces_keys(tmp_path, stores):
    source, target = Server(tmp_path / "source"), Server(tmp_path / "target", **stores())
    migrations.migrate(store := source.store())
    backup.back_up(store, file := tmp_path / "backup.tar")
    target.command_line("keys", "create", "only")
    done = target.command_line("restore", file)
    assert done.returncode == 1 and "already hold data (keys)" in done.stderr
    assert "only" in target.command_line("keys", "list").stdout


def test_a_backup_is_of_one_moment_and_holds_up_no_write(tmp_path, stores, monkeypatch):
    def add_after_writing(archive, name, content):
        if name == "tables/datasets.jsonl":
            ok(server.api.delete(f"/datasets/{tennis['id']}"), 204)
            server.train(server.upload(TENNIS), "naive_bayes", "play")
        add(archive, name, content)

    add, file = backup._add, tmp_path / "backup.tar"
    monkeypatch.setattr(backup, "_add", add_after_writing)
    with Server(tmp_path / "first", **stores()) as server:
        tennis = server.upload(TENNIS)
        for name in filter(str.isupper, server.settings):
            monkeypatch.setenv(name, server.settings[name])
        backup.back_up(server.store(), file)
    copy = Server(tmp_path / "copy", trainers=0)
    assert copy.command_line("restore", file).returncode == 0
    with copy:
        assert [len(ok(copy.api.get(path))["items"]) for path in ("/jobs", "/models")] == [0, 0]
        assert len(copy.rows(tennis)) == 14


def test_a_backup_says_what_went_wrong(tmp_path, monkeypatch, capsys):
    def hold_blobs(connection, seconds):
        holds_asked.append(seconds)
        if len(holds_asked) == 2:
            raise Outage("The database is out of reach.")
        if len(holds_asked) == 3:
            held_again.set()

    holds_asked, held_again, file = [], threading.Event(), tmp_path / "backup.tar"
    server = Server(tmp_path)
    shutil.copytree(FIRST_RELEASE / "data", server.data)
    migrations.migrate(store := server.store())
    monkeypatch.setattr(backup, "_HOLD_SECONDS", 0.1)
    monkeypatch.setattr(sweeping, "hold_blobs", hold_blobs)
    with backup._holding_blobs(store):
        assert held_again.wait(90)
    assert "out of reach" in capsys.readouterr().err

    next(server.data.glob("blobs/*-*")).unlink()
    done = server.command_line("backup", file)
    assert done.returncode == 1 and "is missing" in done.stderr
    assert list(tmp_path.glob("backup*")) == []


def rows_of(release, folder):
    engine = sa.create_engine(f"sqlite:///{shutil.copy(release / 'data/records.db', folder)}")
    (found := sa.MetaData()).reflect(engine)
    with engine.connect() as connection:
        return {
            name: [dict(row) for row in connection.execute(table.select()).mappings()]
            for name, table in found.tables.items()
            if name != "alembic_version"
        }


def gives_what_it_gave(server, release):
    with server:
        server.api = server.client(KEY)
        now, then = observed(server), json.loads((release / "observed.json").read_text())
        assert [part for part in then if not holds(now[part], then[part])] == []
        return server.result(server.api.post("/models/c45/retrain"))["version"] == 3


def test_the_first_release_s_backup_restores_into_newer_empty_stores(tmp_path, stores):
    records = json.dumps({"format": "1", "tables": rows_of(FIRST_RELEASE, tmp_path)}).encode()
    with tarfile.open(file := tmp_path / "backup.tar", "w") as archive:
        backup._add(archive, "records.json", io.BytesIO(records))
        for blob in FIRST_RELEASE.glob("data/blobs/*"):
            archive.add(blob, blob.name)
    server = Server(tmp_path, **stores())
    migrations.migrate(server.store())
    assert server.command_line("restore", file).returncode == 0
    assert gives_what_it_gave(server, FIRST_RELEASE)


@pytest.mark.parametrize(("release", "format"), [(RELEASES[0], "1"), (RELEASES[1], "2")])
def test_a_release_s_data_in_postgresql_and_s3_is_migrated(
    tmp_path, external, monkeypatch, release, format
):
    server = Server(tmp_path, **external.fresh())
    for name in filter(str.isupper, server.settings):
        monkeypatch.setenv(name, server.settings[name])
    rows, store = rows_of(release, tmp_path), server.store()
    for blob in release.glob("data/blobs/*"):
        store.blobs.put(blob.name, blob)
    with migrations.exclusively(store) as connection:
        migrations.upgrade(connection, format)
        for table in backup._tables_in(connection):
            backup._fill(connection, table, iter(rows[table.name]))
    assert gives_what_it_gave(server, release)
