"""A report's figures, from some rows and what a model said of them."""

from typing import Any

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.model import Clustering, Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import abstention, confusions, metrics
from plainfit_models.evaluation.calibration import Reliability

Report = dict[str, Any]
_MOST_POINTS = 1000


def supervised(table: Table, answers: Predictions, trained: Table) -> Report:
    """The baseline answers with the commonest class, or the mean, of the `trained` rows.

    With an exposure, the mean is of the target for each unit of it.
    """
    if table.schema.traits.answers_numbers:
        weights = trained.row_weights
        mean = table.exposures * (weights @ trained.y) / (weights @ trained.exposures)
        return {
            "metrics": metrics.of_numbers(table, answers.values),
            "baseline": metrics.of_numbers(table, mean),
            "mistakes": _mistakes(table, answers, np.abs(answers.values - table.y)),
            "residuals": residuals(answers.values, table.y),
        }
    classes, positive = table.schema.classes, table.schema.positive
    counts, usual = metrics.confusion(table, answers.values), int(trained.class_totals().argmax())
    figures = metrics.of_answers(table, answers)
    draws = _independent_draws(table, answers.values == table.y)
    report: Report = {
        "positive": None if positive is None else classes[positive],
        "metrics": figures,
        "accuracy_interval": metrics.wilson_interval(figures["accuracy"] or 0, draws),
        "confusion": {"labels": list(classes), "counts": counts.tolist()},
        "per_class": dict(zip(map(to_text, classes), metrics.per_class(counts), strict=True)),
        "baseline": {
            "accuracy": float(counts[usual].sum() / counts.sum()),
            "answer": classes[usual],
        },
    }
    wrong = (answers.values != table.y) * 1.0
    if answers.probabilities is not None:
        wrong *= answers.probabilities[np.arange(len(table)), answers.values]
        report["curves"] = _curves(table, answers.probabilities)
        report["curves"]["abstention"] = abstention.curve(table, answers)
    if len(classes) > 2:
        report["confused_pairs"] = confusions.confused_pairs(classes, counts)
        if answers.probabilities is not None:
            report["mislabelled"] = confusions.mislabelled(table, answers)
    return report | {"mistakes": _mistakes(table, answers, wrong)}


def _independent_draws(table: Table, is_right: Array) -> float:
    """How many independent rows would measure the accuracy as well: the effective sample size.

    A row that is tested again, the rows of one group and unequal weights all count for less.
    """
    distinct = len(np.unique(table.rows))
    if table.groups is None and table.weights is None:
        return distinct
    keys = table.rows if table.groups is None else table.groups
    _, cluster = np.unique(keys, return_inverse=True)
    shares = table.row_weights / table.row_weights.sum()
    accuracy = shares @ is_right
    if is_right.all() or not is_right.any():
        return float(1 / (np.bincount(cluster, shares) ** 2).sum())
    variance = (np.bincount(cluster, shares * (is_right - accuracy)) ** 2).sum()
    return float(min(accuracy * (1 - accuracy) / variance, distinct)) if variance else distinct


def unsupervised(model: Model, table: Table, rng: np.random.Generator) -> metrics.Figures:
    """The model's own objective; a target, where there is one, only scores the clusters."""
    if model.schema.traits.finds_anomalies:
        return _of_anomalies(model.predict(table), table)
    if not isinstance(model, Clustering):
        likelihoods = model.predict(table).log_likelihoods
        assert likelihoods is not None
        return {"log_likelihood": float(likelihoods.sum())}
    figures = model.scores(table, rng)
    if table.target is not None:
        known = table.y < len(table.schema.classes)
        figures |= metrics.of_partition(table.y[known], model.predict(table).values[known])
    return figures


def _of_anomalies(answers: Predictions, table: Table) -> metrics.Figures:
    assert answers.scores is not None
    return {
        "unusual_share": float(np.average(answers.values, weights=table.weights)),
        "median_score": float(np.median(answers.scores)),
        "highest_score": float(answers.scores.max()),
    }


def residuals(predicted: Array, actual: Array) -> Report:
    """Evenly spaced pairs of the two, for a plot."""
    shown = np.unique(np.linspace(0, len(actual) - 1, _MOST_POINTS).round().astype(np.int64))
    return {"predicted": predicted[shown].tolist(), "actual": actual[shown].tolist()}


def _mistakes(table: Table, answers: Predictions, badness: Array) -> list[Report]:
    """The ten most confident wrong answers, or the ten largest errors."""
    assert table.schema.target is not None
    show, found = table.schema.target.show, dict[int, Report]()
    for index in np.argsort(-badness, kind="stable")[:200]:
        if badness[index] > 0 and len(found) < 10:
            row = int(table.rows[index])
            mistake = {
                "row": row,
                "actual": show(table.y[index]),
                "predicted": show(answers.values[index]),
            }
            sureness = (
                {} if answers.probabilities is None else {"probability": float(badness[index])}
            )
            found.setdefault(row, mistake | sureness)
    return list(found.values())


def _curves(table: Table, probabilities: Array) -> dict[str, descriptions.Curve]:
    """The curves of the positive class, or else of up to ten classes, each against the rest."""
    sweeps = dict(list(metrics.sweeps(table, probabilities).items())[:10])
    if not sweeps:
        return {}
    grid, roc, precision = np.linspace(0, 1, 101), {}, {}
    for label, sweep in sweeps.items():
        name = to_text(table.schema.classes[label])
        roc[name] = np.interp(
            grid, np.append(0, sweep.fallout), np.append(0, sweep.recall)
        ).tolist()
        reached = np.minimum(sweep.recall.searchsorted(grid - 1e-12), len(sweep.hits) - 1)
        precision[name] = sweep.precision[reached].tolist()
    x = grid.round(2).tolist()
    curves = {
        "roc": descriptions.curve("ROC curve", "fallout", "recall", roc, x),
        "precision_recall": descriptions.curve(
            "Precision and recall", "recall", "precision", precision, x
        ),
    }
    if table.schema.positive is not None:
        [sweep] = sweeps.values()
        indices = (np.searchsorted(-sweep.thresholds, -grid.round(2), side="right") - 1).tolist()
        series: dict[str, list[float | None]] = {
            "precision": [float(sweep.precision[i]) if i >= 0 else None for i in indices],
            "recall": [float(sweep.recall[i]) if i >= 0 else 0.0 for i in indices],
        }
        curves["thresholds"] = descriptions.curve("By threshold", "threshold", "rate", series, x)
    _, predicted, observed = (each.tolist() for each in Reliability.of(table, probabilities))
    rates = {"observed": observed, "if calibrated": predicted}
    curves["calibration"] = descriptions.curve(
        "Calibration", "predicted probability", "share of rows", rates, predicted
    )
    return curves
