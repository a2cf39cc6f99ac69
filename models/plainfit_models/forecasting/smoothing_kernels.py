"""The loops of `exponential_smoothing`: its recursions, and the search for their parameters.

A form is (error, trend, seasonal), and the parameters are (α, β, γ, φ, ℓ₀, b₀).
"""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel

_MULTIPLICATIVE_ERROR, _DAMPED, _MULTIPLICATIVE_SEASON = 1, 2, 2
_ALPHA, _BETA, _GAMMA, _PHI, _LEVEL, _SLOPE = range(6)
_LEAST_PHI, _MOST_PHI = 0.8, 0.98
_PERIODS_FOR_START = 10
_MOST_ITERATIONS, _TOLERANCE = 300, 0.02
"""The search ends when its points' values of −2·log likelihood are this close."""


@borrowing_kernel
def smooth(y: Array, form: Array, parameters: Array, seasonal: Array, path: Array) -> float:
    """−2·log likelihood, less a constant. An unknown value moves no state by an error.

    `seasonal` is updated in place. `path` gets the forecast, level, slope and seasonal term of
    as many periods as it has rows.
    """
    alpha, beta, gamma, phi = parameters[0], parameters[1], parameters[2], parameters[3]
    level, slope = parameters[_LEVEL], parameters[_SLOPE]
    is_relative, multiplies = form[0] == _MULTIPLICATIVE_ERROR, form[2] == _MULTIPLICATIVE_SEASON
    squares, count, phase = 0.0, 0, 0
    log_forecasts, product = 0.0, 1.0  # One logarithm of a product is quicker than many.
    for t in range(len(y)):
        slope *= phi
        trend, term = level + slope, seasonal[phase]
        forecast = trend * term if multiplies else trend + term
        error = 0.0
        if not np.isnan(y[t]):
            error, count = y[t] - forecast, count + 1
            if is_relative:
                if forecast <= 0:
                    return np.inf
                squares += (error / forecast) ** 2
                product *= forecast
                if not 1e-100 < product < 1e100:
                    log_forecasts, product = log_forecasts + np.log(product), 1.0
            else:
                squares += error**2
        adjusted_error = error * (1 / term) if multiplies else error
        level = trend + alpha * adjusted_error
        slope += beta * adjusted_error
        seasonal[phase] = term + gamma * (error / trend if multiplies else error)
        if t < len(path):
            path[t, 0], path[t, 1], path[t, 2], path[t, 3] = forecast, level, slope, seasonal[phase]
        phase = phase + 1 if phase + 1 < len(seasonal) else 0
    # A perfect fit must not win by its rounding error.
    least = 1e-20 * count * (1.0 if is_relative else y[0] ** 2 + y[-1] ** 2) + 1e-300
    deviance = count * np.log(max(squares, least)) + 2 * (log_forecasts + np.log(product))
    return deviance if np.isfinite(squares) and np.isfinite(deviance) else np.inf


@borrowing_kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@borrowing_kernel
def _decode(point: Array, free: Array, fixed: Array, parameters: Array) -> None:
    """The parameters at a point of the search, which keep 0 < β < α < 1 − γ wherever it is."""
    _copy(fixed, parameters)
    for axis in range(len(free)):
        index = free[axis]
        if index >= _LEVEL:
            parameters[index] = point[axis]
            continue
        low, high = _LEAST_PHI, _MOST_PHI
        if index == _ALPHA:
            low = 0.0 if np.isnan(fixed[_BETA]) else fixed[_BETA]
            high = 1.0 if np.isnan(fixed[_GAMMA]) else 1 - fixed[_GAMMA]
        elif index != _PHI:
            low, high = 0.0, parameters[_ALPHA] if index == _BETA else 1 - parameters[_ALPHA]
        parameters[index] = low + (high - low) / (1 + np.exp(-point[axis]))


@borrowing_kernel
def _deviance(point: Array, problem: tuple[Array, ...]) -> float:
    y, form, free, fixed, first_seasonal, parameters, seasonal, no_path = problem
    _decode(point, free, fixed, parameters)
    _copy(first_seasonal, seasonal)
    return smooth(y, form, parameters, seasonal, no_path)


@borrowing_kernel
def _along(start: Array, end: Array, share: float, point: Array) -> None:
    for axis in range(len(point)):
        point[axis] = start[axis] + share * (end[axis] - start[axis])


@borrowing_kernel
def _rank(values: Array) -> tuple[int, int, float]:
    """The indices of the least and the greatest value, and the second greatest value."""
    best, worst, second_worst = 0, 0, -np.inf
    for index in range(1, len(values)):
        if values[index] < values[best]:
            best = index
        if values[index] >= values[worst]:
            worst, second_worst = index, values[worst]
        else:
            second_worst = max(second_worst, values[index])
    return best, worst, second_worst


@borrowing_kernel
def _centroid(simplex: Array, without: int, centre: Array) -> None:
    for axis in range(len(centre)):
        total = 0.0
        for vertex in range(len(simplex)):
            total += simplex[vertex, axis]
        centre[axis] = (total - simplex[without, axis]) / len(centre)


@kernel
def _nelder_mead(simplex: Array, problem: tuple[Array, ...]) -> Array:
    """The point of least deviance that the simplex method finds."""
    size = simplex.shape[1]
    values, centre, trial, other = (
        np.empty(size + 1),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    for vertex in range(size + 1):
        values[vertex] = _deviance(simplex[vertex], problem)
    for _ in range(_MOST_ITERATIONS):
        best, worst, second_worst = _rank(values)
        if not values[worst] - values[best] > _TOLERANCE:
            break
        _centroid(simplex, worst, centre)
        _along(centre, simplex[worst], -1.0, trial)
        value = _deviance(trial, problem)
        if value < values[best] or value >= second_worst:
            share = -2.0 if value < values[best] else -0.5 if value < values[worst] else 0.5
            _along(centre, simplex[worst], share, other)
            other_value = _deviance(other, problem)
            if other_value < value:
                trial, other, value = other, trial, other_value
        if value < values[worst]:
            _copy(trial, simplex[worst])
            values[worst] = value
            continue
        for vertex in range(size + 1):
            _along(simplex[best], simplex[vertex], 0.5, simplex[vertex])
            values[vertex] = _deviance(simplex[vertex], problem)
    return np.asarray(simplex[_rank(values)[0]])


@kernel
def _starting_line(filled: Array, form: Array, seasonal: Array) -> tuple[float, float, float]:
    """The level and slope that fit the first seasonally adjusted values, and their mean error."""
    count = min(len(filled), max(_PERIODS_FOR_START, len(seasonal)))
    adjusted, middle, slope, error = np.empty(count), (count - 1) / 2, 0.0, 0.0
    for t in range(count):
        term = seasonal[t % len(seasonal)]
        adjusted[t] = filled[t] / term if form[2] == _MULTIPLICATIVE_SEASON else filled[t] - term
        if form[1] and count > 1:
            slope += (t - middle) * adjusted[t] / (count * (count**2 - 1) / 12)
    level = adjusted.mean() - slope * (middle + 1)
    for t in range(count):
        error += abs(adjusted[t] - level - slope * (t + 1)) / count
    return level, slope, error


@kernel
def _fit_form(
    y: Array, filled: Array, form: Array, given: Array, first_seasonal: Array, parameters: Array
) -> float:
    """The form's AICc, with its best `parameters` filled in. Infinite if it cannot be fitted."""
    fixed = given.copy()
    if not form[1]:
        fixed[_BETA] = fixed[_SLOPE] = 0.0
    if form[1] != _DAMPED:
        fixed[_PHI] = 1.0
    if not form[2]:
        fixed[_GAMMA] = 0.0
    free = np.flatnonzero(np.isnan(fixed))
    level, slope, error = _starting_line(filled, form, first_seasonal)
    start = (-0.5, -2.5, -2.5, 1.5, level, slope)
    widths = (1.5, 1.5, 1.5, -1.5, error, -error / 4)
    simplex = np.empty((len(free) + 1, len(free)))
    for axis in range(len(free)):
        for vertex in range(len(simplex)):
            simplex[vertex, axis] = start[free[axis]] + (vertex == axis + 1) * widths[free[axis]]
    scratch = first_seasonal.copy()
    problem = y, form, free, fixed, first_seasonal, parameters, scratch, np.empty((0, 4))
    deviance = _deviance(_nelder_mead(simplex, problem), problem)
    estimated = len(free) + 1 + (len(first_seasonal) - 1 if form[2] else 0)
    spare = len(y) - np.isnan(y).sum() - estimated - 1
    if spare <= 0:  # Such a form is used only if no other was asked for.
        return 1e100 * estimated if np.isfinite(deviance) else np.inf
    return float(deviance + 2 * estimated + 2 * estimated * (estimated + 1) / spare)


@kernel
def fit_all(
    values: Array, filled: Array, offsets: Array, forms: Array, given: Array, starts: Array
) -> tuple[Array, Array, Array, Array]:
    """Each series' best form and parameters, its last level and slope, and its coming season.

    `given` has NaN for a parameter to estimate. The last of the `forms` is a fallback.
    """
    count, season = len(offsets) - 1, starts.shape[2]
    chosen, parameters = np.zeros((count, 3), dtype=np.int64), np.zeros((count, 6))
    states, coming, trial = np.zeros((count, 2)), np.zeros((count, season)), np.zeros(6)
    for series in range(count):
        first, end = offsets[series], offsets[series + 1]
        y, whole, least = values[first:end], filled[first:end], np.inf
        for index in range(len(forms)):
            form, is_fallback = forms[index], index == len(forms) - 1
            first_seasonal = starts[form[2], series]
            unsuitable = np.isnan(first_seasonal[0]) or (form[0] and whole.min() <= 0)
            if unsuitable or (is_fallback and least < np.inf):
                continue
            aicc = _fit_form(y, whole, form, given, first_seasonal, trial)
            if aicc < least or is_fallback:
                least = aicc
                _copy(trial, parameters[series])
                _copy(form, chosen[series])
        path, seasonal = np.empty((len(y), 4)), starts[chosen[series, 2], series].copy()
        smooth(y, chosen[series], parameters[series], seasonal, path)
        states[series, 0], states[series, 1] = path[-1, 1], path[-1, 2]
        for step in range(season):
            coming[series, step] = seasonal[(len(y) + step) % season]
    return chosen, parameters, states, coming
