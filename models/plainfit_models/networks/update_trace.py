"""The record of a network's updates, by which a student can check them by hand."""

from typing import Any

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.linear.solvers import log_softmax
from plainfit_models.networks.backpropagation import (
    Error,
    Layers,
    backward,
    cross_entropy,
    forward,
    sigmoid,
    squared_error,
    unit_names,
)
from plainfit_models.preprocessing.design_matrix import Sparse

_MOST_FIGURES = 50_000


class UpdateTrace:
    """Records the first weight updates of `layers`, until they hold too many figures."""

    def __init__(self, layers: Layers, activation: str, error: Error, inputs: list[str]) -> None:
        self.layers, self.activation, self.error, self.inputs = layers, activation, error, inputs
        self.before = self._copy()
        self.updates, self.figures = 0, 0
        self.entries: list[dict[str, Any]] = []
        self.left_out = 0

    def _copy(self) -> Layers:
        return [(weights.copy(), biases.copy()) for weights, biases in self.layers]

    def record(self, rows: Array, inputs: Array | Sparse, goals: Array) -> None:
        """Record one update. Call it after each, with the rows that the update was made from.

        An entry is one unit. It has an output and a δ for each row, and δ is Mitchell's: minus
        the derivative of that row's error by the unit's sum.
        """
        self.updates += 1
        self.figures += sum(2 * (w.size + b.size * (1 + len(rows))) for w, b in self.layers)
        if self.figures > _MOST_FIGURES:
            self.left_out += 1
            return
        outputs = forward(self.before, self.activation, inputs)
        _, last = self.error(outputs[-1], goals, np.ones(len(rows)))
        derivatives = backward(self.before, self.activation, outputs, last)
        outputs[-1] = self._last_outputs(outputs[-1])
        after, sources = self._copy(), self.inputs
        for depth, (old, new) in enumerate(zip(self.before, after, strict=True)):
            weights, changes = new[0].T, (new[0] - old[0]).T
            units = unit_names(depth + 1, len(weights))
            for unit, name in enumerate(units):
                entry = {
                    "update": self.updates,
                    "rows": rows.tolist(),
                    "unit": name,
                    "output": outputs[depth + 1][:, unit].tolist(),
                    "delta": (-derivatives[depth][:, unit]).tolist(),
                    "weight_changes": dict(zip(sources, changes[unit].tolist(), strict=True)),
                    "bias_change": float(new[1][unit] - old[1][unit]),
                    "weights": dict(zip(sources, weights[unit].tolist(), strict=True)),
                    "bias": float(new[1][unit]),
                }
                self.entries.append(entry)
            sources = units
        self.before = after

    def _last_outputs(self, sums: Array) -> Array:
        if self.error is squared_error:
            return sums
        is_softmax = self.error is cross_entropy and sums.shape[1] > 1
        return np.exp(log_softmax(sums)) if is_softmax else sigmoid(sums)

    def end_epoch(self) -> dict[str, Any]:
        """Return this epoch's updates, as fields for its step of the trace, and clear them."""
        found = {"updates": self.entries, "updates_left_out": self.left_out}
        self.entries, self.left_out = [], 0
        return {name: value for name, value in found.items() if value}
