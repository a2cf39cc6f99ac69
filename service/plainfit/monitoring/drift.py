"""Whether live rows fall into a column's bins as training's did.

A test of significance alone cries wolf on many rows, and a distance alone on few. So a column has
drifted only if, for some set of its bins, the change in share is both large and beyond chance.
"""

import math
from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array

LEAST_CHANGE, LEAST_RARE_CHANGE, RARE_SHARE = 0.1, 0.05, 0.02
"""A smaller change is large enough where training had almost no rows."""
FALSE_ALARMS = 0.01
"""The most that chance should raise, as a share of reports."""
MOST_INDEPENDENT_ROWS = 500
"""Traffic repeats itself, as the same customers come back, so more rows are not taken as surer."""


class Change(NamedTuple):
    """A verdict. `distance` is the largest change in the share of any set of bins, from 0 to 1."""

    distance: float
    drifted: bool


def compare(training: Array, live: Array, is_ordered: bool, column_count: int) -> Change:
    """Compare two lists of counts. The report's `column_count` columns share its false alarms.

    The sets are each bin alone, and then either the bins up to each edge, which gives Kolmogorov's
    distance, or all the categories that gained, which gives the total variation.

    >>> compare(np.array([500, 500]), np.array([15, 5]), False, 1)
    Change(distance=0.25, drifted=False)
    >>> compare(np.array([500, 500]), np.array([150, 50]), False, 1)
    Change(distance=0.25, drifted=True)
    """
    if not live.sum() or not training.sum():
        return Change(0.0, False)
    shares = np.array([training / training.sum(), live / live.sum()])
    bin_count = np.count_nonzero(shares.any(axis=0))
    if is_ordered:
        unions, log_unions = shares.cumsum(axis=1), math.log(bin_count)
    else:
        gained = shares[:, shares[1] > shares[0]]
        unions, log_unions = gained.sum(axis=1, keepdims=True), bin_count * math.log(2)
    before, after = np.hstack([shares, unions]).clip(0, 1)
    log_sets = np.repeat([math.log(bin_count), log_unions], [len(live), unions.shape[1]])
    return _judge(before, training.sum(), after, live.sum(), log_sets, column_count)


def compare_sets(
    training: Array, training_rows: float, live: Array, live_rows: float, column_count: int
) -> Change:
    """As `compare`, for the counts of sets that may overlap, such as the rows with each word."""
    if not live_rows or not training_rows:
        return Change(0.0, False)
    before, after, log_sets = training / training_rows, live / live_rows, np.log([len(live)])
    return _judge(before, training_rows, after, live_rows, log_sets, column_count)


def _judge(
    before: Array,
    training_rows: float,
    after: Array,
    live_rows: float,
    log_sets: Array,
    column_count: int,
) -> Change:
    """Whether the share of any set changed both by much and beyond chance.

    `log_sets` has, for each set's shares, the logarithm of how many such sets were tried.
    """
    changes = abs(after - before)
    evidence = _log_likelihood_ratio(
        before, training_rows, after, min(live_rows, MOST_INDEPENDENT_ROWS)
    )
    # Chance gives a ratio of e^t at most e^−t of the time, for each set that could have been tried.
    is_beyond_chance = evidence > log_sets + math.log(2 * column_count / FALSE_ALARMS)
    is_rare = np.minimum(before, 1 - before) <= RARE_SHARE
    is_large = changes >= np.where(is_rare, LEAST_RARE_CHANGE, LEAST_CHANGE)
    return Change(float(changes.max()), bool((is_beyond_chance & is_large).any()))


def _log_likelihood_ratio(first: Array, first_rows: float, second: Array, rows: float) -> Array:
    """Half of the G statistic for the difference between two samples' shares."""
    pooled = (first * first_rows + second * rows) / (first_rows + rows)
    return first_rows * _divergence(first, pooled) + rows * _divergence(second, pooled)


def _divergence(share: Array, expected: Array) -> Array:
    """The Kullback–Leibler divergence between two Bernoulli distributions."""
    p, q = (np.array([each, 1 - each]).clip(1e-300) for each in (share, expected))
    return np.asarray((p * (np.log(p) - np.log(q))).sum(axis=0))
