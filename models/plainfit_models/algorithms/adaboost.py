"""AdaBoost (Freund and Schapire, 1997), and SAMME (Zhu et al., 2009) for many classes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.constant import Constant
from plainfit_models.core.explanations import Explanation, Vote
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES, Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.solvers import over_classes
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision_tree import FlatTrees
from plainfit_models.trees.induction import SplitRules, TreeGrower


@dataclass(frozen=True)
class AdaBoost(Learner):
    """A weighted vote of small trees, each fitted to the rows that the earlier ones got wrong.

    With K classes and ε a tree's error under the weights D, α = ½ ln((1 − ε)/ε) + ½ ln(K − 1).
    D is multiplied by e^α where the tree is wrong and e^−α where it is right, and divided by Z.
    Under the logistic loss, D follows the loss's derivative and α comes from a line search.
    """

    name = "adaboost"
    tasks = ("classification",)
    column_types = (*NUMBER_TYPES, "categorical")

    rounds: int = param(100, minimum=1, maximum=10_000, help="Trees to fit.", tune=(100, 300))
    max_depth: int | None = param(
        None,
        minimum=1,
        maximum=30,
        help="Depth of each tree. By default 1 for two classes, and deeper for more.",
        tune=(3, 5),
    )
    loss: Literal["exponential", "logistic"] = param(
        "exponential", help="The loss to descend.", tune=("exponential", "logistic")
    )
    criterion: Literal["gini", "error"] = param("gini", help="What each tree's splits lower.")

    def seconds(self, schema: Schema, rows: int) -> float:
        depth = self._depth(len(schema.classes))
        return self.rounds * (1e-4 * 2.0**depth + 5e-9 * rows * len(schema.features) * depth)

    def _depth(self, classes: int) -> int:
        return self.max_depth or (1 if classes <= 2 else math.ceil(math.log2(classes)) + 1)

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._boost, table, run, "thresholds")

    def _boost(self, table: Table, run: Run) -> Model:
        present = table.class_totals() > 0
        classes = int(present.sum())
        if classes < 2:
            return Constant.fit(table, run)
        grower = TreeGrower(table, SplitRules("own", self._depth(classes), measure=self.criterion))
        prior = table.row_weights / table.row_weights.sum()
        distribution, rows, bound = prior, np.arange(len(table)), 1.0
        votes = np.zeros((len(table), len(present)))
        leads, mistaken = np.zeros(len(table)), np.ones(len(table), dtype=bool)
        firsts, beliefs = rows * len(present), _beliefs(votes, present)
        trees, alphas, curve, answers = [], list[float](), [], np.empty_like(rows)
        for _ in run.steps(self.rounds, "round"):
            tree = grower.grow(distribution, run.aside(), answers)
            wrong = answers != table.y
            epsilon = float(distribution @ wrong)
            if epsilon >= 1 - 1 / classes - 1e-12:
                break
            alpha = 0.5 * math.log((1 - epsilon) / max(epsilon, 1e-10) * (classes - 1))
            if epsilon == 0:
                alpha += sum(alphas)
            elif self.loss == "logistic":
                alpha = _line_search(beliefs[rows, answers], ~wrong, prior)
            trees.append(tree)
            alphas.append(alpha)
            places = firsts + answers
            votes.ravel()[places] = raised = votes.ravel()[places] + alpha
            mistaken ^= (raised > leads) & (mistaken ^ wrong)  # Where this answer takes the lead.
            leads = np.maximum(leads, raised)
            z = epsilon * math.exp(min(alpha, 700)) + (1 - epsilon) * math.exp(-alpha)
            bound = min(bound * z, 1e100)
            curve.append((float(prior @ mistaken), bound))
            run.trace(
                epsilon=epsilon,
                alpha=alpha,
                z=z,
                training_error=curve[-1][0],
                bound=bound if classes == 2 and self.loss == "exponential" else None,
                **({"distribution": distribution.tolist()} if run.full_trace else {}),
            )
            if epsilon == 0:
                break
            if self.loss == "logistic":
                beliefs = _beliefs(votes, present)
                distribution = prior * (1 - beliefs[rows, table.y])
            else:
                distribution = distribution * np.exp([-alpha, alpha]).take(wrong)
            distribution = np.maximum(distribution / (distribution.sum() or 1), 1e-100)
        if not trees:
            return Constant.fit(table, run)
        bounded = classes == 2 and self.loss == "exponential"
        sharpness = 2 / (classes - 1) if self.loss == "exponential" else 1.0
        forest, history = FlatTrees.of(table.schema, trees), np.array(curve).T[: 1 + bounded]
        return AdaBoostModel(table.schema, forest, np.array(alphas), present, sharpness, history)


def _beliefs(votes: Array, present: Array) -> Array:
    return over_classes(votes[:, present], np.flatnonzero(present), len(present))


def _line_search(backed: Array, right: Array, prior: Array) -> float:
    """The α at which the logistic loss stops falling, given the belief in each answer so far."""
    from scipy.optimize import brentq

    doubted, deserved = 1 - backed, prior @ right

    def slope(alpha: float) -> float:
        return float(prior @ (backed / (backed + doubted * math.exp(-alpha))) - deserved)

    if slope(0) >= 0 or slope(30) <= 0:
        return 1e-10 if slope(0) >= 0 else 30.0
    return float(brentq(slope, 0, 30))


@dataclass(frozen=True, eq=False)
class AdaBoostModel(Model, kind="committee"):
    """The probabilities are the softmax of `sharpness` times each class's votes."""

    forest: FlatTrees
    alphas: Array
    present: Array
    sharpness: float
    history: Array

    @cached_property
    def _by_column(self) -> list[tuple[Column, Array, Array]]:
        """Stumps on one column add up to one table: votes for each level, or between its cuts."""
        forest, tables = self.forest, []
        if not np.array_equal(np.flatnonzero(forest.branches), forest.roots):
            return []
        for j in np.unique(forest.columns[forest.roots]).tolist():
            column, roots = self.schema.features[j], np.flatnonzero(forest.columns == j)
            cuts = np.append(np.unique(forest.thresholds[roots]), [np.inf, np.nan])
            cells = cuts if column.is_number else np.arange(len(column.levels) + 1)
            votes = np.zeros((len(cells), len(self.labels)))
            for root in roots:
                leaves = forest.firsts[root] + forest.routes_for(np.full(len(cells), root), cells)
                votes[np.arange(len(cells)), forest.winners[leaves]] += self.alphas[root]
            tables.append((column, cuts, votes))
        return tables

    def _votes(self, table: Table) -> Array:
        if not self._by_column:
            return self._walked(table)
        first, *rest = (
            votes.take(cuts.searchsorted(table[c.name]) if c.is_number else table[c.name], axis=0)
            for c, cuts, votes in self._by_column
        )
        return sum(rest, first)

    def _walked(self, table: Table) -> Array:
        forest, classes = self.forest, len(self.labels)
        cells, step = table.numbers(self.schema.features), max(2**16 // len(self.alphas), 1)
        votes = np.zeros((len(table), classes))
        for start in range(0, len(table), step):
            part = votes[start : start + step]
            for rows, nodes, _ in forest.ends(cells[start : start + step]):
                places = rows * classes + forest.winners[nodes]
                alphas = self.alphas[forest.trees[nodes]]
                part += np.bincount(places, alphas, part.size).reshape(part.shape)
        return votes

    def predict(self, table: Table) -> Predictions:
        scores = np.where(self.present, self.sharpness * self._votes(table), -np.inf)
        return Predictions.from_log_scores(scores)

    def explain(self, table: Table) -> list[Explanation]:
        forest, explanations = self.forest, list[Explanation]()
        weightiest = np.argsort(-self.alphas, kind="stable")[:10].tolist()
        for cells, totals in zip(
            table.numbers(self.schema.features), self._votes(table), strict=True
        ):
            votes = []
            for tree in weightiest:
                turns, leaf = forest.path(tree, cells)
                voter = f"round {tree + 1}: {', '.join(turn['branch'] for turn in turns)}"
                answer = self.labels[forest.winners[leaf]]
                votes.append(Vote(voter=voter, vote=answer, weight=float(self.alphas[tree])))
            explanations.append(
                {
                    "kind": "votes",
                    "totals": forest.named_counts(totals),
                    "unanimous": int(np.count_nonzero(totals)) == 1,
                    "votes": votes,
                }
            )
        return explanations

    def describe(self) -> descriptions.Description:
        forest, features = self.forest, self.schema.features
        inner = np.flatnonzero(forest.branches)
        earned = self.alphas[forest.trees[inner]] * forest.gains[inner, 0] * forest.totals[inner]
        shares = np.bincount(forest.columns[inner], earned, len(features)) / (earned.sum() or 1)
        ranked = [[features[j].name, float(shares[j])] for j in np.argsort(-shares, kind="stable")]
        series = dict(zip(("training error", "bound ∏Z"), self.history.tolist(), strict=False))
        return {
            "columns": descriptions.listing(
                "Each column's share of the gain", ["column", "share"], ranked
            ),
            "error": descriptions.curve("Training error", "round", "error", series),
            "first_tree": forest.describe(0, f"The first of {len(self.alphas)} trees"),
        }
