"""Bottom-up hierarchical clustering."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from plainfit_models.clustering import clusters, distance_tables
from plainfit_models.clustering.hierarchy import Dendrogram, DistanceHierarchy, Hierarchy
from plainfit_models.clustering.linkage import (
    Between,
    centroid_columns,
    cut_tree,
    distance_triangle,
    linkage_matrix,
    spanning_tree,
)
from plainfit_models.clustering.numbering import cluster_order
from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Distance, Metric, takes
from plainfit_models.geometry.neighbours import NeighbourIndex
from plainfit_models.preprocessing.design_matrix import Scale, Sparse

_TRACED_MERGES = 100


@dataclass(frozen=True)
class Hierarchical(Learner):
    """A tree of clusters, made by merging the nearest two until one is left.

    Two clusters are as far apart as their nearest rows (single), their furthest (complete), the
    mean of all pairs (average) or their means (centroid); Ward's height is √(2·ΔJ). A new row joins
    the cluster of its nearest training row.
    """

    name = "hierarchical"
    tasks = ("clustering",)
    shows_training_rows = True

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
    metric: Literal["precomputed", "coordinates"] | None = param(
        None,
        help="precomputed: the table is a square, or a triangle, of the distances between its "
        "rows. By default a table of that shape is read so, and any other as coordinates.",
    )

    @property
    def _compares_coordinates(self) -> bool:
        return self.distance == "euclidean" and self.metric != "precomputed"

    @property
    def _linkage(self) -> str:
        return self.linkage or ("ward" if self._compares_coordinates else "average")

    def can_use(self, column: Column) -> bool:
        if self.metric == "precomputed":
            return distance_tables.holds_distances(column)
        as_means = column.type == "text" and self._linkage in ("ward", "centroid")
        return super().can_use(column) and takes(self.distance, column) and not as_means

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if self.k is not None and self.height is not None:
            raise Refusal("invalid_parameter", 'Give "k" or "height", not both.', "params.height")
        if self._linkage in ("ward", "centroid") and not self._compares_coordinates:
            detail = (
                f"{self._linkage} linkage compares means, so it needs the euclidean "
                "distance between coordinates."
            )
            raise Refusal("invalid_parameter", detail, "params.distance")
        clusters.check_count(self.k or (1 if self.height is not None else 3), rows)

    def seconds(self, schema: Schema, rows: int) -> float:
        return 2e-9 * rows**2 * len(schema.features)

    def memory(self, schema: Schema, rows: int) -> float:
        if self._linkage in ("average", "complete"):
            return super().memory(schema, rows) + 4.0 * rows**2
        return 24.0 * rows * sum(len(column.levels) or 1 for column in schema.features)

    def fit(self, table: Table, run: Run) -> Dendrogram:
        if self.metric == "precomputed":
            return self._fit_distances(table, run)
        if self.metric is None and distance_tables.is_distance_table(table):
            detail = (
                "The table is a square of distances, and was read as one. To read its rows as "
                'points, set "metric" to "coordinates".'
            )
            run.warn({"code": "distance_table", "detail": detail})
            precomputed = replace(self, metric="precomputed")
            precomputed.check(table.schema, len(table))
            return precomputed.fit(table, run)
        metric = Metric.fit(table, self.scale, self.distance)
        merges = self._merge(metric.between, metric.points(table), table, run)

        def silhouette(labels: Array) -> float | None:
            return clusters.silhouette(metric, table, labels, np.random.default_rng(run.seed))

        assignments, choice = self._cut(merges, silhouette, table, run)
        return Hierarchy(table.schema, merges, assignments, choice, NeighbourIndex(metric, table))

    def _fit_distances(self, table: Table, run: Run) -> DistanceHierarchy:
        distances, table = distance_tables.read_distances(table)

        def between(rows: Array, others: Array) -> Array:
            return np.asarray(distances[np.ix_(rows, others)])

        merges = self._merge(between, np.arange(len(table)), table, run)
        silhouette = partial(clusters.silhouette_of, distances)
        assignments, choice = self._cut(merges, silhouette, table, run)
        return DistanceHierarchy(table.schema, merges, assignments, choice, table)

    def _merge(self, between: Between, points: Array | Sparse, table: Table, run: Run) -> Array:
        """The merges as [a, b, height, size], in the order in which they happen."""
        from plainfit_models.geometry import linkage_kernels

        sizes = np.array(table.row_weights)
        run.progress(0, "merging")
        if self._linkage == "centroid":
            pairs = linkage_kernels.centroid(centroid_columns(points), sizes)
        elif self._linkage == "ward":
            pairs = linkage_kernels.ward(centroid_columns(points), sizes)
        elif self._linkage == "single":
            pairs = spanning_tree(between, points, run)
        else:
            triangle = distance_triangle(between, points, run.part(0, 0.4))
            pairs = linkage_kernels.chain_on_matrix(*triangle, sizes, self._linkage == "average")
        if self._linkage != "centroid":  # Whose merges may be lower than earlier ones.
            pairs = pairs[pairs[:, 2].argsort(kind="stable")]
        merges = linkage_matrix(pairs)
        _trace(merges.tolist(), table.row_names(), run)
        return merges

    def _cut(
        self, merges: Array, silhouette: Callable[[Array], float | None], table: Table, run: Run
    ) -> tuple[Array, descriptions.Curve | None]:
        """Each row's cluster, and the curve that chose their number if one did."""
        choice = None
        if self.k == "auto":
            counts = range(2, min(clusters.MOST_TRIED, len(table) - 1) + 1)
            k, choice = clusters.choose_count(
                lambda k, _: (k, silhouette(cut_tree(merges, k))),
                counts,
                "silhouette",
                run.part(0.9, 1),
            )
        elif self.height is not None:
            k = len(table) - int((np.maximum.accumulate(merges[:, 2]) <= self.height).sum())
            if k > clusters.MOST_CLUSTERS:
                detail = (
                    f"That height leaves {k:,} clusters; {clusters.MOST_CLUSTERS:,} is the most."
                )
                raise Refusal("invalid_parameter", detail, "params.height")
        else:
            k = self.k or 3
        labels = cut_tree(merges, k)
        return cluster_order(labels, k, table, run).argsort()[labels], choice


def _trace(merges: list[list[float]], names: list[str], run: Run) -> None:
    run.trace(step=0, clusters=len(names))
    for step in range(0 if run.full_trace else max(len(merges) - _TRACED_MERGES, 0), len(merges)):
        *pair, height, size = merges[step]
        merged = [descriptions.cluster_name(int(node), merges, names) for node in pair]
        run.trace(step=step + 1, merged=merged, height=height, size=int(size))
