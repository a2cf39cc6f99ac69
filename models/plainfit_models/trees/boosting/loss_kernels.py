"""Each loss's gradient and hessian, by each of a row's scores.

These are compiled into the kernel that calls them. Numba does not notice a change here, so delete
`__pycache__` after making one.
"""

import numpy as np
from numba.extending import register_jitable

from plainfit_models.core.compiler import Array

LOSS_CODES = {"squared": 0, "absolute": 1, "poisson": 2, "log": 3}
_SQUARED, _ABSOLUTE, _POISSON, _LOG = LOSS_CODES.values()


@register_jitable(_nrt=False, error_model="numpy")
def derive(loss: int, scores: Array, y: Array, start: int, end: int, derivatives: Array) -> None:
    """Fill these rows of `derivatives`, which is (gradient and hessian, outputs, rows)."""
    if len(scores) > 1:
        for row in range(start, end):
            _softmax(scores[:, row], y[row], derivatives[0, :, row], derivatives[1, :, row])
        return
    own, targets = scores[0, start:end], y[start:end]
    gradients, hessians = derivatives[0, 0, start:end], derivatives[1, 0, start:end]
    for row in range(len(own)):
        if loss == _SQUARED:
            gradients[row], hessians[row] = own[row] - targets[row], 1.0
        elif loss == _ABSOLUTE:
            gradients[row], hessians[row] = np.sign(own[row] - targets[row]), 1.0
        elif loss == _POISSON:
            mean = np.exp(own[row])
            gradients[row], hessians[row] = mean - targets[row], mean
        else:
            chance = 1 / (1 + np.exp(-own[row]))
            gradients[row], hessians[row] = chance - targets[row], chance * (1 - chance)


@register_jitable(_nrt=False, error_model="numpy")
def _softmax(scores: Array, y: float, gradients: Array, hessians: Array) -> None:
    """K scores have K − 1 freedoms, so the hessian is raised by K / (K − 1) (Friedman, 2001)."""
    classes, highest, total = len(scores), -np.inf, 0.0
    for label in range(classes):
        highest = max(highest, scores[label])
    odds = gradients  # Each is overwritten only once it has been used.
    for label in range(classes):
        odds[label] = np.exp(scores[label] - highest)
        total += odds[label]
    for label in range(classes):
        chance = odds[label] / total
        gradients[label] = chance - (y == label)
        hessians[label] = chance * (1 - chance) * classes / (classes - 1)
