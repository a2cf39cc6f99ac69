"""Naive Bayes (Mitchell, sections 6.9 and 6.10)."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.splits import Splits, leaves_each_row_out
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.date_parts import (
    find_date_parts,
    fit_with_date_parts,
    with_parts,
)
from plainfit_models.probability import bayes_shortcuts
from plainfit_models.probability.bayes_rule import NaiveBayesModel, fit_factor
from plainfit_models.probability.discretization import mdl_cuts
from plainfit_models.probability.factors import (
    CategoricalFactor,
    Factor,
    Memberships,
)


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """Bayes' rule, with every column taken as independent given the class.

    The answer is argmax P(v) ∏ P(aᵢ | v). A category or a word has the m-estimate
    (n_c + m·p) / (n + m), and a number a Gaussian or the intervals of Fayyad and Irani's rule.
    """

    name = "naive_bayes"
    tasks = ("classification",)

    m: float | None = param(
        None,
        minimum=0,
        help="Smoothing, as a number of imagined rows. 0 is none; null adds one to each count.",
        tune=(None, 1),
    )
    numeric: Literal["gaussian", "discretize"] = param(
        "gaussian", help="How a number is modelled.", tune=("gaussian", "discretize")
    )

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._estimate, table, run, "categories")

    def _estimate(self, table: Table, run: Run) -> NaiveBayesModel:
        totals, members = table.class_totals(), Memberships.of_classes(table)
        priors = totals / totals.sum()
        factors = tuple(self._factor(c, table[c.name], members) for c in table.schema.features)
        model = NaiveBayesModel(table.schema, priors, factors)
        _trace(model, totals, run)
        return model

    def _factor(self, column: Column, cells: Array, members: Memberships) -> Factor:
        """P(a | v) for one column."""
        if column.is_number and self.numeric == "discretize":
            return CategoricalFactor.fit(column, cells, members, self.m, mdl_cuts(cells, members))
        return fit_factor(column, cells, members, self.m)

    def subset_predictor(
        self, train: Table, test: Table, run: Run
    ) -> Callable[[Collection[str]], Predictions]:
        if any(column.type == "date" for column in train.schema.features):
            return super().subset_predictor(train, test, run)  # Its parts depend on the subset.
        return bayes_shortcuts.subset_predictor(self._estimate(train, run.child()), test)

    def leaves_one_out_quickly(self, schema: Schema) -> bool:
        return self.numeric == "gaussian" or not schema.numbers

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        """Predict held-out rows. Leave-one-out subtracts each row from the counts.

        The few rows that rounding spoils are refitted. Which parts of a date to use is settled
        once, on all the rows.
        """
        if not leaves_each_row_out(splits, table) or not self.leaves_one_out_quickly(table.schema):
            return super().held_out(table, splits, run)
        table = with_parts(table, find_date_parts(table, "categories"))
        scores = bayes_shortcuts.leave_one_out_scores(table, self.m)
        for row in np.flatnonzero(np.isnan(scores).any(axis=1)):
            model = self._estimate(table.take(np.arange(len(table)) != row), run.child())
            scores[row] = model.log_joint(table.take(slice(row, row + 1)))[0]
        return Predictions.from_log_scores(scores)


def _trace(model: NaiveBayesModel, totals: Array, run: Run) -> None:
    classes = [to_text(label) for label in model.labels]
    run.trace(class_counts=dict(zip(classes, totals.tolist(), strict=True)))
    if run.full_trace:
        for factor in model.factors:
            estimates = dict(zip(classes, factor.working(), strict=True))
            run.trace(column=factor.column.name, estimates=estimates)
