"""What becomes of counts and logs in the stores: faults, merging, expiry, deletion and backups."""

import json
import shutil
import threading

import pytest
import sqlalchemy as sa

from plainfit.errors import Outage
from plainfit.monitoring import live_metrics, log_writer, recorder, segments, upkeep
from plainfit.store import backup, counts, prediction_log, sweeping, tables
from plainfit.store.blobs import Folder
from tests.golden.test_golden import RELEASES
from tests.golden.write import KEY
from tests.service.monitoring.in_process import Service, days_ago
from tests.support.servers import SUNNY, TENNIS, until

pytestmark = pytest.mark.usefixtures("in_this_process")


def failing(*_):
    raise Outage("The store is down.")


def test_rows_wait_out_an_outage_and_those_beyond_the_buffer_are_counted(service, monkeypatch):
    with monkeypatch.context() as outage:
        outage.setattr(Folder, "put", failing)
        outage.setattr(log_writer, "MOST_WAITING_BYTES", 1)
        for ids in (["a", "b"], ["c"], ["d", "e"]):
            assert service.predict(rows=[SUNNY] * len(ids), ids=ids)["ids"] == ids
            service.write()
        assert (service.report()["row_count"], service.report()["dropped"]) == (5, 3)
    service.predict(ids=["f"])
    service.write()
    assert [row["id"] for row in service.logged()] == ["a", "b", "f"]


def test_a_write_whose_reply_was_lost_is_not_counted_twice(service, monkeypatch):
    def commit_and_fail(*_):
        connection = next(each for each in _ if isinstance(each, sa.Connection))
        connection.commit()
        failing()

    def then_failing(write):
        return lambda *given, **named: (write(*given, **named), commit_and_fail(*given))

    service.predict()
    with monkeypatch.context() as outage:
        outage.setattr(prediction_log, "add", then_failing(prediction_log.add))
        outage.setattr(counts, "save", then_failing(counts.save))
        service.write()
    assert service.count(tables.counts) == service.count(tables.log_segments) == 1
    service.predict()
    service.write()
    assert service.report()["row_count"] == len(service.logged()) == 2


def test_a_lost_reply_logs_nothing_twice_even_after_a_merge(service, monkeypatch):
    def add_and_lose_the_reply(connection, segment):
        add(connection, segment)
        connection.commit()
        failing()

    add = prediction_log.add
    service.predict(ids=["a"])
    service.write()
    service.predict(ids=["b"])
    with monkeypatch.context() as outage:
        outage.setattr(prediction_log, "add", add_and_lose_the_reply)
        service.write()
    upkeep.compact(service.store, "m")
    assert service.count(tables.log_segments) == 1
    service.write()
    assert [row["id"] for row in service.logged()] == ["a", "b"]


def test_retries_of_a_refused_record_write_its_blobs_once(service, monkeypatch):
    service.predict(ids=["a"])
    with monkeypatch.context() as outage:
        outage.setattr(prediction_log, "add", failing)
        for _ in range(5):
            service.write()
    assert len(service.stray_blobs()) == 2
    service.write()
    assert not service.stray_blobs() and len(service.logged()) == 1


def test_a_segment_that_outlives_its_version_blocks_no_outcome(service):
    for version in (1, 2):
        service.predict(f"m@{version}", ids=[f"v{version}"])
    service.write()
    with service.store.database.write(cached=True) as connection:
        connection.execute(tables.versions.delete().where(tables.versions.c.version == 1))
    found = service.outcomes({"v1": "no", "v2": "no"})
    assert (found["stored"], found["unknown_ids"]) == (1, ["v1"])
    assert [row["id"] for row in service.logged()] == ["v2"]


@pytest.mark.parametrize(
    ("lost", "scored", "kept"),
    [("ids_blob", 3, "bc"), ("rows_blob", 3, "bc"), ("outcomes_blob", 2, "abc")],
)
def test_a_lost_blob_costs_its_own_rows_alone_and_is_named(service, tmp_path, lost, scored, kept):
    for id in "abc":
        service.predict(ids=[id])
        service.write()
    service.outcomes(dict.fromkeys("abc", "no"))
    (service.store.blobs.root / (blob := getattr(service.segments()[0], lost))).unlink()
    upkeep.sweep(service.store)
    assert service.count(tables.log_segments) == 2

    report = service.report()
    assert (report["row_count"], report["live"]["row_count"]) == (3, scored)
    assert (blob in str(report["warnings"])) == (lost == "outcomes_blob")
    dataset = service.call("POST", "/datasets", 201, json={"log": "m"})
    assert dataset["row_count"] == len(kept) and blob in str(dataset["warnings"])

    [sentence] = backup.back_up(service.store, tmp_path / "backup.tar").lost
    assert blob in sentence and "the log of m@1" in sentence
    backup.restore((copy := Service(tmp_path / "copy")).store, tmp_path / "backup.tar")
    assert [row["id"] for row in copy.logged()] == list(kept)

    found = service.outcomes(dict.fromkeys("abc", "yes"))
    assert found["stored"] == len(kept) and blob in str(found["warnings"])
    assert [row["play"] for row in service.logged()] == ["yes"] * len(kept)


def test_appending_a_log_again_adds_only_new_rows_and_late_outcomes(service):
    def append(status=201):
        return service.call("POST", "/datasets", status, json={"log": "m", "append_to": "d"})

    def added():
        rows = service.call("GET", f"/datasets/{append()['id']}/rows")["rows"]
        return [row["play"] for row in rows[14:]]

    service.call("POST", "/datasets?name=d", 201, data=TENNIS.read_bytes())
    service.predict(rows=[SUNNY] * 2, ids=["a", "b"])
    service.write()
    service.outcomes({"a": "no"})
    assert added() == ["no", None]
    assert append(409)["code"] == "already_appended"
    # Neither rows from a file, nor a correction, nor a merge of the log makes it forget.
    service.call(
        "POST",
        "/datasets?append_to=d",
        201,
        data="play,wind,outlook,humidity,temperature\nyes,calm,rain,high,hot",
    )
    service.call("POST", "/datasets", 201, json={"source": "d", "types": {"wind": "categorical"}})
    service.predict(ids=["c"])
    service.write()
    upkeep.sweep(service.store)
    service.outcomes({"b": "yes", "c": "no"})
    assert added() == ["no", None, "yes", "yes", "no"]
    service.outcomes({"a": None})
    append(409)


def test_a_dataset_of_the_log_is_not_given_its_own_rows_again(service):
    service.predict()
    service.write()
    service.call("POST", "/datasets", 201, json={"log": "m", "name": "d"})
    service.call("POST", "/datasets", 409, json={"log": "m", "append_to": "d"})


def test_a_store_that_hangs_holds_up_neither_predictions_nor_counts(service, monkeypatch):
    entered, released, put = threading.Event(), threading.Event(), Folder.put
    monkeypatch.setattr(Folder, "put", lambda *all: (entered.set(), released.wait(), put(*all)))
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0.01)
    service.recorder.start()
    try:
        service.predict()
        assert entered.wait(60)
        service.predict()
        until(lambda: service.report()["row_count"] == 2)
        assert service.count(tables.log_segments) == 0
    finally:
        released.set()
        service.recorder.stop()
    assert service.call("GET", "/models/m/log")["row_count"] == 2


def test_counting_and_logging_change_nothing_that_workers_cache(service):
    before = service.store.database.changes()
    service.predict(ids=["a"])
    service.write()
    service.outcomes({"a": "no"})
    assert service.store.database.changes() == before


def test_merging_keeps_every_row_and_outcome_and_leaves_no_blob(service):
    for number in range(6):
        row = SUNNY | {"wind": f"force {number}"} if number % 2 else SUNNY
        service.predict(f"m@{1 + (number == 3)}", [row, SUNNY], ids=[f"a{number}", f"b{number}"])
        service.write()
    service.outcomes({"a1": "no", "b1": "yes", "a3": "yes", "b4": "no"})
    before = sorted(service.logged(), key=str), service.report()["versions"]
    assert [row["wind"] for row in service.logged() if row["play"]] == [
        *("force 1", "strong", "force 3", "strong")
    ]
    upkeep.sweep(service.store)
    assert service.count(tables.log_segments) == 2 and not service.stray_blobs()
    assert (sorted(service.logged(), key=str), service.report()["versions"]) == before


def test_outcomes_survive_a_merge_and_another_sender_that_come_between(service, monkeypatch):
    for id in "abc":
        service.predict(ids=[id])
        service.write()
    swap = segments.swap
    rivals = [lambda: upkeep.compact(service.store, "m"), lambda: service.outcomes({"c": "yes"})]

    def overtaken(*given):
        with monkeypatch.context() as unhindered:
            unhindered.setattr(segments, "swap", swap)
            if rivals:
                rivals.pop(0)()
        swap(*given)

    monkeypatch.setattr(segments, "swap", overtaken)
    matches = service.outcomes({"a": "no", "z": "no"})
    assert (matches["matched"], matches["unknown_ids"]) == (1, ["z"]) and not rivals
    assert [row["play"] for row in service.logged()] == ["no", None, "yes"]
    assert not service.stray_blobs()


def test_rows_expire_and_counts_outlast_them(service, monkeypatch):
    for days, id in ((401, "ancient"), (4, "old"), (2, "recent"), (0, "new")):
        days_ago(service, monkeypatch, days, [id])
    assert service.outcomes({"old": "no", "recent": "yes", "new": "no"})["unknown_ids"] == ["old"]
    assert [row["id"] for row in service.logged()] == ["recent", "new"]
    assert [day["metrics"]["accuracy"] for day in service.report()["live"]["days"]] == [0, 1]
    assert service.report(since="2000-01-01")["row_count"] == 4
    sweeping.sweep(service.store)
    assert service.count(tables.log_segments) == 2 and not service.stray_blobs()
    assert [day["row_count"] for day in service.report(since="2000-01-01")["days"]] == [1, 1, 1]
    assert service.call("PUT", "/models/m/log", json={"enabled": False})["keep_days"] == 3
    assert "ids" not in service.predict() and len(service.logged()) == 2


def test_of_very_many_outcomes_a_fair_part_is_scored(service, monkeypatch):
    monkeypatch.setattr(live_metrics, "MOST_SCORED", 1000)
    ids = [str(number) for number in range(8010)]
    days_ago(service, monkeypatch, 1, ids[:8000])
    days_ago(service, monkeypatch, 0, ids[8000:])
    service.outcomes({id: "no" if int(id) < 2000 or int(id) > 8002 else "yes" for id in ids})
    live = service.report()["live"]
    assert [(day["row_count"]) for day in live["days"]] == [8000, 10] and live["row_count"] == 8010
    assert live["days"][1]["metrics"]["accuracy"] == 0.7
    assert live["metrics"]["accuracy"] == pytest.approx(
        2007 / 8010, abs=4 * (0.25 * 0.75 / 1000) ** 0.5
    )


def test_deleting_a_version_deletes_what_was_kept_of_it_even_in_flight(service):
    for version in (1, 2):
        service.predict(f"m@{version}")
    service.write()
    service.predict("m@1")
    service.call("DELETE", "/models/m@1", 204)
    service.write()
    sweeping.sweep(service.store)
    kept = tables.baselines, tables.counts, tables.log_segments, tables.log_settings
    assert [service.count(table) for table in kept] == [1, 1, 1, 1] and not service.stray_blobs()
    service.call("DELETE", "/models/m?all=true", 204)
    assert [service.count(table) for table in kept] == [0, 0, 0, 0]
    assert not list(service.store.blobs.listing())


def test_a_backup_has_the_counts_the_log_and_the_outcomes(service, tmp_path):
    service.predict(rows=[SUNNY] * 2, ids=["a", "b"])
    service.write()
    service.outcomes({"a": "no"})
    backup.back_up(service.store, tmp_path / "backup.tar")
    backup.restore((copy := Service(tmp_path / "copy")).store, tmp_path / "backup.tar")
    period = {"since": "2020-01-01", "until": "2999-01-01"}
    assert copy.report(**period) == service.report(**period) and copy.report()["live"]
    assert copy.logged() == service.logged() and "ids" in copy.predict()


def test_the_log_names_the_key_and_is_closed_to_it(service):
    admin = service.call("POST", "/keys", 201, json={"name": "ops", "role": "admin"})["key"]
    service.key = admin
    service.key = service.call("POST", "/keys", 201, json={"name": "shop", "role": "predict"})[
        "key"
    ]
    service.predict()
    service.write()
    for method, path in (
        ("GET", "/models/m/monitoring"),
        ("GET", "/models/m/log"),
        ("PUT", "/models/m/log"),
        ("POST", "/models/m/outcomes"),
        ("POST", "/datasets?log=m"),
    ):
        service.call(method, path, 403)
    service.key = admin
    assert [row["key"] for row in service.logged()] == ["shop"]


def test_values_and_outcomes_are_read_by_their_recipes_exactly_once(server, tmp_path):
    lines = (f"{n % 3},5;{n + 13}.01.2024;08:{n + 10};1.{n:03},25" for n in range(18))
    dataset = server.upload("\n".join(["size;day;time;price", *lines]))
    request = {"types": {"size": "categorical"}, "evaluate": {"method": "none"}}
    version = server.train(dataset, "linear_regression", "price", **request)
    service, file = Service(tmp_path / "data"), server.api.get(f"{server.path(version)}/export")
    service.call("POST", "/imports?name=m", 201, data=file.content)
    service.call("PUT", "/models/m/log", json={"enabled": True})
    row = {"size": "1,5", "day": "02.03.2024", "time": "8:05 pm"}
    [said] = service.predict(rows=[row], ids=["a"])["predictions"]
    service.write()
    service.call("POST", "/models/m/outcomes", data="id;price\na;1.234,5\n")
    assert service.report()["live"]["metrics"]["mae"] == pytest.approx(abs(1234.5 - said))
    assert "prefix" in service.call("POST", "/datasets?log=m", 422)["detail"]
    [logged] = service.logged(prefix="log_")
    expected = {"size": 1.5, "day": "2024-03-02", "time": "20:05:00", "price": 1234.5}
    assert logged.items() >= (expected | {"log_id": "a", "log_prediction": said}).items()
    kept = {c["name"]: c["read_as"] for c in service.call("GET", "/datasets/m-log")["columns"]}
    assert all(kept[column["name"]] == column["read_as"] for column in dataset["columns"])


@pytest.mark.slow
def test_every_model_of_release_1_0_is_monitored_and_logged(tmp_path):
    service = Service(shutil.copytree(RELEASES[0] / "data", tmp_path / "data"), KEY)
    then = json.loads((RELEASES[0] / "observed.json").read_text())
    rows = then["rows"][:3]
    for name, answer in then["answers"].items():
        service.call("PUT", f"/models/{name}/log", json={"enabled": True})
        assert service.predict(name, rows)["predictions"] == pytest.approx(answer["predictions"])
        service.write()
        assert service.report(name)["row_count"] == 3
        logged = [row["prediction"] for row in service.logged(name)]
        assert sorted(logged) == pytest.approx(sorted(answer["predictions"]))
