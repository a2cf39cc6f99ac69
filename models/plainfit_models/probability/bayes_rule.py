"""Models that answer by Bayes' rule, from priors and a product of factors."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.explanations import Explanation, weightiest_words
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.words import Vocabulary
from plainfit_models.probability.factors import (
    BagOfWordsFactor,
    CategoricalFactor,
    Factor,
    GaussianFactor,
    Memberships,
    check_groups,
)


def fit_factor(column: Column, cells: Array, members: Memberships, m: float | None) -> Factor:
    if column.is_number:
        return GaussianFactor.fit(column, cells, members)
    if column.type == "categorical":
        return CategoricalFactor.fit(column, cells, members, m)
    vocabulary = Vocabulary.fit(cells)
    return BagOfWordsFactor.fit(column, vocabulary, vocabulary.count(cells), members, m)


def log_priors(priors: Array) -> Array:
    """The log of each prior. It is −∞ for 0, so that a group with no rows is never the answer."""
    return np.log(priors, out=np.full(priors.shape, -np.inf), where=priors > 0)


@dataclass(frozen=True, eq=False)
class NaiveBayesModel(Model, kind="product"):
    """P(group | row) ∝ P(group) ∏ P(value | group)."""

    priors: Array
    factors: tuple[Factor, ...]

    def log_joint(self, table: Table) -> Array:
        scores = np.tile(log_priors(self.priors), (len(table), 1))
        for factor in self.factors:
            scores += factor.log_likelihoods(table[factor.column.name])
        return scores

    def predict(self, table: Table) -> Predictions:
        return Predictions.from_log_scores(self.log_joint(table))

    def explain(self, table: Table) -> list[Explanation]:
        """Each column's log odds for the answer against the runner-up."""
        answers, rows = self.predict(table).values, np.arange(len(table))
        others = self.log_joint(table)
        others[rows, answers] = -np.inf
        rivals = np.where(np.isfinite(others.max(axis=1)), others.argmax(axis=1), answers)
        logs = [factor.log_likelihoods(table[factor.column.name]) for factor in self.factors]
        amounts = np.column_stack([each[rows, answers] - each[rows, rivals] for each in logs])
        bags = {f.column.name: f for f in self.factors if isinstance(f, BagOfWordsFactor)}
        explanations = list[Explanation]()
        for row, (answer, rival) in enumerate(zip(answers, rivals, strict=True)):
            shown = self.contributions(table, row, amounts[row], "log odds", answer)
            shown["against"] = self.labels[rival]
            shown["base"] = float(np.log(self.priors[answer]) - np.log(self.priors[rival]))
            for item in shown["contributions"]:
                if bag := bags.get(item["column"]):
                    found = bag.vocabulary.count(table[item["column"]][row : row + 1])
                    odds = bag.logs[found.words, answer] - bag.logs[found.words, rival]
                    words = [bag.vocabulary.words[word] for word in found.words]
                    item["words"] = weightiest_words(words, (odds * found.counts).tolist())
            explanations.append(shown)
        return explanations

    def describe(self) -> descriptions.Description:
        priors = dict(zip(map(to_text, self.labels), self.priors.tolist(), strict=True))
        shown = self.factors[: descriptions.LONGEST]
        tables = {f"column:{f.column.name}": f.describe(self.labels) for f in shown}
        return {"priors": descriptions.facts("Prior probabilities", priors), **tables}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        check_groups(self.factors, len(checks.non_negative("priors", len(self.labels))), checks)
