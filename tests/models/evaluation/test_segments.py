"""Selection rates and their ratios, bands, and which segments are called weak."""

from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column
from plainfit_models.evaluation import metrics, segments
from plainfit_models.evaluation.weak_segments import about_weak_segments
from tests.support.tables import table_of


def test_a_selection_rate_is_compared_with_the_highest_of_a_sizeable_segment():
    group = ["a"] * 200 + ["b"] * 100 + ["tiny"] * 2
    answers = np.array([1] * 120 + [0] * 80 + [1] * 30 + [0] * 70 + [1, 1])
    table = table_of({"group": group, "y": ["no", "yes"] * 151}, "y")
    a, b, _ = segments.scores_by(table, table, Predictions(answers))
    yes, no = b["selection"]
    assert (yes["answer"], yes["reference"], yes["rate"], yes["ratio"]) == ("yes", "a", 0.3, 0.5)
    assert b["metrics"]["selection_rate"] == 0.3
    assert yes["interval"] == pytest.approx(proportion_confint(30, 100, method="wilson"))
    by_score = confint_proportions_2indep(30, 100, 120, 200, "score", compare="ratio")
    assert yes["ratio_interval"] == pytest.approx(by_score, abs=0.005)
    assert (no["reference"], no["ratio"], no["ratio_interval"]) == ("b", 1, None)
    assert a["selection"][1]["ratio"] == pytest.approx(0.4 / 0.7)


def test_a_ratio_s_interval_holds_the_true_ratio():
    rng, held = np.random.default_rng(0), []
    for above, below in zip(rng.binomial(40, 0.05, 2000), rng.binomial(80, 0.4, 2000), strict=True):
        rates = [
            (r, metrics.wilson_interval(r, n)) for r, n in ((above / 40, 40), (below / 80, 80))
        ]
        low, high = segments.ratio_interval(*rates[0], *rates[1])
        held.append(low <= 0.125 <= high)
    assert 0.93 < np.mean(held) < 0.98


def test_bands_hold_their_lower_edge():
    column, codes = segments.banded(Column("x", "numeric"), np.array([1, 2, 5, np.nan]), [5, 2])
    assert list(map(column.show, codes)) == ["under 2", "2 to under 5", "5 and over", None]


def warnings_for(truth_of, said_of, seed=0, rows=3000):
    """Both are functions from a number and a group to log odds."""
    rng = np.random.default_rng(seed)
    x, is_b = rng.normal(size=rows), rng.random(rows) < 0.3
    truth, said = (1 / (1 + np.exp(-each(x, is_b))) for each in (truth_of, said_of))
    values = {"x": x.tolist(), "group": np.where(is_b, "b", "a").tolist()}
    table = table_of(values | {"y": (1 * (rng.random(rows) < truth)).tolist()}, "y")
    answers = Predictions.most_probable(np.column_stack([1 - said, said]))
    return [each["detail"] for each in about_weak_segments(table, answers)]


@pytest.mark.parametrize("shift", [0, 1.5], ids=["true", "balanced"])
def test_a_low_risk_group_is_not_weak(shift):
    def truth(x, is_b):
        return 1.5 * x - 3 * is_b

    found = [warnings_for(truth, lambda *row: truth(*row) + shift, seed) for seed in range(20)]
    assert sum(map(bool, found)) <= 1


def test_a_group_that_is_ranked_worse_is_named():
    def truth(x, is_b):
        return 3 * x * ~is_b

    [detail] = [each for each in warnings_for(truth, truth) if '"group"' in each]
    assert '"group" is b' in detail and "wrong order" in detail


def test_a_group_whose_probabilities_are_off_is_named():
    [detail] = warnings_for(lambda x, is_b: x + 1.2 * is_b, lambda x, is_b: x + 0.3)
    assert '"group" is b' in detail and "probability" in detail


def test_errors_that_grow_with_the_amount_are_not_weak_but_a_bias_is():
    rng = np.random.default_rng(0)
    is_large = rng.random(2000) < 0.3
    means = np.exp(rng.normal(0, 0.5, 2000)) * np.where(is_large, 10, 1)
    values = {"kind": np.where(is_large, "large", "small").tolist()}
    table = table_of(values | {"y": rng.gamma(20, means / 20).tolist()}, "y", "regression")
    assert list(about_weak_segments(table, Predictions(means))) == []
    [found] = about_weak_segments(table, Predictions(means * np.where(is_large, 0.6, 1)))
    assert "on average" in found["detail"]


def test_a_few_groups_that_are_off_are_no_weak_segment():
    rng, groups = np.random.default_rng(0), np.arange(2000) // 100
    y = rng.normal(size=20)[groups] + rng.normal(0, 0.3, 2000)
    table = table_of({"size": (groups % 5).tolist(), "y": y.tolist()}, "y", "regression")
    answers = Predictions(np.zeros(2000))
    assert list(about_weak_segments(table, answers))
    assert not list(about_weak_segments(replace(table, groups=groups), answers))
