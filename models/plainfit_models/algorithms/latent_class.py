"""Latent class analysis: Naive Bayes whose class is hidden."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.mixtures import Mixture, choose_by_bic, normalised
from plainfit_models.clustering.numbering import cluster_order
from plainfit_models.core import descriptions
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.probability import initial_values
from plainfit_models.probability.bayes_rule import NaiveBayesModel
from plainfit_models.probability.em import EMLearner, EMRun, EMSteps
from plainfit_models.probability.emissions import Emissions
from plainfit_models.probability.factors import Factor, GaussianFactor, Memberships, log


class Parameters(NamedTuple):
    weights: Array
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class LatentClass(EMLearner):
    """Soft clusters of mixed rows, within which the columns are independent, fitted by EM.

    P(row) = Σ π_c ∏ P(aᵢ | c), with a table for a category, a Gaussian for a number and a bag of
    words for a text.
    """

    name = "latent_class"
    tasks = ("clustering",)

    k: clusters.Count = param(
        3, minimum=1, maximum=200, help='The number of clusters. "auto" chooses it by BIC.'
    )
    smoothing: float = param(0.01, minimum=0, help="Added to each count of a category.")
    init: dict[str, Any] | None = param(
        None,
        help='Starting "weights", which set k, and "columns": for each, a list of {value: '
        'probability} or of {"mean", "variance"}. There are then no restarts.',
    )
    fixed: tuple[Literal["weights", "columns"], ...] = param(
        (), help="The parts of init that EM leaves alone."
    )

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        initial_values.check_parts(self.init, self.fixed, ("weights", "columns"))
        if self.init:
            self.given(schema)
        else:
            clusters.check_count(self.k, rows)

    def given(self, schema: Schema) -> tuple[Array, dict[str, Factor]]:
        init = self.init or {}
        k = len(initial_values.listed(init.get("weights"), '"weights"'))
        factors = initial_values.factors(init.get("columns", {}), schema.features, k, '"columns"')
        return initial_values.probabilities(init["weights"], (k,), '"weights"'), factors

    def fit(self, table: Table, run: Run) -> "LatentClassModel":
        emissions, choice = Emissions(table, self.smoothing), None

        def run_em(k: int, run: Run) -> tuple[LatentClassSteps, EMRun[Parameters], int]:
            method = LatentClassSteps(self, emissions, k)
            best = self.run_em(method, bool(self.init), run)
            return method, best, k - 1 + sum(f.free_parameters for f in best.iterates[-1].factors)

        k = len(self.init["weights"]) if self.init else self.k
        if k == "auto":
            k, choice = choose_by_bic(run_em, len(table), run.part(0, 0.9))
        method, best, parameters = run_em(k, run.part(0.9 if choice else 0, 1))
        labels = method.expect(best.iterates[-1])[1].argmax(axis=1)
        order = np.arange(k) if self.init else cluster_order(labels, k, table, run)
        best.iterates = [
            Parameters(weights[order], tuple(factor.reordered(order) for factor in factors))
            for weights, factors in best.iterates
        ]
        best.trace(method, run)
        labels = order.argsort()[labels].astype(np.int32)
        hidden = Schema(
            table.schema.features, "classification", Column("", "categorical", (*range(k),))
        )
        found = labels, clusters.summarise(table, labels, k), best.history, choice, parameters
        return LatentClassModel(table.schema, *found, NaiveBayesModel(hidden, *best.iterates[-1]))


class LatentClassSteps(EMSteps[Parameters]):
    def __init__(self, learner: LatentClass, emissions: Emissions, k: int) -> None:
        self.learner, self.emissions, self.k = learner, emissions, k
        self.shares = emissions.table.row_weights
        self.weight = float(self.shares.sum())
        uniform = np.ones(k) / k, dict[str, Factor]()
        self.given = learner.given(emissions.table.schema) if learner.init else uniform

    def start(self, restart: int, run: Run) -> Parameters:
        members = self.emissions.random_members(self.k, run.rng)
        return Parameters(self.given[0], self.emissions.fit(members, self.given[1]))

    def expect(self, current: Parameters) -> tuple[float, Array]:
        responsibilities, logs = normalised(
            self.emissions.logs(current.factors) + log(current.weights)
        )
        return float(self.shares @ logs), responsibilities

    def maximise(self, current: Parameters, expected: Array) -> Parameters:
        members, fixed = Memberships(self.k, expected * self.shares[:, None]), self.learner.fixed
        weights = (
            current.weights if "weights" in fixed else members.weights.sum(axis=0) / self.weight
        )
        return Parameters(
            weights, self.emissions.fit(members, self.given[1] if "columns" in fixed else {})
        )

    def working(self, current: Parameters) -> dict[str, Any]:
        return {
            "weights": current.weights.tolist(),
            "columns": {factor.column.name: factor.working() for factor in current.factors},
            "responsibilities": self.expect(current)[1].tolist(),
        }


@dataclass(frozen=True, eq=False)
class LatentClassModel(Mixture, kind="latent_classes"):
    product: NaiveBayesModel

    def log_joint(self, table: Table) -> Array:
        return self.product.log_joint(table)

    def explain(self, table: Table) -> list[Explanation]:
        return self.product.explain(table)

    def component_means(self) -> list[dict[str, Value | None]]:
        gaussians = [each for each in self.product.factors if isinstance(each, GaussianFactor)]
        return [
            {each.column.name: each.column.show(each.means[component]) for each in gaussians}
            for component in range(len(self.summary))
        ]

    def describe(self) -> descriptions.Description:
        centres = clusters.centres_part(self.clusters()["clusters"])
        return {"centres": centres, **self.shared_parts(), **self.product.describe()}
