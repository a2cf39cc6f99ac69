"""The models that hierarchical clustering makes: a tree of merges, cut into clusters."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.distance_tables import (
    distance_cells,
    holds_distances,
    read_distances,
)
from plainfit_models.clustering.linkage import cut_tree
from plainfit_models.core import descriptions
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation, Neighbour
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Clustering
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.neighbours import NeighbourIndex, as_neighbour


@dataclass(frozen=True, eq=False)
class Dendrogram(Clustering):
    """A new row joins the cluster of its nearest training row."""

    merges: Array
    assignments: Array
    choice: descriptions.Curve | None

    @property
    @abstractmethod
    def training_rows(self) -> Table: ...

    @abstractmethod
    def nearest(self, table: Table) -> list[tuple[int, float]]:
        """The index of each row's nearest training row, and the distance to it."""

    @abstractmethod
    def cluster_parts(self) -> descriptions.Description:
        """The parts of the description that say what each cluster holds."""

    @property
    def labels(self) -> tuple[Value, ...]:
        return tuple(range(int(self.assignments.max()) + 1))

    def predict(self, table: Table) -> Predictions:
        return Predictions(self.assignments[[row for row, _ in self.nearest(table)]])

    def explain(self, table: Table) -> list[Explanation]:
        nearest: list[Neighbour] = [
            as_neighbour(self.training_rows, row, distance)
            | {"cluster": int(self.assignments[row])}
            for row, distance in self.nearest(table)
        ]
        return [{"kind": "neighbours", "count": 1, "neighbours": [each]} for each in nearest]

    def clusters(self, k: int | None = None) -> descriptions.Clusters:
        most = min(len(self.assignments), clusters.MOST_CLUSTERS)
        if k is not None and not 1 <= k <= most:
            raise Refusal("cannot_cut", f"k must be from 1 to {most:,}.", "k")
        k = k or len(self.labels)
        labels = self.assignments if k == len(self.labels) else cut_tree(self.merges, k)
        summary = clusters.summarise(self.training_rows, labels, k)
        return {"clusters": summary, "assignments": labels.tolist()}

    def describe(self) -> descriptions.Description:
        merges = descriptions.Merges(
            kind="merges",
            title="Dendrogram",
            merges=[[int(a), int(b), height, int(n)] for a, b, height, n in self.merges.tolist()],
            k=len(self.labels),
            names=self.training_rows.row_names(),
            assignments=self.assignments.tolist(),
        )
        choice = {"choice": self.choice} if self.choice else {}
        return {"merges": merges, **self.cluster_parts(), **choice}

    def check_fields(self, checks: FieldChecks) -> None:
        """Each cluster but the last is merged once, after it was made."""
        super().check_fields(checks)
        rows = len(self.training_rows)
        checks.indices("assignments", rows, rows)
        merged = checks.numbers("merges", rows - 1, 4)[:, :2]
        checks.require(
            np.array_equal(np.sort(merged, axis=None), np.arange(2 * rows - 2)), "merges"
        )
        checks.require((merged.max(axis=1) < rows + np.arange(rows - 1)).all(), "merges")


@dataclass(frozen=True, eq=False)
class Hierarchy(Dendrogram, kind="hierarchy"):
    """Of rows that are compared by their columns."""

    memory: NeighbourIndex

    @property
    def training_rows(self) -> Table:
        return self.memory.table

    def nearest(self, table: Table) -> list[tuple[int, float]]:
        pairs = (pair for found in self.memory.nearest(table, 1) for pair in found.each())
        return [(int(rows.min()), float(distances[0])) for rows, distances in pairs]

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

    def cluster_parts(self) -> descriptions.Description:
        summary = self.clusters()["clusters"]
        return {
            "centres": clusters.centres_part(summary),
            "distinctions": clusters.distinctions_part(summary),
        }


@dataclass(frozen=True, eq=False)
class DistanceHierarchy(Dendrogram, kind="distance_hierarchy"):
    """Of a table of distances. Feature i is a row's distance to training row i."""

    distances: Table

    @property
    def training_rows(self) -> Table:
        return self.distances

    def nearest(self, table: Table) -> list[tuple[int, float]]:
        cells = distance_cells(table, list(self.schema.features))
        nearest = np.nan_to_num(cells, nan=np.inf).argmin(axis=1)
        # A row of a triangle may leave its own distance out, so it is known by its other cells.
        own_cells = distance_cells(self.distances, list(self.schema.features))
        for row in np.flatnonzero(np.isnan(cells).any(axis=1)):
            is_same = (own_cells == cells[row]) | (np.isnan(own_cells) & np.isnan(cells[row]))
            if is_same.all(axis=1).any():
                nearest[row] = is_same.all(axis=1).argmax()
        distances = np.nan_to_num(cells[np.arange(len(table)), nearest])
        return list(zip(nearest.tolist(), distances.tolist(), strict=True))

    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        """Of the training rows, since the distances between other rows are not known."""
        distances, _ = read_distances(self.distances)
        return {"silhouette": clusters.silhouette_of(distances, self.assignments)}

    def cluster_parts(self) -> descriptions.Description:
        names = np.array(self.distances.row_names())
        rows = [[label, ", ".join(names[self.assignments == label])] for label in self.labels]
        return {"members": descriptions.listing("Each cluster's rows", ["cluster", "rows"], rows)}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        features = self.schema.features
        checks.require(len(features) == len(self.distances), "distances")
        checks.require(all(map(holds_distances, features)), "schema")
