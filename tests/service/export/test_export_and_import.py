"""A model leaves a running service and comes back, or answers with no service at all."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plainfit
from plainfit import Client, PlainfitError
from tests.models.export.mangling import members_of, zipped
from tests.models.export.models import session_of
from tests.support.servers import (
    CHURN,
    PLAINFIT,
    Server,
    as_exported,
    environment,
    fresh_name,
    ok,
    refused,
)

FEES = "fee;plan;note;left\n" + "".join(
    f"{'-999' if row == 5 else f'{row},5'};{('basic', 'plus', 'Pluss')[row % 3]};"
    f"secret{row} words of row {row};{'yes' if row % 3 and row > 9 else 'no'}\n"
    for row in range(40)
)
ROWS = [
    {"fee": "12,5", "plan": "Pluss"},
    {"fee": -999, "plan": "basic"},
    {"fee": None, "plan": "gold"},
]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def fees(server):
    options = {"replace": json.dumps({"plan": {"Pluss": "plus"}}), "missing": "-999"}
    return server.upload(FEES, types='{"note": "text"}', **options)


@pytest.fixture(scope="module")
def version(server, fees):
    return server.train(fees, "logistic_regression", "left", features=["fee", "plan"])


@pytest.fixture(scope="module")
def path(client, version, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "fees.plainfit"
    path.write_bytes(client.export_model(version))
    return path


def run(*arguments, **settings):
    command = [*PLAINFIT, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, check=True)


@pytest.mark.slow
def test_another_service_answers_as_the_first_did(client, version, path, tmp_path):
    with (
        Server(tmp_path, trainers=0, admin_key="a" * 32, predict_key="p" * 32) as other,
        Client(other.url, "a" * 32) as admin,
    ):
        imported = admin.import_model(path)
        assert imported == as_exported(version) | {"created_at": imported["created_at"]}
        answers = admin.predict(imported, ROWS, explain=True)
        assert answers == client.predict(version, ROWS, explain=True)
        assert admin.import_model(path.read_bytes())["version"] == 2
        assert other.api.get(f"{other.url}/ui/models/{imported['name']}").status_code == 200
        for plot in ok(other.api.get(f"{other.path(imported)}/plots"))["items"]:
            assert "<svg" in other.api.get(f"{other.path(imported)}/plots/{plot['name']}.svg").text
        ok(other.client("p" * 32).get(f"{other.path(imported)}/export"), 403)
        trainer = ok(other.api.post("/keys", json={"name": "trainer", "role": "train"}), 201)
        ok(other.client(trainer["key"]).post("/imports", content=path.read_bytes()), 403)


def test_a_retried_import_makes_one_version_which_can_be_retrained(server, path):
    name = fresh_name()
    sent = {"files": {"file": path.read_bytes()}, "data": {"name": name}}
    first, again = (
        ok(server.api.post("/imports", **sent, headers={"Idempotency-Key": name}), 201)
        for _ in range(2)
    )
    assert first == again and (first["name"], first["version"]) == (name, 1)
    retrained = server.result(server.api.post(f"/models/{name}/retrain"))
    assert (retrained["name"], retrained["version"]) == (name, 2)


def test_a_bad_import_gets_a_4xx_and_keeps_nothing(server, path):
    def send(content, name="never-made"):
        return server.api.post("/imports", files={"file": content}, data={"name": name})

    refused(send(path.read_bytes()[:-30]), 422, "damaged_model", "cut short")
    refused(send(path.read_bytes(), "no/name"), 422, "invalid_request", "name")
    bomb = members_of(path.read_bytes()) | {"more": bytes(30 * 2**20)}
    refused(send(zipped(bomb, zipfile.ZIP_DEFLATED)), 413, "too_large", "Unpacked")
    ok(server.api.get("/models/never-made"), 404)


@pytest.mark.parametrize(
    ("algorithm", "params", "holds_rows"),
    [("naive_bayes", {}, False), ("svm", {"kernel": "linear"}, False), ("knn", {}, True)],
)
def test_a_file_says_whether_it_holds_rows(server, client, fees, algorithm, params, holds_rows):
    trained = server.train(fees, algorithm, "left", params=params, features=["fee", "note"])
    members = members_of(client.export_model(trained))
    assert json.loads(members["plainfit.json"])["holds_training_rows"] == holds_rows
    assert (b"words of row" in b"".join(members.values())) == holds_rows
    response = server.api.get(f"{server.path(trained)}/export?format=onnx")
    refused(response, 422, "cannot_export", "note")


def test_a_file_lists_no_training_rows_target(server, client):
    pay = np.random.default_rng(0).normal(50_000, 9000, 80).round(2)
    dataset = server.upload("grade,pay\n" + "".join(f"{n % 7}.5,{y}\n" for n, y in enumerate(pay)))
    trained = server.train(dataset, "linear_regression", "pay")
    record = members_of(client.export_model(trained))["plainfit.json"].decode()
    shown = json.dumps(json.loads(record)["version"])
    assert all(str(y) in json.dumps(trained) for y in pay) and not any(str(y) in shown for y in pay)


def test_a_graph_follows_the_recipe_of_its_columns(client, version):
    session = session_of(client.export_model(version, "onnx"))
    plans = np.array([["Pluss"], ["BASIC"], ["gold"]], dtype=object)
    found = session.run(None, {"fee": np.array([[12.5], [-999], [np.nan]]), "plan": plans})
    expected = client.predict(version, ROWS)
    assert found[0].tolist() == expected["predictions"]
    shares = [[row[label] for label in version["classes"]] for row in expected["probabilities"]]
    np.testing.assert_allclose(found[1], shares, atol=1e-9)


def test_a_loaded_file_answers_as_the_service_does(client, version, path):
    model = plainfit.load(path)
    assert model.version == as_exported(version)
    for options in ({}, {"explain": True}, {"threshold": 0.01}, {"reasons": 2, "toward": "no"}):
        assert model.predict(ROWS, **options) == client.predict(version, ROWS, **options)
    columns = {"fee": [3.5, None], "plan": ["plus", None]}
    for rows in (pd.DataFrame(columns), pl.DataFrame(columns), ROWS[0]):
        assert model.predict(rows) == client.predict(version, rows)
    assert model.predict_file(FEES.encode()) == client.predict_file(version, FEES.encode())


@pytest.mark.slow
@pytest.mark.parametrize(
    "request_",
    [
        {"algorithm": "auto", "target": "left", "features": ["fee", "plan"]},
        {"algorithm": "naive_bayes", "target": "left", "calibrate": True, "threshold": 0.3},
        {"algorithm": "linear_regression", "target": "fee", "features": ["plan"]},
        {"algorithm": "outliers", "features": ["fee", "plan"]},
        {"algorithm": "hmm", "features": ["fee"], "sequence": "plan"},
        {"algorithm": "kmeans", "features": ["fee", "plan"]},
    ],
    ids=lambda request: request["algorithm"],
)
def test_every_kind_of_reply_is_the_same_from_a_file(server, client, fees, request_, tmp_path):
    trained, path = server.train(fees, **request_), tmp_path / "model"
    path.write_bytes(client.export_model(trained))
    rows = [row | {"note": "some words"} for row in ROWS]
    options = {"explain": True} | ({"interval": 0.8} if trained["task"] == "regression" else {})
    expected = client.predict(trained, rows, **options)
    assert plainfit.load(path).predict(rows, **options) == expected
    imported = client.import_model(path)
    assert client.predict(imported, rows, **options) == expected | {"version": 2}
    assert imported == as_exported(trained) | {"version": 2, "created_at": imported["created_at"]}


def test_a_loaded_file_raises_the_client_s_errors(path):
    def code_of(call, *arguments, **options):
        with pytest.raises(PlainfitError) as raised:
            call(*arguments, **options)
        return raised.value.code

    predict = plainfit.load(path).predict
    assert code_of(predict, ROWS, threshold=2) == code_of(predict, ROWS, x=1) == "invalid_request"
    assert code_of(predict, {"fee": 1}) == "absent_column"
    assert code_of(plainfit.load, CHURN) == "damaged_model"


def test_loading_needs_no_flask_no_onnx_and_no_store(path, tmp_path):
    code = (
        f"import sys, plainfit; plainfit.load({str(path)!r}).predict({ROWS!r}, explain=True);"
        "assert not {'flask', 'werkzeug', 'onnx', 'joblib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_commands_export_import_and_predict(server, client, version, path, tmp_path):
    saved, rows, name = tmp_path / "saved", tmp_path / "rows.csv", fresh_name()
    run("export", version["name"], "--output", saved, url=server.url)
    assert saved.read_bytes() == path.read_bytes()
    imported = json.loads(run("import", saved, "--name", name, "--json", url=server.url).stdout)
    assert imported["name"] == name
    rows.write_text(FEES)
    client.predict_file(version, rows, csv_to=(expected := io.BytesIO()))
    assert run("predict", saved, rows).stdout == expected.getvalue()
