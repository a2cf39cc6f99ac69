"""The distances that a hierarchy is merged from, and the numbering and cutting of its merges."""

from collections.abc import Callable

import numpy as np

from plainfit_models.clustering import numbering
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import Sparse, as_array

Between = Callable[[Array | Sparse, Array | Sparse], Array]
"""The distance from each of some points to each of some others."""


def distance_triangle(between: Between, points: Array | Sparse, run: Run) -> tuple[Array, Array]:
    """The upper triangle of the distances between the points, and where each of its rows starts.

    Merging reads columns as often as rows, and waits on memory. So the cells of a few rows are
    interleaved, and one fetch brings as many cells of a column.
    """
    from plainfit_models.geometry.linkage_kernels import INTERLEAVED_ROWS

    count, stride = points.shape[0], INTERLEAVED_ROWS
    groups, lanes = np.divmod(np.arange(count), stride)
    ends = np.cumsum(stride * (count - np.arange(0, count, stride)))
    starts = ends[groups] - stride * count + lanes
    triangle, step = np.empty(ends[-1]), max(2**18 // count, 1)

    def fill(first: int, child: Run) -> None:
        block = between(points[first : first + step], points[first:])
        for row, distances in enumerate(block, first):
            later = slice(starts[row] + stride * (row + 1), starts[row] + stride * count, stride)
            triangle[later] = distances[row - first + 1 :]

    run.each(fill, range(0, count, step), "block of distances")
    return triangle, starts


def centroid_columns(points: Array | Sparse) -> Array:
    """The points as (terms, rows), as the kernels that merge centroids take them."""
    from plainfit_models.geometry.linkage_kernels import TERMS_AT_ONCE

    count, terms = points.shape
    padded = np.zeros((terms + -terms % TERMS_AT_ONCE, count))
    padded[:terms] = as_array(points).T
    return padded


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
