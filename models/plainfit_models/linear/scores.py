"""Scores that are linear in the design matrix, and how to show them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.descriptions import LONGEST, Coefficients, Estimate, Measure, cut
from plainfit_models.core.explanations import Contributions, Explanation, weightiest_words
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.coding import ReferenceCoding
from plainfit_models.linear.estimates import Uncertainty, blank_estimates, ratio_of, with_figures
from plainfit_models.preprocessing.design_matrix import DesignMatrix, Sparse


@dataclass(frozen=True, eq=False)
class LinearPredictor(Stored, kind="linear"):
    """`weights` is (terms, outputs). `deviations` says how much each term varied in training.

    The terms' `means` are the typical row, which explanations are measured against. Without them it
    is a row of zeros.
    """

    design: DesignMatrix
    weights: Array
    intercepts: Array
    deviations: Array
    means: Array | None = None
    uncertainty: Uncertainty | None = None

    @classmethod
    def of(
        cls,
        design: DesignMatrix,
        matrix: Array | Sparse,
        weights: Array,
        intercepts: Array,
        row_weights: Array,
    ) -> Self:
        means = row_weights @ matrix / row_weights.sum()
        rows = slice(None, None, max(len(row_weights) // 20_000, 1))
        sample, shares = matrix[rows], row_weights[rows] / row_weights[rows].sum()
        variances = shares @ sample**2 - (shares @ sample) ** 2
        return cls(design, weights, intercepts, np.sqrt(np.maximum(variances, 0)), means)

    @cached_property
    def _typical(self) -> Array:
        return np.zeros(len(self.weights)) if self.means is None else self.means

    @cached_property
    def _terms_of(self) -> dict[str, Array]:
        """The indices of each feature's terms, with its cycles'."""
        indices = np.arange(len(self.weights))
        found = {c.name: indices[self.design.spans[c.name]] for c in self.design.schema.features}
        for cycle, span in self.design.cycle_spans:
            found[cycle.column.name] = np.append(found[cycle.column.name], indices[span])
        return found

    @cached_property
    def _coding(self) -> ReferenceCoding:
        return ReferenceCoding(self.design, self._typical)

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

    def explain_score(self, model: Model, table: Table, unit: str) -> list[Explanation]:
        """Each column's contribution to the score of a `model` that has one output."""
        explanations, whole = list[Explanation](), np.ones(1)
        for row in range(len(table)):
            alone = table.take(slice(row, row + 1))
            amounts, terms = self.amounts(alone, whole)
            shown = model.contributions(table, row, amounts, unit, 0)
            explanations.append(self.annotate(shown, alone, terms, whole))
        return explanations

    def describe(
        self, title: str, outputs: list[str], measure: Measure | None = None
    ) -> Coefficients:
        """The coefficients in the data's own units, with each level against its reference.

        With a `measure` of the effects they are also listed as estimates.
        """
        coding, numbers = self._coding, len(self.design.means)
        effects, intercepts = coding.from_design(self.weights, self.intercepts)
        missing = np.array([coding.missing_share(factor) for factor in coding.factors])
        deviations = np.append(self.deviations, np.sqrt(missing * (1 - missing)))
        importances = np.abs(effects).max(axis=1) * deviations
        effects[:numbers] /= self.design.spreads[:, None]
        terms = np.union1d(np.arange(self.design.width), coding.free_terms).astype(np.intp)
        shown = np.sort(terms[np.argsort(-importances[terms], kind="stable")[:LONGEST]])
        names = coding.term_names()
        part = Coefficients(
            kind="coefficients",
            title=cut(title, len(terms)),
            outputs=outputs,
            terms=[names[term] for term in shown],
            values=effects[shown].T.tolist(),
            intercepts=(intercepts - self.design.shifts @ effects[:numbers]).tolist(),
            importances=importances[shown].tolist(),
        )
        if measure is not None:
            part["measure"] = measure
            part["estimates"] = self._estimates(effects, shown, outputs, measure)
            part["notes"] = self._uncertainty.notes
        if measure == "odds ratio":
            part["odds_ratios"] = [[*map(ratio_of, output)] for output in part["values"]]
        return part

    @property
    def _uncertainty(self) -> Uncertainty:
        return self.uncertainty or Uncertainty(["Retrain with l2 = 0 to get standard errors."])

    def _estimates(
        self, effects: Array, shown: Array, outputs: list[str], measure: Measure
    ) -> list[Estimate]:
        """Column by column. Of several classes, each is measured against the first."""
        design, uncertainty, numbers = self.design, self._uncertainty, len(self.design.means)
        if len(outputs) > 1:
            effects = effects[:, 1:] - effects[:, :1]
        errors = np.full(effects.shape, np.nan)
        if uncertainty.standard_errors is not None:
            errors[:] = uncertainty.standard_errors
            errors[:numbers] /= design.spreads[:, None]
        blanks = blank_estimates(self._coding, self.deviations[:numbers] * design.spreads)
        estimates, listed = [], set(shown.tolist())
        for output in range(effects.shape[1]):
            for term in (term for term in blanks if term in listed):
                value, error = float(effects[term, output]), float(errors[term, output])
                estimate = with_figures(blanks[term], value, error, uncertainty.critical_value)
                if measure != "change":
                    estimate["ratio"] = ratio_of(value)
                if len(outputs) > 1:
                    estimate |= {"output": outputs[output + 1], "against": outputs[0]}
                estimates.append(estimate)
        return estimates

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        outputs = len(checks.numbers("intercepts", ANY_LENGTH))
        checks.numbers("weights", self.design.width, outputs)
        checks.of_type("deviations", np.float64, self.design.width)
        if self.means is not None:
            checks.numbers("means", self.design.width)
        if (errors := self._uncertainty.standard_errors) is not None:
            checks.require(errors.shape == (self._coding.width, max(outputs - 1, 1)), "uncertainty")
