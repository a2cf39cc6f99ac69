"""Loops over every series of a panel: filling gaps, and the classical decomposition."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel


@kernel
def fill_gaps(values: Array, offsets: Array, season: int) -> Array:
    filled = values.copy()
    for series in range(len(offsets) - 1):
        first = offsets[series]
        for t in range(first + 1, offsets[series + 1]):
            if np.isnan(filled[t]):
                filled[t] = filled[t - season] if t - season >= first else filled[t - 1]
    return filled


@kernel
def seasonal_indices(values: Array, offsets: Array, season: int, multiplicative: bool) -> Array:
    """(series, season): each phase's mean ratio to, or difference from, a centred moving average.

    A series' first value has phase 0. One of fewer than two seasons has NaN, and so has one that
    is not positive if the indices are multiplicative.
    """
    indices = np.full((len(offsets) - 1, season), np.nan)
    half = season // 2
    for series in range(len(offsets) - 1):
        y = values[offsets[series] : offsets[series + 1]]
        if season < 2 or len(y) < 2 * season or (multiplicative and y.min() <= 0):
            continue
        sums, counts = np.zeros(season), np.zeros(season)
        for t in range(half, len(y) - half):
            total = y[t - half : t + half + 1].sum()
            if season % 2 == 0:
                total -= (y[t - half] + y[t + half]) / 2
            trend = total / season
            sums[t % season] += y[t] / trend if multiplicative else y[t] - trend
            counts[t % season] += 1
        centre = 0.0
        for phase in range(season):
            centre += sums[phase] / counts[phase] / season
        for phase in range(season):
            mean = sums[phase] / counts[phase]
            indices[series, phase] = mean / centre if multiplicative else mean - centre
    return indices
