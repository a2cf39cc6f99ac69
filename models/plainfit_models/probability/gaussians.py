"""Several Gaussians over the same numbers. A missing number is marginalised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.core.descriptions import Centre
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.schema import Value
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.design_matrix import DesignMatrix

Shape = Literal["full", "shared", "diagonal", "spherical"]


class Block(NamedTuple):
    """Some `rows` that have the same numbers `known`.

    `cells` holds those numbers and a 1, as (known + 1, rows).
    """

    rows: Array | slice
    known: Array
    cells: Array


def blocks(points: Array, size: int = 4096) -> Iterator[Block]:
    """Group rows by their pattern of missing numbers, in blocks that fit the processor's cache."""
    gaps = np.isnan(points)
    if not gaps.any():
        for start in range(0, len(points), size):
            rows = slice(start, start + size)
            yield Block(rows, np.ones(points.shape[1], dtype=bool), _with_ones(points[rows].T))
        return
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    for group in np.split(np.argsort(pattern, kind="stable"), np.bincount(pattern).cumsum()[:-1]):
        for start in range(0, len(group), size):
            some, known = group[start : start + size], ~gaps[group[0]]
            yield Block(some, known, _with_ones(points[some].T[known]))


def _with_ones(cells: Array) -> Array:
    return np.ascontiguousarray(np.vstack([cells, np.ones(cells.shape[1])]))


@dataclass(frozen=True, eq=False)
class Gaussians(Stored, kind="gaussians"):
    """A multivariate Gaussian for each group.

    `means` is (groups, numbers), and `covariances` (groups, numbers, numbers).
    """

    means: Array
    covariances: Array

    def _whitening(self, known: Array) -> tuple[Array, Array]:
        """The whitening transform [W, −Wμ], where WᵀW = Σ⁻¹, and the log of the normaliser."""
        roots = np.linalg.cholesky(self.covariances[:, known][:, :, known])
        whiten = np.linalg.inv(roots)
        logs = np.log(np.diagonal(roots, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return np.concatenate([whiten, -whiten @ self.means[:, known, None]], axis=2), logs[:, None]

    @cached_property
    def _complete(self) -> tuple[Array, Array]:
        return self._whitening(np.ones(self.means.shape[1], dtype=bool))

    def block_logs(self, block: Block) -> Array:
        """Log densities as (groups, rows)."""
        whiten, logs = self._complete if block.known.all() else self._whitening(block.known)
        z = whiten @ block.cells
        return np.asarray(-0.5 * np.einsum("kdn,kdn->kn", z, z) - logs)

    def log_densities(self, points: Array) -> Array:
        logs = np.empty((len(points), len(self.means)))
        for block in blocks(np.clip(points, -1e100, 1e100)):
            logs[block.rows] = self.block_logs(block).T
        return logs

    def statistics(self, block: Block, shares: Array) -> tuple[Array, Array]:
        """The sufficient statistics Σ r·(x − μ) and Σ r·(x − μ)(x − μ)ᵀ.

        The responsibilities r are `shares`, as (groups, rows). A missing number counts as its
        expectation given the known ones, and adds its variance.
        """
        known, size = block.known, len(block.cells)
        centring = np.tile(np.eye(size), (len(shares), 1, 1))
        centring[:, :-1, -1] = -self.means[:, known]
        about_zero = (block.cells * shares[:, None, :]) @ block.cells.T
        moments = centring @ about_zero @ centring.transpose(0, 2, 1)
        sums, squares = moments[:, :-1, -1], moments[:, :-1, :-1]
        if known.all():
            return sums, squares
        across = self.covariances[:, known]
        fill = np.linalg.solve(across[:, :, known], across).transpose(0, 2, 1)
        doubt = (self.covariances - fill @ across) * shares.sum(axis=1)[:, None, None]
        return (fill @ sums[:, :, None])[:, :, 0], fill @ squares @ fill.transpose(0, 2, 1) + doubt

    def centres(
        self, design: DesignMatrix, labels: Sequence[Value], sizes: Array, weights: Array
    ) -> list[Centre]:
        """The Gaussians in the data's own units."""
        covariances = self.covariances * np.outer(design.spreads, design.spreads)
        return [
            Centre(
                label=label,
                size=float(sizes[i]),
                weight=float(weights[i]),
                centre=design.in_own_units(self.means[i]),
                covariance=covariances[i].tolist(),
            )
            for i, label in enumerate(labels)
        ]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        groups, numbers = checks.numbers("means", ANY_LENGTH, ANY_LENGTH).shape
        checks.numbers("covariances", groups, numbers, numbers)


def shaped(covariances: Array, totals: Array, shape: Shape, units: Array) -> Array:
    """The likeliest covariances of this shape. A sphere is round once multiplied by `units`."""
    if shape == "shared":
        return np.repeat(np.average(covariances, axis=0, weights=totals)[None], len(totals), axis=0)
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    if shape == "spherical":
        variances = (variances * units**2).mean(axis=1, keepdims=True) / units**2
    return covariances if shape == "full" else variances[:, :, None] * np.eye(len(units))


def free_parameters(groups: int, numbers: int, shape: Shape) -> int:
    triangle = numbers * (numbers + 1) // 2
    each = {"full": triangle, "shared": 0, "diagonal": numbers, "spherical": 1}[shape]
    return groups * (numbers + each) + (triangle if shape == "shared" else 0)
