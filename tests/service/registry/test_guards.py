"""Stale, repeated and mistaken changes to aliases, versions and keys."""

import re

import pytest
from typer.testing import CliRunner

from plainfit import cli
from tests.service.monitoring.traffic import log_of, send_outcomes, set_log
from tests.support.servers import SUNNY, Server, fresh_name, ok, refused


@pytest.fixture(scope="module")
def file(server, tennis_model):
    return server.api.get(f"{server.path(tennis_model)}/export").content


def imported(server, file, name):
    return ok(server.api.post("/imports", content=file, params={"name": name}), 201)


@pytest.fixture
def name(server, file):
    """Of a model with three versions."""
    name = fresh_name()
    for _ in range(3):
        imported(server, file, name)
    return name


def point(server, name, version, **body):
    return server.api.put(f"/models/{name}/aliases/production", json={"version": version, **body})


def test_an_alias_moves_only_from_the_expected_version(server, name):
    refused(point(server, name, 1, expected_version=2), 409, "in_use", "does not exist")
    ok(point(server, name, 1, expected_version=0))
    refused(point(server, name, 3, expected_version=0), 409, "in_use", "version 1")
    history = ok(point(server, name, 2, expected_version=1))["history"]
    assert [move["version"] for move in history] == [2, 1]


def test_a_stale_end_of_a_trial_rolls_nothing_back(server, name):
    ok(point(server, name, 1, canary={"version": 2, "share": 0.1}))
    page = server.api.get(f"{server.url}/ui/models/{name}/versions").text
    [form] = [each for each in page.split("<form") if "End the trial</button>" in each]
    action = server.url + re.search(r'action="([^"]+)"', form)[1]
    fields = dict(re.findall(r'name="([^"]+)" value="([^"]*)"', form))
    ok(point(server, name, 2))
    assert server.api.post(action, data=fields).status_code == 409
    assert ok(server.api.get(f"/models/{name}"))["version"] == 2


def test_a_new_model_has_none_of_a_deleted_one_s_history(server, file, name):
    ok(point(server, name, 1))
    ok(server.api.delete(f"/models/{name}/aliases/production"), 204)
    ok(server.api.delete(f"/models/{name}?all=true"), 204)
    assert [
        move["version"] for move in server.promote(imported(server, file, name))["history"]
    ] == [4]


def test_whoever_deletes_is_told_of_the_log_and_its_outcomes(server, name):
    def delete(*arguments):
        return CliRunner().invoke(cli.app, ["delete", *arguments, "--url", server.url], input="n\n")

    first, second = ({"name": name, "version": number} for number in (1, 2))
    set_log(server, first)
    ids = server.predict(first, [SUNNY] * 5)["ids"][:2] + server.predict(second, [SUNNY] * 3)["ids"]
    ok(send_outcomes(server, first, dict.fromkeys(ids, "no")))
    of_one, of_all = "5 logged rows and 2 outcomes", "8 logged rows and 5 outcomes"
    page = f"{server.url}/ui/models/{name}@1/delete"
    assert of_one in server.api.get(page).text and of_all in server.api.get(f"{page}?all").text
    assert of_all in delete("model", name).output
    assert of_one in delete("version", f"{name}@1").output
    assert log_of(server, first)["versions"] == [{"version": 2, "row_count": 3, "outcome_count": 3}]


def test_importing_other_inputs_under_a_live_name_warns(server, churn_model, file, name):
    def warned(content):
        found = imported(server, content, name)["warnings"]
        return {each["code"] for each in found} & {"inputs_changed", "classes_changed"}

    other = server.api.get(f"{server.path(churn_model)}/export").content
    assert not warned(file)
    assert warned(other) == {"inputs_changed", "classes_changed"}
    ok(point(server, name, 5))
    assert not warned(file)


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keys"), trainers=0) as server:
        server.admin = ok(server.api.post("/keys", json={"name": "ops", "role": "admin"}), 201)
        server.api = server.client(server.admin["key"])
        yield server


def test_a_retried_request_makes_one_key_which_works(locked):
    request = {"json": {"name": "twice", "role": "train"}, "headers": {"Idempotency-Key": "once"}}
    lost, received = (ok(locked.api.post("/keys", **request), 201) for _ in range(2))
    assert [key["name"] for key in ok(locked.api.get("/keys"))["items"]].count("twice") == 1
    ok(locked.client(received["key"]).get("/models"))
    refused(locked.client(lost["key"]).get("/models"), 401, "unauthorized")


def test_a_key_for_a_model_that_does_not_exist_comes_with_a_note(locked, file):
    imported(locked, file, "real")
    body = {"name": "shop", "role": "predict", "models": ["real", "raal"]}
    [warning] = ok(locked.api.post("/keys", json=body), 201)["warnings"]
    assert warning["code"] == "unknown_model" and '"raal"' in warning["detail"]


def test_the_last_admin_key_cannot_be_revoked(locked):
    spare = ok(locked.api.post("/keys", json={"name": "spare", "role": "admin"}), 201)
    ok(locked.api.delete(f"/keys/{spare['id']}"), 204)
    refused(locked.api.delete(f"/keys/{locked.admin['id']}"), 409, "in_use", "last admin key")
    ok(locked.api.get("/keys"))
