"""Logistic or ridge regression by dual coordinate descent (Shalev-Shwartz and Zhang, 2013).

With many more terms than rows, as in text, it needs about ten passes over the matrix, where
Newton's method needs hundreds. It stops near the optimum, at a loss within about 1% of it.
"""

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import Sparse

_MOST_PASSES = 50
_TOLERANCE = 3e-4


class DualDescent:
    """Lower Σ share·loss + ½·l2·‖w‖², where the loss is −ln P(y | x) or ½·(y − x·w)².

    `targets` is (rows, outputs): a 1 for each row's class, or a single column of numbers.
    """

    def __init__(self, matrix: Sparse, targets: Array, shares: Array, is_logistic: bool) -> None:
        self._matrix = (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.float32, copy=False),
        )
        self._targets, self._shares, self._is_logistic = targets, shares, is_logistic
        self._fitted, self._l2 = targets.copy(), np.inf
        self._weights = np.zeros((matrix.shape[1], targets.shape[1]), np.float32)

    def solve(self, l2: float, run: Run) -> Array:
        """The weights. Each call starts from the last one's answer, and needs a lower `l2`."""
        from plainfit_models.linear.dual_descent_kernels import descend

        # The weights are Σ share·x·(target − fitted) / l2, so this leaves them as they are.
        self._fitted = self._targets + (self._fitted - self._targets) * (l2 / self._l2)
        self._l2, costs = l2, self._shares / l2
        rng, total_gain = np.random.default_rng(run.seed), 0.0
        for _ in run.steps(_MOST_PASSES, "pass"):
            order = rng.permutation(len(costs))
            state = self._fitted, self._weights
            gain = descend(*self._matrix, order, costs, self._is_logistic, *state)
            total_gain += gain
            if gain <= _TOLERANCE * total_gain:
                break
        return self._weights.copy()
