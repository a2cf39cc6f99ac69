"""One pass of dual coordinate descent over the rows of a sparse matrix."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel


@kernel
def _settle_probabilities(scores: Array, curvature: float, fitted: Array) -> None:
    """Change `fitted` to the p that solves p = softmax(scores + curvature·(fitted − p)).

    This is Newton's method on ln p, with a multiplier that holds the sum of p at 1.
    """
    goals = scores + curvature * fitted
    logs = np.log(np.maximum(fitted, 1e-30))
    for _ in range(50):
        pull, slack = -1.0, 0.0
        for k in range(len(fitted)):
            give = fitted[k] / (1 + curvature * fitted[k])
            pull += fitted[k] + give * (goals[k] - logs[k] - curvature * fitted[k])
            slack += give
        change = 0.0
        for k in range(len(fitted)):
            residual = goals[k] - logs[k] - curvature * fitted[k] - pull / slack
            logs[k] = min(max(logs[k] + residual / (1 + curvature * fitted[k]), -69.0), 0.0)
            probability = np.exp(logs[k])
            change += abs(probability - fitted[k])
            fitted[k] = probability
        if change * curvature < 1e-3:
            break


@kernel
def descend(
    pointers: Array,
    terms: Array,
    values: Array,
    order: Array,
    costs: Array,
    is_logistic: bool,
    fitted: Array,
    weights: Array,
) -> float:
    """Settle each row's `fitted` outputs in turn, and return a measure of the objective's gain.

    The weights stay Σ cost·x·(target − fitted) over the rows.
    """
    outputs, gain = weights.shape[1], 0.0
    scores, steps = np.zeros(outputs, np.float32), np.zeros(outputs, np.float32)
    for row in order:
        start, end = np.uint64(pointers[row]), np.uint64(pointers[row + 1])
        curvature, before = 0.0, fitted[row].copy()
        scores[:] = 0
        for entry in range(start, end):
            term, value = np.uint64(terms[entry]), values[entry]
            curvature += costs[row] * value * value
            for k in range(outputs):
                scores[k] += value * weights[term, k]
        if is_logistic:
            _settle_probabilities(scores, curvature, fitted[row])
        else:
            fitted[row, 0] = (scores[0] + curvature * before[0]) / (1 + curvature)
        for k in range(outputs):
            change = before[k] - fitted[row, k]
            # Steps too small for a float32 would be subnormal, which is slow.
            steps[k] = costs[row] * change if abs(change) > 1e-12 else 0.0
            gain += costs[row] * (1 + curvature) * change * change
        for entry in range(start, end):
            term, value = np.uint64(terms[entry]), values[entry]
            for k in range(outputs):
                weights[term, k] += value * steps[k]
    return gain
