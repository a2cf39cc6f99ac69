"""Probability calibration: measuring its error, and fitting a map that corrects it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table

LEAST_PROBABILITY = 1e-30
_MOST_PIECES, _FITTED_POINTS, _RELIABILITY_BINS = 10, 400, 10
_NEARLY_CERTAIN = 5.0
_LEAST_RISE = 0.01


def log_odds(probabilities: Array) -> Array:
    """The log odds of each class against the rest.

    The rest are summed, since 1 − p loses digits near 1.
    """
    others = probabilities @ (1 - np.eye(probabilities.shape[1]))
    own, others = (np.maximum(each, LEAST_PROBABILITY) for each in (probabilities, others))
    return np.asarray(np.log(own) - np.log(others))


@dataclass(frozen=True, eq=False)
class CalibrationMap(Stored, kind="calibration_map"):
    """A rising, piecewise-linear map from one class's log odds to calibrated log odds.

    Log odds z become intercept + Σⱼ risesⱼ · clip((z − knotsⱼ) / (knotsⱼ₊₁ − knotsⱼ), 0, 1).

    One piece is Platt's scaling. More rows allow more, which approaches isotonic regression.
    """

    knots: Array
    rises: Array
    intercept: float

    @classmethod
    def fit(cls, scores: Array, happened: Array, weights: Array) -> Self:
        from scipy.optimize import minimize

        knots = _knots(scores, rarer=min(happened.sum(), (~happened).sum()))
        # Platt's targets stop short of 0 and 1, so that few rows never give certainty.
        hits, misses = weights @ happened, weights @ ~happened
        targets = np.where(happened, (hits + 1) / (hits + 2), 1 / (misses + 2))
        groups = np.unique(np.quantile(scores, np.linspace(0, 1, _FITTED_POINTS)))
        _, group = np.unique(groups.searchsorted(scores), return_inverse=True)
        sizes = np.bincount(group, weights)
        points, rates = (np.bincount(group, weights * each) / sizes for each in (scores, targets))
        terms = np.column_stack([np.ones(len(points)), _ramps(points, knots)])

        def loss_and_gradient(coefficients: Array) -> tuple[float, Array]:
            z = terms @ coefficients
            loss = sizes @ (np.logaddexp(0, z) - rates * z)
            return float(loss), terms.T @ (sizes * (_sigmoid(z) - rates))

        bounds = [(None, None)] + [(_LEAST_RISE, None)] * (len(knots) - 1)
        found = minimize(loss_and_gradient, np.zeros(len(knots)), jac=True, bounds=bounds).x
        return cls(knots, found[1:], float(found[0]))

    def probabilities(self, scores: Array) -> Array:
        return _sigmoid(self.intercept + _ramps(scores, self.knots) @ self.rises)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        pieces = len(checks.numbers("rises", ANY_LENGTH))
        checks.require((np.diff(checks.numbers("knots", pieces + 1)) > 0).all(), "knots")


def _sigmoid(scores: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -scores)))


def _ramps(scores: Array, knots: Array) -> Array:
    return np.asarray(np.clip((scores[:, None] - knots[:-1]) / np.diff(knots), 0, 1))


def _knots(scores: Array, rarer: int) -> Array:
    """The knots of a calibration map, at quantiles of the scores.

    Answers that are all but certain get pieces of their own, so that they stretch no other.
    """
    pieces = int(np.clip(round(rarer**0.5 / 6), 1, _MOST_PIECES))
    low, high = scores.min(), scores.max()
    knots = [low - 0.1, *np.quantile(scores, np.arange(1, pieces) / pieces), high + 0.1]
    if low < -2 * _NEARLY_CERTAIN:
        knots.append(-_NEARLY_CERTAIN)
    if high > 2 * _NEARLY_CERTAIN:
        knots.append(_NEARLY_CERTAIN)
    return np.unique(np.round(knots, 3))


@dataclass(frozen=True, eq=False)
class Calibration(Stored, kind="calibration"):
    """A `CalibrationMap` for each class, whose results are normalised to add up to 1."""

    maps: tuple[CalibrationMap, ...]

    @classmethod
    def fit(cls, table: Table, probabilities: Array) -> Self:
        """Fit the maps to probabilities predicted for rows that the model was not trained on."""
        scores, weights = log_odds(probabilities).T, table.row_weights
        return cls(
            tuple(CalibrationMap.fit(z, table.y == code, weights) for code, z in enumerate(scores))
        )

    def apply(self, probabilities: Array) -> Array:
        pairs = zip(self.maps, log_odds(probabilities).T, strict=True)
        mapped = np.column_stack([each.probabilities(scores) for each, scores in pairs])
        return np.asarray(mapped / mapped.sum(axis=1, keepdims=True))


class Reliability(NamedTuple):
    """A reliability diagram: each bin's share of the rows, mean probability and true rate.

    The bins are the tenths of the scale that have rows. The probability is the positive class's, or
    with more classes the likeliest one's.
    """

    shares: Array
    predicted: Array
    observed: Array

    @classmethod
    def of(cls, table: Table, probabilities: Array) -> "Reliability":
        positive, weights = table.schema.positive, table.row_weights
        judged = probabilities.argmax(axis=1) if positive is None else positive
        said = probabilities[np.arange(len(table)), judged]
        bins = (np.arange(1, _RELIABILITY_BINS) / _RELIABILITY_BINS).searchsorted(said)
        sizes, predicted, observed = (
            np.bincount(bins, weights * each) for each in (1, said, table.y == judged)
        )
        used = sizes > 0
        return cls(
            sizes[used] / sizes.sum(), *(x[used] / sizes[used] for x in (predicted, observed))
        )

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(self.shares @ np.abs(self.predicted - self.observed))

    def error_by_chance(self, rows: int) -> float:
        """The mean calibration error that true probabilities would show on so many rows."""
        variances = np.maximum(self.predicted * (1 - self.predicted), 0)
        return float(np.sqrt(2 / np.pi * variances * self.shares / rows).sum())
