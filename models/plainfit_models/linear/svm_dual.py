"""Solving the dual problem of a soft-margin support vector machine between two classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import Sparse, dot_products, squared_norms

CACHE_BYTES = 200 * 2**20
MOST_ROWS_FOR_LINEAR_SMO = 2000


@dataclass(frozen=True)
class Kernel(Stored, kind="kernel"):
    """A linear, polynomial or RBF kernel: x·z, (γ x·z + offset)^degree or exp(−γ‖x − z‖²)."""

    name: str
    gamma: float
    degree: int
    offset: float

    def of(self, dots: Array, norms: Array, other_norms: Array) -> Array:
        if self.name == "rbf":
            return np.asarray(np.exp(self.gamma * np.minimum(2 * dots - norms - other_norms, 0)))
        if self.name == "linear":
            return dots
        limit = 1e200 ** (1 / self.degree)
        return np.asarray(np.clip(self.gamma * dots + self.offset, -limit, limit) ** self.degree)

    def between(self, points: Array | Sparse, others: Array | Sparse) -> Array:
        norms = squared_norms(points)[:, None], squared_norms(others)
        return self.of(dot_products(points, others), *norms)


class Dual(NamedTuple):
    """The dual's solution: `signed` is yα for each row, `objective` Σα − ½‖w‖², `margin` 2/‖w‖."""

    signed: Array
    intercept: float
    objective: float
    margin: float | None


def solve(
    points: Sparse, y: Array, limits: Array, kernel: Kernel, tolerance: float, run: Run
) -> Dual:
    """Solve the dual by SMO, or by coordinate descent if it is linear and large. `y` is ±1."""
    norms = squared_norms(points)
    if kernel.name == "linear" and len(y) > MOST_ROWS_FOR_LINEAR_SMO:
        signed, intercept, squared, settled = _descend(points, norms, y, limits, tolerance, run)
    else:
        signed, intercept, squared, settled = _smo(points, norms, y, limits, kernel, tolerance, run)
    if not settled:
        detail = "The solver stopped short of the optimum. Lower c, or scale the columns."
        run.warn({"code": "not_converged", "detail": detail})
    margin = 2 / squared**0.5 if squared > 1e-300 else None
    return Dual(signed, intercept, float(np.abs(signed).sum() - squared / 2), margin)


def _compressed(matrix: Sparse) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


def _smo(
    points: Sparse,
    norms: Array,
    y: Array,
    limits: Array,
    kernel: Kernel,
    tolerance: float,
    run: Run,
) -> tuple[Array, float, float, bool]:
    from plainfit_models.linear.svm_dual_kernels import smo

    count = len(y)
    slots = min(count, max(CACHE_BYTES // (4 * count), 2))
    rows, used = np.empty((slots, count), dtype=np.float32), np.zeros(slots + 1, dtype=np.int64)
    cache = rows, np.full(count, -1), np.full(slots, -1), used
    kind = ("linear", "polynomial", "rbf").index(kernel.name)
    shape = kind, float(kernel.gamma), kernel.degree, float(kernel.offset)
    diagonal = kernel.of(norms, norms, norms)
    if diagonal.max() > 1e30:
        raise Refusal("diverged", "The kernel's values are too large. Scale the columns.")
    problem = _compressed(points), _compressed(points.tocsc()), norms, diagonal, shape, cache
    bounds = np.minimum(y * limits, 0), np.maximum(y * limits, 0)
    signed, slopes, steps = np.zeros(count), y.copy(), max(10**7 // count, 100)
    for _ in range(max(10**6, 100 * count) // steps + 1):
        top, bottom = smo(*problem, bounds, signed, slopes, float(tolerance), steps)
        if settled := top - bottom < tolerance:
            break
        run.progress(min(tolerance / (top - bottom), 1) ** 0.3, "optimising pairs of rows")
    free = (bounds[0] < signed) & (signed < bounds[1])
    intercept = slopes[free].mean() if free.any() else (top + bottom) / 2
    return signed, float(intercept), float(signed @ (y - slopes)), settled


def _descend(
    points: Sparse, norms: Array, y: Array, limits: Array, tolerance: float, run: Run
) -> tuple[Array, float, float, bool]:
    """Dual coordinate descent, over the rows that can still move, until the duality gap closes."""
    from plainfit_models.linear.svm_dual_kernels import coordinate_descent

    by_row, alphas, w = _compressed(points), np.zeros(len(y)), np.zeros(points.shape[1] + 1)
    active, rng = np.arange(len(y)), np.random.default_rng(run.seed)
    for _ in run.steps(500, "pass"):
        for _ in range(min(5 * len(y) // max(len(active), 1), 100)):
            coordinate_descent(by_row, norms, y, limits, rng.permutation(active), alphas, w)
        slack = 1 - y * (points @ w[:-1] + w[-1])
        primal = w @ w / 2 + limits @ np.maximum(slack, 0)
        if settled := bool(primal - (alphas.sum() - w @ w / 2) <= tolerance * primal):
            break
        stuck = ((alphas == 0) & (slack < -0.05)) | ((alphas == limits) & (slack > 0.05))
        active = np.flatnonzero(~stuck)
    return alphas * y, float(w[-1]), float(w[:-1] @ w[:-1]), settled
