"""Bins and the judgement of drift, on tables whose truth is known."""

from copy import copy
from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from plainfit.monitoring import drift
from plainfit.monitoring.baselines import baseline_of, fits
from plainfit.monitoring.bins import count, fit_bins
from plainfit.monitoring.report import drift_report
from plainfit.monitoring.words import UNFAMILIAR
from plainfit.tabular.row_reader import Batch
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from tests.support.drift import CHANGES, Sampler
from tests.support.tables import fit, table_of

NUMBER = Column("x", "numeric")
SHOPS = tuple(f"shop {number:04}" for number in range(3000))
SCHEMA = Schema(
    (
        *(Column(name, "numeric") for name in ("normal", "uniform", "skewed", "flag", "gappy")),
        Column("colour", "categorical", ("blue", "green", "red")),
        Column("shop", "categorical", SHOPS),
        Column("day", "date"),
    ),
    "regression",
    Column("y", "numeric"),
)


def synthetic(rng, size, first_day):
    popularity = 1 / np.arange(1, len(SHOPS) + 1)
    columns = {
        "normal": rng.normal(5, 1, size),
        "uniform": rng.random(size),
        "skewed": rng.lognormal(0, 1, size),
        "flag": (rng.random(size) < 0.3) * 1.0,
        "gappy": np.where(rng.random(size) < 0.4, np.nan, rng.poisson(3, size)),
        "colour": rng.choice(3, size, p=[0.6, 0.3, 0.1]).astype(np.int32),
        "shop": rng.choice(len(SHOPS), size, p=popularity / popularity.sum()).astype(np.int32),
        "day": first_day + rng.integers(365, size=size) * 1.0,
    }
    return Table(SCHEMA, columns, np.arange(size), columns["normal"] + rng.normal(size=size))


@pytest.fixture(scope="module")
def sampler():
    """The live rows are all later than training's, and a quarter have a shop that it never saw."""
    rng = np.random.default_rng(0)
    trained, live = synthetic(rng, 1500, 19_000), synthetic(rng, 100_000, 20_000)
    model = fit("linear_regression", trained.select(["normal", "uniform"]))
    object.__setattr__(model, "schema", SCHEMA)
    strange = np.flatnonzero(~np.isin(live["shop"], trained["shop"]))
    assert len(strange) > 0.2 * len(live)
    unseen = {"shop": dict.fromkeys(strange.tolist(), "new")}
    return Sampler(model, baseline_of(model, trained, None), Batch(live, len(live), [], unseen))


@pytest.mark.parametrize(("size", "reports"), [(20, 100), (500, 100), (100_000, 1)])
def test_usual_rows_raise_no_alarm(sampler, size, reports):
    assert np.mean([sampler.report(size)["drifted"] for _ in range(reports)]) < 0.02


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_caught_and_named_first(sampler, change):
    trials = list(sampler.trials(change))
    assert trials and [name for name, _, caught in trials if not caught] == []


def test_dates_drift_only_by_going_back(sampler):
    report = sampler.report(100, sampler.columns | {"day": sampler.columns["day"] - 5000})
    assert (report["columns"][0]["column"], report["columns"][0]["distance"]) == ("day", 1)


def column_drift(column, trained, live):
    """The report on one column, beside answers that have not moved."""
    bins, answers = fit_bins(column, trained), fit_bins(NUMBER, np.zeros(5))
    baseline = {"columns": [bins], "predictions": answers, "held_out": None}
    counted = np.append(count(bins, column, live), answers["training"])
    return drift_report(baseline, counted)["columns"][0]


@pytest.mark.parametrize("row_count", [3000, 50_000])
def test_traffic_for_one_product_of_a_thousand_is_drift(row_count):
    rng, column = np.random.default_rng(0), Column("product", "categorical", SHOPS[:1000])
    trained = np.append(np.arange(1000), rng.integers(1000, size=row_count - 1000))
    for code in rng.choice(1000, 20):
        assert column_drift(column, trained, np.full(100, code))["drifted"]
    usual = rng.choice(trained, (20, 500))
    assert not any(column_drift(column, trained, live)["drifted"] for live in usual)


def messages(rng, count, topics):
    """Ten words each: six of a language with a long tail, and four of one topic."""
    words = np.array(["".join(letters) for letters in product(ascii_lowercase, repeat=3)])
    usage = 1 / np.arange(1, 5001)
    general = rng.choice(5000, (count, 6), p=usage / usage.sum())
    topical = 5000 + 30 * rng.choice(topics, (count, 1)) + rng.integers(30, size=(count, 4))
    return np.array([" ".join(row) for row in words[np.hstack([general, topical])]], dtype=object)


@pytest.mark.parametrize("row_count", [300, 3000])
def test_a_change_of_topic_is_drift_although_the_lengths_stay(row_count):
    rng, column = np.random.default_rng(0), Column("message", "text")
    trained = messages(rng, row_count, range(8))
    usual = (messages(rng, size, range(8)) for size in (30, 500, 5000) * 3)
    assert not any(column_drift(column, trained, live)["drifted"] for live in usual)
    for topics in ([3], [20], range(4, 12)):
        assert column_drift(column, trained, messages(rng, 500, topics))["drifted"]


def test_the_words_that_moved_are_named_with_their_shares():
    trained = [
        f"{greeting} {thing} {n}"
        for n in range(50)
        for greeting, thing in (("my", "card"), ("my", "loan"))
    ]
    live = ["My CARD, my card"] * 75 + ["完全に別の話"] * 25 + [""] * 20
    found = column_drift(Column("message", "text"), *(np.array(x, object) for x in (trained, live)))
    assert {each["label"]: (each["training"], each["live"]) for each in found["words"]} == {
        "loan": (0.5, 0),
        "card": (0.5, 0.75),
        "my": (1, 0.75),
        UNFAMILIAR: (0, 0.25),
    }


def test_a_small_change_is_no_drift_however_sure():
    assert not drift.compare(np.array([10**6, 0]), np.array([96_000, 4000]), False, 1).drifted
    assert drift.compare(np.array([10**6, 0]), np.array([94_000, 6000]), False, 1).drifted
    assert not drift.compare(np.array([9e5, 1e5]), np.array([81_000, 19_000]), False, 1).drifted
    assert drift.compare(np.array([9e5, 1e5]), np.array([79_000, 21_000]), False, 1).drifted


def test_answers_that_only_time_can_have_moved_are_no_drift(sampler):
    later = copy(sampler)
    later.traffic = replace(sampler.traffic, answers=sampler.traffic.answers + 3)
    report = later.report(500)
    assert report["predictions"]["distance"] > 0.5 and not report["drifted"]
    shifted = sampler.columns | {"normal": sampler.columns["normal"] + 3}
    assert later.report(500, shifted)["predictions"]["drifted"]


def test_the_distances_are_kolmogorov_s_and_the_total_variation():
    rng = np.random.default_rng(0)
    before, after = rng.integers(4, size=300) * 1.0, rng.integers(1, 7, size=200) * 1.0
    bins = fit_bins(NUMBER, before)
    found = drift.compare(np.array(bins["training"]), count(bins, NUMBER, after), True, 1)
    assert found.distance == pytest.approx(stats.ks_2samp(before, after).statistic)
    unordered = drift.compare(np.array([4, 1, 4, 1]), np.array([1, 4, 1, 4]), False, 1)
    assert unordered.distance == pytest.approx(0.6)


def test_the_evidence_is_half_of_the_g_statistic():
    g = stats.chi2_contingency([[30, 70], [25, 15]], False, "log-likelihood").statistic
    assert drift._log_likelihood_ratio(0.3, 100, 25 / 40, 40) == pytest.approx(g / 2)


FIGURES = st.lists(st.floats(-1e100, 1e100) | st.sampled_from([0, 1, np.nan]), max_size=60)


@given(FIGURES, FIGURES, FIGURES)
def test_every_row_is_in_one_bin_and_counts_add_up(trained, first, second):
    bins = fit_bins(NUMBER, np.array(trained, dtype=float))
    found = [count(bins, NUMBER, np.array(x, dtype=float)) for x in (first, second, first + second)]
    assert (found[0] + found[1] == found[2]).all() and found[2].min() >= 0
    assert (found[2].sum(), found[2][-1]) == (len(first + second), np.isnan(first + second).sum())
    assert len(set(bins["labels"])) == len(bins["labels"]) == len(bins["training"])


def test_a_common_value_keeps_its_bin_in_single_precision():
    values = np.repeat([0.1, 0.2, 0.3], 10)
    bins = fit_bins(NUMBER, values)
    found = count(bins, NUMBER, values.astype(np.float32).astype(float)).tolist()
    assert {label: n for label, n in zip(bins["labels"], found, strict=True) if n} == {
        "0.1": 10,
        "0.2": 10,
        "0.3": 10,
    }


def test_a_weight_of_two_counts_as_the_row_twice():
    table = table_of({"x": list("aabb") * 3, "y": list("pq") * 6}, "y", weights=[2, 2, 1, 1] * 3)
    [bins] = baseline_of(fit("naive_bayes", table), table, None)["columns"]
    assert bins["training"][:2] == [8, 4]


def test_answers_of_a_model_that_knows_its_rows_by_heart_are_judged_by_held_out_ones():
    rng = np.random.default_rng(0)
    trained, held, live = (synthetic(rng, 600, 0).select(["uniform", "skewed"]) for _ in range(3))
    model = fit("knn", trained, k=25, weighting="distance")
    evaluation = {"residuals": {"predicted": model.predict(held).values.tolist()}}
    batch = Batch(live, len(live), [])
    assert Sampler(model, baseline_of(model, trained, None), batch).report(600)["drifted"]
    assert not Sampler(model, baseline_of(model, trained, evaluation), batch).report(600)["drifted"]


@pytest.mark.parametrize(
    "damage",
    [
        {"codes": [0, 9]},
        {"codes": [1, 0]},
        {"column": "z"},
        {"labels": []},
        {"training": [-1] * 5},
        {"words": {"familiar": [], "row_count": 1, "training": [0]}},
    ],
)
def test_bins_that_do_not_fit_their_model_are_told_apart(damage):
    table = table_of({"x": list("aabb"), "y": list("pqpq")}, "y")
    baseline = baseline_of(model := fit("naive_bayes", table), table, None)
    assert fits(baseline, model)
    assert not fits(baseline | {"columns": [baseline["columns"][0] | damage]}, model)
