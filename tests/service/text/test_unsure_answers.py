"""`top`, `abstain_below` and `min_accuracy`, by each way of asking."""

import csv
import io

import pytest

import plainfit
from tests.support.servers import SUNNY, ok, refused
from tests.support.tables import ROOT

ROWS = [{"message": "my parcel has not been delivered"}, {"message": "xq zzkw vvjq"}]
CSV = "message\n" + "\n".join(row["message"] for row in ROWS)


@pytest.fixture(scope="module")
def messages(server):
    return server.upload(ROOT / "examples" / "messages.csv")


@pytest.fixture(scope="module")
def router(server, messages):
    return server.train(messages, "text_linear", "team", min_accuracy=0.9, evaluate={"folds": 4})


def test_any_classifier_can_rank_and_abstain_when_asked(server, tennis, tennis_model):
    """Mitchell's day gets "no" at 0.795 without smoothing (section 6.9.1)."""
    version = server.train(tennis, "naive_bayes", "play", params={"m": 0})
    assert server.predict(version, [SUNNY], abstain_below=0.79)["predictions"] == ["no"]
    unsure = server.predict(version, [SUNNY], abstain_below=0.8, top=5)
    assert (unsure["predictions"], unsure["top"]) == ([None], [["no", "yes"]])
    assert unsure["probabilities"][0]["no"] == pytest.approx(0.795, abs=1e-3)
    assert "top" not in server.predict(tennis_model, [SUNNY])


def test_a_version_abstains_by_itself_unless_told_not_to(server, router):
    assert router["abstain_below"] == router["evaluation"]["abstention"]["abstain_below"]
    answers = server.predict(router, ROWS)
    assert answers["predictions"] == ["delivery", None]
    assert [(w["code"], w["row_indices"]) for w in answers["warnings"]] == [
        ("unfamiliar_text", [1])
    ]
    assert None not in server.predict(router, ROWS, abstain_below=0)["predictions"]
    assert server.api.get(f"{server.path(router)}/plots/abstention.svg").status_code == 200


def test_a_table_has_choices_and_an_empty_prediction(server, router):
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    reply = server.api.post(f"{server.path(router)}/predict?top=2", content=CSV, headers=headers)
    sure, unsure = csv.DictReader(io.StringIO(reply.text))
    assert list(sure)[:4] == ["message", "prediction", "choice_1", "choice_2"]
    assert sure["prediction"] == sure["choice_1"] == "delivery"
    assert unsure["prediction"] == "" != unsure["choice_1"]
    request = {"model": router["name"], "dataset": server.upload(CSV)["id"], "top": 2}
    scored = server.rows(server.result(server.api.post("/predictions", json=request)))
    assert [(row["prediction"], row["choice_2"]) for row in scored] == [
        ("delivery", sure["choice_2"]),
        (None, unsure["choice_2"]),
    ]


def test_many_rows_get_the_answers_that_a_few_do(server, tennis, monkeypatch, tmp_path):
    version = server.train(tennis, "naive_bayes", "play", abstain_below=0.75)
    (tmp_path / "model").write_bytes(server.api.get(f"{server.path(version)}/export").content)
    rows = server.rows(tennis)
    expected = server.predict(version, rows, top=1)
    assert {"yes", None} <= set(expected["predictions"])
    monkeypatch.setattr("plainfit.prediction.inference._MOST_HELD", 6)
    found = plainfit.load(tmp_path / "model").predict(rows, top=1)
    assert (found["predictions"], found["top"]) == (expected["predictions"], expected["top"])
    onnx = server.api.get(f"{server.path(version)}/export", params={"format": "onnx"})
    assert onnx.status_code == 422 and "abstain_below" in onnx.json()["detail"]


def test_other_protocols_give_no_class_for_an_unsure_row(server, router):
    texts = [row["message"] for row in ROWS]
    inputs = [{"name": "message", "shape": [2], "datatype": "BYTES", "data": texts}]
    path = f"{server.url}/v2/models/{router['name']}/infer"
    [output] = ok(server.api.post(path, json={"inputs": inputs}))["outputs"]
    assert output["data"] == ["delivery", ""]


def test_evaluating_and_retraining_keep_the_rule(server, messages, router):
    request = {"model": f"{router['name']}@1", "dataset": messages["id"]}
    report = server.result(server.api.post("/evaluations", json=request))
    assert report["abstention"]["abstain_below"] == router["abstain_below"]
    changes = {"abstain_below": 0.5, "name": f"{router['name']}-again"}
    again = server.result(server.api.post(f"{server.path(router)}/retrain", json=changes))
    assert again["abstain_below"] == 0.5 and "min_accuracy" not in again["request"]


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"min_accuracy": 0.9, "abstain_below": 0}, "only one"),
        ({"min_accuracy": 0.9, "evaluate": {"method": "none"}}, "held-out"),
        ({"abstain_below": 0.5, "params": {"calibrate": False}}, "probabilities"),
    ],
)
def test_a_rule_that_cannot_hold_is_refused(server, tennis, asked, words):
    refused(server.submit(tennis, "svm", "play", **asked), 422, "invalid_parameter", words)


def test_a_model_without_probabilities_has_no_top(server, tennis):
    version = server.train(tennis, "svm", "play", params={"calibrate": False})
    refused(server.ask(version, [SUNNY], top=2), 422, "invalid_parameter", "probabilities")
