"""The distances that a hierarchy is merged from, and the numbering and cutting of its merges."""

from collections.abc import Callable

import numpy as np

from plainfit_models.clustering import numbering
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import Sparse

Between = Callable[[Array | Sparse, Array | Sparse], Array]
"""The distance from each of some points to each of some others."""


def condensed_distances(between: Between, points: Array | Sparse, run: Run) -> Array:
    count = points.shape[0]
    triangle, step = np.empty(count * (count - 1) // 2), max(2**18 // count, 1)

    def fill(start: int, child: Run) -> None:
        for row, distances in enumerate(
            between(points[start : start + step], points[start:]), start
        ):
            first = row * count - row * (row + 1) // 2
            triangle[first : first + count - row - 1] = distances[row - start + 1 :]

    run.each(fill, range(0, count, step), "block of distances")
    return triangle


def spanning_tree(between: Between, points: Array | Sparse, run: Run) -> Array:
    """Single linkage is the edges of Prim's minimum spanning tree, shortest first."""
    count = points.shape[0]
    rows, links, gaps = np.arange(count), np.zeros(count, dtype=np.int64), np.full(count, np.inf)
    outside, merges, newest = np.ones(count, dtype=bool), np.empty((count - 1, 3)), 0
    for step in run.steps(count - 1, "merge"):
        distances = between(points[newest : newest + 1], points)[0]
        outside[newest], gaps[newest] = False, np.inf
        nearer = outside & (distances < gaps)
        gaps[nearer], links[nearer] = distances[nearer], rows[newest]
        if step % 256 == 255:
            points, rows, links, gaps = (each[outside] for each in (points, rows, links, gaps))
            outside = outside[outside]
        newest = int(gaps.argmin())
        merges[step] = links[newest], rows[newest], gaps[newest]
    return merges


def linkage_matrix(merges: Array) -> Array:
    """Merges of rows as merges of clusters: [a, b, height, size], making cluster n + i."""
    count = len(merges) + 1
    parents, sizes, numbered = list(range(2 * count - 1)), [1] * count, []

    def root(cluster: int) -> int:
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    for first, second, height in merges.tolist():
        a, b = sorted((root(int(first)), root(int(second))))
        parents[a] = parents[b] = len(sizes)
        sizes.append(sizes[a] + sizes[b])
        numbered.append((a, b, height, sizes[-1]))
    return np.array(numbered, dtype=np.float64).reshape(-1, 4)


def cut_tree(merges: Array, k: int) -> Array:
    """Each row's cluster before the last k − 1 merges."""
    count = len(merges) + 1
    tops = list(range(2 * count - 1))
    for step, (a, b) in reversed(list(enumerate(merges[: count - k, :2].astype(int).tolist()))):
        tops[a] = tops[b] = tops[count + step]
    _, labels = np.unique(tops[:count], return_inverse=True)
    return numbering.largest_first(labels, k).argsort()[labels]
