"""Weighing methods by their errors (Hyndman and Athanasopoulos, section 13.4).

A mean of different methods usually beats the one that tested best, so methods with like errors get
like weights, and only one that is clearly worse drops out. Sparse series have weights of their own.
"""

from typing import NamedTuple

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.forecasting.backtest import Backtest

_SHARPNESS = 8
"""A weight is error^−8: 5% more error keeps two thirds of it, and 30% more an eighth."""
_LEAST_WEIGHT = 0.2
"""As a share of the best method's."""


class Kind(NamedTuple):
    """Some tested rows, of dense series or of sparse ones."""

    rows: Array
    is_sparse: bool

    def error(self, test: Backtest, forecasts: Array) -> float:
        """MASE. For sparse series it is RMSSE, since zero has the least MASE there."""
        power = 2 if self.is_sparse else 1
        errors = test.scaled_errors(forecasts, power, self.rows)
        if np.isnan(errors).all():  # Each series repeats exactly, so nothing scales the errors.
            return float(np.mean(np.abs(forecasts - test.actual)[self.rows] ** power))
        return float(np.nanmean(errors))


def kinds_among(test: Backtest, rows: Array) -> list[Kind]:
    """The dense and the sparse of these rows. Where there are none of one, the other stands in."""
    dense, sparse = (Kind(rows & (test.is_sparse == each), each) for each in (False, True))
    return [dense if dense.rows.any() else sparse, sparse if sparse.rows.any() else dense]


def weigh(test: Backtest, forecasts: Array, rows: Array) -> Array:
    """(2, methods): the weights for dense and for sparse series, from (methods, rows) forecasts."""
    weights = []
    for kind in kinds_among(test, rows):
        errors = np.array([kind.error(test, each) for each in forecasts])
        shares = (errors.min() / errors) ** _SHARPNESS if errors.min() else (errors == 0) * 1.0
        shares[shares < _LEAST_WEIGHT] = 0
        weights.append(shares / shares.sum())
    return np.array(weights)


def blend(weights: Array, is_sparse: Array, forecasts: Array) -> Array:
    return np.asarray((weights[is_sparse.astype(np.intp)].T * forecasts).sum(axis=0))


def cross_fitted(test: Backtest, forecasts: Array) -> Array:
    """Each origin's blend, by the weights that the other origins give."""
    blended = np.empty(len(test.actual))
    for fold in range(len(test.folds)):
        own = test.fold == fold
        weights = weigh(test, forecasts, own if own.all() else ~own)
        blended[own] = blend(weights, test.is_sparse[own], forecasts[:, own])
    return blended
