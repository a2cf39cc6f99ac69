"""Forecasts through the service, as a planner would ask for them."""

import csv
import io
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pytest

import plainfit
from plainfit.training.forecast_request import looks_like_series
from plainfit.web.api.answer_files import XLSX
from tests.support.forecasting import as_csv, expected_sales, month, sales
from tests.support.servers import ok, refused

NORTH_TEA = {"shop": "north", "item": "tea"}


@pytest.fixture(scope="module")
def dataset(server):
    return server.upload(as_csv(sales()))


@pytest.fixture(scope="module")
def version(server, dataset):
    return server.train(dataset, "auto", "sold", forecast={"horizon": 6}, evaluate={"folds": 3})


def ask(server, version, headers=None, **body):
    return server.api.post(f"{server.path(version)}/forecast", json=body, headers=headers)


def codes(reply):
    return {warning["code"] for warning in reply["warnings"]}


def predictions(reply):
    return [each["prediction"] for each in reply["forecasts"]]


def failure(server, dataset, target, **request):
    return server.ended(ok(server.submit(dataset, "theta", target, **request), 202))["error"]


def test_the_series_are_found_and_their_next_months_are_near_the_truth(server, version):
    assert version["task"] == "forecast"
    assert version["request"]["forecast"] == {
        "horizon": 6,
        "time": ["month"],
        "keys": ["shop", "item"],
        "known": [],
        "absent": "unknown",
    }
    reply = ok(server.api.post(f"{server.path(version)}/forecast"))
    assert reply["warnings"] == [] and len(reply["forecasts"]) == 4 * 6
    months = {month(index): index for index in range(48, 54)}
    for each in reply["forecasts"]:
        assert list(each) == ["shop", "item", "month", "prediction", "low", "high"]
        truth = expected_sales(each["shop"], each["item"], months[each["month"]])
        assert each["prediction"] == pytest.approx(truth, rel=0.08)
        assert each["low"] < each["prediction"] < each["high"]


def test_the_report_sets_each_step_and_series_beside_the_seasonal_naive(version):
    report = version["evaluation"]
    assert report["metrics"].keys() >= {"mase", "mae", "rmse", "wape", "coverage"}
    assert report["metrics"]["mase"] < 0.7 * report["baseline"]["mase"]
    assert [each["step"] for each in report["by_step"]] == [1, 2, 3, 4, 5, 6]
    assert NORTH_TEA in [each["series"] for each in report["by_series"]]


def test_predict_and_an_exported_file_answer_as_forecast_does(server, version, tmp_path):
    wanted = ok(ask(server, version, series=[NORTH_TEA], interval=0.9))["forecasts"]
    rows = [NORTH_TEA | {"month": each["month"]} for each in wanted]
    answers = server.predict(version, rows, interval=0.9, explain=True)
    assert answers["predictions"] == pytest.approx([each["prediction"] for each in wanted])
    assert np.allclose(answers["intervals"], [[each["low"], each["high"]] for each in wanted])
    (path := tmp_path / "m").write_bytes(server.api.get(f"{server.path(version)}/export").content)
    assert plainfit.load(path).forecast(series=[NORTH_TEA], interval=0.9)["forecasts"] == wanted


def test_a_series_is_named_in_any_case_or_by_some_of_its_keys(server, version):
    found = ok(ask(server, version, series=[{"shop": " NORTH"}], horizon=1))["forecasts"]
    assert [(each["shop"], each["item"]) for each in found] == [("north", "jam"), ("north", "tea")]
    refused(ask(server, version, series=[{"shop": "nroth"}]), 422, "unknown_series", "north")
    refused(ask(server, version, series=[{"shp": "north"}]), 422, "unknown_column", '"shop"')


def test_newer_rows_move_the_forecast_on_whether_sent_as_json_or_as_a_file(server, version):
    newer = [row | {"sold": 2 * row["sold"]} for row in sales(range(48, 54))]
    before = ok(ask(server, version, horizon=7))["forecasts"][6::7]
    after = ok(ask(server, version, history=newer, horizon=1))
    assert [each["month"] for each in after["forecasts"]] == [month(54)] * 4
    assert all(
        new > 1.3 * old["prediction"] for old, new in zip(before, predictions(after), strict=True)
    )
    path = f"{server.path(version)}/forecast?horizon=1"
    assert ok(server.api.post(path, content=as_csv(newer).replace(",", ";"))) == after


def test_a_new_series_is_forecast_from_its_history_alone(server, version):
    north = [row for row in sales() if NORTH_TEA.items() <= row.items()]
    east = [row | {"shop": "east", "sold": 5 * row["sold"]} for row in north]
    reply = ok(ask(server, version, history=east, series=[{"shop": "east"}]))
    truths = [5 * expected_sales("north", "tea", index) for index in range(48, 54)]
    assert predictions(reply) == pytest.approx(truths, rel=0.1)
    assert reply["forecasts"][0]["shop"] == "east" and codes(reply) == {"new_series"}
    assert "unknown_series" in codes(server.predict(version, [east[0] | {"month": month(48)}]))


def test_a_workbook_has_real_dates_and_csv_the_same_rows(server, version):
    book = openpyxl.load_workbook(io.BytesIO(ask(server, version, {"Accept": XLSX}).content))
    header, first, *rest = book.active.values
    lines = list(csv.reader(io.StringIO(ask(server, version, {"Accept": "text/csv"}).text)))
    assert list(header) == lines[0] == ["shop", "item", "month", "prediction", "low", "high"]
    assert first[2] == datetime(2024, 1, 1) and first[3] == pytest.approx(float(lines[1][3]))
    assert len(rest) == len(lines) - 2 == 23


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"horizon": 0}, 422, "invalid_request"),
        ({"history": [1]}, 422, "invalid_request"),
        ({"history": [NORTH_TEA | {"sold": 1}]}, 422, "absent_column"),
        ({"history": [NORTH_TEA | {"month": month(48)}]}, 422, "absent_column"),
        ({"history": [NORTH_TEA | {"month": "soon", "sold": 1}]}, 422, "invalid_value"),
        ({"history": [NORTH_TEA | {"month": None, "sold": 1}]}, 422, "too_few_rows"),
        ({"history": [NORTH_TEA | {"month": "9999-12-01", "sold": 1}]}, 422, "invalid_parameter"),
        ({"series": [{"shop": ["north"]}]}, 422, "invalid_value"),
    ],
)
def test_a_bad_request_is_refused(server, version, body, status, code):
    refused(ask(server, version, **body), status, code)


def test_only_a_forecast_forecasts_and_only_a_series_is_trained(
    server, churn, churn_model, dataset
):
    refused(ask(server, churn_model), 422, "not_a_forecast", "/predict")
    assert looks_like_series(dataset) and not looks_like_series(churn)
    undated = server.upload("size,sold\n1,2.5\n2,3.5\n3,1.5\n")
    refused(server.submit(undated, "auto", "sold", forecast={}), 422, "no_time", "unpivot")
    for request, code in (
        ({"forecast": {"keys": ["shp"]}}, "unknown_column"),
        ({"forecast": {"known": ["sold"]}}, "invalid_parameter"),
        ({"forecast": {"country": "Narnia"}}, "invalid_parameter"),
        ({"evaluate": {"method": "cross_validation"}}, "invalid_parameter"),
        ({"task": "regression"}, "unsuitable_algorithm"),
    ):
        refused(server.submit(dataset, "theta", "sold", **request), 422, code)
    refused(server.submit(dataset, "knn", "sold", forecast={}), 422, "unsuitable_algorithm")


def test_orders_are_added_up_once_that_is_asked_and_an_unfinished_month_is_left_out(server):
    start = date(2023, 1, 1)
    orders = [{"day": start + timedelta(n // 3), "amount": 10 + n % 3} for n in range(3 * 375)]
    dataset = server.upload(as_csv(orders))
    error = failure(server, dataset, "amount")
    assert error["code"] == "repeated_periods" and '"combine": "sum"' in error["detail"]
    forecast = {"combine": "sum", "step": "month", "horizon": 2}
    version = server.train(dataset, "seasonal_naive", "amount", forecast=forecast)
    assert "partial_period" in codes(version)
    found = ok(ask(server, version))["forecasts"]
    assert [(e["day"], round(e["prediction"])) for e in found] == [
        ("2024-01-01", 31 * 33),
        ("2024-02-01", 28 * 33),
    ]
    later = [{"day": date(2024, 1, 1) + timedelta(n // 3), "amount": 11} for n in range(3 * 60)]
    body = {"model": version["name"], "dataset": server.upload(as_csv(later))["id"]}
    report = server.result(server.api.post("/evaluations", json=body))
    assert (report["row_count"], report["metrics"]["mae"]) == (2, pytest.approx(33 / 2))


def test_a_year_and_a_month_by_name_come_back_as_they_were_written(server):
    names = [date(2000, number, 1).strftime("%b") for number in range(1, 13)]
    rows = [{"Year": 2020 + n // 12, "Month": names[n % 12], "sold": n % 12} for n in range(35)]
    version = server.train(server.upload(as_csv(rows)), "seasonal_naive", "sold")
    found = ok(ask(server, version, horizon=2))["forecasts"]
    assert [list(each.values())[:3] for each in found] == [[2022, "Dec", 11], [2023, "Jan", 0]]
    assert server.predict(version, [{"Year": 2023, "Month": "Mar"}])["predictions"] == [2]


def test_a_fiscal_year_in_words_goes_on_to_years_that_training_never_saw(server):
    rows = [{"year": f"FY{2020 + n // 4}", "quarter": f"Q{n % 4 + 1}", "y": n} for n in range(16)]
    version = server.train(server.upload(as_csv(rows)), "seasonal_naive", "y")
    [found] = ok(ask(server, version, horizon=1))["forecasts"]
    assert list(found.values())[:3] == ["FY2024", "Q1", 12]
    assert server.predict(version, [{"year": "FY2025", "quarter": "Q3"}])["predictions"] == [14]


def test_a_sheet_with_months_across_the_top_is_trained_on_and_moved_on(server):
    def sheet(months):
        return as_csv([{"item": item} | {month(n): n for n in months} for item in ("jam", "tea")])

    version = server.train(server.upload(sheet(range(20)), unpivot=True), "seasonal_naive", "value")
    path = f"{server.path(version)}/forecast?horizon=1&unpivot=true"
    found = ok(server.api.post(path, content=sheet(range(22))))["forecasts"]
    assert [list(each.values())[:3] for each in found] == [
        [item, month(22), 10] for item in ("jam", "tea")
    ]


@pytest.mark.slow
def test_a_log_of_forecasts_is_not_appended_to_a_dataset(server):
    dataset = server.upload(as_csv(sales(seed=2)))
    version = server.train(dataset, "seasonal_naive", "sold", forecast={"horizon": 2})
    name = version["name"]
    ok(server.api.put(f"/models/{name}/log", json={"enabled": True}))
    ok(ask(server, version))
    before = ok(server.api.get("/datasets"))
    reply = server.api.post("/datasets", json={"log": name, "append_to": dataset["id"]})
    refused(reply, 422, "invalid_request", "forecasts")
    assert ok(server.api.get("/datasets")) == before
    assert ok(server.api.post("/datasets", json={"log": name}), 201)["row_count"] == 8


def test_auto_forecasts_a_series_unasked_and_its_other_columns_are_known(server):
    rng = np.random.default_rng(0)
    offers = rng.random(140) < 0.25
    sold = 100 + np.arange(140) / 2 + 60 * offers + rng.normal(0, 3, 140)
    days = [date(2024, 1, 1) + timedelta(n) for n in range(142)]
    rows = [
        {"day": d, "offer": int(o), "sold": y} for d, o, y in zip(days, offers, sold, strict=False)
    ]
    dataset = server.upload(as_csv([*rows, {"day": days[140], "offer": 1, "sold": ""}]))
    version = server.train(dataset, "auto", "sold", params={"time_limit": 20})
    assert version["request"]["forecast"]["known"] == ["offer"] and "time_series" in codes(version)
    asked = [{"day": str(days[141]), "offer": offer} for offer in (0, 1)]
    assert server.predict(version, asked)["predictions"] == pytest.approx([170.5, 230.5], rel=0.05)
    planned = ok(ask(server, version, horizon=2))
    assert predictions(planned) == pytest.approx([230, 170.5], rel=0.05)
    assert codes(planned) == {"assumed_future"}
    given = ok(ask(server, version, horizon=2, future=asked[1:]))
    assert predictions(given) == pytest.approx([230, 230.5], rel=0.05) and not given["warnings"]
    retrain = f"{server.path(version)}/retrain"
    other = server.result(server.api.post(retrain, json={"algorithm": "linear_regression"}))
    assert other["task"] == "regression" and "forecast" not in other["request"]


def test_a_series_that_is_forecast_unasked_is_tested_an_eighth_ahead_and_says_so_beyond(server):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(181)]
    sold = 100 + np.random.default_rng(0).normal(size=160).cumsum()
    rows = [{"day": day, "sold": y} for day, y in zip(days, sold, strict=False)]
    version = server.train(server.upload(as_csv(rows)), "auto", "sold", params={"time_limit": 5})
    assert version["request"]["forecast"]["horizon"] == 20
    [warning] = server.predict(version, [{"day": str(day)} for day in days[179:]])["warnings"]
    assert (warning["code"], warning["row_indices"]) == ("beyond_horizon", [1])


def test_a_retraining_keeps_the_series_and_versions_are_compared_on_later_rows(server, version):
    changes = {"algorithm": "seasonal_naive", "forecast": {"horizon": 3}}
    naive = server.result(server.api.post(f"{server.path(version)}/retrain", json=changes))
    assert naive["request"]["forecast"] == version["request"]["forecast"] | {"horizon": 3}
    later = server.upload(as_csv(sales(range(48, 60), seed=1)))
    models = [f"{version['name']}@{each['version']}" for each in (naive, version)]
    body = {"models": models, "dataset": later["id"]}
    assert server.result(server.api.post("/comparisons", json=body))["better"] == models[1]


def test_forecasts_are_logged_and_scored_by_their_outcomes(server, dataset):
    version = server.train(dataset, "theta", "sold", forecast={"horizon": 2})
    path = f"/models/{version['name']}"
    ok(server.api.put(f"{path}/log", json={"enabled": True}))
    reply = ok(ask(server, version))
    truths = [
        {"id": id, "actual": y + 5} for id, y in zip(reply["ids"], predictions(reply), strict=True)
    ]
    assert ok(server.api.post(f"{path}/outcomes", json={"outcomes": truths}))["matched"] == 8


def test_the_page_leads_with_a_chosen_series_and_offers_the_workbook(server, version):
    here = f"{server.url}/ui{server.path(version)}"
    page = server.api.get(here, params={"series": 1}).text
    assert page.index("forecast.svg?series=1") < page.index("Try it") and month(53) in page
    assert "north, tea" in server.api.get(f"{here}/forecast.svg?series=1").text
    assert "south, tea" in server.api.get(f"{server.path(version)}/plots/forecast.svg").text
    assert server.api.get(f"{here}/forecast.svg?series=4").status_code == 404
    book = openpyxl.load_workbook(io.BytesIO(server.api.get(f"{here}/forecast.xlsx").content))
    assert book.active.max_row == 1 + 4 * 6
    assert "By steps ahead" in server.api.get(f"{here}/quality").text
    for tab in ("learned", "working", "call", "versions", "service"):
        assert server.api.get(f"{here}/{tab}").status_code == 200, tab


def test_kserve_and_mlflow_answer_rows_of_keys_and_a_time(server, version):
    row = NORTH_TEA | {"month": month(49)}
    expected = server.predict(version, [row])["predictions"]
    inputs = [{"name": k, "shape": [1], "datatype": "BYTES", "data": [v]} for k, v in row.items()]
    kserve = f"{server.url}/v2/models/{version['name']}/versions/{version['version']}/infer"
    assert ok(server.api.post(kserve, json={"inputs": inputs}))["outputs"][0]["data"] == expected
    mlflow = f"{server.url}/mlflow/{version['name']}@{version['version']}/invocations"
    assert ok(server.api.post(mlflow, json={"dataframe_records": [row]}))["predictions"] == expected
