"""Growing boosted trees on binned rows, on one thread or on several."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.binning import Bins
from plainfit_models.trees.binary_trees import SPLIT_FIELDS
from plainfit_models.trees.boosting import histogram_kernels as kernels
from plainfit_models.trees.boosting import team

_NODE = np.dtype(
    [
        *SPLIT_FIELDS,
        *((name, np.float64) for name in ("gradient", "hessian", "value")),
        *((name, np.float64) for name in ("fall", "lowest", "highest")),
        *((name, np.int64) for name in ("sum", "packed", "left_sum", "left_packed", "histogram")),
    ]
)
_KEPT = np.dtype([*SPLIT_FIELDS, ("gradient", np.float64), ("hessian", np.float64)])
_TREE = np.dtype(
    [
        *((name, np.int64) for name in ("output", "seed", "count_bits")),
        *((name, np.float64) for name in ("gradient_unit", "hessian_unit")),
    ]
)
# With fewer cells than this to add to a root's histogram, a further thread gains nothing.
_CELLS_FOR_A_THREAD = 100_000


@dataclass(frozen=True)
class TreeSettings:
    max_leaves: int
    min_leaf: int
    l2: float
    row_share: float
    column_share: float
    random_thresholds: bool


class HistogramGrower:
    """Grows trees on those first rows of `by_input` that have a target, and scores all its rows."""

    def __init__(
        self,
        by_input: Array,
        bins: Sequence[Bins],
        monotone: Array,
        objective: kernels.Objective,
        settings: TreeSettings,
        cores: int,
    ) -> None:
        offsets = np.cumsum([0, *(each.size for each in bins)], dtype=np.uint32)
        categorical = np.array([each.categorical for each in bins])
        trained, scored = len(objective.y), by_input.shape[1]
        input_count = max(round(settings.column_share * len(bins)), min(len(bins), 3))
        cells = trained * settings.row_share * input_count
        self._members = members = max(min(cores, int(cells // _CELLS_FOR_A_THREAD)), 1)
        leaves = max(min(settings.max_leaves, trained // settings.min_leaf), 1)
        self._space = kernels.Workspace(
            nodes=np.zeros(2 * leaves - 1, _NODE),
            routes=np.zeros((2 * leaves - 1, 256), np.uint8),
            histograms=np.zeros((leaves, offsets[-1], 2), np.int64),
            pairs=np.empty((trained, 2), np.int64),
            rows=np.arange(scored, dtype=np.uint32),
            scratch=np.empty(trained, np.uint32),
            stretches=np.empty((members, 2 * leaves - 1, 2), np.int64),
            partial_histograms=np.empty((members, offsets[-1], 2), np.int64),
            candidates=np.empty((members, 2), _NODE),
            leaves=np.empty(scored, np.uint16),
        )
        rules = settings.min_leaf, float(settings.l2), settings.random_thresholds
        self._growth = kernels.Growth(
            kernels.BinnedRows(by_input.T.copy(), by_input, offsets, categorical, monotone),
            objective,
            self._space,
            kernels.SplitRules(*rules, bounded=bool(monotone.any())),
            float(settings.row_share),
            tree=np.zeros(1, _TREE),
            inputs=np.empty(input_count, np.uint32),
            board=team.new_board(members),
        )

    @contextmanager
    def helped_by(self, run: Run) -> Iterator[None]:
        """Within the block, the run's other threads stand by to share each tree's work."""
        self._growth = growth = self._growth._replace(board=team.new_board(self._members))
        try:
            # Nobody waits for these helpers: one that starts late finds itself dismissed.
            run.map(partial(kernels.grow_tree, growth), range(1, self._members))
            yield
        finally:
            team.dismiss(growth.board)

    def grow(self, output: int, rng: np.random.Generator) -> Array:
        """Grow one output's tree and return its nodes, which the next tree overwrites.

        A node's `value` is a full Newton step.
        """
        growth = self._growth
        growth.tree["output"], growth.tree["seed"] = output, rng.integers(2**62)
        shuffled = rng.permutation(len(growth.data.categorical))
        growth.inputs[:] = np.sort(shuffled[: len(growth.inputs)])
        return self._space.nodes[: kernels.grow_tree(growth, 0)]

    def rows_of(self, node: int) -> Array:
        """The rows in a node of the last tree, among those that it was grown on."""
        stretches = self._space.stretches[:, node]
        return np.concatenate([self._space.rows[start:end] for start, end in stretches])

    def add_tree(self, values: Array, scores: Array) -> None:
        """Add the last tree, with these values at its nodes, to every row's score."""
        kernels.add_leaf_values(values, self._space.leaves, scores)

    @staticmethod
    def kept(nodes: Array) -> Array:
        """A lasting copy of what a model or a trace needs of the nodes."""
        kept: Array = nodes[list(_KEPT.names or ())].astype(_KEPT)
        return kept
