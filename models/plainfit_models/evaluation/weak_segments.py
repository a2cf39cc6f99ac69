"""The search for segments in which a model ranks worse, or is further off on average.

Recall and error rates are not compared, because they follow a segment's base rate even when every
probability is right.
"""

from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from plainfit_models.core.errors import DataWarning
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.metrics import Sweep
from plainfit_models.evaluation.segments import effective_rows, segments_of
from plainfit_models.linear import solvers

_MOST_WARNINGS, _MOST_SEARCHED, _MOST_CLASSES = 3, 20_000, 5
_FEWEST_ROWS, _LEAST_SHARE, _FEWEST_OF_A_CLASS = 30, 0.05, 10
_FALSE_ALARMS = 0.01
_PAIRS_A_ROW = 5


class _Finding(NamedTuple):
    """A gap that is large enough to matter, and its size in standard errors."""

    z: float
    wording: str


class _Ranking(NamedTuple):
    """The share of pairs that are put in the wrong order, and the rows that this rests on."""

    misordered: float
    rows: float


def about_weak_segments(table: Table, answers: Predictions) -> Iterator[DataWarning]:
    """The worst segment of up to three columns, by z-tests with Bonferroni's correction."""
    searched = np.arange(0, len(table), len(table) // _MOST_SEARCHED + 1)
    table, answers = table.take(searched), answers.take(searched)
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(table))
    if len(table) < 2 * fewest:
        return
    bias_of, tests, found = _bias_test(table, answers), 0, list[tuple[float, str, str]]()
    # Each later period is a little off as a whole, which says nothing about a kind of row.
    unsearched = ("text",) if table.order is None else ("text", "date")
    for column in (each for each in table.schema.features if each.type not in unsearched):
        segments = [each for each in segments_of(column, table) if each[1].sum() >= _FEWEST_ROWS]
        rankings = [_ranking(table, answers, inside) for _, inside in segments]
        for index, (value, inside) in enumerate(segments):
            if not fewest <= inside.sum() <= len(table) - fewest:
                continue
            tests += 3  # Ranking worse, and being too high or too low.
            others = rankings[:index] + rankings[index + 1 :]
            for finding in filter(None, (_ranks_worse(rankings[index], others), bias_of(inside))):
                shown = "missing" if value is None else to_text(value)
                detail = (
                    f'Where "{column.name}" is {shown} ({inside.mean():.0%} of the rows), '
                    f'{finding.wording}. See "evaluate.by" for each segment\'s scores.'
                )
                found.append(
                    (finding.z * _independent_share(table, inside) ** 0.5, column.name, detail)
                )
    least_z, worst = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(tests, 1)), dict[str, str]()
    for z, name, detail in sorted(found, reverse=True):
        if z > least_z and len(worst) < _MOST_WARNINGS:
            worst.setdefault(name, detail)
    for name, detail in worst.items():
        yield {"code": "weak_segment", "detail": detail, "column": name}


def _independent_share(table: Table, inside: Array) -> float:
    """Rows of one group may all be off together, so a group counts as one row."""
    if table.groups is None:
        return 1.0
    return float(len(np.unique(table.groups[inside])) / inside.sum())


def _pooled(rankings: list[_Ranking]) -> _Ranking:
    rows = sum(each.rows for each in rankings)
    return _Ranking(sum(each.misordered * each.rows for each in rankings) / (rows or 1), rows)


def _ranking(table: Table, answers: Predictions, inside: Array) -> _Ranking:
    """Kendall's discordance for numbers, and 1 − AUC for classes. A tie counts as half wrong."""
    y, weights = table.y[inside], table.row_weights[inside]
    if not table.schema.classes:
        return _ranking_of_numbers(y, answers.values[inside], weights)
    beliefs, rankings = answers.take(inside).beliefs(len(table.schema.classes)), []
    commonest = np.argsort(-np.bincount(y), kind="stable")
    for label in commonest[: 1 if len(table.schema.classes) == 2 else _MOST_CLASSES]:
        sides = y == label, y != label
        if min(side.sum() for side in sides) >= _FEWEST_OF_A_CLASS:
            sweep = Sweep.of(beliefs[:, label], sides[0], weights)
            auc = np.trapezoid(np.append(0, sweep.recall), np.append(0, sweep.fallout))
            rankings.append(_Ranking(1 - auc, min(effective_rows(weights[s]) for s in sides)))
    return _pooled(rankings)


def _ranking_of_numbers(y: Array, answers: Array, weights: Array) -> _Ranking:
    """From a fixed random sample of the pairs of rows whose targets differ."""
    first, second = np.random.default_rng(0).integers(len(y), size=(2, _PAIRS_A_ROW * len(y)))
    truth, said = (np.sign(each[first] - each[second]) for each in (y, answers))
    if not truth.any():
        return _Ranking(0.5, 0)
    agreement = np.average(truth * said, weights=abs(truth) * weights[first] * weights[second])
    # Most rows of a sparse target share one value, and only the others tell anything.
    return _Ranking(
        (1 - agreement) / 2, effective_rows(weights) * (1 - (1 - abs(truth).mean()) ** 0.5)
    )


def _ranks_worse(own: _Ranking, others: list[_Ranking]) -> _Finding | None:
    """Like rows are harder to rank, so a segment is compared with its column's other segments."""
    rest = _pooled(others)
    gap = own.misordered - rest.misordered
    if not (own.rows and rest.rows and gap > 0.05 and own.misordered > 2 * rest.misordered):
        return None
    usual = _pooled([own, rest]).misordered
    error = (usual * (1 - usual) * (1 / own.rows + 1 / rest.rows)) ** 0.5
    wording = (
        f"it ranks {own.misordered:.0%} of the pairs of rows in the wrong order, against "
        f"{rest.misordered:.0%} for the column's other values"
    )
    return _Finding(gap / error, wording)


def _bias_test(table: Table, answers: Predictions) -> Callable[[Array], _Finding | None]:
    """A test of whether a segment's mean answer is off, beyond what is off for all the rows."""
    weights, schema = table.row_weights, table.schema
    if schema.classes and answers.probabilities is None:
        return lambda inside: None
    if answers.probabilities is None:
        said, actual = np.clip(answers.values, -1e100, 1e100), table.y
        expected = said + np.average(actual - said, weights=weights)
        variances, least_gap = (actual - expected) ** 2, 0.25 * actual.std()
        start, in_words = "it answers", _four_digits
    else:
        toward = answers.values if schema.positive is None else np.full(len(table), schema.positive)
        said, actual = answers.figures(toward), (table.y == toward) * 1.0
        expected = _recalibrated(said, actual, weights)
        variances, least_gap = expected * (1 - expected), 0.1
        what = "its answers"
        if schema.positive is not None:
            what = f'"{to_text(schema.classes[schema.positive])}"'
        start, in_words = f"it gives {what} a probability of", _percent

    def test(inside: Array) -> _Finding | None:
        shares = weights[inside] / weights[inside].sum()
        mean_said, mean_actual = shares @ said[inside], shares @ actual[inside]
        gap = abs(mean_actual - shares @ expected[inside])
        if min(gap, abs(mean_actual - mean_said)) <= least_gap or not np.ptp(actual):
            return None
        error = float(shares**2 @ variances[inside]) ** 0.5
        means = f"{in_words(mean_said)} on average, and the truth is {in_words(mean_actual)}"
        return _Finding(gap / max(error, 1e-100), f"{start} {means}")

    return test


def _four_digits(value: float) -> str:
    return f"{float(f'{value:.4g}'):,.12g}"


def _percent(value: float) -> str:
    return f"{value:.0%}"


def _recalibrated(said: Array, actual: Array, weights: Array) -> Array:
    """Platt's scaling of the probabilities, fitted to these same rows."""
    if not np.ptp(actual):
        return actual
    said = np.clip(said, 1e-4, 1 - 1e-4)
    log_odds = np.log(said / (1 - said))[:, None]
    line = solvers.logistic(log_odds, actual.astype(np.intp), weights / weights.mean(), 0.1, Run())
    return np.asarray(np.exp(solvers.log_softmax(log_odds @ line.weights + line.intercepts)[:, 1]))
