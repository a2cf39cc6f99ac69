"""Two models on the same rows: how far their answers differ, and whether one's are better.

Each row has a loss under each model. The interval is Student's for the mean of the paired
differences, which is far narrower than two separate intervals, since hard rows are hard for both.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.decisions import Costs

METRICS = ("log_loss", "accuracy", "error_rate", "cost", "rmse", "mae")
"""Those that come from a mean over rows, and so can be paired."""


class Answered(NamedTuple):
    """Rows as one model reads them, its answers, and what its two mistakes cost."""

    table: Table
    answers: Predictions
    costs: Costs | None = None

    def take(self, indices: Array) -> Self:
        return type(self)(self.table.take(indices), self.answers.take(indices), self.costs)


class Difference(NamedTuple):
    """The second model's figure less the first's, with its 95% interval."""

    value: float
    low: float
    high: float


def choose_metric(
    first: Answered, second: Answered, asked: str | None, thresholds_differ: bool
) -> str:
    """By default the cost, or else a proper score, since accuracy is noisy.

    A proper score takes no notice of a threshold, so it is not the default where those differ.
    """
    if first.table.schema.traits.answers_numbers:
        suitable = ["rmse", "mae"]
    elif first.answers.probabilities is None or second.answers.probabilities is None:
        suitable = ["accuracy", "error_rate"]
    elif thresholds_differ:
        suitable = ["accuracy", "error_rate", "log_loss"]
    else:
        suitable = ["log_loss", "accuracy", "error_rate"]
    if second.costs:
        suitable.insert(0, "cost")
    if asked and asked not in suitable:
        detail = f"These two can be compared by {' or '.join(suitable)}, and not by {asked}."
        raise Refusal("invalid_parameter", detail, "metric")
    return asked or suitable[0]


def difference(metric: str, first: Answered, second: Answered, examples: Array) -> Difference:
    """Rows that share one of the `examples`, such as a sentence's words, count as one draw."""
    from scipy.special import stdtrit

    before, after = _row_figures(metric, first), _row_figures(metric, second)
    gaps = np.where(np.isclose(after, before, rtol=1e-9, atol=0), 0, after - before)
    weights = first.table.row_weights / first.table.row_weights.sum()
    mean = float(weights @ gaps)
    residuals = np.bincount(np.unique(examples, return_inverse=True)[1], weights * (gaps - mean))
    draws = len(residuals)
    if draws < 2:
        detail = "A comparison needs at least two rows, or two sequences, with a target."
        raise Refusal("too_few_rows", detail, "dataset")
    error = float(np.linalg.norm(residuals)) * (draws / (draws - 1)) ** 0.5
    margin = float(stdtrit(draws - 1, 0.975)) * error
    scale = 1.0
    if metric == "rmse":  # Two roots differ by the difference of their squares over their sum.
        scale = float((weights @ before) ** 0.5 + (weights @ after) ** 0.5) or 1.0
    return Difference(mean / scale, (mean - margin) / scale, (mean + margin) / scale)


def _row_figures(metric: str, answered: Answered) -> Array:
    """What the metric is the mean of. For `rmse`, these are the squared errors."""
    truth, answers = answered.table.y, answered.answers
    if metric == "cost":
        assert answered.costs
        called = answers.values == answered.table.schema.positive
        return answered.costs.of_rows(answered.table, called)
    if metric == "log_loss":
        return np.asarray(-np.log(np.maximum(answers.figures(truth), np.finfo(float).eps)))
    if metric in ("accuracy", "error_rate"):
        right = (answers.values == truth) * 1.0
        return np.asarray(right if metric == "accuracy" else 1 - right)
    errors = np.minimum(np.abs(answers.values - truth), 1e70)
    return np.asarray(errors**2 if metric == "rmse" else errors)


def with_classes(answers: Predictions, count: int) -> Predictions:
    """For so many classes, of which the model knows only the first. The rest get no chance."""
    if answers.probabilities is None:
        return answers
    unknown = count - answers.probabilities.shape[1]
    return replace(answers, probabilities=np.pad(answers.probabilities, ((0, 0), (0, unknown))))
