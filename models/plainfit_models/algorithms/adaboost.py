"""AdaBoost (Freund and Schapire, 1997), and SAMME (Zhu et al., 2009) for many classes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.constant import Constant
from plainfit_models.core.explanations import Explanation, Vote
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision.candidates import highest_gain
from plainfit_models.trees.decision.growth_trace import rules_text
from plainfit_models.trees.decision.induction import SplitRules, TreeGrower
from plainfit_models.trees.decision.tree import FlatTrees
from plainfit_models.trees.decision.weighted_vote import RunningVote, VoteCounter

_TRACED_LEAVES = 8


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
        "exponential", help="The loss that is minimised.", tune=("exponential", "logistic")
    )
    criterion: Literal["gini", "error"] = param("gini", help="The impurity that each split lowers.")

    def seconds(self, schema: Schema, rows: int) -> float:
        depth = self._depth(len(schema.classes))
        return self.rounds * depth * (3e-4 + 5e-9 * rows * len(schema.features))

    def _depth(self, classes: int) -> int:
        return self.max_depth or (1 if classes <= 2 else math.ceil(math.log2(classes)) + 1)

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._boost, table, run, "thresholds")

    def _boost(self, table: Table, run: Run) -> Model:
        present = table.class_totals() > 0
        classes = int(present.sum())
        if classes < 2:
            return Constant.fit(table, run)
        rules = SplitRules("own", self._depth(classes), highest_gain, measure=self.criterion)
        grower, answers = TreeGrower(table, rules), np.empty(len(table), dtype=np.int64)
        prior = table.row_weights / table.row_weights.sum()
        vote, levels, alphas = RunningVote(table, present), [], list[float]()
        curve = _ErrorCurve(run, has_bound=classes == 2 and self.loss == "exponential")

        distribution = prior
        for _ in run.steps(self.rounds, "round"):
            tree = grower.grow(distribution, run.child(), answers=answers)
            wrong = answers != table.y
            epsilon = float(distribution @ wrong)
            if epsilon >= 1 - 1 / classes - 1e-12:  # No better than guessing.
                break
            if epsilon == 0:  # A perfect tree outvotes all the others.
                alpha = _alpha(epsilon, classes) + sum(alphas)
            elif self.loss == "exponential":
                alpha = _alpha(epsilon, classes)
            else:
                alpha = _line_search(vote.belief_in(answers), ~wrong, prior)
            levels += tree
            alphas.append(alpha)
            vote.add(answers, alpha)
            rules_of_tree = rules_text(
                FlatTrees.of(table.schema, tree), None if run.full_trace else _TRACED_LEAVES
            )
            curve.record(rules_of_tree, epsilon, alpha, float(prior @ vote.mistaken), distribution)
            if epsilon == 0:
                break
            if self.loss == "exponential":
                distribution = _normalised(distribution * np.exp([-alpha, alpha]).take(wrong))
            else:
                distribution = _normalised(prior * (1 - vote.belief_in(table.y)))

        if not alphas:
            return Constant.fit(table, run)
        return AdaBoostModel(
            table.schema,
            forest=FlatTrees.of(table.schema, levels),
            alphas=np.array(alphas),
            present=present,
            sharpness=2 / (classes - 1) if self.loss == "exponential" else 1.0,
            history=curve.series(),
        )


def _alpha(epsilon: float, classes: int) -> float:
    return 0.5 * math.log((1 - epsilon) / max(epsilon, 1e-10) * (classes - 1))


def _normalised(weights: Array) -> Array:
    """Divided by Z, their sum. No row's weight may vanish."""
    return np.asarray(np.maximum(weights / (weights.sum() or 1), 1e-100))


def _line_search(backed: Array, right: Array, prior: Array) -> float:
    """The α at which the logistic loss stops falling, given the belief in each answer so far."""
    from scipy.optimize import brentq

    doubted, deserved = 1 - backed, prior @ right

    def slope(alpha: float) -> float:
        return float(prior @ (backed / (backed + doubted * math.exp(-alpha))) - deserved)

    if slope(0) >= 0 or slope(30) <= 0:
        return 1e-10 if slope(0) >= 0 else 30.0
    return float(brentq(slope, 0, 30))


class _ErrorCurve:
    """The training error after each round, and ∏Z, which bounds it in two-class AdaBoost."""

    def __init__(self, run: Run, has_bound: bool) -> None:
        self.run, self.has_bound = run, has_bound
        self.errors, self.bounds = list[float](), list[float]()

    def record(
        self, tree: str, epsilon: float, alpha: float, error: float, distribution: Array
    ) -> None:
        z = epsilon * math.exp(min(alpha, 700)) + (1 - epsilon) * math.exp(-alpha)
        bound = min((self.bounds[-1] if self.bounds else 1.0) * z, 1e100)
        self.errors.append(error)
        self.bounds.append(bound)
        self.run.trace(
            tree=tree,
            epsilon=epsilon,
            alpha=alpha,
            z=z,
            training_error=error,
            bound=bound if self.has_bound else None,
            **({"distribution": distribution.tolist()} if self.run.full_trace else {}),
        )

    def series(self) -> Array:
        return np.array([self.errors, self.bounds] if self.has_bound else [self.errors])


@dataclass(frozen=True, eq=False)
class AdaBoostModel(Model, kind="committee"):
    """The probabilities are the softmax of `sharpness` times each class's votes."""

    forest: FlatTrees
    alphas: Array
    present: Array
    sharpness: float
    history: Array

    @cached_property
    def _counter(self) -> VoteCounter:
        return VoteCounter(self.forest, self.alphas)

    def predict(self, table: Table) -> Predictions:
        scores = np.where(self.present, self.sharpness * self._counter.count(table), -np.inf)
        return Predictions.from_log_scores(scores)

    def explain(self, table: Table) -> list[Explanation]:
        forest, explanations = self.forest, list[Explanation]()
        weightiest = np.argsort(-self.alphas, kind="stable")[:10].tolist()
        rows = table.numbers(self.schema.features)
        for cells, totals in zip(rows, self._counter.count(table), strict=True):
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

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.forest.schema.features == self.schema.features, "forest")
        checks.numbers("alphas", len(self.forest.roots))
        checks.of_type("present", np.bool_, len(self.labels))
