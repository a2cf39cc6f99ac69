"""A default score is true of new rows, whatever binds the rows together."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import plainfit
from tests.support import shapes
from tests.support.servers import TENNIS, refused


def old_rows(shape):
    return shapes.SHAPES[shape](np.random.default_rng(0))[0]


def codes(version):
    return {each["code"] for each in version["warnings"]}


def features(version):
    return [each["name"] for each in version["features"]]


@pytest.mark.parametrize(
    ("shape", "order_by", "group", "question"),
    [
        ("patients", None, "patient", 'rows whose "patient" was not seen before'),
        ("twice", None, None, "new rows that are no copies of these"),
        ("snapshots", "month", None, 'later months, by "month"'),
        ("year_and_month", ["year", "month"], None, 'later months, by "year" and "month"'),
    ],
)
def test_what_was_found_is_recorded_apart_from_what_was_asked(
    server, shape, order_by, group, question
):
    version = shapes.trained(server, old_rows(shape), "linear", evaluate={"folds": 3})
    report, evaluate = version["evaluation"], version["request"]["evaluate"]
    assert (evaluate.get("order_by"), evaluate.get("group")) == (order_by, group)
    assert (report["order_by"], report["group"], evaluate["folds"]) == (order_by, group, 3)
    assert report["question"] == f"The score is for {question}."
    assert version["asked"]["evaluate"] == {"folds": 3}
    assert not {"patient", "customer_id"}.intersection(features(version))
    again = server.result(server.api.post("/models", json=version["request"]))
    assert again["evaluation"]["metrics"] == report["metrics"]


@pytest.mark.parametrize("shape", ["patients", "twice"])
def test_a_forest_gets_no_credit_for_rows_that_it_remembers(server, shape):
    old, new = shapes.SHAPES[shape](np.random.default_rng(0))
    reported, true, _ = shapes.reported_and_true(
        server, old, new, "random_forest", params={"trees": 20}
    )
    # An AUC of 200 independent patients has a standard error of under 0.04.
    assert reported == pytest.approx(true, abs=0.1)


def test_what_the_user_says_stands(server):
    sales, visits = old_rows("shop_sales"), old_rows("patients")

    def train(rows, **evaluate):
        version = shapes.trained(server, rows, "linear", evaluate=evaluate)
        report = version["evaluation"]
        warned = codes(version) & {"time_order", "test_overlap"}
        return report["method"], report["order_by"], report["group"], warned

    shuffled = ("cross_validation", None, None)
    assert train(sales, method="cross_validation") == (*shuffled, {"time_order"})
    assert train(sales, order_by=None) == train(visits, group=None) == (*shuffled, set())
    assert train(sales, group="shop") == ("cross_validation", None, "shop", {"time_order"})
    few = visits[:180]
    assert train(few, method="leave_one_out") == ("leave_one_out", None, None, {"test_overlap"})
    kept = shapes.trained(server, visits, "linear", features=["x0", "patient"])
    assert features(kept) == ["x0", "patient"] and kept["evaluation"]["group"] == "patient"


def test_a_retraining_finds_the_structure_afresh_and_keeps_a_given_group(server):
    def retrain(version, **changes):
        return server.api.post(f"{server.path(version)}/retrain", json=changes)

    copied = old_rows("twice")
    version = shapes.trained(server, copied, "linear")
    once = server.upload(copied.drop_duplicates().to_csv(index=False))
    assert "structure" not in server.result(retrain(version, dataset=once["id"]))["request"]
    grouped = shapes.trained(server, old_rows("shop_sales"), "linear", evaluate={"group": "item"})
    assert server.result(retrain(grouped, evaluate={"folds": 3}))["evaluation"]["group"] == "item"
    refused(
        retrain(grouped, evaluate={"method": "leave_one_out"}), 422, "invalid_parameter", "group"
    )


def test_sparse_demand_is_a_count_and_not_classes(server):
    units = np.random.default_rng(0).poisson(3, 400) * (np.random.default_rng(1).random(400) < 0.3)
    rows = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=400), "y": units})
    version = shapes.trained(server, rows, "knn", params={"k": 100})
    [answer] = server.predict(version, [{"day": "2024-03-01"}])["predictions"]
    assert version["task"] == "regression" and answer == pytest.approx(0.9, abs=0.5)
    assert shapes.trained(server, rows, "knn", task="classification")["task"] == "classification"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Day", [f"D{n}" for n in range(1, 15)]),
        ("email", [f"{letter}@example.com" for letter in "abcdefghijklmn"]),
        ("S.No", range(1, 15)),
        ("", [*range(8), *range(6)]),
    ],
)
def test_a_column_that_only_names_rows_is_no_feature(server, name, values):
    rows = pd.read_csv(TENNIS)
    rows.insert(0, name, values)
    dataset = server.upload(rows.to_csv(index=False))
    version = server.train(dataset, "c45", "play")
    assert features(version) == ["outlook", "temperature", "humidity", "wind"]
    assert "column_left_out" in codes(version)
    first = dataset["columns"][0]["name"]
    assert features(server.train(dataset, "c45", "play", features=[first])) == [first]


def test_the_labels_of_four_points_are_left_out_and_a_counting_x_is_not(server):
    dataset = server.upload("point,x,y\nP1,1,1\nP2,2,1\nP3,3,8\nP4,4,9\n")
    assert features(server.train(dataset, "kmeans", params={"k": 2})) == ["x", "y"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["linear", "random_forest"])
def test_the_score_of_real_snapshots_holds_for_the_next_month(server, kind):
    rows = shapes.cdnow_snapshots()
    old, new = rows[rows.month <= "1998-01-01"], rows[rows.month == "1998-02-01"]
    reported, true, _ = shapes.reported_and_true(server, old, new, kind)
    assert reported == pytest.approx(true, abs=0.02)


def test_a_small_exercise_gets_no_advice_on_overfitting(server, tennis):
    report = server.train(tennis, "id3", "play")["evaluation"]
    assert report["training"]["accuracy"] - report["metrics"]["accuracy"] > 0.1
    assert "overfitting" not in codes(report)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["linear", "random_forest", "auto"])
@pytest.mark.parametrize("shape", ["patients", "machines", "twice", "snapshots", "year_and_month"])
def test_the_default_score_is_within_noise_of_that_on_new_rows(server, shape, kind):
    """Over four tables, by Student's t at 1%. The benchmark `structure` has other shapes."""
    request = {"params": {"time_limit": 5}} if kind == "auto" else {}
    tables = (shapes.SHAPES[shape](np.random.default_rng(seed)) for seed in range(4))
    found = [shapes.reported_and_true(server, *each, kind, **request) for each in tables]
    reported, true, held = zip(*found, strict=True)
    assert stats.ttest_rel(reported, true).pvalue > 0.01
    assert np.mean(reported) == pytest.approx(np.mean(true), rel=0.1)
    assert held[0] is None or 0.85 <= np.mean(held) <= 0.95


def test_a_tree_on_a_trend_warns_of_far_rows_and_widens_their_intervals(server, tmp_path):
    days = pd.date_range("2024-01-01", periods=420)
    rows = pd.DataFrame({"day": days, "y": np.arange(420) + np.random.default_rng(0).random(420)})
    version = shapes.trained(server, rows, "regression_tree")
    asked = [{"day": str(days[-1] + pd.Timedelta(days=ahead))} for ahead in (10, 300)]
    answers = server.predict(version, asked, interval=0.9)
    assert [(w["code"], w["row_indices"]) for w in answers["warnings"]] == [("beyond_horizon", [1])]
    (_, near), (_, far) = answers["intervals"]
    assert near < 470 and far > 720  # The true values are under 430 and 720.
    (path := tmp_path / "m").write_bytes(server.api.get(f"{server.path(version)}/export").content)
    assert plainfit.load(path).predict(asked, interval=0.9) == answers
