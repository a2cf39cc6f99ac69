"""Scores that are linear in the design matrix, and how to show them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import LONGEST, Coefficients, cut
from plainfit_models.core.explanations import Contributions, weightiest_words
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse


@dataclass(frozen=True, eq=False)
class LinearPredictor(Stored, kind="linear"):
    """`weights` is (terms, outputs). `deviations` says how much each term varied in training.

    The terms' `means` are the typical row, which explanations are measured against. Release 1.0
    did not store them.
    """

    design: DesignMatrix
    weights: Array
    intercepts: Array
    deviations: Array
    means: Array | None = None

    @classmethod
    def of(
        cls, design: DesignMatrix, matrix: Array | Sparse, weights: Array, intercepts: Array
    ) -> Self:
        sample = matrix[:: max(matrix.shape[0] // 20_000, 1)]
        count = sample.shape[0]
        means = np.ones(count) @ sample / count
        variances = np.ones(count) @ sample**2 / count - means**2
        return cls(design, weights, intercepts, np.sqrt(np.maximum(variances, 0)), means)

    def completed_from(self, sample: Table) -> Self:
        if self.means is not None:
            return self
        design = self.design
        means = np.asarray(design.encode(sample).mean(axis=0))
        means[: len(design.means)] = (design.means - design.shifts) / design.spreads
        return replace(self, means=means)

    @cached_property
    def _typical(self) -> Array:
        return np.zeros(len(self.weights)) if self.means is None else self.means

    @cached_property
    def _terms_of(self) -> dict[str, Array]:
        """The places of each feature's terms, with its cycles'."""
        indices = np.arange(len(self.weights))
        found = {c.name: indices[self.design.spans[c.name]] for c in self.design.schema.features}
        for cycle, span in self.design.cycle_spans:
            found[cycle.column.name] = np.append(found[cycle.column.name], indices[span])
        return found

    @cached_property
    def _terms(self) -> list[str]:
        return self.design.terms()

    def scores(self, table: Table) -> Array:
        return np.asarray(self.design.times(table, self.weights) + self.intercepts)

    def attribute(self, table: Table, answer: Callable[[Array], Array]) -> Attribution:
        """Shapley values of `answer(scores)` from two orders, starting from the typical row."""
        matrix, weights = self.design.encode(table), self.weights
        moves = {
            name: matrix[:, terms] @ weights[terms] - self._typical[terms] @ weights[terms]
            for name, terms in self._terms_of.items()
        }
        start = np.tile(self.intercepts + self._typical @ weights, (len(table), 1))
        amounts = {name: np.zeros(len(table)) for name in moves}
        for order in (list(moves), list(moves)[::-1]):
            scores, before = start, answer(start)
            for name in order:
                scores = scores + moves[name]
                after = answer(scores)
                amounts[name] += (after - before) / 2
                before = after
        return Attribution(amounts)

    def amounts(self, row: Table, mix: Array) -> tuple[Array, Array]:
        """What each feature and each term of one row adds to the typical row's mix of outputs."""
        terms = (self.design.dense(row)[0] - self._typical) * (self.weights @ mix)
        return np.array([terms[indices].sum() for indices in self._terms_of.values()]), terms

    def annotate(self, shown: Contributions, row: Table, terms: Array, mix: Array) -> Contributions:
        """Add the base, a text's weightiest words and a date's parts to an explanation."""
        shown["base"] = float((self.intercepts + self._typical @ self.weights) @ mix)
        for item in shown["contributions"]:
            if vocabulary := self.design.vocabularies.get(item["column"]):
                amounts = terms[self.design.spans[item["column"]]]
                found = np.sort(vocabulary.count(row[item["column"]]).words)
                words = [vocabulary.words[word] for word in found]
                item["words"] = weightiest_words(words, amounts[found].tolist())
        items = {item["column"]: item for item in shown["contributions"]}
        for cycle, span in self.design.cycle_spans:
            name = cycle.column.name
            trend = float(terms[self.design.spans[name]].sum())
            parts = items[name].setdefault("parts", {"trend": trend})
            parts[cycle.part] = parts.get(cycle.part, 0.0) + float(terms[span].sum())
        return shown

    def describe(self, title: str, outputs: list[str], odds: bool = False) -> Coefficients:
        """The coefficients for the data's own units."""
        design, weights = self.design, self.weights.copy()
        numbers = len(design.means)
        weights[:numbers] /= design.spreads[:, None]
        importances = np.abs(self.weights).max(axis=1) * self.deviations
        shown = np.sort(np.argsort(-importances, kind="stable")[:LONGEST])
        part = Coefficients(
            kind="coefficients",
            title=cut(title, len(weights)),
            outputs=outputs,
            terms=[self._terms[term] for term in shown],
            values=weights[shown].T.tolist(),
            intercepts=(self.intercepts - design.shifts @ weights[:numbers]).tolist(),
            importances=importances[shown].tolist(),
        )
        if odds:
            part["odds_ratios"] = [
                [float(np.exp(value)) if value < 700 else None for value in output]
                for output in part["values"]
            ]
        return part

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        outputs = len(checks.numbers("intercepts", ANY_LENGTH))
        checks.numbers("weights", self.design.width, outputs)
        checks.of_type("deviations", np.float64, self.design.width)
        if self.means is not None:
            checks.numbers("means", self.design.width)
