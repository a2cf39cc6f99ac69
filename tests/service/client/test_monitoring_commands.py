"""A model's life in service, through the client and the command line."""

import json
from datetime import date

import pytest
from typer.testing import CliRunner

from plainfit import Client, PlainfitError, cli
from tests.support.servers import fresh_name, until

QUICK = {"evaluate": {"method": "none"}, "progress": False}
ROWS = [{"id": i, "x": i % 17, "z": i * i % 11, "y": 2 * (i % 17) + i % 3} for i in range(60)]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def plainfit(server):
    def run(*arguments, given=None):
        return CliRunner().invoke(cli.app, [*arguments, "--url", server.url], input=given)

    return run


@pytest.fixture
def name(client):
    """Of a dataset and a model. y follows x, which version 1 has and version 2 lacks."""
    name = fresh_name()
    dataset = client.upload(ROWS, name)
    for feature in "xz":
        client.train(name, dataset, "y", "linear_regression", features=[feature], **QUICK)
    return name


def test_a_worse_version_is_not_promoted(client, plainfit, name):
    def production():
        return client.model(name)["version"]

    assert plainfit("promote", f"{name}@1", "--unless-worse", name).exit_code == 0
    refusal = plainfit("promote", name, "--unless-worse", name, "--json")
    assert (refusal.exit_code, production()) == (1, 1)
    assert json.loads(refusal.stdout)["comparison"]["better"] == f"{name}@1"
    unlabelled = client.upload([{"x": 1, "z": 2}, {"x": 2, "z": 1}])["id"]
    assert plainfit("promote", name, "--unless-worse", unlabelled).exit_code == 1
    assert "would be version 2" in plainfit("promote", name, "--dry-run").stdout
    assert production() == 1
    assert plainfit("retrain", name).exit_code == 0  # The same again, and a tie is promoted.
    assert plainfit("promote", name, "--unless-worse", name).exit_code == 1  # It learned these.
    unseen = client.upload([row | {"y": row["y"] + 0.5} for row in ROWS])["id"]
    assert plainfit("promote", name, "--unless-worse", unseen).exit_code == 0
    assert production() == 3
    assert plainfit("promote", f"{name}@1", "--canary", "0.2").exit_code == 0
    [alias] = client.aliases(name)
    assert (alias["version"], alias["canary"]) == (3, {"version": 1, "share": 0.2})


@pytest.mark.parametrize("options", [("--canary", "0.2"), ("--unless-worse", "{unseen}")])
def test_a_move_that_was_made_meanwhile_is_not_undone(client, plainfit, name, options, monkeypatch):
    unseen = client.upload([row | {"y": row["y"] + 0.5} for row in ROWS])["id"]
    client.promote(name, 2)
    assert plainfit("retrain", name).exit_code == 0
    aliases = type(client).aliases

    def look_and_be_overtaken(self, name):
        seen = list(aliases(self, name))
        client.promote(name, 3)
        return seen

    monkeypatch.setattr(type(client), "aliases", look_and_be_overtaken)
    late = plainfit("promote", f"{name}@1", *(each.format(unseen=unseen) for each in options))
    assert "has changed" in str(late.exception)
    assert client.model(name)["version"] == 3


def test_everything_can_be_deleted(client, plainfit, name):
    client.promote(name, 1)
    assert plainfit("delete", "version", name).exit_code == 2
    assert plainfit("delete", "version", f"{name}@2").exit_code == 0
    assert plainfit("delete", "alias", f"{name}@production").exit_code == 0
    assert plainfit("delete", "model", name, given="n\n").exit_code == 1
    assert [(each["version"], each["aliases"]) for each in client.versions(name)] == [(1, [])]
    assert plainfit("delete", "model", name, "--yes").exit_code == 0
    assert plainfit("delete", "dataset", client.dataset(name)["id"]).exit_code == 0
    for find in (client.model, client.dataset):
        with pytest.raises(PlainfitError, match="There is no"):
            find(name)


@pytest.mark.slow
def test_logged_rows_are_compared_on_and_appended(client):
    """The log's own `id` is not the dataset's, and its values are not replaced a second time."""
    name, swapped = fresh_name(), {"z": {"0": "1", "1": "0"}}
    dataset = client.upload(ROWS, name, replace=swapped)
    for features in (["x", "z"], ["z"]):
        client.train(name, dataset, "y", "linear_regression", features=features, **QUICK)
    assert client.set_log(name, keep_days=3)["enabled"]
    rows = [{"x": i + 0.5, "z": 0} for i in range(20)]
    ids = client.predict(f"{name}@1", rows, ids=(f"r{i}" for i in range(20)))["ids"]
    until(lambda: client.monitoring(f"{name}@1", since=date(2020, 1, 1))["row_count"] == 20)
    outcomes = [{"id": id, "actual": 2 * i + 2} for i, id in enumerate(ids[:15])]
    assert client.send_outcomes(name, outcomes)["matched"] == 15
    result = client.compare(f"{name}@1", f"{name}@2", log=True)
    assert (result["row_count"], result["better"], result["changed"]) == (15, f"{name}@1", 1)
    both = client.dataset_from_log(name, append_to=dataset)
    assert [each["column"] for each in both["warnings"]] == ["id"]
    lines = client.download(both).decode("utf-8-sig").splitlines()
    assert (both["name"], lines[61], lines[-1]) == (name, ",0.5,1,2", ",19.5,1,")
    assert client.append(both, ROWS[:2])["row_count"] == 82
