"""The derivatives of log loss, P − y and P·(1 − P), which take NumPy several passes."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel


@kernel
def logistic_derivatives(scores: Array, y: Array, gradients: Array, hessians: Array) -> None:
    for row in range(len(y)):
        chance = 1 / (1 + np.exp(-scores[0, row]))
        gradients[0, row], hessians[0, row] = chance - y[row], chance * (1 - chance)


@kernel
def softmax_derivatives(scores: Array, y: Array, gradients: Array, hessians: Array) -> None:
    """K scores have K − 1 freedoms, so the hessian is raised by K / (K − 1) (Friedman, 2001)."""
    classes = len(scores)
    odds = np.empty(classes)
    for row in range(len(y)):
        highest, total = -np.inf, 0.0
        for label in range(classes):
            highest = max(highest, scores[label, row])
        for label in range(classes):
            odds[label] = np.exp(scores[label, row] - highest)
            total += odds[label]
        for label in range(classes):
            chance = odds[label] / total
            gradients[label, row] = chance - (y[row] == label)
            hessians[label, row] = chance * (1 - chance) * classes / (classes - 1)
