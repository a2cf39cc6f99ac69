"""What release 1.0 did not store is filled in once, by the migration."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.golden.test_golden import RELEASES
from tests.golden.write import KEY
from tests.service.monitoring.in_process import Service

MODEL = "naive_bayes"


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(RELEASES[0] / "data", tmp_path / "data")


def test_replacements_that_only_an_upload_s_options_had_reach_its_versions(data):
    with closing(sqlite3.connect(data / "records.db")) as records, records:
        query = "SELECT record FROM versions WHERE name = ?"
        version = json.loads(records.execute(query, [MODEL]).fetchone()[0])
        query = "SELECT record FROM datasets WHERE id = ?"
        dataset = json.loads(records.execute(query, [version["dataset"]]).fetchone()[0])
        name = next(each["name"] for each in version["features"] if each["type"] == "categorical")
        row = json.loads((RELEASES[0] / "observed.json").read_text())["rows"][0]
        dataset["read_as"]["options"] = {"replace": {name: {" a nickname ": row[name]}}}
        change = "UPDATE datasets SET record = ? WHERE id = ?"
        records.execute(change, [json.dumps(dataset), dataset["id"]])
    service = Service(data, KEY)
    columns = service.call("GET", f"/datasets/{dataset['id']}")["columns"]
    [reading] = [each["read_as"] for each in columns if each["name"] == name]
    assert reading["replace"] == {"a nickname": row[name]}
    service.call("DELETE", f"/datasets/{dataset['id']}", 204)
    usual, replaced, unknown = (
        service.predict(MODEL, [row | {name: value}])["probabilities"]
        for value in (row[name], "a nickname", "a stranger")
    )
    assert replaced == usual != unknown


def test_a_version_is_not_taken_to_have_asked_for_what_was_filled_in(data):
    versions = Service(data, KEY).call("GET", "/models?limit=100")["items"]
    asked = {json.dumps(each["asked"]["evaluate"]) for each in versions}
    assert asked == {"{}", json.dumps({"test_fraction": 1 / 3})}
    for version in versions:
        assert version["asked"]["features"] is None
        assert set(version["asked"]["exclude"]).isdisjoint(version["request"]["features"])
