"""The encodings, scales and thresholds that a graph holds, on a table that needs them all."""

import os
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto

from plainfit_models.core.constant import Constant
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.evaluation.calibration import Calibration
from plainfit_models.export.onnx.conversion import to_onnx
from plainfit_models.export.onnx.graph import Graph
from plainfit_models.export.onnx.preprocessing import calendar_part
from plainfit_models.export.parts import all_parts
from plainfit_models.meta.ensemble import EnsembleModel
from plainfit_models.meta.rare_classes import Calibrated, Thresholded
from plainfit_models.meta.transformed_target import TargetTransform, TransformedModel
from tests.models.export.models import (
    artifact_of,
    assert_same_in_onnx,
    feeds,
    file_of,
    read,
    session_of,
)
from tests.support.tables import ROOT, fit, need, table_of


@cache
def shop(target, count=600):
    """The target follows a date's cycles, a time, a skewed number, and few and many levels."""
    rng = np.random.default_rng(3)
    days, seconds = 18_000 + rng.integers(0, 24 * 1100, count) / 24, rng.uniform(0, 86_400, count)
    price, region, store = rng.lognormal(size=count), *rng.integers(0, [[40], [90]], (2, count))
    signal = (
        2 * np.sin(2 * np.pi * days / 365.25)
        + 3 * (np.floor(days + 3) % 7 > 4)
        + 2 * np.cos(2 * np.pi * days)
        + 2 * np.sin(2 * np.pi * seconds / 86_400)
        + (np.log(price) + region % 3 + store % 2 + rng.normal(0, 0.3, count))
    )
    values = {
        "day": days.tolist(),
        "at": seconds.tolist(),
        "price": price.tolist(),
        "region": [f"r{each}" for each in region],
        "_1": [f"s{each}" for each in store],
    }
    values = {n: [None if rng.random() < 0.05 else x for x in xs] for n, xs in values.items()}
    ranks = signal.argsort().argsort() / count
    values["y"] = {
        "number": np.exp(signal / 3),
        "two": ranks > 0.7,
        "three": np.array(["low", "middle", "high"])[(3 * ranks).astype(int)],
    }[target].tolist()
    table = table_of(values, "y", "regression" if target == "number" else "classification")
    day, at, *others = table.schema.features
    features = replace(day, type="date"), replace(at, type="time"), *others
    return replace(table, schema=replace(table.schema, features=features))


SUPERVISED = [
    ("gradient_boosting", "number", {"rounds": 20, "loss": "poisson"}, {"target_encoding"}),
    ("gradient_boosting", "two", {"rounds": 20}, {"target_encoding"}),
    ("gradient_boosting", "three", {"rounds": 20}, {"target_encoding"}),
    ("gradient_boosting", "two", {"rounds": 2, "min_leaf": 1000}, set()),
    ("random_forest", "two", {"trees": 8}, set()),
    ("random_forest", "three", {"trees": 8}, set()),
    ("regression_tree", "number", {"min_leaf": 1}, set()),
    ("adaboost", "two", {"rounds": 30}, {"date_parts"}),
    ("adaboost", "three", {"rounds": 10, "max_depth": 4}, {"date_parts"}),
    ("linear_regression", "number", {}, {"cycle"}),
    ("logistic_regression", "three", {}, {"cycle"}),
    ("naive_bayes", "three", {}, {"date_parts", "bell"}),
    ("naive_bayes", "two", {"numeric": "discretize"}, {"frequencies"}),
    ("neural_network", "number", {"epochs": 5, "activation": "relu"}, {"cycle"}),
    ("neural_network", "two", {"epochs": 5, "compress": True}, {"compression"}),
    ("neural_network", "two", {"epochs": 5, "activation": "sigmoid"}, {"cycle"}),
    ("neural_network", "three", {"epochs": 5, "activation": "tanh", "hidden": [4, 3]}, {"cycle"}),
]


def assert_same_in_both_formats(model, table):
    assert_same_in_onnx(read(file_of(artifact_of(model, table))).model, table)


@pytest.mark.parametrize(("algorithm", "target", "params", "kinds"), SUPERVISED)
def test_dates_times_and_many_levels_are_encoded_in_the_graph(algorithm, target, params, kinds):
    model = fit(algorithm, shop(target), **params)
    assert kinds <= {part.kind for part in all_parts(model)}
    assert_same_in_both_formats(model, shop(target))


@pytest.mark.parametrize("algorithm", ["gradient_boosting", "random_forest", "logistic_regression"])
def test_a_class_that_training_lacked_has_no_probability(algorithm):
    table = shop("three").take(np.flatnonzero(shop("three").y != 1)[:80])
    assert_same_in_both_formats(fit(algorithm, table), table)


def test_a_model_of_one_class_gives_it_for_every_row():
    assert_same_in_both_formats(Constant.fit(shop("two"), Run()), shop("two"))


@pytest.mark.parametrize("shift", [None, 0.5])
def test_the_target_s_scale_trend_and_floor(shift):
    table = shop("number")
    line, tree = fit("linear_regression", table), fit("regression_tree", table, max_depth=3)
    transform = TargetTransform(shift, highest=2.0, column="day", centre=18_500.0, slope=0.01)
    members = [TransformedModel(table.schema, line, transform, 1.1, shift is not None), tree]
    model = EnsembleModel(table.schema, ["a", "b"], members, np.array([0.9, 0.1]), 1.0, True)
    assert_same_in_both_formats(model, table)


def test_a_temperature_and_a_threshold_that_rows_lie_exactly_on():
    table = shop("two")
    forest, line = fit("random_forest", table, trees=4), fit("logistic_regression", table)
    blend = EnsembleModel(table.schema, ["a", "b"], [forest, line], np.ones(2) / 2, 0.6, False)
    assert_same_in_both_formats(Thresholded(table.schema, blend, {}, 0.2), table)
    assert (forest.predict(table).probabilities[:, 1] == 0.25).any()
    assert_same_in_both_formats(Thresholded(table.schema, forest, {}, 0.25), table)


@pytest.mark.parametrize("target", ["two", "three"])
def test_a_calibration(target):
    table = shop(target)
    inner = fit("naive_bayes", table.take(slice(200)))
    calibration = Calibration.fit(table, inner.predict(table).probabilities)
    assert_same_in_both_formats(Calibrated(table.schema, inner, {}, calibration), table)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["number", "two", "three"])
def test_what_auto_ships_exports(target):
    assert_same_in_both_formats(fit("auto", shop(target)), shop(target))


@pytest.mark.parametrize("part", ["weekday", "month", "day_of_month", "day_of_year"])
def test_calendar_parts_are_those_of_python_s_dates(part):
    graph = Graph({"days", "part"})
    days = graph.input("days", TensorProto.DOUBLE)
    graph.output("part", calendar_part(days, part).flat(), TensorProto.DOUBLE)
    years = (1, 1600, 1899, 1900, 1969, 2000, 2023, 2100, 2400, 9997)
    dates = [date(year, 1, 1) + timedelta(day) for year in years for day in range(740)]
    sent = np.array([[(each - date(1970, 1, 1)).days + 0.75] for each in dates])
    [found] = session_of(graph.to_bytes({})).run(None, {"days": sent})
    field = {"weekday": 6, "month": 1, "day_of_month": 2, "day_of_year": 7}[part]
    assert found.tolist() == [each.timetuple()[field] for each in dates]


def test_no_rows_give_no_answers():
    table = shop("three")
    session = session_of(to_onnx(fit("gradient_boosting", table, rounds=2), {}))
    prediction, probabilities = session.run(None, feeds(table.take(slice(0))))
    assert (prediction.shape, probabilities.shape) == ((0,), (0, 3))


def test_a_column_with_an_output_s_name_is_refused():
    table = table_of({"prediction": [1, 2, 3], "y": [2, 4, 6]}, "y", "regression")
    with pytest.raises(Refusal, match='"prediction" has the name of an ONNX output'):
        to_onnx(fit("linear_regression", table), {})


@pytest.mark.slow
def test_the_oldest_runtime_that_the_manual_names_gives_the_same_answers():
    folder = ROOT / "benchmarks" / ".envs" / "oldest-onnxruntime"
    need(any(folder.glob("onnxruntime-1.23.*")), "needs ONNX Runtime 1.23: run make test-slow")
    assert "ONNX Runtime 1.23 or later" in (ROOT / "docs/reference/export.md").read_text()
    paths = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "pytest", "-q", "-k", "onnx", Path(__file__).parent]
    run = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": paths}, cwd=ROOT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
