"""Optimisers for a network's weights: gradient descent with momentum, and Adam."""

import numpy as np

from plainfit_models.core.table import Array


class GradientDescent:
    """Δw = −rate·gradient + momentum·(the last Δw)."""

    def __init__(self, weights: Array, momentum: float) -> None:
        self.weights, self.momentum, self.change = weights, momentum, np.zeros_like(weights)

    def step(self, gradient: Array, rate: float) -> None:
        if self.momentum:
            self.change = self.momentum * self.change - rate * gradient
            self.weights += self.change
        else:
            self.weights -= rate * gradient


class Adam:
    """Each weight moves by its gradient's running mean over its running root mean square."""

    def __init__(self, weights: Array) -> None:
        self.weights, self.steps = weights, 0
        self.mean, self.square = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: Array, rate: float) -> None:
        self.steps += 1
        # The small terms keep decaying numbers out of the range where processors crawl.
        self.mean += 0.1 * (gradient - self.mean) + 1e-20
        self.square += 0.001 * ((np.abs(gradient) + 1e-12) ** 2 - self.square)
        corrected = rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights -= corrected * self.mean / (np.sqrt(self.square) + 1e-8)
