"""Scores that are linear in the design matrix, and how to show them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core.descriptions import LONGEST, Coefficients, cut
from plainfit_models.core.explanations import Contributions, weightiest_words
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse


@dataclass(frozen=True, eq=False)
class LinearPredictor(Stored, kind="linear"):
    """`weights` is (terms, outputs). `deviations` says how much each term varied in training."""

    design: DesignMatrix
    weights: Array
    intercepts: Array
    deviations: Array

    @classmethod
    def of(
        cls, design: DesignMatrix, matrix: Array | Sparse, weights: Array, intercepts: Array
    ) -> Self:
        sample = matrix[:: max(matrix.shape[0] // 20_000, 1)]
        variances = (sample * sample).mean(axis=0) - sample.mean(axis=0) ** 2
        return cls(design, weights, intercepts, np.sqrt(np.maximum(variances, 0)))

    @cached_property
    def _terms(self) -> list[str]:
        return self.design.terms()

    def scores(self, table: Table) -> Array:
        return np.asarray(self.design.times(table, self.weights) + self.intercepts)

    def amounts(self, row: Table, mix: Array) -> tuple[Array, Array]:
        """For one row, what each feature and each term adds to the outputs, mixed by `mix`."""
        terms = self.design.dense(row)[0] * (self.weights @ mix)
        totals = {name: terms[span].sum() for name, span in self.design.spans.items()}
        for cycle, span in self.design.cycle_spans:
            totals[cycle.column.name] += terms[span].sum()
        return np.array([totals[column.name] for column in self.design.schema.features]), terms

    def annotate(self, shown: Contributions, terms: Array, mix: Array) -> Contributions:
        """Add the base, a text's weightiest words and a date's parts to an explanation."""
        shown["base"] = float(self.intercepts @ mix)
        for item in shown["contributions"]:
            if vocabulary := self.design.vocabularies.get(item["column"]):
                amounts = terms[self.design.spans[item["column"]]]
                found = np.flatnonzero(amounts)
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
