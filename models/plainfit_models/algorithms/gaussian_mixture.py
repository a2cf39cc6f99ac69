"""A mixture of Gaussians, by EM (Mitchell, section 6.12)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Literal, NamedTuple

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.mixtures import Mixture, choose_by_bic, normalised
from plainfit_models.clustering.numbering import cluster_order
from plainfit_models.core import descriptions
from plainfit_models.core.params import param
from plainfit_models.core.run import Map, Run
from plainfit_models.core.schema import NUMBER_TYPES, Schema, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.lloyd import Lloyd, kmeans_plus_plus
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.probability import initial_values
from plainfit_models.probability.em import EMLearner, EMRun, EMSteps
from plainfit_models.probability.factors import log
from plainfit_models.probability.gaussians import (
    Block,
    Gaussians,
    Shape,
    blocks,
    free_parameters,
    shaped,
)

_LEAST_VARIANCE = 1e-6


class Parameters(NamedTuple):
    """For standardised numbers. `floored` says that a variance was held up."""

    weights: Array
    gaussians: Gaussians
    floored: bool = False


@dataclass(frozen=True)
class GaussianMixture(EMLearner):
    """Soft clusters: rows drawn from k Gaussians, fitted by EM.

    The E step finds each component's responsibility r ∝ π·N(x; μ, Σ) for each row, and the M step
    makes π, μ and Σ the r-weighted share, mean and covariance. Missing numbers are marginalised.
    """

    name = "gaussian_mixture"
    tasks = ("clustering",)
    column_types = NUMBER_TYPES

    k: clusters.Count = param(
        3, minimum=1, maximum=200, help='The number of clusters. "auto" chooses it by BIC.'
    )
    covariance: Shape = param("full", help="The shape of the components.")
    init: dict[str, Any] | None = param(
        None,
        help='Starting "means", which set k, and optionally "weights" and "covariances" (matrices, '
        "lists of variances, or one variance each). There are then no restarts.",
    )
    fixed: tuple[Literal["weights", "means", "covariances"], ...] = param(
        (), help="The parts of init that EM leaves alone."
    )

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        initial_values.check_parts(self.init, self.fixed, ("weights", "means", "covariances"))
        if self.init:
            self.given(len(schema.features))
        else:
            clusters.check_count(self.k, rows)

    def memory(self, schema: Schema, rows: int) -> float:
        k, size = self.k if isinstance(self.k, int) else 10, len(schema.features)
        return 32.0 * rows * (size + k) + 48.0 * k * size**2

    def given(self, size: int) -> tuple[Array, Array, Array | None]:
        """The weights, means and any covariances of `init`."""
        init = self.init or {}
        k = len(initial_values.listed(init.get("means"), '"means"'))
        means = initial_values.numbers(init["means"], (k, size), '"means"')
        weights = initial_values.probabilities(init.get("weights", [1 / k] * k), (k,), '"weights"')
        if "covariances" not in init:
            return weights, means, None
        return weights, means, initial_values.covariances(init["covariances"], k, size)

    def fit(self, table: Table, run: Run) -> "GaussianMixtureModel":
        design, choice = DesignMatrix.fit(table, "standard"), None

        def run_em(k: int, run: Run) -> tuple[GaussianMixtureSteps, EMRun[Parameters], int]:
            method = GaussianMixtureSteps(self, design, table, k, run.map)
            parameters = k - 1 + free_parameters(k, len(design.means), self.covariance)
            return method, self.run_em(method, bool(self.init), run), parameters

        k = len(self.init["means"]) if self.init else self.k
        if k == "auto":
            k, choice = choose_by_bic(run_em, len(table), run.part(0, 0.9))
        method, best, parameters = run_em(k, run.part(0.9 if choice else 0, 1))
        labels = _log_joint(design, best.iterates[-1], table).argmax(axis=1)
        order = np.arange(k) if self.init else cluster_order(labels, k, table, run)
        best.iterates = [
            Parameters(
                weights[order], Gaussians(each.means[order], each.covariances[order]), floored
            )
            for weights, each, floored in best.iterates
        ]
        best.trace(method, run)
        weights, gaussians, floored = best.iterates[-1]
        if floored:
            detail = "A component collapsed onto a few values, or columns are collinear, so its"
            run.warn({"code": "regularised", "detail": f"{detail} variance was held above zero."})
        labels = order.argsort()[labels].astype(np.int32)
        found = labels, clusters.summarise(table, labels, k), best.history, choice, parameters
        return GaussianMixtureModel(table.schema, *found, design, weights, gaussians)


def _log_joint(design: DesignMatrix, current: Parameters, table: Table) -> Array:
    points = design.with_gaps(table)
    stretch = ~np.isnan(points) @ np.log(design.spreads)
    return np.asarray(
        current.gaussians.log_densities(points) + log(current.weights) - stretch[:, None]
    )


class GaussianMixtureSteps(EMSteps[Parameters]):
    def __init__(
        self, learner: GaussianMixture, design: DesignMatrix, table: Table, k: int, cores: Map
    ) -> None:
        self.learner, self.design, self.table, self.k = learner, design, table, k
        points, self.shares = design.with_gaps(table), table.row_weights
        self.blocks, self.weight = list(blocks(points)), float(self.shares.sum())
        self.map = cores if len(table) > 20_000 else map
        self.stretch = float(self.shares @ ~np.isnan(points) @ np.log(design.spreads))

    def start(self, restart: int, run: Run) -> Parameters:
        """From `init`, or else round Gaussians about the centres of a short run of k-means."""
        design, spheres = self.design, np.tile(np.eye(len(self.design.means)), (self.k, 1, 1))
        if self.learner.init:
            weights, means, given = self.learner.given(len(design.means))
            covariances = (
                spheres if given is None else given / np.outer(design.spreads, design.spreads)
            )
            return Parameters(
                weights, Gaussians((means - design.shifts) / design.spreads, covariances)
            )
        sample = self.table.take(run.rng.permutation(len(self.table))[:20_000])
        points, shares = design.numbers(sample), sample.row_weights
        centres = kmeans_plus_plus(points, shares, self.k, run.rng)
        found = Lloyd(points, shares).descend(
            centres, 10 if restart % 2 == 0 else 1, 0, run.child()
        )
        spheres *= max(found.history[-1] / shares.sum() / points.shape[1], 0.01)
        weights = np.ones(self.k) / self.k
        spheres = shaped(spheres, weights, self.learner.covariance, design.spreads)
        return Parameters(weights, Gaussians(found.centres, spheres))

    def expect(self, current: Parameters) -> tuple[float, Any]:
        gaussians, priors = current.gaussians, log(current.weights)[:, None]

        def of_block(block: Block) -> tuple[Any, ...]:
            shares, logs = normalised(gaussians.block_logs(block) + priors, 0)
            weights = self.shares[block.rows]
            shares *= weights
            return weights @ logs, shares.sum(axis=1), *gaussians.statistics(block, shares)

        found: Iterable[tuple[Any, ...]] = self.map(of_block, self.blocks)
        likelihood, *sums = reduce(lambda so_far, more: tuple(map(add, so_far, more)), found)
        return float(likelihood) - self.stretch, sums

    def maximise(self, current: Parameters, expected: Any) -> Parameters:
        """Raising eigenvalues to the floor is the exact maximum above it, so EM still climbs."""
        totals, sums, squares = expected
        fixed, old = self.learner.fixed, current.gaussians
        weights = current.weights if "weights" in fixed else totals / totals.sum()
        moves = np.zeros_like(sums) if "means" in fixed else sums / totals[:, None]
        if "covariances" in fixed:
            return Parameters(weights, Gaussians(old.means + moves, old.covariances))
        covariances = squares / totals[:, None, None] - moves[:, :, None] * moves[:, None, :]
        covariances = shaped(covariances, totals, self.learner.covariance, self.design.spreads)
        values, vectors = np.linalg.eigh(covariances)
        floored = bool(values.min() < _LEAST_VARIANCE)
        if floored:
            raised = vectors * np.maximum(values, _LEAST_VARIANCE)[:, None, :]
            covariances = raised @ vectors.transpose(0, 2, 1)
        return Parameters(weights, Gaussians(old.means + moves, covariances), floored)

    def working(self, current: Parameters) -> dict[str, Any]:
        design, gaussians = self.design, current.gaussians
        return {
            "weights": current.weights.tolist(),
            "means": (gaussians.means * design.spreads + design.shifts).tolist(),
            "covariances": (
                gaussians.covariances * np.outer(design.spreads, design.spreads)
            ).tolist(),
            "responsibilities": normalised(_log_joint(design, current, self.table))[0].tolist(),
        }


@dataclass(frozen=True, eq=False)
class GaussianMixtureModel(Mixture, kind="gaussian_clusters"):
    design: DesignMatrix
    weights: Array
    gaussians: Gaussians

    def log_joint(self, table: Table) -> Array:
        return _log_joint(self.design, Parameters(self.weights, self.gaussians), table)

    def component_means(self) -> list[dict[str, Value | None]]:
        return [self.design.in_own_units(mean) for mean in self.gaussians.means]

    def describe(self) -> descriptions.Description:
        sizes = np.array([cluster["size"] for cluster in self.summary])
        centres = self.gaussians.centres(self.design, self.labels, sizes, self.weights)
        part = descriptions.Centres(kind="centres", title="Components", centres=centres)
        return {"centres": part, **self.shared_parts()}
