"""Scores of predictions against the truth. An undefined figure is None."""

from typing import Any, Literal, NamedTuple

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.calibration import Reliability

Figures = dict[str, float | None]
Metric = Literal[
    "accuracy",
    "error_rate",
    "precision",
    "recall",
    "f1",
    "specificity",
    "fallout",
    "mcc",
    "log_loss",
    "roc_auc",
    "pr_auc",
    "brier",
    "calibration_error",
    "rmse",
    "mae",
    "r2",
    "silhouette",
    "sse",
    "log_likelihood",
    "bic",
]
OF_LABELS = ("accuracy", "error_rate", "precision", "recall", "f1", "specificity", "fallout", "mcc")
OF_PROBABILITIES = ("log_loss", "roc_auc", "pr_auc", "brier", "calibration_error")
OF_NUMBERS = ("rmse", "mae", "r2")
LOWER_IS_BETTER = (
    "cost",
    "error_rate",
    "fallout",
    "log_loss",
    "brier",
    "calibration_error",
    "rmse",
    "mae",
    "sse",
    "bic",
)


def is_supervised(schema: Schema) -> bool:
    return schema.target is not None and schema.traits.predicts_target


def suitable(schema: Schema, probabilities: bool) -> tuple[str, ...]:
    """The metrics that apply, the usual one first."""
    if not is_supervised(schema):
        clustering = ("silhouette", "sse", "log_likelihood", "bic")
        return clustering if schema.traits.finds_clusters else ("log_likelihood",)
    if schema.traits.answers_numbers:
        return OF_NUMBERS
    return OF_LABELS + OF_PROBABILITIES * probabilities


def measure(metric: str, table: Table, answers: Predictions) -> float | None:
    """One metric, without the work of the others."""
    if metric == "accuracy":
        return float(np.average(answers.values == table.y, weights=table.weights))
    if metric in OF_NUMBERS:
        return of_numbers(table, answers.values)[metric]
    if metric in OF_LABELS:
        return of_labels(confusion(table, answers.values), table.schema.positive)[metric]
    assert answers.probabilities is not None
    return of_probabilities(table, answers.probabilities)[metric]


def of_answers(table: Table, answers: Predictions) -> Figures:
    """Every metric that applies."""
    if table.schema.traits.answers_numbers:
        return of_numbers(table, answers.values)
    figures = of_labels(confusion(table, answers.values), table.schema.positive)
    if answers.probabilities is None:
        return figures
    return figures | of_probabilities(table, answers.probabilities)


def _ratio(above: Any, below: Any) -> float | None:
    return float(above / below) if below > 0 else None


def confusion(table: Table, answers: Array) -> Array:
    """`counts[i, j]` is true class i predicted as j."""
    size = len(table.schema.classes)
    return np.bincount(
        table.y.astype(np.int64) * size + answers, table.weights, size * size
    ).reshape(size, size)


def per_class(counts: Array) -> list[Figures]:
    figures = []
    for hits, actual, said in zip(
        counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True
    ):
        others = counts.sum() - actual
        figures.append(
            {
                "precision": _ratio(hits, said),
                "recall": _ratio(hits, actual),
                "f1": _ratio(2 * hits, actual + said),
                "specificity": _ratio(others - (said - hits), others),
                "fallout": _ratio(said - hits, others),
                "support": actual.item(),
            }
        )
    return figures


def of_labels(counts: Array, positive: int | None) -> Figures:
    """With no positive class, a rate is the mean over the classes; an undefined one counts 0."""
    total, actual, said = float(counts.sum()), counts.sum(axis=1) * 1.0, counts.sum(axis=0) * 1.0
    classes, accuracy = per_class(counts), float(counts.trace()) / total
    figures: Figures = {"accuracy": accuracy, "error_rate": 1 - accuracy}
    for name in ("precision", "recall", "f1", "specificity", "fallout"):
        rates = [classes[label][name] or 0 for label in np.flatnonzero(actual + said)]
        figures[name] = float(np.mean(rates)) if positive is None else classes[positive][name]
    spread = max((total**2 - said @ said) * (total**2 - actual @ actual), 0) ** 0.5
    figures["mcc"] = _ratio(counts.trace() * total - actual @ said, spread)
    if positive is not None:
        figures["selection_rate"] = float(said[positive]) / total
    return figures


class Sweep(NamedTuple):
    """The positives and negatives at or above each threshold, from the highest down."""

    thresholds: Array
    hits: Array
    alarms: Array

    @classmethod
    def of(cls, scores: Array, positive: Array, weights: Array) -> "Sweep":
        order = np.argsort(-scores)
        ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        hits, alarms = ((weights * side)[order].cumsum()[ends] for side in (positive, ~positive))
        return cls(scores[order][ends], hits, alarms)

    @property
    def recall(self) -> Array:
        return np.asarray(self.hits / self.hits[-1])

    @property
    def fallout(self) -> Array:
        return np.asarray(self.alarms / self.alarms[-1])

    @property
    def precision(self) -> Array:
        return np.asarray(self.hits / (self.hits + self.alarms))


def sweeps(table: Table, probabilities: Array) -> dict[int, Sweep]:
    """For the positive class, or else each class against the rest, where both sides have rows."""
    totals, positive = table.class_totals(), table.schema.positive
    labels = range(len(totals)) if positive is None else [positive]
    return {
        label: Sweep.of(probabilities[:, label], table.y == label, table.row_weights)
        for label in labels
        if totals[label] and np.count_nonzero(totals) > 1
    }


def of_probabilities(table: Table, probabilities: Array) -> Figures:
    """`pr_auc` is the average precision. Of two classes, `brier` counts only the positive one."""
    chances = np.maximum(probabilities[np.arange(len(table)), table.y], np.finfo(float).eps)
    curves = sweeps(table, probabilities).values()
    roc = [np.trapezoid(np.append(0, each.recall), np.append(0, each.fallout)) for each in curves]
    precision = [np.diff(each.recall, prepend=0) @ each.precision for each in curves]
    squares = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * chances + 1
    brier = max(float(np.average(squares, weights=table.weights)), 0)
    return {
        "log_loss": float(np.average(-np.log(chances), weights=table.weights)),
        "roc_auc": _ratio(sum(roc), len(roc)),
        "pr_auc": _ratio(sum(precision), len(precision)),
        "brier": brier / 2 if probabilities.shape[1] == 2 else brier,
        "calibration_error": Reliability.of(table, probabilities).error,
    }


def of_numbers(table: Table, answers: Array) -> Figures:
    errors, weights = np.clip(answers - table.y, -1e150, 1e150), table.weights
    squared = float(np.average(errors**2, weights=weights))
    variance = np.average((table.y - np.average(table.y, weights=weights)) ** 2, weights=weights)
    return {
        "rmse": squared**0.5,
        "mae": float(np.average(np.abs(errors), weights=weights)),
        "r2": 1 - squared / float(variance) if np.ptp(table.y) > 0 else None,
    }


def of_partition(classes: Array, clusters: Array) -> Figures:
    """How well clusters agree with known classes."""
    if not len(classes):
        return {"adjusted_rand": None, "purity": None}
    (_, rows), (found, columns) = (
        np.unique(each, return_inverse=True) for each in (classes, clusters)
    )
    cells, sizes = np.unique(rows * len(found) + columns, return_counts=True)
    commonest = np.zeros(len(found))
    np.maximum.at(commonest, cells % len(found), sizes)
    both, first, second, every = (
        float((counts * (counts - 1.0) / 2).sum())
        for counts in (sizes, np.bincount(rows), np.bincount(columns), np.array([len(rows)]))
    )
    chance = first * second / (every or 1)
    room = (first + second) / 2 - chance
    return {
        "adjusted_rand": (both - chance) / room if room else 1.0,
        "purity": float(commonest.sum() / len(rows)),
    }


def wilson_interval(rate: float, count: float) -> list[float]:
    """The 95% interval of a rate.

    >>> [round(end, 3) for end in wilson_interval(0.5, 100)]
    [0.404, 0.596]
    """
    z = 1.959964
    spread = z * max(rate * (1 - rate) / count + z * z / (4 * count**2), 0) ** 0.5
    ends = [(rate + z * z / (2 * count) + side * spread) / (1 + z * z / count) for side in (-1, 1)]
    return [min(max(end, 0), 1) for end in ends]
