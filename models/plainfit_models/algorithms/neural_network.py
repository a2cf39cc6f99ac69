"""A feed-forward network, trained by backpropagation (Mitchell, chapter 4)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions, splits
from plainfit_models.core.constant import Constant
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.solvers import log_softmax, over_classes
from plainfit_models.preprocessing.compression import Compression
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse

Activation = Literal["sigmoid", "tanh", "relu"]
Layers = Sequence[tuple[Array, Array]]

# Each function, and its derivative in terms of its output.
_ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "sigmoid": (lambda net: 0.5 + 0.5 * np.tanh(0.5 * net), lambda out: out * (1 - out)),
    "tanh": (np.tanh, lambda out: 1 - out * out),
    "relu": (lambda net: np.maximum(net, 0), lambda out: out > 0),
}
_PATIENCE = 10


@dataclass(frozen=True)
class NeuralNetwork(Learner):
    """Layers of units whose weights descend the gradient of the error, by backpropagation.

    The error is cross-entropy for classes and half the squared error for a number, plus ½·l2·‖w‖².
    With no hidden layer it is the sigmoid perceptron.
    """

    name = "neural_network"
    tasks = ("classification", "regression")

    hidden: tuple[int, ...] = param(
        (32,),
        minimum=1,
        maximum=4096,
        max_items=10,
        help="The units in each hidden layer.",
        tune=((32,), (100,)),
    )
    activation: Activation = param("relu", help="The hidden units' function.")
    epochs: int = param(200, minimum=1, maximum=100_000, help="Passes over the rows, at most.")
    batch_size: int = param(200, minimum=1, maximum=10**9, help="Rows in each update.")
    optimizer: Literal["adam", "sgd"] = param("adam", help="Adam, or plain gradient descent.")
    learning_rate: float | None = param(
        None,
        above=0,
        maximum=100,
        help="By default 0.1 for sgd; for Adam 0.01, or less on many rows.",
    )
    l2: float = param(1.0, minimum=0, maximum=1e9, help="The penalty on weights.", tune=(0.1, 1, 5))
    early_stopping: bool | None = param(
        None, help="Keep the epoch that is best on a tenth of the rows. By default from 2,000 rows."
    )
    schedule: Literal["constant", "cosine"] = param(
        "constant", help="cosine lowers the learning rate to nothing by the last epoch."
    )
    compress: bool = param(False, help="Draw in the long tails of numbers before scaling them.")

    def seconds(self, schema: Schema, rows: int) -> float:
        return min(self.epochs, 200 if rows < 2000 else 30) * (
            3e-4 + 3e-8 * rows * sum(self.hidden)
        )

    def memory(self, schema: Schema, rows: int) -> float:
        sizes = (len(schema.features), *self.hidden)
        return super().memory(schema, rows) + 24.0 * sum(a * b for a, b in pairwise(sizes))

    def fit(self, table: Table, run: Run) -> Model:
        shift, spread, present = 0.0, 1.0, np.zeros(0, dtype=np.int64)
        if table.schema.task == "regression":
            shift, spread = float(table.y.mean()), float(table.y.std()) or 1.0
            goals = (table.y[:, None] - shift) / spread
        else:
            present, y = np.unique(table.y, return_inverse=True)
            if len(present) < 2:
                return Constant.fit(table, run)
            goals = np.eye(len(present))[y][:, (1 if len(present) == 2 else 0) :]
        compression = Compression.fit(table) if self.compress else None
        table = compression.apply(table) if compression else table
        design = DesignMatrix.fit(table, "standard")
        with np.errstate(over="ignore", invalid="ignore"):
            layers, losses = self._train(design, table, goals.astype(np.float32), run)
        return Network(
            table.schema,
            design,
            layers,
            self.activation,
            present,
            shift,
            spread,
            losses,
            compression,
        )

    def _train(
        self, design: DesignMatrix, table: Table, goals: Array, run: Run
    ) -> tuple[Layers, dict[str, list[float]]]:
        matrix = design.encode(table).astype(np.float32)
        shares = table.row_weights.astype(np.float32)
        stops = len(table) >= 2000 if self.early_stopping is None else self.early_stopping
        validation = splits.holdout(table, 0.1, run.rng) if stops else []
        rows, held = validation[0] if validation else (np.arange(len(table)), np.arange(0))
        classes = table.schema.task == "classification"
        sizes = (design.width, *self.hidden, goals.shape[1])
        theta, gradient = np.zeros((2, sum((a + 1) * b for a, b in pairwise(sizes))), np.float32)
        layers, slopes = _layers(theta, sizes), _layers(gradient, sizes)
        for weights, _ in layers:
            weights[:] = run.rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))
        descend, total = self._descent(theta, len(rows)), float(shares[rows].sum())
        losses: dict[str, list[float]] = {"training": [], "validation": []}
        best, best_epoch, kept = np.inf, 0, theta
        for epoch in run.steps(self.epochs, "epoch"):
            loss = 0.0
            for batch in np.array_split(
                run.rng.permutation(rows), -(-len(rows) // self.batch_size)
            ):
                part = matrix[batch], goals[batch], shares[batch] / shares[batch].sum()
                error = backpropagate(layers, self.activation, classes, *part, slopes)
                loss += error * float(shares[batch].sum()) / total
                for (weights, _), (slope, _) in zip(layers, slopes, strict=True):
                    slope += self.l2 / total * weights
                descend(gradient)
            if not (np.isfinite(loss) and np.isfinite(theta).all()):
                detail = "The weights grew without bound. Lower the learning rate."
                raise Refusal("diverged", detail, "params.learning_rate")
            losses["training"].append(loss)
            if len(held):
                scores = _outputs(layers, self.activation, matrix[held])[-1]
                checked = _error(scores, goals[held], shares[held] / shares[held].sum(), classes)[0]
                losses["validation"].append(checked)
                if checked < best - 1e-4:
                    best, best_epoch, kept = checked, epoch, theta.copy()
            run.trace(loss=loss, **({"validation_loss": checked} if len(held) else {}))
            if len(held) and epoch - best_epoch >= _PATIENCE:
                break
        return _layers(kept.astype(np.float64), sizes), {k: v for k, v in losses.items() if v}

    def _descent(self, theta: Array, rows: int) -> Callable[[Array], None]:
        """A function that moves `theta` against a gradient."""
        usual = 0.1 if self.optimizer == "sgd" else 0.01 * min(1, (2000 / rows) ** 0.5)
        highest, steps = self.learning_rate or usual, 0
        last_step = self.epochs * -(-rows // self.batch_size)
        mean, square = np.zeros_like(theta), np.zeros_like(theta)

        def descend(gradient: Array) -> None:
            nonlocal steps
            rate = highest
            if self.schedule == "cosine":
                rate *= (1 + math.cos(math.pi * steps / last_step)) / 2
            steps += 1
            if self.optimizer == "sgd":
                theta[:] -= rate * gradient
                return
            # The small terms keep decaying numbers out of the range where processors crawl.
            mean[:] += 0.1 * (gradient - mean) + 1e-20
            square[:] += 0.001 * ((np.abs(gradient) + 1e-12) ** 2 - square)
            corrected = rate * (1 - 0.999**steps) ** 0.5 / (1 - 0.9**steps)
            theta[:] -= corrected * mean / (np.sqrt(square) + 1e-8)

        return descend


def _layers(flat: Array, sizes: Sequence[int]) -> Layers:
    """Each layer's weights and biases, as views of one vector."""
    shapes = [(a + 1, b) for a, b in pairwise(sizes)]
    pieces = np.split(flat, np.cumsum([a * b for a, b in shapes])[:-1])
    blocks = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return [(block[:-1], block[-1]) for block in blocks]


def _outputs(layers: Layers, activation: str, inputs: Array | Sparse) -> list[Array]:
    """The inputs, each hidden layer's outputs, and the last layer's sums."""
    outputs = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        net = outputs[-1] @ weights + biases
        outputs.append(net if depth == len(layers) else _ACTIVATIONS[activation][0](net))
    return outputs


def _error(scores: Array, goals: Array, shares: Array, classes: bool) -> tuple[float, Array]:
    """The error, and its derivative by each output's sum."""
    if not classes:
        return float(shares @ (scores - goals)[:, 0] ** 2 / 2), (scores - goals) * shares[:, None]
    logs = log_softmax(scores)
    truth = goals if goals.shape[1] > 1 else np.hstack([1 - goals, goals])
    deltas = (np.exp(logs[:, -goals.shape[1] :]) - goals) * shares[:, None]
    return -float((shares @ (truth * logs)).sum()), deltas


def backpropagate(
    layers: Layers,
    activation: str,
    classes: bool,
    inputs: Array | Sparse,
    goals: Array,
    shares: Array,
    slopes: Layers,
) -> float:
    """Return the error, and write its gradient into `slopes`."""
    outputs = _outputs(layers, activation, inputs)
    error, deltas = _error(outputs[-1], goals, shares, classes)
    for depth in reversed(range(len(layers))):
        slopes[depth][0][:] = outputs[depth].T @ deltas
        slopes[depth][1][:] = deltas.sum(axis=0)
        if depth:
            deltas = np.dot(deltas, layers[depth][0].T) * _ACTIVATIONS[activation][1](
                outputs[depth]
            )
    return error


@dataclass(frozen=True, eq=False)
class Network(Model, kind="network"):
    """A number is the output times `spread`, plus `shift`."""

    design: DesignMatrix
    layers: Layers
    activation: str
    present: Array
    shift: float
    spread: float
    losses: dict[str, list[float]]
    compression: Compression | None = None

    def predict(self, table: Table) -> Predictions:
        table = self.compression.apply(table) if self.compression else table
        (weights, biases), *rest = self.layers
        scores = self.design.times(table, weights) + biases
        if rest:
            scores = _outputs(rest, self.activation, _ACTIVATIONS[self.activation][0](scores))[-1]
        if not self.labels:
            return Predictions(scores[:, 0] * self.spread + self.shift)
        return Predictions.most_probable(over_classes(scores, self.present, len(self.labels)))

    def describe(self) -> descriptions.Description:
        sizes = [self.design.width, *(len(biases) for _, biases in self.layers)]
        shape = {"units": " → ".join(map(str, sizes)), "activation": self.activation}
        parts: descriptions.Description = {
            "shape": descriptions.facts("The network", shape),
            "loss": descriptions.curve("Loss", "epoch", "loss", self.losses),
        }
        inputs = self.design.terms()
        for depth, (weights, biases) in enumerate(self.layers, 1):
            units = [f"unit {depth}.{unit + 1}" for unit in range(len(biases))]
            if len(units) <= 16:
                title, values = f"Weights into layer {depth}", np.vstack([biases, weights])
                parts[f"layer_{depth}"] = descriptions.matrix(
                    title, ["bias", *inputs], units, values
                )
            inputs = units
        return parts
