"""Bottom-up hierarchical clustering."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.linkage import (
    condensed_distances,
    cut_tree,
    linkage_matrix,
    spanning_tree,
)
from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation, Neighbour
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Clustering
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Distance, Metric, takes
from plainfit_models.geometry.neighbours import NeighbourIndex
from plainfit_models.preprocessing.design_matrix import Scale, as_array


@dataclass(frozen=True)
class Hierarchical(Learner):
    """A tree of clusters, made by merging the nearest two until one is left.

    Two clusters are as far apart as their nearest rows (single), their furthest (complete), the
    mean of all pairs (average) or their means (centroid); Ward's height is √(2·ΔJ). A new row joins
    the cluster of its nearest training row.
    """

    name = "hierarchical"
    tasks = ("clustering",)

    k: clusters.Count | None = param(
        None,
        minimum=1,
        maximum=clusters.MOST_CLUSTERS,
        help='The number of clusters, by default 3. "auto" chooses it by silhouette.',
    )
    height: float | None = param(
        None, minimum=0, help="Cut the tree at this scaled distance, in place of k."
    )
    linkage: Literal["single", "complete", "average", "centroid", "ward"] | None = param(
        None, help="How clusters are compared. By default ward if Euclidean, and otherwise average."
    )
    distance: Distance = param("euclidean", help="How rows are compared.")
    scale: Scale = param("standard", help="How numbers are scaled.")

    @property
    def _linkage(self) -> str:
        return self.linkage or ("ward" if self.distance == "euclidean" else "average")

    def can_use(self, column: Column) -> bool:
        as_means = column.type == "text" and self._linkage in ("ward", "centroid")
        return super().can_use(column) and takes(self.distance, column) and not as_means

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if self.k is not None and self.height is not None:
            raise Refusal("invalid_parameter", 'Give "k" or "height", not both.', "params.height")
        if self._linkage in ("ward", "centroid") and self.distance != "euclidean":
            detail = f"{self._linkage} linkage compares means, so it needs the euclidean distance."
            raise Refusal("invalid_parameter", detail, "params.distance")
        clusters.check_count(self.k or (1 if self.height is not None else 3), rows)

    def seconds(self, schema: Schema, rows: int) -> float:
        return 2e-9 * rows**2 * len(schema.features)

    def memory(self, schema: Schema, rows: int) -> float:
        if self._linkage in ("average", "complete"):
            return super().memory(schema, rows) + 4.0 * rows**2
        return 24.0 * rows * sum(len(column.levels) or 1 for column in schema.features)

    def fit(self, table: Table, run: Run) -> "Hierarchy":
        metric = Metric.fit(table, self.scale, self.distance)
        merges, choice = linkage_matrix(self._merge(metric, table, run)), None
        if self.k == "auto":

            def scored(k: int, aside: Run) -> tuple[int, float | None]:
                return k, clusters.silhouette(metric, table, cut_tree(merges, k), aside.rng)

            counts = range(2, min(clusters.MOST_TRIED, len(table) - 1) + 1)
            k, choice = clusters.choose_count(scored, counts, "silhouette", run.part(0.9, 1))
        elif self.height is not None:
            k = len(table) - int((np.maximum.accumulate(merges[:, 2]) <= self.height).sum())
            if k > clusters.MOST_CLUSTERS:
                detail = (
                    f"That height leaves {k:,} clusters; {clusters.MOST_CLUSTERS:,} is the most."
                )
                raise Refusal("invalid_parameter", detail, "params.height")
        else:
            k = self.k or 3
        run.trace(step=0, clusters=len(table))
        for step in range(0 if run.full_trace else max(len(merges) - 100, 0), len(merges)):
            a, b, height, size = merges[step].tolist()
            run.trace(step=step + 1, merged=[int(a), int(b)], height=height, size=int(size))
        return Hierarchy(
            table.schema, NeighbourIndex(metric, table), merges, cut_tree(merges, k), choice
        )

    def _merge(self, metric: Metric, table: Table, run: Run) -> Array:
        from plainfit_models.geometry import linkage_kernels

        points, sizes = metric.points(table), np.array(table.row_weights)
        run.progress(0, "merging")
        if self._linkage == "centroid":
            return linkage_kernels.centroid(as_array(points).T.copy(), sizes)
        if self._linkage == "ward":
            merges = linkage_kernels.ward(as_array(points).T.copy(), sizes)
        elif self._linkage == "single":
            merges = spanning_tree(metric, points, run)
        else:
            triangle = condensed_distances(metric, points, run.part(0, 0.4))
            merges = linkage_kernels.chain_on_matrix(triangle, sizes, self._linkage == "average")
        return merges[merges[:, 2].argsort(kind="stable")]


@dataclass(frozen=True, eq=False)
class Hierarchy(Clustering, kind="hierarchy"):
    memory: NeighbourIndex
    merges: Array
    assignments: Array
    choice: descriptions.Curve | None

    @property
    def labels(self) -> tuple[Value, ...]:
        return tuple(range(int(self.assignments.max()) + 1))

    def _nearest(self, table: Table) -> list[tuple[int, float]]:
        pairs = (pair for found in self.memory.nearest(table, 1) for pair in found.each())
        return [(int(rows.min()), float(distances[0])) for rows, distances in pairs]

    def predict(self, table: Table) -> Predictions:
        return Predictions(self.assignments[[row for row, _ in self._nearest(table)]])

    def explain(self, table: Table) -> list[Explanation]:
        stored = self.memory.table
        nearest = [
            Neighbour(
                row=int(stored.rows[row]),
                distance=distance,
                cluster=int(self.assignments[row]),
                values=stored.record(row),
            )
            for row, distance in self._nearest(table)
        ]
        return [{"kind": "neighbours", "count": 1, "neighbours": [each]} for each in nearest]

    def clusters(self, k: int | None = None) -> descriptions.Clusters:
        most = min(len(self.assignments), clusters.MOST_CLUSTERS)
        if k is not None and not 1 <= k <= most:
            raise Refusal("cannot_cut", f"k must be from 1 to {most:,}.", "k")
        labels = self.assignments if k is None else cut_tree(self.merges, k)
        summary = clusters.summarise(self.memory.table, labels, k or len(self.labels))
        return {"clusters": summary, "assignments": labels.tolist()}

    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        metric = self.memory.metric
        labels = self.assignments if table is self.memory.table else self.predict(table).values
        scores = {"silhouette": clusters.silhouette(metric, table, labels, rng)}
        if metric.distance == "euclidean":
            points, weights, total = metric.points(table), table.row_weights, 0.0
            for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
                centre = weights[rows] @ points[rows] / weights[rows].sum()
                total += weights[rows] @ metric.between(points[rows], centre[None])[:, 0] ** 2
            scores["sse"] = float(total)
        return scores

    def describe(self) -> descriptions.Description:
        merges = [[int(a), int(b), height, int(n)] for a, b, height, n in self.merges.tolist()]
        summary = self.clusters()["clusters"]
        return {
            "merges": {
                "kind": "merges",
                "title": "Dendrogram",
                "merges": merges,
                "k": len(self.labels),
            },
            "centres": clusters.centres_part(summary),
            "distinctions": clusters.distinctions_part(summary),
            **({"choice": self.choice} if self.choice else {}),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        """Each cluster but the last is merged once, after it was made."""
        super().check_fields(checks)
        rows = len(self.memory.table)
        checks.indices("assignments", rows, rows)
        merged = checks.numbers("merges", rows - 1, 4)[:, :2]
        checks.require(
            np.array_equal(np.sort(merged, axis=None), np.arange(2 * rows - 2)), "merges"
        )
        checks.require((merged.max(axis=1) < rows + np.arange(rows - 1)).all(), "merges")
