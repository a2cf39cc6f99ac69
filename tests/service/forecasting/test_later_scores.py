"""Evaluating and comparing stored forecasts, on datasets and on their log."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.support.forecasting import as_csv, month
from tests.support.servers import ok

ORDERS = [
    {"day": date(2022, 1, 1) + timedelta(n // 2), "amount": 10 + n % 7 / 10} for n in range(2 * 730)
]
BY_MONTH = {"combine": "sum", "step": "month", "horizon": 3}


def two_versions(server, dataset):
    first = server.train(dataset, "seasonal_naive", "amount", forecast=BY_MONTH)
    server.result(server.api.post(f"{server.path(first)}/retrain", json={"algorithm": "theta"}))
    return first["name"]


def scored(server, name, **rows):
    """The first version's evaluation, if the rows are a dataset, and the comparison of both."""
    bodies = {"/evaluations": {"model": f"{name}@1"}} if "dataset" in rows else {}
    bodies["/comparisons"] = {"models": [f"{name}@1", f"{name}@2"]}
    return [server.result(server.api.post(path, json=body | rows)) for path, body in bodies.items()]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_summed_orders_that_were_trained_on_are_recognised_in_any_order(server, is_deleted):
    name = two_versions(server, dataset := server.upload(as_csv(ORDERS)))
    if is_deleted:
        ok(server.api.delete(f"/datasets/{dataset['id']}"), 204)
    for found in scored(server, name, dataset=server.upload(as_csv(ORDERS[:729:-1]))["id"]):
        assert {w["count"] for w in found["warnings"] if w["code"] == "test_overlap"} == {12}


@pytest.mark.slow
def test_a_logged_period_counts_once_however_often_it_was_forecast(server):
    name = two_versions(server, server.upload(as_csv(ORDERS)))
    ok(server.api.put(f"/models/{name}/log", json={"enabled": True}))
    replies = [ok(server.api.post(f"/models/{name}@1/forecast")) for _ in range(3)]
    totals = [each["prediction"] + 5 for each in replies[0]["forecasts"]]
    outcomes = [
        {"id": id, "actual": total}
        for reply in replies[:2]
        for id, total in zip(reply["ids"], totals, strict=True)
    ]
    ok(server.api.post(f"/models/{name}/outcomes", json={"outcomes": outcomes}))
    kept = ok(server.api.post("/datasets", json={"log": name}), 201)
    for found in scored(server, name, log=True) + scored(server, name, dataset=kept["id"]):
        figures = found.get("models", [found])[0]["metrics"]
        assert (found["row_count"], figures["mae"]) == (3, pytest.approx(5))
    changes = {"dataset": kept["id"], "algorithm": "seasonal_naive", "params": {"season": 1}}
    again = server.result(server.api.post(f"/models/{name}@1/retrain", json=changes))
    following = ok(server.api.post(f"{server.path(again)}/forecast"))["forecasts"]
    assert following[0]["prediction"] == pytest.approx(totals[-1])


def test_a_stored_forecast_is_scored_by_mase_against_the_seasonal_naive(server):
    y = 50 + 10 * np.sin(np.arange(42) * np.pi / 6) + np.arange(42) + np.arange(42) ** 2 % 5
    rows = [{"month": month(index), "sold": value} for index, value in enumerate(y)]
    version = server.train(server.upload(as_csv(rows[:36])), "theta", "sold")
    body = {"model": version["name"], "dataset": server.upload(as_csv(rows[36:]))["id"]}
    report = server.result(server.api.post("/evaluations", json=body))
    answers = server.predict(version, rows[36:], interval=0.8)
    errors, naive_errors = np.abs(answers["predictions"] - y[36:]), np.abs(y[12:] - y[:-12])
    low, high = np.transpose(answers["intervals"])
    assert report["metrics"]["mase"] == pytest.approx(errors.mean() / naive_errors[:24].mean())
    assert report["metrics"]["coverage"] == np.mean((low <= y[36:]) & (y[36:] <= high))
    assert report["baseline"]["mae"] == pytest.approx(naive_errors[24:].mean())
