"""Solvers of the support vector machine's dual. Each does a stretch of work and can be resumed.

The dual is to lower ½ αᵀQα − Σα, with Qᵢⱼ = yᵢyⱼK(xᵢ, xⱼ) and 0 ≤ αᵢ ≤ `limits[i]`.
A sparse matrix is its (pointers, indices, values).
"""

import numpy as np

from plainfit_models.core.compiler import Array, kernel

Compressed = tuple[Array, Array, Array]
LINEAR, POLYNOMIAL, RBF = 0, 1, 2


@kernel
def _kernel_row(
    i: int,
    by_row: Compressed,
    by_column: Compressed,
    norms: Array,
    shape: tuple[int, float, int, float],
    cache: tuple[Array, Array, Array, Array],
) -> Array:
    """K(xᵢ, ·), from the cache or else in place of its least recently used row."""
    rows, slot_of, owners, used = cache
    slot = slot_of[i]
    if slot < 0:
        slot = used[:-1].argmin()
        if owners[slot] >= 0:
            slot_of[owners[slot]] = -1
        slot_of[i], owners[slot] = slot, i
        dots = np.zeros(len(norms))
        for entry in range(by_row[0][i], by_row[0][i + 1]):
            term, value = by_row[1][entry], by_row[2][entry]
            start, end = by_column[0][term], by_column[0][term + 1]
            indices, values = by_column[1][start:end], by_column[2][start:end]
            if len(values) == len(dots):
                for t in range(len(dots)):
                    dots[t] += value * values[t]
            else:
                for t in range(len(values)):
                    dots[np.uint32(indices[t])] += value * values[t]
        kind, gamma, degree, offset = shape
        for t in range(len(dots)):
            if kind == RBF:
                rows[slot, t] = np.exp(np.float32(gamma * (2 * dots[t] - norms[i] - norms[t])))
            else:
                rows[slot, t] = dots[t] if kind == LINEAR else (gamma * dots[t] + offset) ** degree
    used[-1] += 1
    used[slot] = used[-1]
    row: Array = rows[slot]
    return row


@kernel
def smo(
    by_row: Compressed,
    by_column: Compressed,
    norms: Array,
    diagonal: Array,
    shape: tuple[int, float, int, float],
    cache: tuple[Array, Array, Array, Array],
    bounds: tuple[Array, Array],
    signed: Array,
    slopes: Array,
    tolerance: float,
    steps: int,
) -> tuple[float, float]:
    """Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005).

    `signed` is yα, within `bounds`; `slopes` is y − Σ yαK. Returns the highest slope that can
    rise and the lowest that can fall: at the optimum they meet, at the intercept.
    """
    lows, highs = bounds
    top = bottom = 0.0
    for _ in range(steps):
        i, top = -1, -np.inf
        for t in range(len(signed)):
            slope = slopes[t] if signed[t] < highs[t] else -np.inf
            if slope > top:
                i, top = t, slope
        first = _kernel_row(max(i, 0), by_row, by_column, norms, shape, cache)
        j, bottom, best = -1, np.inf, 0.0
        for t in range(len(signed)):
            slope = slopes[t] if signed[t] > lows[t] else np.inf
            bottom = min(bottom, slope)
            gap = max(top - slope, 0.0)
            curvature = max(diagonal[i] + diagonal[t] - 2 * first[t], 1e-12)
            if gap * gap > best * curvature:
                j, best = t, gap * gap / curvature
        if j < 0 or top - bottom < tolerance:
            break
        second = _kernel_row(j, by_row, by_column, norms, shape, cache)
        curvature = max(diagonal[i] + diagonal[j] - 2 * first[j], 1e-12)
        up, down = highs[i] - signed[i], signed[j] - lows[j]
        move = min((top - slopes[j]) / curvature, up, down)
        signed[i] = highs[i] if move == up else signed[i] + move
        signed[j] = lows[j] if move == down else signed[j] - move
        for t in range(len(signed)):
            slopes[t] -= move * (first[t] - second[t])
    return top, bottom


@kernel
def coordinate_descent(
    by_row: Compressed, norms: Array, y: Array, limits: Array, order: Array, alphas: Array, w: Array
) -> None:
    """One pass for the linear kernel (Hsieh et al., 2008). The last of `w` is the intercept."""
    pointers, indices, values = by_row
    for i in order:
        score = w[-1]
        for entry in range(pointers[i], pointers[i + 1]):
            score += w[indices[entry]] * values[entry]
        alpha = min(max(alphas[i] - (y[i] * score - 1) / (norms[i] + 1), 0.0), limits[i])
        change, alphas[i] = (alpha - alphas[i]) * y[i], alpha
        if change != 0:
            w[-1] += change
            for entry in range(pointers[i], pointers[i + 1]):
                w[indices[entry]] += change * values[entry]
