"""A model in service, through the API. One burst of traffic is shared, since it takes a second."""

import csv
import io
import json
import re
from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

from tests.service.monitoring.traffic import (
    CUSTOMERS,
    column,
    log_of,
    report,
    send_outcomes,
    set_log,
    shares,
)
from tests.support.servers import SUNNY, fresh_name, ok, refused
from tests.support.tables import ROOT

IN_CENTS = [row | {"monthly_fee": 100 * float(row["monthly_fee"])} for row in CUSTOMERS]
ODD = CUSTOMERS[0] | {"region": "=the moon", "hours_used": None, "signed_up": "2031-05-06"}
NOT_LOGGED, BY_EVERY_PROTOCOL = 1, 9


def by_every_protocol(server, name):
    """Returns the ids that each way of asking gave."""
    path, header = f"/models/{name}/predict", ",".join(SUNNY)
    line = ",".join(SUNNY.values())
    as_file = {"Content-Type": "text/csv", "Accept": "text/csv"}
    file = server.api.post(
        path,
        content=f"Ticket,{header}\nT1,{line}\n,,,,\nT2,{line}\n",
        headers=as_file,
        params={"id_column": "ticket"},
    )
    tensors = [
        {"name": k, "shape": [1], "datatype": "BYTES", "data": [v]} for k, v in SUNNY.items()
    ]
    infer, invoke = (
        f"{server.url}/v2/models/{name}/infer",
        f"{server.url}/mlflow/{name}/invocations",
    )
    own = {"inputs": tensors, "parameters": {"ids": '["k"]'}}
    unusual = [SUNNY | {"outlook": "foggy"}, SUNNY | {"wind": [1]}, SUNNY | {"outlook": None}]
    return {
        "plain": ok(server.api.post(path, json={"rows": [SUNNY]}))["ids"],
        "own": ok(server.api.post(path, json={"rows": [SUNNY], "ids": [7], "threshold": 0}))["ids"],
        "skipping": ok(server.api.post(f"{path}?invalid=skip", json={"rows": unusual}))["ids"],
        "file": [row["prediction_id"] for row in csv.DictReader(io.StringIO(file.text))],
        "kserve": json.loads(ok(server.api.post(infer, json=own))["parameters"]["ids"]),
        "mlflow": ok(server.api.post(invoke, json={"instances": [SUNNY]}))["ids"],
        "mlflow's own": ok(
            server.api.post(invoke, json={"instances": [SUNNY], "params": {"ids": ["m"]}})
        )["ids"],
    }


@pytest.fixture(scope="module")
def served(server, tennis, churn):
    play = server.train(tennis, "naive_bayes", "play")
    first = server.train(churn, "logistic_regression", "churned")
    second = server.train(churn, "naive_bayes", "churned", name=first["name"])
    scoring = {"model": play["name"], "dataset": tennis["id"]}
    server.result(server.api.post("/predictions", json=scoring))
    ok(server.api.get(f"{server.path(play)}/effects", params={"column": "wind"}))
    tried = {f"value.{name}": value for name, value in SUNNY.items()}
    assert server.api.post(f"{server.url}/ui/models/{play['name']}/answer", data=tried).is_success
    assert "ids" not in server.predict(play, [SUNNY], ids=["unheard"])
    for each in (play, first):
        set_log(server, each)
    ids = by_every_protocol(server, play["name"])
    answers = server.predict(first, [*CUSTOMERS, ODD])
    in_cents = server.predict(second, IN_CENTS[:100])
    truths = dict(zip(answers["ids"][:400], (row["churned"] for row in CUSTOMERS), strict=False))
    # At once, so the rows have not been written yet.
    wrong = dict.fromkeys([*truths, *in_cents["ids"][:10]], "yes")
    assert ok(send_outcomes(server, first, wrong))["matched"] == 410
    matches = ok(send_outcomes(server, first, truths))
    return SimpleNamespace(**locals())


def test_every_protocol_is_counted_and_jobs_and_what_ifs_are_not(server, served):
    found = report(server, served.play, NOT_LOGGED + BY_EVERY_PROTOCOL)
    today = datetime.now(UTC).date().isoformat()
    assert found["row_count"] == sum(day["row_count"] for day in found["days"]) == 10
    assert found["days"][-1]["day"] <= today and found["live"] is None
    outlook = column(found, "outlook")
    assert shares(outlook) == {"sunny": 0.8, "unseen": 0.1, "missing": 0.1}
    assert shares(outlook, "training") == {"sunny": 5 / 14, "overcast": 4 / 14, "rain": 5 / 14}
    assert (outlook["missing"], outlook["unseen"]) == (0.1, 0.1)
    assert outlook["distance"] == pytest.approx(9 / 14)
    # The request with a threshold of its own said "yes", and is no answer of the model's.
    assert shares(found["predictions"]) == {"no": 1}


def test_ids_are_the_caller_s_or_new_and_a_skipped_row_has_none(server, served):
    ids = served.ids
    assert [ids[way] for way in ("own", "kserve", "mlflow's own")] == [["7"], ["k"], ["m"]]
    assert ids["file"] == ["T1", "", "T2"] and ids["skipping"][1] is None
    assert len({id for each in ids.values() for id in each if id}) == BY_EVERY_PROTOCOL
    for wrong in (["a", "b"], [""], [None], [1.5], ["x" * 129], "a"):
        refused(server.ask(served.play, [SUNNY], ids=wrong), 422, "invalid_request", "id")


def test_a_change_of_unit_is_named_first_and_usual_rows_raise_no_alarm(server, served):
    assert not report(server, served.first, 601)["drifted"]
    found = report(server, served.second, 100)
    assert found["drifted"]
    assert [each["column"] for each in found["columns"] if each["drifted"]] == ["monthly_fee"]
    highest = max(float(row["monthly_fee"]) for row in CUSTOMERS)
    assert shares(found["columns"][0]) == {f"over {highest:.4g}": 1}


def test_a_period_selects_counts_and_outcomes(server, served):
    today = report(server, served.first, 601)["days"][-1]["day"]
    assert report(server, served.first, since="2020-01-01", until=today)["row_count"] == 601
    assert report(server, served.first, until=today.replace("-", ""))["row_count"] == 601
    before = report(server, served.first, until="2020-01-01T10:00:00 02:00")
    assert (before["row_count"], before["live"], before["drifted"]) == (0, None, False)
    assert (before["since"], before["until"]) == (
        "2019-12-25T08:00:00.000Z",
        "2020-01-01T08:00:00.000Z",
    )
    path = f"{server.path(served.first)}/monitoring"
    refused(server.api.get(f"{path}?since=yesterday"), 422, "invalid_request", "2026-12-31")
    refused(server.api.get(f"{path}?since=2021-01-01&until=2020-01-01"), 422, "invalid_request")


def test_live_metrics_are_scikit_learn_s_on_the_latest_outcomes(server, served):
    assert [served.matches[key] for key in ("matched", "stored", "unknown")] == [400, 400, 0]
    found, truths = report(server, served.first), list(served.truths.values())
    said = served.answers["predictions"][:400]
    chances = [each["yes"] for each in served.answers["probabilities"][:400]]
    expected = {
        "accuracy": metrics.accuracy_score(truths, said),
        "recall": metrics.recall_score(truths, said, pos_label="yes"),
        "log_loss": metrics.log_loss(truths, chances),
        "roc_auc": metrics.roc_auc_score(truths, chances),
    }
    live = found["live"]
    assert {name: live["metrics"][name] for name in expected} == pytest.approx(expected)
    assert live["promised"] == served.first["evaluation"]["metrics"]
    assert [(day["row_count"], day["metrics"]) for day in live["days"]] == [(400, live["metrics"])]
    assert [(each["version"], each["row_count"]) for each in found["versions"]] == [
        (2, 10),
        (1, 400),
    ]
    right = served.in_cents["predictions"][:10].count("yes")
    assert found["versions"][0]["metrics"]["accuracy"] == right / 10


def test_the_log_as_a_dataset_has_the_rows_as_sent_and_trains_without_a_leak(server, served):
    dataset = ok(server.api.post("/datasets", params={"log": served.first["name"]}), 201)
    rows = {row["id"]: row for row in server.rows(dataset, 1000)}
    features = [each["name"] for each in served.first["features"]]
    names = ["id", "time", "version", "key", "prediction", *features, "churned"]
    assert [each["name"] for each in dataset["columns"]] == names
    assert Counter(row["version"] for row in rows.values()) == {1: 601, 2: 100}
    logged = [rows[id] for id in served.answers["ids"]]
    assert [row["prediction"] for row in logged] == served.answers["predictions"]
    assert [row["churned"] for row in logged] == [*served.truths.values(), *[None] * 201]
    expected = server.rows(served.churn, 600)
    assert [[row[f] for f in features] for row in logged[:600]] == [
        [row[f] for f in features] for row in expected
    ]
    assert [logged[-1][f] for f in ("region", "hours_used", "signed_up")] == [
        "=the moon",
        None,
        "2031-05-06",
    ]
    again = server.train(dataset, "naive_bayes", "churned", evaluate={"method": "none"})
    assert {each["name"] for each in again["features"]} == set(features)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("id,actual\nT1,yes\n7,no\n", marks=pytest.mark.slow),
        "Results\n\nPLAY;Prediction_ID;id\n YES ;T1;a\n;;\nNo;7;b\n",
    ],
    ids=["clean", "as saved"],
)
def test_outcomes_come_in_a_file(server, served, content):
    report(server, served.play, NOT_LOGGED + BY_EVERY_PROTOCOL)
    sent = server.api.post(f"/models/{served.play['name']}/outcomes", files={"file": content})
    assert ok(sent)["matched"] == 2
    # T1 was answered "no", and 7 "yes", by a threshold of 0.
    assert report(server, served.play)["live"]["metrics"]["accuracy"] == 0
    assert ok(send_outcomes(server, served.play, {"T1": None, 7: None}))["matched"] == 2
    assert log_of(server, served.play)["outcome_count"] == 0


def test_bad_requests_name_their_cause_and_store_nothing(server, served):
    play, path = served.play, f"/models/{served.play['name']}"
    mistyped = send_outcomes(server, play, {"T1": "yes", "T2": "yess"})
    refused(mistyped, 422, "label_mismatch", '"T2"', '"yess"')
    for body in ({"outcomes": [{"id": "T1"}]}, {"outcomes": [{"id": [], "actual": 1}]}, {}, []):
        refused(server.api.post(f"{path}/outcomes", json=body), 422, "invalid_request")
    no_truth = server.api.post(f"{path}/outcomes", files={"file": "id,result\nT1,yes\n"})
    refused(no_truth, 422, "absent_column", '"actual" or "play"')
    assert log_of(server, play)["outcome_count"] == 0
    refused(server.api.put(f"{path}@1/log", json={"enabled": True}), 422, "invalid_request", "@1")
    refused(server.api.put(f"{path}/log", json={"keep_days": 0}), 422, "invalid_request")
    refused(server.api.get("/models/nothing/log"), 404, "not_found")
    refused(server.api.post("/datasets", json={"log": "nothing"}), 422, "unknown_model")
    too_early = server.api.post("/datasets", json={"log": play["name"], "until": "2020-01-01"})
    refused(too_early, 422, "empty_log")
    refused(server.send("a\n1\n", log=play["name"]), 422, "invalid_request", "file")
    refused(server.send("a\n1\n", since="2020-01-01"), 422, "invalid_request", "log")


def test_prometheus_has_the_drift_and_every_figure_that_the_rules_use(server, served):
    report(server, served.second, 100)
    text = server.api.get(f"{server.url}/metrics").text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    own = [each for each in samples if each.labels.get("model") == served.first["name"]]
    drifted = {
        each.labels["version"]: each.value for each in own if each.name == "plainfit_drifted"
    }
    assert drifted == {"1": 0, "2": 1}
    moved = [each for each in own if each.name == "plainfit_column_drifted" and each.value]
    assert [each.labels["column"] for each in moved] == ["monthly_fee"]
    rules = (ROOT / "deploy" / "alerts.yaml").read_text()
    used = set(re.findall(r"plainfit_\w+", rules))
    assert used and used <= {each.name for each in samples}


def test_an_imported_version_has_the_same_bins(server, served):
    file = server.api.get(f"{server.path(served.first)}/export").content
    imported = ok(server.api.post("/imports", content=file, params={"name": fresh_name()}), 201)

    def training(version):
        found = report(server, version)
        return {each["column"]: shares(each, "training") for each in found["columns"]}

    assert training(imported) == training(served.first)
