"""Growing boosted trees on binned rows, on one thread or on several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.binning import Bins
from plainfit_models.trees.binary_trees import SPLIT_FIELDS
from plainfit_models.trees.boosting import histogram_kernels as kernels

Stretches = list[tuple[int, int]]

_NODE = np.dtype(
    [
        *SPLIT_FIELDS,
        *((name, np.float64) for name in ("gradient", "hessian", "value")),
        *((name, np.float64) for name in ("fall", "lowest", "highest")),
        *((name, np.int64) for name in ("start", "end", "histogram")),
        *((name, np.int64) for name in ("sum", "packed", "left_sum", "left_packed")),
    ]
)
_KEPT = np.dtype([*SPLIT_FIELDS, ("gradient", np.float64), ("hessian", np.float64)])
# Handing work to a thread takes about as long as adding this many cells to a histogram.
_CELLS_FOR_A_THREAD = 200_000


@dataclass(frozen=True)
class TreeSettings:
    max_leaves: int
    min_leaf: int
    l2: float
    row_share: float
    column_share: float
    random_thresholds: bool


class HistogramGrower:
    """Grows trees on the first `trained` rows of `by_input`, and scores all of its rows."""

    def __init__(
        self,
        by_input: Array,
        bins: Sequence[Bins],
        monotone: Array,
        trained: int,
        settings: TreeSettings,
    ) -> None:
        offsets = np.cumsum([0, *(each.size for each in bins)], dtype=np.uint32)
        categorical = np.array([each.categorical for each in bins])
        self.data = kernels.BinnedRows(by_input.T.copy(), by_input, offsets, categorical, monotone)
        self.trained, self.settings = trained, settings
        self.rules = kernels.SplitRules(
            settings.min_leaf, float(settings.l2), settings.random_thresholds, bool(monotone.any())
        )
        leaves = max(min(settings.max_leaves, trained // settings.min_leaf), 1)
        self.space = kernels.Workspace(
            nodes=np.zeros(2 * leaves - 1, _NODE),
            routes=np.zeros((2 * leaves - 1, 256), np.uint8),
            histograms=np.zeros((leaves, offsets[-1], 2), np.int64),
            pairs=np.empty((trained, 2), np.int64),
            rows=np.arange(by_input.shape[1], dtype=np.uint32),
            scratch=np.empty(trained, np.uint32),
        )

    def grow(self, gradients: Array, hessians: Array, rng: np.random.Generator, run: Run) -> Array:
        """Grow a tree and return its nodes, which the next tree overwrites.

        A node's `value` is a full Newton step.
        """
        seed, inputs = int(rng.integers(2**62)), self._sample_inputs(rng)
        count = kernels.sample_rows(self.space.rows, self.trained, self.settings.row_share, seed)
        units = kernels.pack(gradients, hessians, self.space.pairs)
        if run.cores > 1 and count * len(inputs) > 8 * _CELLS_FOR_A_THREAD:
            size = self._grow_on_threads(inputs, count, units, seed, run)
        else:
            size = kernels.grow_tree(self.data, inputs, self.space, count, self.rules, units, seed)
        return self.space.nodes[:size]

    def rows_of(self, node: np.void) -> Array:
        return self.space.rows[node["start"] : node["end"]]

    def add_tree(self, values: Array, scores: Array) -> None:
        """Add the last tree, with these values at its nodes, to every row's score."""
        kernels.add_tree(self.data, self.space, values, scores)

    @staticmethod
    def kept(nodes: Array) -> Array:
        """A lasting copy of what a model or a trace needs of the nodes."""
        kept: Array = nodes[list(_KEPT.names or ())].astype(_KEPT)
        return kept

    def _sample_inputs(self, rng: np.random.Generator) -> Array:
        width = len(self.data.categorical)
        count = max(round(self.settings.column_share * width), min(width, 3))
        drawn: Array = rng.permutation(width)[:count]
        return np.sort(drawn).astype(np.uint32)

    def _grow_on_threads(
        self, inputs: Array, count: int, units: kernels.Units, seed: int, run: Run
    ) -> int:
        """The steps of `kernels.grow_tree`, with each large node's rows shared among threads."""
        data, space = self.data, self.space

        def stretches(start: int, end: int) -> Stretches:
            threads = max(min(run.cores, (end - start) * len(inputs) // _CELLS_FOR_A_THREAD), 1)
            return list(pairwise(start + (end - start) * i // threads for i in range(threads + 1)))

        partial_histograms = np.empty((run.cores, *space.histograms.shape[1:]), np.int64)

        def share(work: Callable[[int, int, Array], Any], shared: Stretches, total: Array) -> Any:
            """Run `work` on each stretch of rows in parallel, and sum the histograms in `total`.

            Waking a thread is slow, so this one takes the first stretch itself.
            """
            others = run.map(
                lambda i: work(*shared[i], partial_histograms[i]), range(1, len(shared))
            )
            results = [work(*shared[0], total), *others]
            for histogram in partial_histograms[1 : len(shared)]:
                total += histogram
            return results

        def fill(start: int, end: int, histogram: Array) -> None:
            kernels.fill_histogram(data, inputs, space.pairs, space.rows[start:end], histogram)

        def split(start: int, end: int, histogram: Array) -> tuple[Array, Array]:
            middle = kernels.split_rows(data, inputs, space, leaf, start, end, units, histogram)
            return space.rows[start:middle], space.rows[middle:end]

        share(fill, stretches(0, count), space.histograms[0])
        kernels.plant_root(data, inputs, space, count, self.rules, units, seed)
        size = 1
        while size < len(space.nodes) and (leaf := kernels.choose_leaf(data, space, size)) >= 0:
            start, end = int(space.nodes[leaf]["start"]), int(space.nodes[leaf]["end"])
            free = space.histograms[(size + 1) // 2]
            lefts, rights = zip(*share(split, stretches(start, end), free), strict=True)
            if len(lefts) > 1:
                # The first stretch's left rows and the last one's right rows are in place already.
                moved = np.concatenate(lefts[1:] + rights[:-1])
                first = start + len(lefts[0])
                space.rows[first : first + len(moved)] = moved
            kernels.add_children(data, inputs, space, leaf, size, self.rules, units, seed)
            size += 2
        return size
