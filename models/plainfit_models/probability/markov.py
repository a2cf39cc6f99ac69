"""A hidden Markov model's parameters, with the forward-backward and Viterbi algorithms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.probability.factors import Factor, check_groups, log


class Inference(NamedTuple):
    """Each step's posteriors, its log probability given the past, and the expected transitions."""

    posteriors: Array
    step_logs: Array
    transitions: Array


@dataclass(frozen=True, eq=False)
class HMMParameters(Stored, kind="chain"):
    start: Array
    transitions: Array
    factors: tuple[Factor, ...]

    def emission_logs(self, table: Table) -> Array:
        first, *rest = (f.log_likelihoods(table[f.column.name]) for f in self.factors)
        return sum(rest, first)

    def _emissions(self, table: Table) -> tuple[Array, Array]:
        """Each step's likelihood in each state over the largest, and the logarithm of that largest.

        A long sequence of one column of symbols needs them worked out only once for each symbol.
        """
        from plainfit_models.probability import markov_kernels

        first, *rest = self.factors
        codes = len(first.column.levels) + 2  # With those of a missing and an unseen symbol.
        by_symbol = not rest and first.column.type == "categorical" and codes < len(table)
        logs = first.log_likelihoods(np.arange(codes)) if by_symbol else self.emission_logs(table)
        peaks = markov_kernels.take_peaks(logs)
        emitted = np.exp(logs, out=logs)
        if by_symbol:
            cells = table[first.column.name]
            return emitted.take(cells, axis=0), peaks.take(cells)
        return emitted, peaks

    def _forward(self, table: Table) -> tuple[Array, Array, Array]:
        from plainfit_models.probability import markov_kernels

        emitted, peaks = self._emissions(table)
        alphas, scales = markov_kernels.forward(
            self.start, self.transitions, emitted, bounds(table)
        )
        return alphas, emitted, peaks + np.log(scales)

    def infer(self, table: Table) -> Inference:
        from plainfit_models.probability import markov_kernels

        alphas, reached, step_logs = self._forward(table)
        counts = markov_kernels.backward(
            self.transitions, alphas, reached, bounds(table), np.array(table.row_weights)
        )
        return Inference(alphas, step_logs, counts)

    def viterbi(self, table: Table) -> tuple[Array, Array]:
        from plainfit_models.probability import markov_kernels

        logs = self.emission_logs(table)
        return markov_kernels.viterbi(log(self.start), log(self.transitions), logs, bounds(table))

    def working(self, table: Table) -> dict[str, Any]:
        """The parameters and the trellises for a full trace, unscaled as the textbook has them."""
        alphas, _, step_logs = self._forward(table)
        so_far = np.concatenate(
            [part.cumsum() for part in np.split(step_logs, bounds(table)[1:-1])]
        )
        path, deltas = self.viterbi(table)
        return {
            "start": self.start.tolist(),
            "transitions": self.transitions.tolist(),
            "emissions": {factor.column.name: factor.working() for factor in self.factors},
            "forward": (alphas * np.exp(np.minimum(so_far, 700))[:, None]).tolist(),
            "viterbi": np.exp(np.minimum(deltas, 700)).tolist(),
            "path": path.tolist(),
            "posteriors": self.infer(table).posteriors.tolist(),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        """Check that every array has an entry for each state, as the kernels assume."""
        super().check_fields(checks)
        states = len(checks.non_negative("start", ANY_LENGTH))
        checks.non_negative("transitions", states, states)
        checks.require(states and self.factors, "factors")
        check_groups(self.factors, states, checks)


def bounds(table: Table) -> Array:
    return np.array([0, len(table)] if table.offsets is None else table.offsets, dtype=np.int64)
