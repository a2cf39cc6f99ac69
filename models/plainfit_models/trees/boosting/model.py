"""The model that gradient boosting makes."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.solvers import most_probable_class
from plainfit_models.trees.boosting.losses import Link
from plainfit_models.trees.tree_model import TreeModel

_UNITS = {"identity": "the target's own units", "log": "log of the target", "logit": "log odds"}


def predictions_of(scores: Array, link: Link, present: Array, classes: int) -> Predictions:
    """Turn raw `scores`, as (rows, outputs), into predictions by the inverse of the link."""
    if link == "logit":
        return most_probable_class(scores, present, classes)
    return Predictions(np.exp(scores[:, 0]) if link == "log" else scores[:, 0])


@dataclass(frozen=True, eq=False)
class BoostedTrees(TreeModel, kind="boosted_trees"):
    """A gradient-boosted model, whose scores are `start` plus the sum of its trees.

    `settings` are the parameters as they were in force, and `held_out_losses` is the loss after
    each number of rounds that early stopping looked at.
    """

    start: Array
    link: Link
    settings: dict[str, Value | None]
    held_out_losses: dict[int, float]

    def answers(self, sums: Array) -> Predictions:
        return predictions_of(self.start + sums, self.link, self.present, len(self.labels))

    def explain(self, table: Table) -> list[Explanation]:
        """Contributions to the score. For classes, that is the answer's over its nearest rival."""
        found, mixes, rivals = self.predict(table), np.ones((len(table), 1)), None
        if found.probabilities is not None:
            is_answer = self.present == found.values[:, None]
            others = np.where(is_answer, -1, found.probabilities[:, self.present])
            rivals = self.present[others.argmax(axis=1)]
            signs = is_answer.astype(np.float64) - (self.present == rivals[:, None])
            mixes = signs[:, -len(self.start) :]  # Of two classes, only the second has an output.
        bases = mixes @ (self.start + self.trees.expected_sums)
        shapley = self.shapley(table, mixes)
        return self.explanations(table, shapley, bases, _UNITS[self.link], found.values, rivals)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        """TreeSHAP of the scores, times the answer's mean slope from the usual scores to these."""
        usual, sums = self.trees.expected_sums, self.trees.sums(*self.inputs.matrices(table))
        points, weights = np.polynomial.legendre.leggauss(24)
        slopes = (self._slopes(usual + (sums - usual) * (t + 1) / 2, toward) for t in points)
        return self.shapley(table, np.average(list(slopes), axis=0, weights=weights))

    def _slopes(self, sums: Array, toward: Array) -> Array:
        """The derivative of the answer by each output."""
        found = self.answers(sums)
        if found.probabilities is None:
            return found.values[:, None] if self.link == "log" else np.ones(sums.shape)
        scored = self.present[-len(self.start) :]
        own = found.probabilities[np.arange(len(sums)), toward, None]
        return np.asarray(own * ((scored == toward[:, None]) - found.probabilities[:, scored]))

    def describe(self) -> descriptions.Description:
        parts: descriptions.Description = {
            "settings": descriptions.facts("The boosting", self.settings),
            "importance": self.importance(),
        }
        if losses := self.held_out_losses:
            series, best = (
                {"held-out rows": list(losses.values())},
                min(losses, key=losses.__getitem__),
            )
            parts["loss"] = descriptions.curve(
                "Held-out loss by round", "round", "loss", series, list(losses), best
            )
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.numbers("start", self.trees.output_count)
        checks.require((self.link == "logit") == bool(self.labels), "link")
