"""Dates, times and unspaced text, on tables whose truth and noise are known."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from plainfit.rendering.plots import scatters
from plainfit_models import catalog
from plainfit_models.artifact import Artifact, from_plain, to_plain
from plainfit_models.core import splits
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.core.schema import EPOCH
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.preprocessing.seasonality import find_cycles
from plainfit_models.preprocessing.words import Vocabulary, split_words
from tests.support.tables import accuracy, fit, one_row, table_of

NOISE = 3
CLASSIFIERS = [
    *("id3", "c45", "adaboost", "naive_bayes", "gaussian_bayes", "case_based"),
    *("logistic_regression", "svm", "knn"),
]


def days(moment):
    return (moment - EPOCH) / timedelta(days=1)


def dated(when, y, task="regression", kind="date", **others):
    table = table_of({"when": list(when), **others, "y": list(y)}, "y", task)
    first, *rest = table.schema.features
    return replace(table, schema=replace(table.schema, features=(replace(first, type=kind), *rest)))


def calls(task, weeks=12):
    """Hourly calls that are high on weekdays from nine to five."""
    rng = np.random.default_rng(0)
    moments = [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(weeks * 168)]
    busy = np.array([moment.weekday() < 5 and 9 <= moment.hour < 17 for moment in moments])
    y = np.where(busy, "busy", "quiet")
    if task == "regression":
        y = 10 + 50 * busy + rng.normal(0, NOISE, len(busy))
    return dated(map(days, moments), y.tolist(), task, desk=rng.choice(["a", "b"], len(y)).tolist())


def halves(table):
    return table.take(np.arange(len(table)) % 5 != 0), table.take(slice(0, None, 5))


def rmse(model, table):
    return float(np.sqrt(np.mean((model.predict(table).values - table.y) ** 2)))


def parts_of(table):
    return {cycle.part for cycle in find_cycles(table)}


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("linear_regression", {}),
        ("neural_network", {"epochs": 40}),
        ("knn", {}),
        ("knn", {"distance": "manhattan"}),
        ("case_based", {}),
    ],
)
def test_hourly_calls_are_learned_nearly_to_the_noise(name, params):
    train, test = halves(calls("regression").select(["when"]))
    assert test.y.std() > 20
    assert rmse(fit(name, train, **params), test) < 1.35 * NOISE


def test_a_line_forecasts_the_next_weeks_of_calls():
    table = calls("regression")
    model = fit("linear_regression", table.take(slice(10 * 168)))
    assert rmse(model, table.take(slice(10 * 168, None))) < 1.15 * NOISE


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_learns_office_hours_and_names_only_the_user_s_columns(name):
    table = calls("classification", weeks=7)
    train, test = table.take(slice(6 * 168)), table.take(slice(6 * 168, None))
    model = from_plain(to_plain(Artifact(fit(name, train), [], train))).model
    assert model.schema == table.schema
    assert accuracy(model, test) > 0.97  # Always answering "quiet" scores 0.76.

    asked = replace(test.take(slice(4)), target=None)
    asked.columns["when"] = np.array([days(datetime(2024, 3, 5, 10)), np.nan, -1e5, 2e6])
    explanations, description = model.explain(asked), model.describe()
    json.dumps([explanations, description], allow_nan=False)
    shown = explanations[0]
    named = [(i["column"], i["value"]) for i in shown.get("contributions", shown.get("steps", []))]
    assert set(named) <= set(asked.record(0).items())
    for neighbour in shown.get("neighbours", []):
        assert set(neighbour["values"]) | set(neighbour.get("similarities", ())) == {"when", "desk"}
    for part in description.values():
        assert {node.get("attribute") for node in part.get("nodes", [])} <= {"when", "desk", None}
        if part["kind"] == "table" and part["columns"][0] == "column":
            assert [name for name, _ in part["rows"]] == ["when", "desk"]
            assert sum(share for _, share in part["rows"]) == approx(1)


def test_a_tree_s_path_has_the_part_in_the_branch_s_words():
    table = calls("classification", weeks=3)
    row = one_row(table.schema, when=days(datetime(2024, 3, 5, 10)))
    [path] = fit("c45", table).explain(row)
    assert {step["branch"] for step in path["steps"]} == {
        "when (hour) > 08:00:00",
        "when (hour) <= 16:00:00",
        "when (weekday) = Tuesday",
    }


@pytest.mark.parametrize("name", ["linear_regression", "logistic_regression", "naive_bayes"])
def test_a_date_s_parts_add_up_to_its_figure_and_the_figures_to_the_score(name):
    table = calls("regression" if name == "linear_regression" else "classification", weeks=4)
    model, row = fit(name, table), table.take(slice(34, 35))
    [shown], answer = model.explain(row), model.predict(row)
    date, desk = shown["contributions"]
    assert (date["column"], desk["column"]) == ("when", "desk")
    assert {"trend"} < set(date["parts"])
    assert sum(date["parts"].values()) == approx(date["contribution"])
    score = answer.values[0]
    if answer.probabilities is not None:
        score = np.ptp(np.log(answer.probabilities))
    assert shown["base"] + date["contribution"] + desk["contribution"] == approx(score)


def test_every_form_of_the_design_matrix_agrees():
    table = calls("regression", weeks=4)
    table["when"][::11] = np.nan
    design = DesignMatrix.fit(table, "standard")
    dense, weights = design.dense(table), np.random.default_rng(0).normal(size=(design.width, 2))
    assert design.cycles and len(design.terms()) == design.width
    assert_array_equal(design.sparse(table).toarray(), dense)
    assert_allclose(design.times(table, weights), dense @ weights, atol=1e-12)
    assert not dense[::11, design.cycle_spans[0][1].start :].any()


def test_the_seasons_wrap_round_and_carry_on_with_the_trend():
    day, rng = np.arange(4 * 365.0), np.random.default_rng(0)
    y = 0.02 * day + 20 * np.cos(2 * np.pi * day / 365.25) + rng.normal(0, 1, len(day))
    table = dated(days(datetime(2020, 1, 1)) + day, y)
    model = fit("linear_regression", table.take(slice(3 * 365)))
    assert rmse(model, table.take(slice(3 * 365, None))) < 1.1


def test_a_time_of_day_wraps_round_and_a_longer_duration_does_not():
    rng = np.random.default_rng(0)
    seconds = rng.uniform(0, 86_400, 300)
    y = 10 * np.cos(2 * np.pi * seconds / 86_400) + rng.normal(0, 1, len(seconds))
    train, test = halves(dated(seconds, y, kind="time"))
    assert rmse(fit("linear_regression", train), test) < 1.3
    assert not find_cycles(dated(seconds + 86_400 * rng.integers(2, size=300), y, kind="time"))


def test_a_faint_weekday_is_found_behind_stronger_columns():
    day, rng = np.arange(200.0), np.random.default_rng(0)
    size, shop = rng.normal(size=200), rng.choice(["a", "b"], 200)
    y = 100 * size + 100 * (shop == "a") + 10 * (day % 7 == 2) + rng.normal(size=200)
    assert parts_of(dated(day, y, size=size.tolist(), shop=shop.tolist())) == {"weekday"}


def test_a_part_needs_enough_dates_that_cover_its_cycle():
    day = np.arange(200.0)
    weekly, yearly = day % 7 == 2, np.cos(2 * np.pi * day / 365.25)
    assert parts_of(dated(day, 1.0 * weekly)) == {"weekday"}
    assert not parts_of(dated(day[:20], 1.0 * weekly[:20]))
    assert not parts_of(dated(day % 14, 1.0 * weekly))
    assert not parts_of(dated(day, yearly))
    assert not parts_of(dated([None] * 200, yearly))
    assert not parts_of(dated(day, 1.0 * weekly, "clustering"))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_date_that_means_nothing_is_seldom_more_than_a_trend(task):
    """Ten cycles are tried, each at a level below one in a hundred."""
    rng, found = np.random.default_rng(0), 0
    for rows in rng.integers(10, 300, 100):
        y = rng.normal(size=rows) if task == "regression" else rng.integers(3, size=rows)
        found += bool(find_cycles(dated(rng.uniform(0, 1000, rows), y.tolist(), task)))
    assert found <= 10


def test_naive_bayes_leaves_one_out_with_the_parts_of_a_date():
    day = np.arange(42.0)
    table = dated(day, np.where(day % 7 < 2, "rest", "work").tolist(), "classification")
    learner, folds = (
        catalog.parse({"algorithm": "naive_bayes"}),
        splits.k_fold(table, 42, Run().rng),
    )
    quick, plain = (
        learner.held_out(table, folds, Run()),
        Learner.held_out(learner, table, folds, Run()),
    )
    assert_array_equal(quick.values, table.y)
    assert_allclose(quick.probabilities, plain.probabilities)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("质量很好，喜欢", ["质量", "量很", "很好", "喜欢"]),
        ("このカメラ。良", ["この", "のカ", "カメ", "メラ", "良"]),
        ("ดีมาก", ["ดี", "ีม", "มา", "าก"]),
        ("USB线 ok", ["usb", "ok", "线"]),
        ("Très bon, 정말 좋아요", ["très", "bon", "정말", "좋아요"]),
    ],
)
def test_unspaced_scripts_are_split_into_pairs(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize("name", ["naive_bayes", "logistic_regression"])
def test_chinese_sentences_that_training_never_showed_are_classified(name):
    things, verdicts = ["手机", "电脑", "耳机", "相机"], {"good": "非常满意", "bad": "令人失望"}
    reviews = [(f"这个{thing}{words}", y) for thing in things for y, words in verdicts.items()]
    texts, y = zip(*reviews, strict=True)
    table = table_of({"review": texts, "y": y}, "y", texts=["review"])
    assert accuracy(fit(name, table.take(slice(4))), table.take(slice(4, None))) == 1


def test_a_vocabulary_of_release_1_0_still_splits_as_it_did():
    stored = Vocabulary(words=("很好", "质量很好"))
    assert stored.count(np.array(["质量很好"], dtype=object)).words.tolist() == [1]


def test_a_plot_shows_a_time_axis_as_round_times():
    seconds = np.linspace(8.5, 17, 40) * 3600
    table = dated(seconds, (seconds > 45_000).tolist(), "classification", "time", size=[1, 2] * 20)
    axes = Figure().subplots()
    scatters.regions(Artifact(fit("c45", table), [], table), axes)
    assert {"10:00:00", "12:00:00"} < {label.get_text() for label in axes.get_xticklabels()}
