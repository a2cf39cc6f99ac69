"""The weights that training starts from: random ones, or those of a request's `init`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainfit_models.core.errors import suggestion
from plainfit_models.networks.backpropagation import Layers
from plainfit_models.probability.initial_values import numbers, refusal

_PARTS = ("weights", "biases")
_MOST_INPUTS_NAMED = 12


def draw_weights(layers: Layers, rng: np.random.Generator) -> None:
    """Initialise the weights at random, uniformly in the range of Glorot and Bengio (2010)."""
    for weights, _ in layers:
        weights[:] = rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))


def check_layers(init: Sequence[dict[str, Any]], hidden: Sequence[int]) -> None:
    if len(init) != len(hidden) + 1:
        raise refusal(
            f'"init" must list one layer for each in "hidden", which is {list(hidden)}, '
            f"and one for the output: {len(hidden) + 1} in all, not {len(init)}."
        )
    for layer in init:
        for part in layer:
            if part not in _PARTS:
                hint = suggestion(part, _PARTS)
                raise refusal(f'A layer of "init" has no part "{part[:60]}". {hint}')


def set_weights(layers: Layers, init: float | Sequence[dict[str, Any]], inputs: list[str]) -> None:
    """Set the weights and biases from `init`: one figure for all, or the figures of each layer."""
    named = ", ".join(inputs[:_MOST_INPUTS_NAMED]) + ", …" * (len(inputs) > _MOST_INPUTS_NAMED)
    for depth, (weights, biases) in enumerate(layers, 1):
        if not isinstance(init, Sequence):
            weights[:], biases[:] = init, init
            continue
        given, rows = init[depth - 1], named if depth == 1 else f"each unit of layer {depth - 1}"
        what = f'the "weights" of layer {depth} (a row for {rows}; a column for each unit)'
        weights[:] = numbers(given.get("weights"), weights.shape, what)
        if "biases" in given:
            biases[:] = numbers(given["biases"], biases.shape, f'the "biases" of layer {depth}')


def layers_without_biases(init: float | Sequence[dict[str, Any]] | None) -> list[int]:
    """The indices of the layers for which `init` gives no biases.

    Many exercises have no biases, so such a layer never learns any.
    """
    layers = init if isinstance(init, Sequence) else ()
    return [index for index, layer in enumerate(layers) if "biases" not in layer]
