"""The candidates that `auto` tries: a few that are strong and differ, the surest first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.algorithms.gradient_boosting import GradientBoosting
from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.algorithms.logistic_regression import LogisticRegression
from plainfit_models.algorithms.naive_bayes import NaiveBayes
from plainfit_models.algorithms.neural_network import NeuralNetwork
from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.core.learner import Learner
from plainfit_models.core.table import Table
from plainfit_models.evaluation.series import find_series
from plainfit_models.meta.transformed_target import TransformedTarget

_MOST_LEVELS_FOR_NETWORK = 1000
_MOST_ROWS_FOR_NAIVE_BAYES = 1000


class Candidate(NamedTuple):
    """`name` says what sets it apart. A person can read a `readable` one's model whole."""

    name: str
    learner: Learner
    readable: bool = False


def candidates(table: Table, metric: str) -> Iterator[Candidate]:
    """In an order such that any first few of them give a good model."""
    schema, rows = table.schema, len(table)
    usual = GradientBoosting(loss="absolute" if metric == "mae" else None).sized(schema, rows)
    assert usual.learning_rate and usual.max_leaves and usual.min_leaf
    series = find_series(table) if table.order is not None else None
    trend, skewed = series.column.name if series else None, _is_skewed(table)
    loss: Any = "poisson" if skewed and metric != "mae" else usual.loss

    def on_best_scale(learner: Learner) -> Learner:
        return TransformedTarget(learner=learner, scale="log") if skewed else learner

    quick = replace(usual, learning_rate=min(2 * usual.learning_rate, 0.2))
    yield Candidate("quick", quick)
    if trend:
        yield Candidate("boosting around a trend", TransformedTarget(learner=quick, trend=trend))
    linear = LogisticRegression(l2=1.0) if schema.classes else LinearRegression(l2=1.0)
    yield Candidate("", linear, readable=True)
    yield Candidate("random thresholds", replace(usual, thresholds="random", loss=loss))
    network = _network(table)
    if network:
        yield Candidate("network", on_best_scale(network))
    deep = replace(usual, max_leaves=4 * usual.max_leaves, min_leaf=max(usual.min_leaf // 2, 1))
    yield Candidate("deep", replace(deep, column_share=0.35, most_levels=63, loss=loss))
    stronger = replace(linear, l2=15.0)
    yield Candidate("strong penalty", on_best_scale(stronger), readable=True)
    if trend and skewed:
        growth = TransformedTarget(learner=quick, trend=trend, scale="log")
        yield Candidate("boosting around steady growth", growth)
    yield Candidate("shallow", replace(quick, max_leaves=max(usual.max_leaves // 5, 3)))
    yield Candidate("", RandomForest(trees=200, min_leaf=max(rows // 4000, 1)))
    if schema.classes and (schema.texts or rows <= _MOST_ROWS_FOR_NAIVE_BAYES):
        yield Candidate("", NaiveBayes(), readable=True)
    if network:
        smooth = replace(network, hidden=(64,), activation="tanh", l2=network.l2 / 3)
        yield Candidate("smooth network", smooth)
    yield Candidate("deep, random thresholds", replace(deep, thresholds="random", column_share=0.8))
    yield Candidate("usual", usual)


def _is_skewed(table: Table) -> bool:
    """Whether the target is an amount with a long upper tail."""
    if table.schema.classes or table.y.min() < 0 or np.ptp(table.y) == 0:
        return False
    return bool((((table.y - table.y.mean()) / table.y.std()) ** 3).mean() > 0.75)


def _network(table: Table) -> NeuralNetwork | None:
    """Words and very many levels would make its first layer too slow to train."""
    levels = sum(len(column.levels) for column in table.schema.categories)
    if table.schema.texts or levels > _MOST_LEVELS_FOR_NETWORK:
        return None
    rows = len(table)
    return NeuralNetwork(
        hidden=(128, 64),
        epochs=int(np.clip(3000 / rows**0.5, 5, 100)),
        batch_size=int(np.clip(2 * rows**0.5, 16, 512)),
        learning_rate=0.005,
        schedule="cosine",
        compress=True,
        early_stopping=False,
        l2=3.0,
    )
