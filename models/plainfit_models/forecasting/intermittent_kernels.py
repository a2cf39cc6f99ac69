"""The loops of `intermittent`."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel


@kernel
def smooth(y: Array, alpha: float, beta: float, path: Array) -> float:
    """The sum of squared errors. `path` gets each period's forecast, chance and size."""
    periods, demands, total = 0, 0, 0.0
    for value in y:
        if not np.isnan(value):
            periods += 1
            demands += value != 0
            total += value
    chance, size, squares = demands / periods, total / max(demands, 1), 0.0
    for t in range(len(y)):
        forecast = chance * size
        if not np.isnan(y[t]):
            squares += (y[t] - forecast) ** 2
            chance += beta * ((y[t] != 0) - chance)
            if y[t] != 0:
                size += alpha * (y[t] - size)
        path[t, 0], path[t, 1], path[t, 2] = forecast, chance, size
    return squares


@kernel
def fit_all(values: Array, offsets: Array, alphas: Array, betas: Array) -> Array:
    """(series, 4): the α and β with the least squared error, and the last chance and size."""
    found = np.zeros((len(offsets) - 1, 4))
    for series in range(len(found)):
        y = values[offsets[series] : offsets[series + 1]]
        path, least = np.empty((len(y), 3)), np.inf
        for alpha in alphas:
            for beta in betas:
                squares = smooth(y, alpha, beta, path)
                if squares < least:
                    least = squares
                    found[series, 0], found[series, 1] = alpha, beta
                    found[series, 2], found[series, 3] = path[-1, 1], path[-1, 2]
    return found
