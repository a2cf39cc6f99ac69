"""What Naive Bayes would answer without a row or a column, found without fitting again.

Its estimates are sums over rows and its scores sums over columns, so either can be taken away.
Scores are (rows, classes) in column order, which makes sums across a few classes quick.
"""

from collections.abc import Callable, Collection

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.words import MOST_WORDS, Vocabulary
from plainfit_models.probability.bayes_rule import NaiveBayesModel, log_priors
from plainfit_models.probability.factors import (
    Memberships,
    gaussian_log_densities,
    gaussian_parameters,
    log,
    m_estimate,
)


def subset_predictor(
    model: NaiveBayesModel, test: Table
) -> Callable[[Collection[str]], Predictions]:
    """A function that predicts `test` from the factors of the named columns alone."""
    logs = {
        factor.column.name: np.asfortranarray(factor.log_likelihoods(test[factor.column.name]))
        for factor in model.factors
    }
    priors = np.asfortranarray(np.tile(log_priors(model.priors), (len(test), 1)))

    def predict(names: Collection[str]) -> Predictions:
        chosen = (each for name, each in logs.items() if name in names)
        return Predictions.from_log_scores(sum(chosen, priors))

    return predict


def leave_one_out_scores(table: Table, m: float | None) -> Array:
    """Each row's log joint probabilities under the other rows' estimates, or NaN if unsure."""
    # Each row's weight in its own class, which is what leaves the counts with it.
    own = (np.eye(len(table.schema.classes)).take(table.y, axis=1) * table.row_weights).T
    scores = log_priors(np.maximum(table.class_totals() - own, 0))
    for column in table.schema.features:
        if column.is_number:
            scores += _gaussian_scores(table, column, own)
        elif column.type == "text":
            scores += _word_scores(table, column, own, m)
        else:
            scores += _level_scores(table, column, own, m)
    return scores


def _level_scores(table: Table, column: Column, own: Array, m: float | None) -> Array:
    codes, size = table[column.name], len(column.levels)
    counts = Memberships.of_classes(table).tally(codes, size + 1)
    estimates = m_estimate(counts[codes] - own, counts[:size].sum(axis=0) - own, size, m)
    return np.where((codes < size)[:, None], log(estimates), 0)


def _word_scores(table: Table, column: Column, own: Array, m: float | None) -> Array:
    """A text column's leave-one-out log-likelihoods, or NaN if the vocabulary is at its limit.

    A word that is in one text alone leaves the vocabulary with it.
    """
    vocabulary = Vocabulary.fit(table[column.name])
    if len(vocabulary) == MOST_WORDS:
        return np.full(own.shape, np.nan)
    rows, words, times = vocabulary.count(table[column.name])
    counts = Memberships.of_classes(table).take(rows).tally(words, len(vocabulary), times)
    shared = np.bincount(words)[words] > 1
    sizes = len(vocabulary) - np.bincount(rows[~shared], minlength=len(table))
    totals = counts.sum(axis=0) - own * np.bincount(rows, times, len(table))[:, None]
    left = counts[words] - own[rows] * times[:, None]
    logs = log(m_estimate(left, totals[rows], sizes[rows, None], m))
    return Memberships(own.shape[1], logs * (times * shared)[:, None]).tally(rows, len(table))


def _gaussian_scores(table: Table, column: Column, own: Array) -> Array:
    """A numeric column's leave-one-out log densities.

    They are NaN for a row that holds nearly all of its class's weight or variance.
    """
    cells = table[column.name]
    totals, means, squares = Memberships.of_classes(table).moments(cells)
    known = ~np.isnan(cells)
    own = own * known[:, None]
    deviations = np.where(known, cells - means[:, None], 0).T
    totals_left = totals - own
    shift = own * deviations / np.maximum(totals_left, 1e-9)
    squares_left = squares - shift * deviations * totals
    cancelled = (totals_left < 1e-3 * totals) | (squares_left < 1e-3 * squares)
    spoilt = ((own > 0) & cancelled).any(axis=1)
    parameters = gaussian_parameters(totals_left, means - shift, np.maximum(squares_left, 0))
    return np.where(spoilt[:, None], np.nan, gaussian_log_densities(cells, *parameters))
