"""From a score to a decision: costs, calibration, reasons, intervals, segments and warnings."""

import csv
import io

import numpy as np
import openpyxl
import pytest

from plainfit.web.api.answer_files import XLSX
from tests.support.scoring import QUICKLY, score, score_file, warned
from tests.support.servers import CHURN, SUNNY, ok, refused

COSTS = {"false_positive": 50, "false_negative": 450}
CUSTOMERS = list(csv.DictReader(CHURN.read_text().splitlines()))


def codes(result):
    return {each["code"] for each in result["warnings"]}


def as_csv(server, version, rows, **options):
    path, accept = f"{server.path(version)}/predict", {"Accept": "text/csv"}
    response = server.api.post(path, json={"rows": rows, **options}, headers=accept)
    assert response.status_code == 200, response.text
    return list(csv.DictReader(response.text.splitlines()))


@pytest.fixture(scope="module")
def houses(server):
    """Price is 100 a square foot, and far less certain in the country."""
    rng = np.random.default_rng(0)
    sizes, rural = rng.integers(300, 3000, 600), rng.random(600) < 0.3
    prices = np.maximum(100 * sizes + rng.normal(size=600) * np.where(rural, 30_000, 3000), 0)
    lines = [
        f"{size},{'country' if is_rural else 'town'},{price:.0f}"
        for size, is_rural, price in zip(sizes, rural, prices, strict=True)
    ]
    return server.upload("\n".join(["sqft,place,price", *lines]))


@pytest.fixture(scope="module")
def pricing(server, houses):
    return server.train(houses, "linear_regression", "price", evaluate={"by": ["place", "sqft"]})


def test_costs_choose_a_threshold_that_the_version_answers_by(server, churn):
    version = server.train(churn, "naive_bayes", "churned", costs=COSTS)
    report = version["evaluation"]
    [[_, alarms], [misses, hits]] = report["confusion"]["counts"]
    assert report["cost"] == pytest.approx(
        {
            "per_row": (50 * alarms + 450 * misses) / 600,
            "baseline": 450 * (misses + hits) / 600,
            "all_positive": 50 * (600 - misses - hits) / 600,
        }
    )
    assert report["cost"]["per_row"] < report["cost"]["baseline"] / 2
    answers = server.predict(version, CUSTOMERS[:200], explain=True)
    reached = [each["yes"] >= version["threshold"] for each in answers["probabilities"]]
    assert [each == "yes" for each in answers["predictions"]] == reached
    assert [each["toward"] for each in answers["explanations"]] == answers["predictions"]


def test_calibrating_mends_what_class_weights_distort(server, churn):
    request = {"class_weight": "balanced", "evaluate": {"folds": 3}}
    plain = server.train(churn, "logistic_regression", "churned", **request)
    mended = server.train(churn, "logistic_regression", "churned", calibrate=True, **request)
    assert "miscalibrated" in codes(plain) - codes(mended)
    chances = [each["yes"] for each in server.predict(mended, CUSTOMERS)["probabilities"]]
    truth = np.mean([each["churned"] == "yes" for each in CUSTOMERS])
    assert np.mean(chances) == pytest.approx(truth, abs=0.03)
    answer = server.predict(mended, CUSTOMERS[:1], toward="yes")
    [why] = answer["explanations"]
    total = why["base"] + sum(each["contribution"] for each in why["contributions"])
    assert total == pytest.approx(answer["probabilities"][0]["yes"])
    assert server.api.get(f"{server.path(mended)}/plots/calibration.svg").status_code == 200


def test_an_explanation_is_toward_the_answer_after_a_threshold(server, churn_model):
    answers = server.predict(churn_model, CUSTOMERS[:60], explain=True, threshold=0.1)
    for answer, chances, why in zip(
        answers["predictions"], answers["probabilities"], answers["explanations"], strict=True
    ):
        total = why["base"] + sum(each["contribution"] for each in why["contributions"])
        assert why["toward"] == answer != why["against"]
        assert total == pytest.approx(np.log(chances[answer] / chances[why["against"]]))
    assert any(0.1 <= each["yes"] < 0.5 for each in answers["probabilities"])


def test_reasons_are_the_same_by_every_road(server, churn, churn_model):
    asked = {"reasons": 2, "toward": "yes", "threshold": 0.2}
    answers = server.predict(churn_model, CUSTOMERS[:20], **asked)
    from_file = server.result(score_file(server, churn_model, CHURN.read_bytes(), **asked))
    for rows in (
        as_csv(server, churn_model, CUSTOMERS[:20], **asked),
        server.rows(score(server, churn_model, churn, **asked), 20),
        server.rows(from_file, 20),
    ):
        found = [[each for each in (r["reason_1"], r["reason_2"]) if each] for r in rows]
        assert found == answers["reasons"]
        assert [row["prediction"] for row in rows] == answers["predictions"]
    given = {reason for each in answers["reasons"] for reason in each}
    assert "contract = monthly" in given and "contract = yearly" not in given
    assert "reason_3" in as_csv(server, churn_model, CUSTOMERS * 2, explain=True)[0]


@pytest.mark.parametrize("algorithm", ["id3", "knn", "svm", "kmeans", "hmm", "random_forest"])
def test_any_model_gives_reasons_from_the_row_s_own_values(server, tennis, algorithm):
    target = None if algorithm in ("kmeans", "hmm") else "play"
    version = server.train(tennis, algorithm, target, features=list(SUNNY), **QUICKLY)
    rows = [{name: row[name] for name in SUNNY} for row in server.rows(tennis)]
    found = server.predict(version, rows, reasons=2)["reasons"]
    assert any(found)
    for row, reasons in zip(rows, found, strict=True):
        assert set(reasons) <= {f"{name} = {value}" for name, value in row.items()}


def test_a_download_is_sorted_with_gaps_last(server):
    dataset = server.upload("name,-n,took\na,2,100:00:00\nb,,09:00:00\nc,10,\nd,2,26:00:00\n")
    path = f"/datasets/{dataset['id']}/download"
    for sort, order in {"-n": "adcb", "--n": "cadb", "-name": "dcba", "took": "bdac"}.items():
        content = server.api.get(path, params={"sort": sort, "format": "xlsx"}).content
        sheet = openpyxl.load_workbook(io.BytesIO(content)).active
        assert "".join(cell.value for cell in sheet["A"][1:]) == order
    refused(server.api.get(path, params={"sort": "-nme"}), 422, "unknown_column", '"name"')


def test_intervals_are_wider_where_the_model_errs_more_and_never_negative(server, houses, pricing):
    rows = [
        {"sqft": 2000, "place": "town"},
        {"sqft": 300, "place": "country"},
        {"sqft": "x", "place": None},
    ]
    answers = server.predict(pricing, rows, {"invalid": "skip"}, interval=0.9)
    (low, high), (floor, ceiling), skipped = answers["intervals"]
    assert low < 200_000 < high < low + 15_000 and floor == 0 and ceiling > 65_000
    assert skipped is None
    scored = server.rows(score(server, pricing, houses, interval=0.9), 600)
    covered = np.mean([row["low"] <= row["price"] <= row["high"] for row in scored])
    assert covered == pytest.approx(0.9, abs=0.03)
    path, body = (
        f"{server.path(pricing)}/predict",
        {"rows": rows[:1], "interval": 0.9, "reasons": 1},
    )
    content = server.api.post(path, json=body, headers={"Accept": XLSX}).content
    _, line = openpyxl.load_workbook(io.BytesIO(content)).active.values
    assert line[3:] == (pytest.approx(low), pytest.approx(high), "sqft = 2000 (raises it)")


def test_what_a_model_cannot_give_is_refused(server, houses, pricing, tennis, tennis_model):
    house = [{"sqft": 900, "place": "town"}]
    unevaluated = server.train(houses, "linear_regression", "price", **QUICKLY)
    refused(server.ask(unevaluated, house, interval=0.9), 422, "no_held_out_errors", "Retrain")
    refused(server.ask(pricing, house, interval=0.9999), 422, "too_few_rows", "0.998")
    refused(server.ask(pricing, house, toward="yes"), 422, "invalid_parameter", "classes")
    refused(server.ask(tennis_model, [SUNNY], interval=0.9), 422, "invalid_parameter", "numbers")
    refused(server.ask(tennis_model, [SUNNY], toward="yess"), 422, "invalid_parameter", '"yes"')
    for request in ({"costs": COSTS}, {"calibrate": True}):
        refused(server.submit(houses, "knn", "price", **request), 422, "invalid_parameter")
    by = {"by": ["plaec"]}
    refused(server.submit(houses, "knn", "price", evaluate=by), 422, "unknown_column", '"place"')
    refused(server.submit(tennis, "outliers", "play"), 422, "unsuitable_algorithm", "exclude")


def test_segments_divide_the_rows_and_a_weak_one_is_named(pricing):
    report = pricing["evaluation"]
    for column, count in (("place", 2), ("sqft", 5)):
        own = [each for each in report["segments"] if each["column"] == column]
        errors = sum(each["row_count"] * each["metrics"]["mae"] for each in own)
        assert len(own) == count and errors / 600 == pytest.approx(report["metrics"]["mae"])
    [warning] = [each for each in pricing["warnings"] if each["code"] == "weak_segment"]
    assert '"place" is country' in warning["detail"]


def test_a_stored_model_is_evaluated_with_the_options_of_a_new_one(server, churn, churn_model):
    def evaluate(**options):
        body = {"model": churn_model["name"], "dataset": churn["id"], **options}
        return server.result(server.api.post("/evaluations", json=body))

    report = evaluate(threshold=0.2, evaluate={"by": ["contract", "churned"], "importance": True})
    answers = server.predict(churn_model, CUSTOMERS, threshold=0.2)["predictions"]
    found = [
        answer == "yes"
        for answer, row in zip(answers, CUSTOMERS, strict=True)
        if (row["contract"], row["churned"]) == ("yearly", "yes")
    ]
    [yearly] = [each for each in report["segments"] if each["value"] == "yearly"]
    assert yearly["metrics"]["recall"] == pytest.approx(np.mean(found))
    assert len(report["importance"]) == len(churn_model["features"])
    chosen, given = evaluate(costs=COSTS), evaluate(costs=COSTS, threshold=0.5)
    assert chosen["threshold"] < 0.5 and chosen["cost"]["per_row"] < given["cost"]["per_row"]


def test_an_effect_has_the_true_slope(server, pricing, churn_model):
    found = ok(server.api.get(f"{server.path(pricing)}/effects?column=sqft"))
    assert np.diff(found["predictions"]) / np.diff(found["values"]) == pytest.approx(100, rel=0.03)
    path = f"{server.path(churn_model)}/effects"
    found = ok(server.api.get(f"{path}?column=contract"))
    chances = dict(zip(found["values"], found["predictions"], strict=True))
    assert found["toward"] == "yes" and chances["monthly"] > chances["yearly"]
    for column in ("contract", "signed_up", "monthly_fee"):
        assert f">{column}<" in server.api.get(f"{path}.svg?column={column}").text
    refused(server.api.get(f"{path}?column=contrat"), 422, "unknown_column", '"contract"')


def test_absurd_input_gets_a_warning_and_a_later_date_none(server, pricing, churn_model):
    house = server.predict(pricing, [{"sqft": -500, "place": "town"}])
    assert warned(house) == [("out_of_range", [0])]
    later = [row | {"signed_up": "2060-01-01"} for row in CUSTOMERS[:40]]
    assert warned(server.predict(churn_model, later)) == []
    later[3] |= {"monthly_fee": 1950}
    later[0] |= {"hours_used": "many"}
    answers = server.predict(churn_model, later, {"invalid": "skip"})
    assert warned(answers) == [("invalid_value", [0]), ("out_of_range", [3])]
    gaps = [row | {"plan": None} for row in CUSTOMERS[:40]]
    assert warned(server.predict(churn_model, gaps)) == [("unusually_missing", [*range(40)])]
    assert warned(server.predict(churn_model, gaps[:1])) == []


def test_outliers_need_no_target_and_are_scored_by_every_road(server, houses):
    version = server.train(houses, "outliers", params={"share": 0.05})
    assert version["evaluation"]["metrics"]["unusual_share"] == pytest.approx(0.05, abs=0.005)
    rows = [{"sqft": 1000, "place": "town", "price": price} for price in (100_000, 10_000_000)]
    answers = server.predict(version, rows, explain=True)
    assert answers["predictions"] == [False, True] and answers["scores"][0] < answers["scores"][1]
    lines = as_csv(server, version, rows, reasons=1)
    assert [float(line["score"]) for line in lines] == answers["scores"]
    assert lines[1]["reason_1"] == "price = 10000000"
    mlflow = f"{server.url}/mlflow/{version['name']}/invocations"
    assert ok(server.api.post(mlflow, json={"instances": rows}))["scores"] == answers["scores"]
    data = [value for row in rows for value in row.values()]
    inputs = [{"name": "rows", "shape": [2, 3], "datatype": "BYTES", "data": list(map(str, data))}]
    kserve = f"{server.url}/v2/models/{version['name']}/infer"
    outputs = ok(server.api.post(kserve, json={"inputs": inputs}))["outputs"]
    assert outputs[1]["data"] == answers["scores"]
    scored = server.rows(score(server, version, houses), 600)
    assert sum(row["prediction"] for row in scored) == pytest.approx(30, abs=3)
    body = {"model": version["name"], "dataset": houses["id"]}
    report = server.result(server.api.post("/evaluations", json=body))
    assert report["metrics"]["highest_score"] == pytest.approx(max(r["score"] for r in scored))
