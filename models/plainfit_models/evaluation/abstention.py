"""Leaving doubtful rows unanswered: how accuracy rises, and where to draw the line."""

from dataclasses import replace

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.splits import k_fold
from plainfit_models.core.table import Table
from plainfit_models.evaluation.metrics import Sweep

_CHECKING_FOLDS = 5


def _sweep(table: Table, answers: Predictions) -> Sweep:
    """Its hits are right answers, and its alarms wrong ones, from the surest row down."""
    return Sweep.of(answers.confidences, answers.values == table.y, table.row_weights)


def curve(table: Table, answers: Predictions) -> descriptions.Curve:
    """For each share of the rows that is answered, the accuracy and the `abstain_below` for it."""
    sweep = _sweep(table, answers)
    answered = sweep.hits + sweep.alarms
    shares = answered / answered[-1]
    shown = np.unique(shares.searchsorted(np.linspace(0.02, 1, 50) - 1e-12))
    series = {
        "accuracy": (sweep.hits / answered)[shown].tolist(),
        "abstain_below": sweep.thresholds[shown].tolist(),
    }
    title, x = "Accuracy as fewer rows are answered", shares[shown].tolist()
    return descriptions.curve(title, "share of rows answered", "rate", series, x)


def lowest_threshold(table: Table, answers: Predictions, min_accuracy: float) -> float | None:
    """The `abstain_below` that answers most rows at this accuracy, or None if none reaches it.

    The next answer is taken to be wrong, so that a few lucky rows prove nothing. The threshold is
    midway to the next row's confidence, or to chance.
    """
    sweep = _sweep(table, answers)
    accuracies = sweep.hits / (sweep.hits + sweep.alarms + table.row_weights.mean())
    if not len(enough := np.flatnonzero(accuracies >= min_accuracy)):
        return None
    confidences = np.append(sweep.thresholds, 1 / len(table.schema.classes))
    last_answered, first_unanswered = confidences[enough[-1] : enough[-1] + 2]
    midway = max((last_answered + first_unanswered) / 2, np.nextafter(first_unanswered, 1))
    return float(min(midway, last_answered))


def figures(
    table: Table, answers: Predictions, abstain_below: float | None, min_accuracy: float | None
) -> dict[str, float | None]:
    """The threshold, the share of rows that it answers, and the accuracy of those answers.

    One that `min_accuracy` chooses is scored by five folds, each at what the others chose.
    """
    thresholds = np.full(len(table), abstain_below or 0.0)
    if min_accuracy is not None:
        table = replace(table.select(()), order=None)
        if (abstain_below := lowest_threshold(table, answers, min_accuracy)) is None:
            detail = (
                f"Not even its surest answers for {len(table):,} held-out rows show an accuracy "
                f'of {100 * min_accuracy:g}%. Lower "min_accuracy", or add rows.'
            )
            raise Refusal("accuracy_not_reached", detail, "min_accuracy")
        thresholds[:] = abstain_below
        for train, test in k_fold(table, _CHECKING_FOLDS, np.random.default_rng(0)):
            chosen = lowest_threshold(table.take(train), answers.take(train), min_accuracy)
            thresholds[test] = np.inf if chosen is None else chosen
    weights = table.row_weights * (answers.confidences >= thresholds)
    is_right = answers.values == table.y
    return {
        "abstain_below": abstain_below,
        "answered": float(weights.sum() / table.row_weights.sum()),
        "accuracy": float(np.average(is_right, weights=weights)) if weights.any() else None,
    }
