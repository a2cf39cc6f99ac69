"""A network's forward pass, its errors, and the backward pass that gives their gradient."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.linear.solvers import log_softmax
from plainfit_models.preprocessing.design_matrix import Sparse

Layers = Sequence[tuple[Array, Array]]
"""Each layer's weights, as (inputs, units), and its biases."""

Error = Callable[[Array, Array, Array], tuple[float, Array]]
"""A loss function. From the last layer's sums, the goals and the rows' shares, it gives the error
and its derivative by each sum."""


def sigmoid(net: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * net))


# Each function, and its derivative in terms of its output.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "sigmoid": (sigmoid, lambda out: out * (1 - out)),
    "tanh": (np.tanh, lambda out: 1 - out * out),
    "relu": (lambda net: np.maximum(net, 0), lambda out: out > 0),
}


def as_layers(flat: Array, sizes: Sequence[int]) -> Layers:
    """Each layer's weights and biases, as views of one vector."""
    shapes = [(a + 1, b) for a, b in pairwise(sizes)]
    pieces = np.split(flat, np.cumsum([a * b for a, b in shapes])[:-1])
    blocks = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return [(block[:-1], block[-1]) for block in blocks]


def unit_names(depth: int, count: int) -> list[str]:
    return [f"unit {depth}.{unit + 1}" for unit in range(count)]


def forward(layers: Layers, activation: str, inputs: Array | Sparse) -> list[Array]:
    """The forward pass: the inputs, each hidden layer's outputs, and the last layer's sums."""
    outputs = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        net = outputs[-1] @ weights + biases
        outputs.append(net if depth == len(layers) else ACTIVATIONS[activation][0](net))
    return outputs


def squared_error(sums: Array, goals: Array, shares: Array) -> tuple[float, Array]:
    """½·(o − t)² of one linear unit."""
    return float(shares @ (sums - goals)[:, 0] ** 2 / 2), (sums - goals) * shares[:, None]


def sigmoid_squared_error(sums: Array, goals: Array, shares: Array) -> tuple[float, Array]:
    """½·Σ (o − t)² of sigmoid units."""
    outputs = sigmoid(sums)
    derivatives = (outputs - goals) * outputs * (1 - outputs) * shares[:, None]
    return float((shares @ (outputs - goals) ** 2).sum() / 2), derivatives


def cross_entropy(sums: Array, goals: Array, shares: Array) -> tuple[float, Array]:
    """−ln P(class), by one sigmoid unit for two classes and a softmax for more."""
    logs = log_softmax(sums)
    truth = goals if goals.shape[1] > 1 else np.hstack([1 - goals, goals])
    derivatives = (np.exp(logs[:, -goals.shape[1] :]) - goals) * shares[:, None]
    return -float((shares @ (truth * logs)).sum()), derivatives


def backward(layers: Layers, activation: str, outputs: list[Array], last: Array) -> list[Array]:
    """The backward pass: the error's derivative by each layer's sums, given the `last` layer's."""
    derivatives = [last]
    for depth in range(len(layers) - 1, 0, -1):
        passed_back = np.dot(derivatives[0], layers[depth][0].T)
        derivatives.insert(0, passed_back * ACTIVATIONS[activation][1](outputs[depth]))
    return derivatives


def backpropagate(
    layers: Layers,
    activation: str,
    error: Error,
    inputs: Array | Sparse,
    goals: Array,
    shares: Array,
    slopes: Layers,
) -> float:
    """Return the error, and write its gradient into `slopes`."""
    outputs = forward(layers, activation, inputs)
    loss, last = error(outputs[-1], goals, shares)
    for depth, derivatives in enumerate(backward(layers, activation, outputs, last)):
        slopes[depth][0][:] = outputs[depth].T @ derivatives
        slopes[depth][1][:] = derivatives.sum(axis=0)
    return loss
