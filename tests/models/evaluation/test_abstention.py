"""Unanswered rows, confused pairs and labels that look wrong."""

import numpy as np
import pytest
from pytest import approx

from plainfit_models.core.errors import Refusal
from plainfit_models.core.predictions import Predictions
from plainfit_models.evaluation import abstention, scoring
from tests.support.tables import table_of


def judged(confidences, is_right, weights=None):
    """Every answer is the first of three classes."""
    rest = (1 - np.asarray(confidences)) / 2
    y = [0 if right else 1 for right in is_right]
    table = table_of({"x": [0] * (len(y) + 3), "y": [*y, 0, 1, 2]}, "y", weights=weights)
    return table.take(slice(len(y))), Predictions.most_probable(np.c_[confidences, rest, rest])


def test_figures_and_curve_worked_by_hand():
    table, answers = judged([0.9, 0.8, 0.8, 0.5], [1, 1, 0, 0], weights=[2, 1, 1, 1, 1, 1, 1])
    found = abstention.figures(table, answers, 0.8, None)
    assert found == {"abstain_below": 0.8, "answered": 4 / 5, "accuracy": 3 / 4}
    assert abstention.figures(table, answers, 0.95, None)["accuracy"] is None
    curve = abstention.curve(table, answers)
    assert curve["x"] == [2 / 5, 4 / 5, 1]
    assert curve["series"] == {"accuracy": [1, 3 / 4, 3 / 5], "abstain_below": [0.9, 0.8, 0.5]}


def test_min_accuracy_finds_the_threshold_that_theory_gives():
    """Calibrated confidences that are even from 0.4 to 1 have a mean of 0.9 above 0.8."""
    rng = np.random.default_rng(0)
    confidences = rng.uniform(0.4, 1, 40_000)
    table, answers = judged(confidences, rng.random(40_000) < confidences)
    found = abstention.figures(table, answers, None, 0.9)
    assert found == approx({"abstain_below": 0.8, "answered": 1 / 3, "accuracy": 0.9}, abs=0.025)


def test_the_reported_accuracy_is_not_of_the_rows_that_chose_the_threshold():
    """Confidence says nothing here, so only luck reaches 85%, and new rows get 75%."""
    rng, right, answered = np.random.default_rng(0), 0, 0
    for _ in range(150):
        table, answers = judged(rng.uniform(0.4, 1, 60), rng.random(60) < 0.75)
        if abstention.lowest_threshold(table, answers, 0.85) is not None:
            found = abstention.figures(table, answers, None, 0.85)
            right += found["answered"] * (found["accuracy"] or 0)
            answered += found["answered"]
    assert right / answered < 0.85


def test_a_few_lucky_rows_do_not_show_an_accuracy():
    with pytest.raises(Refusal, match="add rows"):
        abstention.figures(*judged([0.9] * 10, [1] * 10), None, 0.95)


def test_the_report_names_confused_pairs_and_planted_wrong_labels():
    truth = np.repeat([0, 1, 2], 20)
    chances = 0.05 + 0.85 * np.eye(3)[truth]
    chances[20:25] = [0.04, 0.46, 0.5]
    chances[40:42] = [0.04, 0.5, 0.46]
    labels = np.where(np.arange(60) == 7, 2, truth)
    table = table_of({"x": [0] * 60, "y": ["abc"[each] for each in labels]}, "y")
    report = scoring.supervised(table, Predictions.most_probable(chances), table)
    assert report["confused_pairs"] == [
        {"classes": ["b", "c"], "count": 7, "share": 7 / 41},
        {"classes": ["a", "c"], "count": 1, "share": 1 / 40},
    ]
    [suspect] = report["mislabelled"]
    assert suspect == {"row": 7, "actual": "c", "predicted": "a", "probability": approx(0.9)}
