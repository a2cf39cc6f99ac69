"""The candidates that `auto` tries: a few that are strong and differ, the surest first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.algorithms.generalized_linear import GeneralizedLinear
from plainfit_models.algorithms.gradient_boosting import GradientBoosting
from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.algorithms.logistic_regression import LogisticRegression
from plainfit_models.algorithms.naive_bayes import NaiveBayes
from plainfit_models.algorithms.neural_network import NeuralNetwork
from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.algorithms.text_linear import TextLinear
from plainfit_models.core.learner import Learner
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation.series import Series
from plainfit_models.meta.transformed_target import TransformedTarget
from plainfit_models.text.terms import usual_kinds
from plainfit_models.trees.inputs import MOST_LEVELS

_MOST_LEVELS_FOR_NETWORK = 1000


class Candidate(NamedTuple):
    """`name` says what sets it apart. A person can read a `readable` one's model whole.

    It may take a `share` of the time limit. It is tried if its estimated time is within `slack`
    times that, since estimates are rough and boosting can stop early.
    """

    name: str
    learner: Learner
    readable: bool = False
    share: float = 0.3
    slack: float = 3.0


def baseline(table: Table) -> Candidate:
    """A cheap candidate, which is always finished, so that nothing worse than it is kept."""
    schema, name = table.schema, ""
    learner: Learner
    if schema.exposure:
        learner = GeneralizedLinear(family="poisson", l2=1.0)
    elif _has_long_texts(table):
        name, learner = "words alone", TextLinear(terms="words")
    elif schema.texts:
        learner = TextLinear()
    else:
        learner = NaiveBayes() if schema.classes else LinearRegression(l2=1.0)
    return Candidate(name, learner, readable=True, share=0.2, slack=1)


def main_candidates(table: Table, metric: str, has_encoder: bool) -> Iterator[Candidate]:
    """Those that most often win, so that a sample of the rows is better than no trial."""
    schema = table.schema
    if _is_all_text(schema):
        yield baseline(table)._replace(share=0.6)
    else:
        # Fifty rounds on all the rows beat a thousand on a sample.
        yield Candidate("quick", _quickened(_usual_boosting(table, metric)), slack=20)
    if schema.texts and has_encoder and not schema.exposure:
        share = 0.6 if _is_all_text(schema) else 0.3
        yield Candidate("with the encoder", TextLinear(encoder=True), share=share, slack=1)


def _has_long_texts(table: Table) -> bool:
    return any(usual_kinds(table[column.name]) != "runs" for column in table.schema.texts)


def _is_all_text(schema: Schema) -> bool:
    return schema.texts == schema.features


def further_candidates(
    table: Table, metric: str, unexplained: float, non_negative: bool, series: Series | None
) -> list[Candidate]:
    """`unexplained` is the least loss so far, as a share of a constant answer's.

    Log and Poisson scales need a target that is `non_negative` in every row that will be fitted.
    Rows that form a `series` are also fitted around trends.
    """
    schema = table.schema
    found = [baseline(table)._replace(share=0.3)]
    if _has_long_texts(table):
        found.append(Candidate("", TextLinear(), readable=True, share=0.4, slack=1))
    if not _is_all_text(schema):
        found += _for_tables(table, metric, unexplained, non_negative, series)
    return [each for each in found if each.learner.takes_exposure() or not schema.exposure]


def _for_tables(
    table: Table, metric: str, unexplained: float, non_negative: bool, series: Series | None
) -> Iterator[Candidate]:
    schema, rows, usual = table.schema, len(table), _usual_boosting(table, metric)
    assert usual.max_leaves and usual.min_leaf
    skewed, network = non_negative and _is_skewed(table), _network(table, unexplained)
    loss: Any = "poisson" if skewed and metric != "mae" else usual.loss
    shallow = replace(_quickened(usual), max_leaves=max(usual.max_leaves // 5, 3))
    deep = replace(usual, max_leaves=3 * usual.max_leaves, min_leaf=max(usual.min_leaf // 2, 1))
    linear = LogisticRegression(l2=1.0) if schema.classes else LinearRegression(l2=1.0)

    def on_best_scale(learner: Learner) -> Learner:
        return TransformedTarget(learner=learner, scale="log") if skewed else learner

    yield Candidate("", linear, readable=True)
    if series:
        yield from _around_trends(table, series.time[0], _quickened(usual), shallow, non_negative)
    yield Candidate("random thresholds", replace(usual, thresholds="random", loss=loss))
    if network:
        yield Candidate("two layers", on_best_scale(network))
    yield Candidate("shallow", shallow)
    if skewed or schema.exposure:
        yield Candidate("Poisson", GeneralizedLinear(family="poisson", l2=1.0), readable=True)
        yield Candidate("Tweedie", GeneralizedLinear(family="tweedie", l2=1.0), readable=True)
    yield Candidate("deep, random thresholds", replace(deep, thresholds="random", column_share=0.8))
    yield Candidate("strong penalty", on_best_scale(replace(linear, l2=15.0)), readable=True)
    yield Candidate("deep", replace(deep, column_share=0.7, most_levels=MOST_LEVELS, loss=loss))
    if schema.classes and schema.texts:
        yield Candidate("", NaiveBayes(), readable=True)
    yield Candidate("", RandomForest(trees=200, min_leaf=max(rows // 4000, 1)))
    if network:
        smooth = replace(network, hidden=(64,), activation="tanh", l2=network.l2 / 5)
        yield Candidate("one smooth layer", smooth)
    yield Candidate("usual", usual)


def _usual_boosting(table: Table, metric: str) -> GradientBoosting:
    loss: Any = "absolute" if metric == "mae" and not table.schema.exposure else None
    usual = GradientBoosting(loss=loss).sized(table.schema, len(table))
    # In ordered rows the earliest have no past to take a level's mean from, so levels are kept.
    return usual if table.order is None else replace(usual, most_levels=MOST_LEVELS)


def _quickened(boosting: GradientBoosting) -> GradientBoosting:
    assert boosting.learning_rate
    return replace(boosting, learning_rate=min(2 * boosting.learning_rate, 0.2))


def _around_trends(
    table: Table, date: str, quick: Learner, shallow: Learner, non_negative: bool
) -> Iterator[Candidate]:
    """A line through all of a series, one through its latest stretch, and steady growth."""
    around = TransformedTarget(learner=quick, trend=date)
    yield Candidate("boosting around a trend", around)
    half_life = round(float(np.ptp(table[date])) / 10, 3)
    recent = replace(around, learner=shallow, half_life=half_life or None)
    yield Candidate("boosting around the recent trend", recent)
    if non_negative:
        yield Candidate("boosting around steady growth", replace(around, scale="log"))


def _is_skewed(table: Table) -> bool:
    """Whether the target is an amount with a long upper tail."""
    if np.ptp(table.y) == 0:
        return False
    return bool((((table.y - table.y.mean()) / table.y.std()) ** 3).mean() > 0.75)


def _network(table: Table, unexplained: float) -> NeuralNetwork | None:
    """A network with a penalty to suit the noise, unless words or levels make it too slow."""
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
        l2=round(max(40 * unexplained**2, 0.2), 2),
    )
