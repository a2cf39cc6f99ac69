"""A mixture of coins or dice, by EM (Do and Batzoglou, 2008)."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.mixtures import Mixture, choose_by_bic, normalised
from plainfit_models.clustering.numbering import cluster_order
from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.probability import initial_values
from plainfit_models.probability.em import EMLearner, EMRun, EMSteps
from plainfit_models.probability.factors import log, m_estimate


class Parameters(NamedTuple):
    """`probabilities` is (components, outcomes)."""

    weights: Array
    probabilities: Array

    def log_joint(self, counts: Array) -> Array:
        return np.asarray(counts @ log(self.probabilities).T + log(self.weights))


def outcomes_of(schema: Schema) -> list[str]:
    """The names of the numeric columns, and the levels that the categories have between them."""
    levels = (to_text(level) for column in schema.categories for level in column.levels)
    return list(dict.fromkeys([*(column.name for column in schema.numbers), *levels]))


def outcome_counts(schema: Schema, table: Table) -> Array:
    """As (rows, outcomes). A missing value, or a count below zero, adds no draw."""
    indices = {outcome: index for index, outcome in enumerate(outcomes_of(schema))}
    counts = np.zeros((len(table), len(indices)))
    counts[:, : len(schema.numbers)] = np.fmax(table.numbers(schema.numbers), 0)
    for column in schema.categories:
        rows = np.flatnonzero(~table.missing(column))
        of_levels = np.array([indices[to_text(level)] for level in column.levels], dtype=np.intp)
        counts[rows, of_levels[table[column.name][rows]]] += 1
    return counts


@dataclass(frozen=True)
class MultinomialMixture(EMLearner):
    """Soft clusters of rows that are each a series of throws of one of k coins or dice, by EM.

    A numeric column counts an outcome, such as heads, and a category is one throw. With n_o a
    row's count of the outcome o, P(row) = Σ π_c ∏ θ_co^n_o.
    """

    name = "multinomial_mixture"
    tasks = ("clustering",)
    column_types = ("numeric", "categorical")

    k: clusters.Count = param(
        2, minimum=1, maximum=200, help='The number of clusters. "auto" chooses it by BIC.'
    )
    init: dict[str, Any] | None = param(
        None,
        help='Starting "probabilities", a list of {outcome: probability} that sets k, and '
        'optionally "weights". There are then no restarts.',
    )
    fixed: tuple[Literal["weights", "probabilities"], ...] = param(
        (), help="The parts of init that EM leaves alone."
    )

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        initial_values.check_parts(self.init, self.fixed, Parameters._fields)
        if self.init:
            self.given(outcomes_of(schema))
        else:
            clusters.check_count(self.k, rows)

    def memory(self, schema: Schema, rows: int) -> float:
        return 16.0 * rows * sum(len(column.levels) or 1 for column in schema.features)

    def given(self, outcomes: list[str]) -> Parameters:
        init, name = self.init or {}, '"probabilities"'
        coins = initial_values.listed(init.get("probabilities"), name)
        if not all(isinstance(coin, dict) and coin.keys() == set(outcomes) for coin in coins):
            raise initial_values.refusal(
                f"Each of {name} must give a probability for each outcome, which here are: "
                f"{', '.join(outcomes)[:200]}. The table needs a column for each outcome's "
                "count, or a column for each throw."
            )
        k, rows = len(coins), [[coin[outcome] for outcome in outcomes] for coin in coins]
        return Parameters(
            initial_values.probabilities(init.get("weights", [1 / k] * k), (k,), '"weights"'),
            initial_values.probabilities(rows, (k, len(outcomes)), name),
        )

    def fit(self, table: Table, run: Run) -> "MultinomialMixtureModel":
        for column in table.schema.numbers:
            if (table[column.name] < 0).any():
                detail = f'{self.name} reads "{column.name}" as counts, but some are below zero.'
                raise Refusal("unsuitable_algorithm", detail, "features")

        def run_em(k: int, run: Run) -> tuple[MultinomialSteps, EMRun[Parameters], int]:
            method = MultinomialSteps(self, table, k)
            return method, self.run_em(method, bool(self.init), run), k * len(method.outcomes) - 1

        k, choice = len(self.init["probabilities"]) if self.init else self.k, None
        if k == "auto":
            k, choice = choose_by_bic(run_em, len(table), run.part(0, 0.9))
        method, best, parameters = run_em(k, run.part(0.9 if choice else 0, 1))
        labels = best.iterates[-1].log_joint(method.counts).argmax(axis=1)
        order = np.arange(k) if self.init else cluster_order(labels, k, table, run)
        best.iterates = [Parameters(weights[order], each[order]) for weights, each in best.iterates]
        best.trace(method, run)
        labels = order.argsort()[labels].astype(np.int32)
        found = labels, clusters.summarise(table, labels, k), best.history, choice, parameters
        return MultinomialMixtureModel(table.schema, *found, *best.iterates[-1])


class MultinomialSteps(EMSteps[Parameters]):
    def __init__(self, learner: MultinomialMixture, table: Table, k: int) -> None:
        self.learner, self.k, self.outcomes = learner, k, outcomes_of(table.schema)
        self.counts, self.shares = outcome_counts(table.schema, table), table.row_weights
        self.weight = float(self.shares.sum())

    def start(self, restart: int, run: Run) -> Parameters:
        """From `init`, or else from the shares in a random row for each component."""
        if self.learner.init:
            return self.learner.given(self.outcomes)
        rows = run.rng.choice(len(self.counts), self.k, p=self.shares / self.weight)
        counts = self.counts[rows] + run.rng.uniform(0.5, 1.5, (self.k, len(self.outcomes)))
        return Parameters(np.full(self.k, 1 / self.k), counts / counts.sum(axis=1, keepdims=True))

    def expect(self, current: Parameters) -> tuple[float, Array]:
        responsibilities, logs = normalised(current.log_joint(self.counts))
        return float(self.shares @ logs), responsibilities

    def maximise(self, current: Parameters, expected: Array) -> Parameters:
        members = expected * self.shares[:, None]
        counts = members.T @ self.counts
        probabilities = m_estimate(counts, counts.sum(axis=1)[:, None], len(self.outcomes), 0)
        improved = Parameters(members.sum(axis=0) / self.weight, probabilities)
        return improved._replace(**{part: getattr(current, part) for part in self.learner.fixed})

    def working(self, current: Parameters) -> dict[str, Any]:
        def by_outcome(figures: Array) -> list[dict[str, float]]:
            return [dict(zip(self.outcomes, row, strict=True)) for row in figures.tolist()]

        _, responsibilities = self.expect(current)
        return {
            "weights": current.weights.tolist(),
            "probabilities": by_outcome(current.probabilities),
            "responsibilities": responsibilities.tolist(),
            "expected_counts": by_outcome(responsibilities.T * self.shares @ self.counts),
        }


@dataclass(frozen=True, eq=False)
class MultinomialMixtureModel(Mixture, kind="multinomial_mixture"):
    weights: Array
    probabilities: Array

    def log_joint(self, table: Table) -> Array:
        counts = outcome_counts(self.schema, table)
        return Parameters(self.weights, self.probabilities).log_joint(counts)

    def component_means(self) -> list[dict[str, Value | None]]:
        return [{} for _ in self.labels]

    def describe(self) -> descriptions.Description:
        title, outcomes = "The probability of each outcome", outcomes_of(self.schema)
        weights = dict(zip(map(to_text, self.labels), self.weights.tolist(), strict=True))
        return {
            "probabilities": descriptions.matrix(
                title, outcomes, self.labels, self.probabilities.T
            ),
            "weights": descriptions.facts("The weight of each cluster", weights),
            **self.shared_parts(),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.non_negative("weights", len(self.summary))
        checks.non_negative("probabilities", len(self.summary), len(outcomes_of(self.schema)))
