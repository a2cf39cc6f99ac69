"""Fitting linear outputs, with an L2 penalty on all but the intercept. Matrices may be sparse."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import WIDEST_DENSE, Sparse

Penalty = float | Array
"""One L2 penalty for all the terms, or one for each."""

_MOST_STEPS = 200
LARGEST_LOG = 230.0
"""The logarithm of about the largest number that a table holds."""


class Solution(NamedTuple):
    weights: Array
    intercepts: Array
    losses: list[float]


def conjugate_gradients(
    times: Callable[[Array], Array], goal: Array, diagonal: Array, tolerance: float
) -> Array:
    """Solve times(x) = goal, until the residual is `tolerance` of the goal."""
    x, residual = np.zeros_like(goal), goal.copy()
    direction = residual / diagonal
    size = np.vdot(residual, direction)
    enough = size * tolerance**2
    for _ in range(2000):
        image = times(direction)
        curvature = np.vdot(direction, image)
        if size <= enough or curvature <= 0:
            break
        x += size / curvature * direction
        residual -= size / curvature * image
        scaled = residual / diagonal
        size, last = np.vdot(residual, scaled), size
        direction = scaled + size / last * direction
    return x


def gram(matrix: Array | Sparse, weights: Array) -> Array:
    """Xᵀ·diag(weights)·X."""
    if isinstance(matrix, np.ndarray):
        return np.asarray((matrix.T * weights) @ matrix)
    from plainfit_models.linear.solver_kernels import sparse_gram

    return sparse_gram(matrix.indptr, matrix.indices, matrix.data, weights, matrix.shape[1])


def least_squares(matrix: Array | Sparse, y: Array, shares: Array, l2: Penalty) -> Solution:
    """Lower Σ share·(y − x·w − b)² + l2·‖w‖². Dependent terms get the shortest answer."""
    centre, mean = shares @ matrix / shares.sum(), np.average(y, weights=shares)
    goal = (shares * (y - mean)) @ matrix
    if isinstance(matrix, np.ndarray):
        products = l2 * np.eye(len(centre))
        for start in range(0, len(y), 8192):
            part = matrix[start : start + 8192] - centre
            products += (part.T * shares[start : start + 8192]) @ part
        weights = np.linalg.lstsq(products, goal, rcond=1e-13)[0]
    else:

        def times(w: Array) -> Array:
            return np.asarray((shares * (matrix @ w - centre @ w)) @ matrix + l2 * w)

        weights = conjugate_gradients(times, goal, np.ones(len(goal)), 1e-10)
    intercept = mean - centre @ weights
    loss = float(np.average((matrix @ weights + intercept - y) ** 2, weights=shares))
    return Solution(weights[:, None], np.array([intercept]), [loss])


def log_softmax(scores: Array) -> Array:
    """Log probabilities as (rows, classes). One score is the log odds of the second of two."""
    if scores.shape[1] == 1:
        second = np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
        return np.hstack([second - scores, second])
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def logistic(matrix: Array | Sparse, y: Array, shares: Array, l2: Penalty, run: Run) -> Solution:
    """Lower −Σ share·ln P(y | x) + ½·l2·‖w‖² by Newton's method; `y` holds each of 0, 1, …

    Each step is solved by conjugate gradients, so the Hessian is formed only where it is small.
    """
    classes, rows = int(y.max()) + 1, np.arange(len(y))
    outputs = 1 if classes == 2 else classes
    truth, weight = np.eye(classes)[y][:, -outputs:], shares[:, None]
    penalty = np.append(np.full(matrix.shape[1], l2), 0.0)[:, None]
    small = outputs == 1 and matrix.shape[1] <= WIDEST_DENSE
    across, squared = matrix.T, (matrix[:0] if small else matrix * matrix).T

    def forward(theta: Array) -> Array:
        return np.asarray(matrix @ theta[:-1] + theta[-1])

    def back(errors: Array) -> Array:
        return np.vstack([across @ errors, errors.sum(axis=0)])

    def evaluate(theta: Array) -> tuple[float, Array]:
        logs = log_softmax(forward(theta))
        loss = 0.5 * np.vdot(theta, penalty * theta) - shares @ logs[rows, y]
        return float(loss), np.exp(logs[:, -outputs:])

    def newton_step(p: Array, gradient: Array, tolerance: float) -> Array:
        variance = weight * p * (1 - p)
        if small:
            hessian = np.diag(penalty[:, 0])
            hessian[:-1, :-1] += gram(matrix, variance[:, 0])
            hessian[-1] = hessian[:, -1] = back(variance)[:, 0]
            return conjugate_gradients(
                hessian.dot, -gradient, hessian.diagonal()[:, None] + 1e-12, 1e-4
            )

        def hessian_times(v: Array) -> Array:
            change = forward(v)
            if outputs == 1:
                return np.asarray(back(variance * change) + penalty * v)
            change -= (p * change).sum(axis=1, keepdims=True)
            return np.asarray(back(weight * p * change) + penalty * v)

        diagonal = np.vstack([squared @ variance, variance.sum(axis=0)]) + penalty + 1e-12
        return conjugate_gradients(hessian_times, -gradient, diagonal, tolerance)

    theta = np.zeros((len(penalty), outputs))
    loss, p = evaluate(theta)
    losses, promise = [loss], loss
    for step in range(_MOST_STEPS):
        run.progress(min(step / 15, 0.95), f"Newton step {step + 1}")
        gradient = back(weight * (p - truth)) + penalty * theta
        move = newton_step(p, gradient, 0.1 if promise > 1e-5 * loss else 0.02)
        promise = -float(np.vdot(gradient, move))
        for length in 0.5 ** np.arange(30):
            trial, trial_p = evaluate(theta + length * move)
            if trial <= loss - 1e-4 * length * promise:
                theta, loss, p = theta + length * move, trial, trial_p
                break
        losses.append(loss)
        if promise <= 1e-9 * loss or losses[-1] == losses[-2]:
            break
    else:
        _warn_not_converged(run)
    return Solution(theta[:-1], theta[-1] - (theta[-1].mean() if outputs > 1 else 0), losses)


def bounded_exp(scores: Array) -> Array:
    return np.asarray(np.exp(np.clip(scores, -LARGEST_LOG, LARGEST_LOG)))


def half_deviances(y: Array, means: Array, power: float) -> Array:
    """Half of each row's Tweedie deviance. A power of 1 is Poisson's, and 2 the gamma's."""
    if power in (1, 2):
        log_ratios = np.log(np.where(y > 0, y, means) / means)
        return np.asarray(y * log_ratios - y + means if power == 1 else y / means - 1 - log_ratios)
    low, high = 1 - power, 2 - power
    return np.asarray(y**high / (low * high) - y * means**low / low + means**high / high)


def log_linear(
    matrix: Array | Sparse, y: Array, shares: Array, power: float, l2: Penalty, run: Run
) -> Solution:
    """Lower ½·Σ share·deviance(y, exp(x·w + b)) + ½·l2·‖w‖² by Newton's method.

    Each step is a weighted least-squares fit, and is halved until the loss falls.
    """

    def evaluate(theta: Array) -> tuple[float, Array]:
        scores = matrix @ theta[:-1] + theta[-1]
        deviance = shares @ half_deviances(y, bounded_exp(scores), power)
        return float(deviance + 0.5 * (l2 * theta[:-1]) @ theta[:-1]), scores

    theta = np.append(np.zeros(matrix.shape[1]), np.log(np.average(y, weights=shares)))
    loss, scores = evaluate(theta)
    losses = [loss]
    for step in range(_MOST_STEPS):
        run.progress(min(step / 15, 0.95), f"Newton step {step + 1}")
        means = bounded_exp(scores)
        curvatures = (2 - power) * means + (power - 1) * y
        working = scores + (y - means) / curvatures
        fitted = least_squares(matrix, working, shares * curvatures * means ** (1 - power), l2)
        move = np.append(fitted.weights, fitted.intercepts) - theta
        for length in 0.5 ** np.arange(30):
            trial, trial_scores = evaluate(theta + length * move)
            if trial <= loss:
                theta, loss, scores = theta + length * move, trial, trial_scores
                break
        losses.append(loss)
        if losses[-2] - loss <= 1e-11 * losses[0]:
            break
    else:
        _warn_not_converged(run)
    return Solution(theta[:-1, None], theta[-1:], losses)


def _warn_not_converged(run: Run) -> None:
    detail = f"The weights had not converged after {_MOST_STEPS} steps. Raise l2."
    run.warn({"code": "not_converged", "detail": detail})


def over_classes(scores: Array, present: Array, classes: int) -> Array:
    """Probabilities of every class, from the scores of those that training held."""
    logs = np.full((classes, len(scores)), -np.inf)
    logs[present[0]] = 0
    logs[present[-scores.shape[1] :]] = scores.T
    odds = np.exp(logs - logs.max(axis=0))
    return np.asarray((odds / odds.sum(axis=0)).T)


def most_probable_class(scores: Array, present: Array, classes: int) -> Predictions:
    """The answers of `over_classes`. For one row of two classes, plain floats are far quicker."""
    if scores.size != 1 or not len(present) == classes == 2:
        return Predictions.most_probable(over_classes(scores, present, classes))
    logs = [0.0, 0.0]
    logs[present[1]] = scores.item()
    first, second = (math.exp(each - max(logs)) for each in logs)
    first, second = first / (first + second), second / (first + second)
    answer = int(round(second, 12) > round(first, 12))
    return Predictions(np.array([answer]), np.array([[first, second]]))
