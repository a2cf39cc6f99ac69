"""Calibration, thresholds, intervals and warnings, against oracles and known truths."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from plainfit_models import catalog
from plainfit_models.artifact import Artifact, from_plain, to_plain
from plainfit_models.core.intervals import Intervals
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.reasons import reasons
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from plainfit_models.core.usual_inputs import UsualInputs
from plainfit_models.evaluation import cautions, metrics, weak_segments
from plainfit_models.evaluation.calibration import Calibration, Reliability
from plainfit_models.evaluation.decisions import Costs, DecisionRule
from plainfit_models.meta.wrapping import Chosen

FEATURES = Column("x", "numeric"), Column("kind", "categorical", ("a", "b"))


def table(x, kind, y, classes=(0, 1)):
    target = Column("y", "categorical", classes) if classes else Column("y", "numeric")
    task, positive = "classification" if classes else "regression", len(classes) == 2 or None
    schema = Schema(FEATURES, task, target, positive and 1)
    return Table(schema, {"x": x, "kind": kind.astype(np.int32)}, np.arange(len(x)), y)


def drawn(rows, seed=0):
    """Rows, and their true probabilities."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    truth = expit(2 * x - 1)
    return table(x, rng.integers(2, size=rows), (rng.random(rows) < truth) * 1), truth


def both(chances):
    return np.column_stack([1 - chances, chances])


def test_the_brier_score_and_the_curve_are_scikit_learn_s():
    rows, truth = drawn(500)
    said = truth**0.5
    observed, predicted = calibration_curve(rows.y, said, n_bins=10)
    found = Reliability.of(rows, both(said))
    assert found.observed == pytest.approx(observed) and found.predicted == pytest.approx(predicted)
    brier = metrics.of_probabilities(rows, both(said))["brier"]
    assert brier == pytest.approx(brier_score_loss(rows.y, said))


@pytest.mark.parametrize("distort", [np.sqrt, lambda p: p**6 / (p**6 + (1 - p) ** 6)])
def test_calibration_recovers_the_true_probabilities_and_keeps_their_order(distort):
    (rows, truth), (_, fresh) = drawn(5000), drawn(2000, seed=1)
    fresh = np.sort(fresh)
    mended = Calibration.fit(rows, both(distort(truth))).apply(both(distort(fresh)))[:, 1]
    assert np.abs(mended - fresh).mean() < 0.02 < 0.1 < np.abs(distort(fresh) - fresh).mean()
    assert np.diff(mended).min() > -1e-9


def test_calibration_mends_the_priors_of_three_classes():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([4, 1, 0.5], 6000)
    y = (rng.random((6000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    said = truth / truth.mean(axis=0)
    said /= said.sum(axis=1, keepdims=True)
    mended = Calibration.fit(table(y * 0.0, y * 0, y, (0, 1, 2)), said).apply(said)
    assert np.abs(mended - truth).mean() < np.abs(said - truth).mean() / 5


@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_is_cheaper_than_the_chosen_one(seed):
    (rows, truth), costs = drawn(80, seed), Costs(50, 450 / (1 + 10 * seed))
    said = truth.round(1)

    def total(threshold):
        called = said >= threshold
        return (
            costs.false_positive * (called > rows.y).sum()
            + costs.false_negative * (called < rows.y).sum()
        )

    least = min(map(total, np.linspace(0, 1, 201)))
    assert total(costs.cheapest_threshold(rows, both(said))) == pytest.approx(least)


def test_a_threshold_fitted_to_noise_is_not_credited_with_a_saving():
    rule, honest, flattered = DecisionRule(costs=Costs(1, 1)), [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        rows = table(np.zeros(40), np.zeros(40), np.arange(40) % 2)
        answers = Predictions.most_probable(both(rng.random(40)))
        honest.append(np.mean(rule.cross_fitted(rows, answers, seed)[1].values != rows.y))
        flattered.append(np.mean(rule.fit(rows, answers).apply(answers, 1).values != rows.y))
    assert np.mean(flattered) < 0.44 and np.mean(honest) == pytest.approx(0.5, abs=0.035)


def test_true_probabilities_and_even_errors_seldom_get_a_warning():
    warned = 0
    for seed in range(100):
        rows, truth = drawn(100 + 10 * seed, seed)
        answers = Predictions.most_probable(both(truth))
        warned += any(cautions.about_calibration(rows, answers))
        warned += any(weak_segments.about_weak_segments(rows.select(["kind"]), answers))
    assert warned <= 2


def test_intervals_cover_each_group_and_are_wider_where_errors_are():
    def noisy(rows, seed):
        rng = np.random.default_rng(seed)
        x, kind = rng.uniform(0, 20, rows), rng.integers(2, size=rows)
        return table(x, kind, x + rng.normal(size=rows) * (1 + 4 * kind), ())

    held, fresh = noisy(3000, 0), noisy(20_000, 1)
    intervals = Intervals.fit(held, held["x"], False, np.random.default_rng(0))
    low, high = intervals.around(fresh, fresh["x"], 0.9).T
    for kind, deviation in enumerate((1, 5)):
        own = fresh["kind"] == kind
        assert ((low <= fresh.y) & (fresh.y <= high))[own].mean() == pytest.approx(0.9, abs=0.03)
        assert (high - low)[own].mean() == pytest.approx(2 * 1.645 * deviation, rel=0.1)
    lows, highs = replace(intervals, non_negative=True).around(fresh, fresh["x"] - 100, 0.9).T
    assert lows.min() == 0 and (lows < highs).all()


def test_intervals_hold_their_share_of_the_weight():
    """Half the rows have errors of U(0, 1), and half, with nine times the weight, of U(1, 2)."""
    rng = np.random.default_rng(0)
    errors, zeros = rng.uniform(0, 2, 4000), np.zeros(4000)
    held = replace(table(zeros, zeros, errors, ()), weights=np.where(errors > 1, 9.0, 1.0))
    intervals = Intervals.fit(held, zeros, False, rng)
    assert intervals.quantile(0.55) == pytest.approx(1.5, abs=0.04)


@pytest.mark.parametrize("algorithm", ["logistic_regression", "linear_regression", "svm"])
@pytest.mark.parametrize("is_old", [False, True])
def test_a_category_that_nearly_all_rows_share_is_no_top_reason(algorithm, is_old):
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=2000), rng.random(2000) < 0.02
    y = x - 8 * kind + rng.normal(size=2000)
    rows = table(x, kind, y, ()) if "linear" in algorithm else table(x, kind, (y > 0) * 1)
    params = {"kernel": "linear"} if algorithm == "svm" else {}
    model = catalog.parse({"algorithm": algorithm, "params": params}).fit(rows, Run())
    if is_old:
        old = Chosen(model.schema, replace(model, linear=replace(model.linear, means=None)), {})
        model = from_plain(to_plain(Artifact(old, [], rows.take(slice(500))))).model
    asked = table(np.array([0.8, 0.8]), np.array([0, 1]), None, rows.schema.classes)
    assert [why["contributions"][0]["column"] for why in model.explain(asked)] == ["x", "kind"]
    usual, rare = reasons(model, asked, model.predict(asked).values, 1)
    assert usual[0].startswith("x = 0.8") and rare[0].startswith("kind = b")


def test_usual_rows_of_a_long_tail_are_almost_never_out_of_range():
    x = np.random.default_rng(0).lognormal(sigma=1.5, size=21_000)
    rows = table(x, x > 1, None)
    found = UsualInputs.of(rows.take(slice(1000))).warnings(rows.take(slice(1000, None)), [])
    assert sum(each["count"] for each in found) < 0.002 * 20_000
