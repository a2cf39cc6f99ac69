"""Which prediction an outcome goes to, and what may change one that is stored."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

from plainfit import Client, PlainfitError
from plainfit.store.database import day_of
from tests.service.monitoring.in_process import days_ago
from tests.service.monitoring.traffic import CUSTOMERS, log_of, report, send_outcomes, set_log
from tests.support.servers import SUNNY, ok, refused

RAINY = SUNNY | {"outlook": "rain"}


def outcomes_of(service):
    return [row["play"] for row in service.logged()]


def counts(reply):
    return [reply[key] for key in ("matched", "stored", "withdrawn", "unknown")]


def test_only_a_null_withdraws_an_outcome(service):
    service.predict(rows=[SUNNY] * 4, ids=list("abcd"))
    service.write()
    assert counts(service.outcomes(dict.fromkeys("abcd", "yes"))) == [4, 4, 0, 0]
    file = "id,actual\na,\nb,NA\nc, \nd,no\nz,\n"
    found = service.call("POST", "/models/m/outcomes", data=file)
    assert counts(found) == [1, 1, 0, 0]
    assert [each["count"] for each in found["warnings"] if each["code"] == "blank_outcome"] == [4]
    assert outcomes_of(service) == ["yes", "yes", "yes", "no"]
    assert counts(service.outcomes({"a": "", "b": None, "c": "no", "z": None})) == [2, 1, 1, 1]
    assert outcomes_of(service) == ["yes", None, "no", "no"]


@pytest.mark.parametrize("later_row", [SUNNY, RAINY])
def test_an_id_that_recurs_needs_a_period(service, monkeypatch, later_row):
    days_ago(service, monkeypatch, 2, ["a", "once"])
    service.outcomes({"a": "yes"})
    days_ago(service, monkeypatch, 0, ["a"], later_row)
    earlier, later = (day_of(each.first_at) for each in service.segments())
    for period in ({}, {"since": earlier}):
        problem = service.outcomes({"once": "no", "a": "no"}, status=422, **period)
        assert problem["code"] == "ambiguous_id"
        assert all(word in problem["detail"] for word in ('"a"', earlier, later))
    assert outcomes_of(service) == ["yes", None, None]
    assert counts(service.outcomes({"a": "no", "once": "no"}, since=later)) == [1, 1, 0, 1]
    assert outcomes_of(service) == ["yes", None, "no"]
    service.outcomes({"a": None}, until=earlier)
    assert outcomes_of(service) == [None, None, "no"]
    service.outcomes({"a": "no"}, status=422, since=later, until="2020-01-01")


def test_within_a_period_a_retried_row_is_one_prediction_and_a_changed_one_is_two(service):
    for ids, rows in (
        (["retried", "changed"], [SUNNY, SUNNY]),
        (["retried", "changed"], [SUNNY, RAINY]),
    ):
        service.predict(rows=rows, ids=ids)
        service.write()
    service.outcomes({"retried": "no"}, status=422)
    service.outcomes({"changed": "no"}, status=422, since="2020-01-01")
    service.outcomes({"retried": "no"}, since="2020-01-01")
    assert outcomes_of(service) == ["no", None, None, None]


def test_outcomes_that_come_weeks_later_are_scored_by_default(service, monkeypatch):
    service.call("PUT", "/models/m/log", json={"enabled": True, "keep_days": 60})
    days_ago(service, monkeypatch, 45, ["a"])
    days_ago(service, monkeypatch, 20, ["b", "c"])
    service.outcomes({"a": "yes", "b": "no", "c": "no"})
    found = service.report()
    assert (found["row_count"], found["live"]["row_count"]) == (2, 3)
    assert found["live"]["metrics"]["accuracy"] == pytest.approx(2 / 3)
    page = service.client.get("/ui/models/m@1/service").text
    assert "Live score" in page and "Nobody called" not in page
    assert service.report(since=found["since"])["live"]["row_count"] == 2


@pytest.mark.slow
def test_a_prediction_that_is_not_yet_written_overwrites_no_earlier_outcome(server, tennis):
    set_log(server, version := server.train(tennis, "naive_bayes", "play"))
    name = version["name"]
    with Client(server.url) as client:
        client.predict(name, [SUNNY] * 2, ids=["a", "b"])
        client.send_outcomes(name, [{"id": "a", "actual": "yes"}, {"id": "b", "actual": "no"}])
        gaps = pd.DataFrame({"id": ["a", "b"], "actual": [np.nan, None]})
        for blank in (gaps, [{"id": "a", "actual": np.nan}]):
            assert client.send_outcomes(name, blank)["matched"] == 0
        assert log_of(server, version)["outcome_count"] == 2
        between = report(server, version)["until"]
        client.predict(name, [RAINY], ids=["a"])
        with pytest.raises(PlainfitError, match="predicted 2 times"):
            client.send_outcomes(name, [{"id": "a", "actual": "no"}])
        assert client.send_outcomes(name, [{"id": "a", "actual": "no"}], since=between)["stored"]
    assert log_of(server, version)["outcome_count"] == 3


def test_the_live_score_has_the_cost_of_the_mistakes(server, churn):
    costs = {"false_positive": 1, "false_negative": 7}
    set_log(server, version := server.train(churn, "naive_bayes", "churned", costs=costs))
    answers, truths = server.predict(version, CUSTOMERS), [row["churned"] for row in CUSTOMERS]
    ok(send_outcomes(server, version, dict(zip(answers["ids"], truths, strict=True))))
    price = {("yes", "no"): 1, ("no", "yes"): 7}
    paid = [price.get(pair, 0) for pair in zip(answers["predictions"], truths, strict=True)]
    live = report(server, version)["live"]
    assert {1, 7} <= set(paid) and live["metrics"]["cost"] == pytest.approx(np.mean(paid))
    assert live["promised"]["cost"] == version["evaluation"]["cost"]["per_row"]


def test_the_live_score_heeds_weights_and_says_what_an_unsure_version_answered(server, churn):
    request = {"weight": "support_tickets", "abstain_below": 0.8}
    set_log(server, version := server.train(churn, "naive_bayes", "churned", **request))
    answers, path = server.predict(version, CUSTOMERS), f"/models/{version['name']}/outcomes"
    sent = [
        {"id": id, "actual": row["churned"], "support_tickets": [None, 0, 2.5][index % 3]}
        for index, (id, row) in enumerate(zip(answers["ids"], CUSTOMERS, strict=True))
    ]
    negative = [sent[0] | {"support_tickets": -1}]
    refused(server.api.post(path, json={"outcomes": negative}), 422, "invalid_weight")
    ok(server.api.post(path, json={"outcomes": sent}))
    weights, truths = np.resize([1, 0, 2.5], len(sent)), [row["churned"] for row in CUSTOMERS]
    likeliest = [max(each, key=each.get) for each in answers["probabilities"]]
    is_answered = np.array([each is not None for each in answers["predictions"]])
    expected = {
        "accuracy": accuracy_score(truths, likeliest, sample_weight=weights),
        "answered": np.average(is_answered, weights=weights),
        "answered_accuracy": accuracy_score(truths, likeliest, sample_weight=weights * is_answered),
    }
    live, promised = report(server, version)["live"], version["evaluation"]["abstention"]
    assert 0 < expected["answered"] < 1
    assert {name: live["metrics"][name] for name in expected} == pytest.approx(expected)
    assert live["promised"]["answered_accuracy"] == promised["accuracy"]
