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
def seasonal_indices(
    values: Array, offsets: Array, season: int, multiplicative: bool, shrink: bool
) -> Array:
    """(series, season): each phase's mean ratio to, or difference from, a centred moving average.

    A series' first value has phase 0. One of fewer than two seasons has NaN, and so has one that
    is not positive if the indices are multiplicative. With `shrink`, they lose the share of their
    variance that is noise (Miller and Williams, 2003).
    """
    indices = np.full((len(offsets) - 1, season), np.nan)
    half = season // 2
    for series in range(len(offsets) - 1):
        y = values[offsets[series] : offsets[series + 1]]
        if season < 2 or len(y) < 2 * season or (multiplicative and y.min() <= 0):
            continue
        sums, counts, squares = np.zeros(season), np.zeros(season), 0.0
        for t in range(half, len(y) - half):
            total = y[t - half : t + half + 1].sum()
            if season % 2 == 0:
                total -= (y[t - half] + y[t + half]) / 2
            trend = total / season
            effect = y[t] / trend if multiplicative else y[t] - trend
            squares += effect**2
            sums[t % season] += effect
            counts[t % season] += 1
        means = sums / counts
        centre, kept = means.mean(), 1.0
        if shrink and counts.sum() > season and means.var() > 0:
            noise = (squares - (sums * means).sum()) / (counts.sum() - season)
            kept = min(max(1 - noise / counts.mean() / means.var(), 0.0), 1.0)
        for phase in range(season):
            offset = kept * (means[phase] - centre)
            indices[series, phase] = 1 + offset / centre if multiplicative else offset
    return indices
