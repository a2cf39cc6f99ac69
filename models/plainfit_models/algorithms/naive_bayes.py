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
from plainfit_models.core.schema import Column, Schema, spell
from plainfit_models.core.splits import Splits, leaves_each_row_out
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.date_parts import (
    find_date_parts,
    fit_with_date_parts,
    with_parts,
)
from plainfit_models.preprocessing.words import MOST_WORDS, Vocabulary
from plainfit_models.probability.bayes_rule import NaiveBayesModel, fit_factor, log_priors
from plainfit_models.probability.discretization import mdl_cuts
from plainfit_models.probability.factors import (
    CategoricalFactor,
    Factor,
    Memberships,
    gaussian_log_densities,
    gaussian_parameters,
    log,
    m_estimate,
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
        help="The m-estimate's equivalent sample size. 0 is none; null adds one to each count.",
        tune=(None, 1),
    )
    numeric: Literal["gaussian", "discretize"] = param(
        "gaussian", help="How a number is modelled.", tune=("gaussian", "discretize")
    )

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._estimate, table, run, "categories")

    def _estimate(self, table: Table, run: Run) -> NaiveBayesModel:
        members, totals = _members(table), table.class_totals()
        classes = [spell(label) for label in table.schema.classes]
        run.trace(class_counts=dict(zip(classes, totals.tolist(), strict=True)))
        factors = list[Factor]()
        for column in table.schema.features:
            cells = table[column.name]
            if column.is_number and self.numeric == "discretize":
                factor = CategoricalFactor.fit(
                    column, cells, members, self.m, mdl_cuts(cells, members)
                )
                factors.append(factor)
            else:
                factors.append(fit_factor(column, cells, members, self.m))
            if run.full_trace:
                estimates = dict(zip(classes, factors[-1].working(), strict=True))
                run.trace(column=column.name, estimates=estimates)
        return NaiveBayesModel(table.schema, totals / totals.sum(), tuple(factors))

    def subset_predictor(
        self, train: Table, test: Table, run: Run
    ) -> Callable[[Collection[str]], Predictions]:
        if any(column.type == "date" for column in train.schema.features):
            return super().subset_predictor(train, test, run)  # Its parts depend on the subset.
        model = self._estimate(train, run.aside())
        # With a class's figures side by side in memory, sums across a few classes are quick.
        logs = {
            f.column.name: np.asfortranarray(f.log_likelihoods(test[f.column.name]))
            for f in model.factors
        }
        priors = np.asfortranarray(np.tile(log_priors(model.priors), (len(test), 1)))
        return lambda names: Predictions.from_log_scores(
            sum((each for name, each in logs.items() if name in names), priors)
        )

    def leaves_one_out_quickly(self, schema: Schema) -> bool:
        return self.numeric == "gaussian" or not schema.numbers

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        """Leave one out by taking each row from the counts. Rounding spoils a few: refit those."""
        if not leaves_each_row_out(splits, table) or not self.leaves_one_out_quickly(table.schema):
            return super().held_out(table, splits, run)
        table = with_parts(table, find_date_parts(table, "categories"))
        # Transposed, as in `subset_predictor`, for quick sums across the classes.
        own = (np.eye(len(table.schema.classes)).take(table.y, axis=1) * table.row_weights).T
        scores = log_priors(np.maximum(table.class_totals() - own, 0))
        for column in table.schema.features:
            without = {"categorical": self._levels_without, "text": self._words_without}
            scores += without.get(column.type, _gaussians_without)(table, column, own)
        for row in np.flatnonzero(np.isnan(scores).any(axis=1)):
            model = self._estimate(table.take(np.arange(len(table)) != row), run.aside())
            scores[row] = model.log_joint(table.take(slice(row, row + 1)))[0]
        return Predictions.from_log_scores(scores)

    def _levels_without(self, table: Table, column: Column, own: Array) -> Array:
        codes, size = table[column.name], len(column.levels)
        counts = _members(table).tally(codes, size + 1)
        estimates = m_estimate(counts[codes] - own, counts[:size].sum(axis=0) - own, size, self.m)
        return np.where((codes < size)[:, None], log(estimates), 0)

    def _words_without(self, table: Table, column: Column, own: Array) -> Array:
        """A word that is in one text alone leaves the vocabulary with it."""
        vocabulary = Vocabulary.fit(table[column.name])
        if len(vocabulary) == MOST_WORDS:
            return np.full(own.shape, np.nan)
        rows, words, times = vocabulary.count(table[column.name])
        counts = _members(table).take(rows).tally(words, len(vocabulary), times)
        shared = np.bincount(words)[words] > 1
        sizes = len(vocabulary) - np.bincount(rows[~shared], minlength=len(table))
        totals = counts.sum(axis=0) - own * np.bincount(rows, times, len(table))[:, None]
        left = counts[words] - own[rows] * times[:, None]
        logs = log(m_estimate(left, totals[rows], sizes[rows, None], self.m))
        return Memberships(own.shape[1], logs * (times * shared)[:, None]).tally(rows, len(table))


def _members(table: Table) -> Memberships:
    return Memberships(len(table.schema.classes), table.row_weights, table.y.astype(np.intp))


def _gaussians_without(table: Table, column: Column, own: Array) -> Array:
    """NaN for a row that holds nearly all of its class's weight or variance."""
    cells = table[column.name]
    totals, means, squares = _members(table).moments(cells)
    known = ~np.isnan(cells)
    own, gaps = own * known[:, None], np.where(known, cells - means[:, None], 0).T
    left = totals - own
    shift = own * gaps / np.maximum(left, 1e-9)
    remaining = squares - shift * gaps * totals
    spoilt = ((own > 0) & ((left < 1e-3 * totals) | (remaining < 1e-3 * squares))).any(axis=1)
    logs = gaussian_log_densities(
        cells, *gaussian_parameters(left, means - shift, np.maximum(remaining, 0))
    )
    return np.where(spoilt[:, None], np.nan, logs)
