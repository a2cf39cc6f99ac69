"""Weighing methods by their errors (Hyndman and Athanasopoulos, section 13.4).

A mean of different methods usually beats the one that tested best, so methods with like errors get
like weights, and only one that is clearly worse drops out. Sparse series have weights of their own.
"""

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.forecasting.backtest import Backtest

_SHARPNESS = 8
"""A weight is error^−8: 5% more error keeps two thirds of it, and 30% more an eighth."""
_LEAST_WEIGHT = 0.2
"""As a share of the best method's."""


def error_of(test: Backtest, forecasts: Array, rows: Array, is_sparse: bool) -> float:
    """MASE over some rows. For sparse series it is RMSSE, since zero has the least MASE there."""
    power = 2 if is_sparse else 1
    errors = test.scaled_errors(forecasts, power, rows)
    if np.isnan(errors).all():  # Each series repeats exactly, so there is nothing to scale by.
        return float(np.mean(np.abs(forecasts - test.actual)[rows] ** power) ** (1 / power))
    return float(np.nanmean(errors))


def weigh(test: Backtest, forecasts: Array, rows: Array) -> Array:
    """(2, methods): the weights for dense and for sparse series, from (methods, rows) forecasts."""
    weights = np.empty((2, len(forecasts)))
    for is_sparse in (False, True):
        own = rows_of_kind(test, rows, is_sparse)
        errors = np.array([error_of(test, each, own, is_sparse) for each in forecasts])
        shares = (errors.min() / errors) ** _SHARPNESS if errors.min() else (errors == 0) * 1.0
        shares[shares < _LEAST_WEIGHT] = 0
        weights[int(is_sparse)] = shares / shares.sum()
    return weights


def rows_of_kind(test: Backtest, rows: Array, is_sparse: bool) -> Array:
    """Those of the rows whose series are sparse, or dense. If there are none, all stand in."""
    own = rows & (test.is_sparse == is_sparse)
    return np.asarray(own if own.any() else rows)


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
