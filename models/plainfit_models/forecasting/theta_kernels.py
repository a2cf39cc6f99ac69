"""The loops of `theta`."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel

_NORMAL_95 = 1.645
_LEAST_ALPHA = 0.1
"""Below this the level is near the mean of the whole series, and half a slope cannot catch up."""


@kernel
def are_seasonal(values: Array, offsets: Array, season: int) -> Array:
    """Whether each series' autocorrelation at the season is significant, by Bartlett's formula."""
    found = np.zeros(len(offsets) - 1, dtype=np.bool_)
    for series in range(len(found)):
        y = values[offsets[series] : offsets[series + 1]]
        if season < 2 or len(y) < 2 * season:
            continue
        mean = y.mean()
        variance, squares, correlation = _covariance(y, mean, 0), 0.0, 0.0
        for lag in range(1, season + 1):
            squares += correlation**2
            correlation = _covariance(y, mean, lag) / variance
        found[series] = abs(correlation) > _NORMAL_95 * np.sqrt((1 + 2 * squares) / len(y))
    return found


@kernel
def _covariance(y: Array, mean: float, lag: int) -> float:
    total = 0.0
    for t in range(lag, len(y)):
        total += (y[t] - mean) * (y[t - lag] - mean)
    return total


@kernel
def smooth(y: Array, alpha: float, levels: Array) -> float:
    """The sum of squared errors of simple exponential smoothing, which fills `levels`.

    The errors are linear in the first level, so a first pass finds its least-squares value.
    """
    level, influence, products, influences = y[0], 1.0, 0.0, 0.0
    for value in y:
        products += (value - level) * influence
        influences += influence**2
        level += alpha * (value - level)
        influence = influence * (1 - alpha) if influence > 1e-20 else 0.0
    level, squares = y[0] + products / influences, 0.0
    for t in range(len(y)):
        squares += (y[t] - level) ** 2
        level += alpha * (y[t] - level)
        levels[t] = level
    return squares


@kernel
def _best_alpha(y: Array, levels: Array) -> float:
    """By a grid of tenths, and then of hundredths round its best."""
    best, least = 1.0, np.inf
    for width in (0.1, 0.01):
        centre = best
        for distance in range(-9, 10):
            alpha = round(centre + distance * width, 2)
            if _LEAST_ALPHA <= alpha <= 1:
                squares = smooth(y, alpha, levels)
                if squares < least:
                    best, least = alpha, squares
    return best


@kernel
def fit_all(values: Array, offsets: Array, given_alpha: float) -> Array:
    """(series, 3): α, the last level, and the slope of the least-squares line."""
    found = np.zeros((len(offsets) - 1, 3))
    for series in range(len(found)):
        y = values[offsets[series] : offsets[series + 1]]
        count, levels = len(y), np.empty(len(y))
        alpha = _best_alpha(y, levels) if np.isnan(given_alpha) else given_alpha
        smooth(y, alpha, levels)
        found[series, 0], found[series, 1] = alpha, levels[-1]
        if count > 2:
            for t in range(count):
                found[series, 2] += (t - (count - 1) / 2) * (y[t] - y[0])
            found[series, 2] /= count * (count**2 - 1) / 12
    return found
