"""A feed-forward network, trained by backpropagation (Mitchell, chapter 4)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from plainfit_models.core import descriptions, splits
from plainfit_models.core.constant import Constant
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks, has_form
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.solvers import most_probable_class
from plainfit_models.networks import starting_weights
from plainfit_models.networks.backpropagation import (
    ACTIVATIONS,
    Error,
    Layers,
    as_layers,
    backpropagate,
    cross_entropy,
    forward,
    sigmoid_squared_error,
    squared_error,
    unit_names,
)
from plainfit_models.networks.descent import Adam, GradientDescent
from plainfit_models.networks.update_trace import UpdateTrace
from plainfit_models.preprocessing.compression import Compression
from plainfit_models.preprocessing.design_matrix import DesignMatrix

Activation = Literal["sigmoid", "tanh", "relu"]
_PATIENCE = 10
_FEWEST_ROWS_TO_STOP = 2000


@dataclass(frozen=True)
class NeuralNetwork(Learner):
    """Layers of units whose weights descend the gradient of the error, by backpropagation.

    The error is cross-entropy for classes and half the squared error for a number, plus ½·l2·‖w‖².
    With no hidden layer it is the sigmoid perceptron. Given `init`, it works as an exercise does:
    it scales nothing, and takes the rows in their order.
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
    compress: bool = param(False, help="Shrink extreme numbers before scaling them.")
    momentum: float = param(
        0.0, minimum=0, below=1, help="For sgd: the share of each update that the next repeats."
    )
    output: Literal["usual", "sigmoid"] = param(
        "usual", help="sigmoid gives Mitchell's output units: sigmoids, with squared error."
    )
    init: float | tuple[dict[str, Any], ...] | None = param(
        None,
        max_items=11,
        help='Starting weights: one number for all, or {"weights", "biases"} for each layer.',
    )

    def seconds(self, schema: Schema, rows: int) -> float:
        epochs = self.epochs
        if self._stops_early(rows):
            epochs = min(epochs, 200 if rows < _FEWEST_ROWS_TO_STOP else 30)
        return epochs * (3e-4 + 3e-8 * rows * sum(self.hidden))

    def _stops_early(self, rows: int) -> bool:
        return rows >= _FEWEST_ROWS_TO_STOP if self.early_stopping is None else self.early_stopping

    def memory(self, schema: Schema, rows: int) -> float:
        sizes = (len(schema.features), *self.hidden)
        return super().memory(schema, rows) + 24.0 * sum(a * b for a, b in pairwise(sizes))

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if self.momentum and self.optimizer != "sgd":
            detail = '"momentum" needs the optimizer "sgd". Adam has a momentum of its own.'
            raise Refusal("invalid_parameter", detail, "params.momentum")
        if self._has_sigmoid_number(schema) and self.hidden and self.activation != "sigmoid":
            detail = 'A sigmoid output for a number needs the activation "sigmoid".'
            raise Refusal("invalid_parameter", detail, "params.output")
        if isinstance(self.init, tuple):
            starting_weights.check_layers(self.init, self.hidden)

    def _has_sigmoid_number(self, schema: Schema) -> bool:
        return self.output == "sigmoid" and schema.traits.answers_numbers

    def _error(self, schema: Schema) -> Error:
        if self.output == "sigmoid":
            return sigmoid_squared_error
        return squared_error if schema.traits.answers_numbers else cross_entropy

    def fit(self, table: Table, run: Run) -> Model:
        is_exercise, sigmoid_number = self.init is not None, self._has_sigmoid_number(table.schema)
        shift, spread, present = 0.0, 1.0, np.zeros(0, dtype=np.int64)
        if table.schema.traits.answers_numbers:
            if sigmoid_number and not 0 <= table.y.min() <= table.y.max() <= 1:
                detail = "A sigmoid output needs a target that lies between 0 and 1."
                raise Refusal("invalid_parameter", detail, "params.output")
            if not (is_exercise or sigmoid_number):
                shift = float(np.average(table.y, weights=table.weights))
                variance = np.average((table.y - shift) ** 2, weights=table.weights)
                spread = float(np.sqrt(variance)) or 1.0
            goals = (table.y[:, None] - shift) / spread
        else:
            # Given weights have an output for every class, even in a fold that lacks one.
            present = np.arange(len(table.schema.classes)) if is_exercise else np.unique(table.y)
            if len(present) < 2:
                return Constant.fit(table, run)
            goals = table.y[:, None] == present[(1 if len(present) == 2 else 0) :]
        compression = Compression.fit(table) if self.compress else None
        table = compression.apply(table) if compression else table
        design = DesignMatrix.fit(table, "none" if is_exercise else "standard", not is_exercise)
        with np.errstate(over="ignore", invalid="ignore"):
            layers, losses = self._train(design, table, goals, run)
        return Network(
            table.schema,
            design,
            [*layers, (np.ones((1, 1)), np.zeros(1))] if sigmoid_number else layers,
            "sigmoid" if sigmoid_number else self.activation,
            present,
            shift,
            spread,
            losses,
            compression,
            sigmoid_number,
        )

    def _train(
        self, design: DesignMatrix, table: Table, goals: Array, run: Run
    ) -> tuple[Layers, dict[str, list[float]]]:
        # Single precision is faster, but an exercise is checked digit by digit.
        precision = np.float32 if self.init is None else np.float64
        matrix, goals = design.encode(table).astype(precision), goals.astype(precision)
        shares, error = table.row_weights.astype(precision), self._error(table.schema)
        validation = splits.holdout(table, 0.1, run.rng) if self._stops_early(len(table)) else []
        rows, held = validation[0] if validation else (np.arange(len(table)), np.arange(0))
        sizes = (design.width, *self.hidden, goals.shape[1])
        theta, gradient = np.zeros((2, sum((a + 1) * b for a, b in pairwise(sizes))), precision)
        layers, slopes = as_layers(theta, sizes), as_layers(gradient, sizes)
        if self.init is None:
            starting_weights.draw_weights(layers, run.rng)
        else:
            starting_weights.set_weights(layers, self.init, design.terms())
        unbiased = starting_weights.layers_without_biases(self.init)
        descent = Adam(theta) if self.optimizer == "adam" else GradientDescent(theta, self.momentum)
        rates, total = self._rates(len(rows)), float(shares[rows].sum())
        updates = None
        if run.full_trace:
            updates = UpdateTrace(layers, self.activation, error, design.terms())
        losses: dict[str, list[float]] = {"training": [], "validation": []}
        best, best_epoch, kept = np.inf, 0, theta
        for epoch in run.steps(self.epochs, "epoch"):
            loss, ordered = 0.0, run.rng.permutation(rows) if self.init is None else rows
            for batch in np.array_split(ordered, self._batches(len(rows))):
                # A batch of heavy rows takes a longer step than a batch of light ones.
                usual_weight = total * len(batch) / len(rows)
                part = matrix[batch], goals[batch], np.divide(shares[batch], usual_weight)
                batch_loss = backpropagate(layers, self.activation, error, *part, slopes)
                loss += batch_loss * usual_weight / total
                for (weights, _), (slope, _) in zip(layers, slopes, strict=True):
                    slope += self.l2 / total * weights
                for depth in unbiased:
                    slopes[depth][1][:] = 0
                descent.step(gradient, next(rates))
                if updates:
                    updates.record(table.rows[batch], matrix[batch], goals[batch])
            if not (np.isfinite(loss) and np.isfinite(theta).all()):
                detail = "The weights grew without bound. Lower the learning rate."
                raise Refusal("diverged", detail, "params.learning_rate")
            losses["training"].append(loss)
            step = {"loss": loss}
            if len(held):
                sums = forward(layers, self.activation, matrix[held])[-1]
                checked = error(sums, goals[held], shares[held] / shares[held].sum())[0]
                losses["validation"].append(checked)
                step["validation_loss"] = checked
                if checked < best - 1e-4:
                    best, best_epoch, kept = checked, epoch, theta.copy()
            run.trace(**step, **(updates.end_epoch() if updates else {}))
            if len(held) and epoch - best_epoch >= _PATIENCE:
                break
        return as_layers(kept.astype(np.float64), sizes), {k: v for k, v in losses.items() if v}

    def _batches(self, rows: int) -> int:
        return math.ceil(rows / self.batch_size)

    def _rates(self, rows: int) -> Iterator[float]:
        """The learning rate of each update."""
        usual = 0.1 if self.optimizer == "sgd" else 0.01 * min(1, (2000 / rows) ** 0.5)
        highest, updates = self.learning_rate or usual, self.epochs * self._batches(rows)
        for done in range(updates):
            cosine = (1 + math.cos(math.pi * done / updates)) / 2
            yield highest * cosine if self.schedule == "cosine" else highest


@dataclass(frozen=True, eq=False)
class Network(Model, kind="network"):
    """A number is the output times `spread`, plus `shift`.

    The last layer is always linear. So a `sigmoid_number` is the output of the layer before it,
    which the last one merely copies.
    """

    design: DesignMatrix
    layers: Layers
    activation: str
    present: Array
    shift: float
    spread: float
    losses: dict[str, list[float]]
    compression: Compression | None = None
    sigmoid_number: bool = False

    def predict(self, table: Table) -> Predictions:
        table = self.compression.apply(table) if self.compression else table
        (weights, biases), *rest = self.layers
        scores = self.design.times(table, weights) + biases
        if rest:
            scores = forward(rest, self.activation, ACTIVATIONS[self.activation][0](scores))[-1]
        if not self.labels:
            return Predictions(scores[:, 0] * self.spread + self.shift)
        return most_probable_class(scores, self.present, len(self.labels))

    def describe(self) -> descriptions.Description:
        layers = self.layers[:-1] if self.sigmoid_number else self.layers
        sizes = [self.design.width, *(len(biases) for _, biases in layers)]
        shape = {"units": " → ".join(map(str, sizes)), "activation": self.activation}
        parts: descriptions.Description = {
            "shape": descriptions.facts("The network", shape),
            "loss": descriptions.curve("Loss", "epoch", "loss", self.losses),
        }
        inputs = self.design.terms()
        for depth, (weights, biases) in enumerate(layers, 1):
            units = unit_names(depth, len(biases))
            if len(units) <= 16:
                title, values = f"Weights into layer {depth}", np.vstack([biases, weights])
                parts[f"layer_{depth}"] = descriptions.matrix(
                    title, ["bias", *inputs], units, values
                )
            inputs = units
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        width = self.design.width
        for weights, biases in self.layers:
            checks.require(has_form(weights, np.number, width, ANY_LENGTH), "layers")
            width = weights.shape[1]
            checks.require(has_form(biases, np.number, width), "layers")
            checks.require(np.isfinite(weights).all() and np.isfinite(biases).all(), "layers")
        self.check_outputs(width, checks)
