"""Cutting a number into intervals by Fayyad and Irani's MDL rule (1993)."""

import math

import numpy as np

from plainfit_models.core.table import Array
from plainfit_models.probability.factors import Memberships


def total_entropy(counts: Array) -> Array:
    """The entropy in bits of class weights (the last axis), times their total."""
    totals = counts.sum(axis=-1)
    parts = (counts * np.log2(np.maximum(counts, 1e-300))).sum(axis=-1)
    return np.asarray(totals * np.log2(np.maximum(totals, 1e-300)) - parts)


def mdl_cuts(cells: Array, members: Memberships) -> Array:
    """Find cut points: cut where the gain is highest, while it pays for describing the cut."""
    known = ~np.isnan(cells)
    values, codes = np.unique(cells[known], return_inverse=True)
    counts = members.take(known).tally(codes, len(values))
    cuts, pending = [], [(0, len(values))]
    while pending:
        start, end = pending.pop()
        if end - start < 2:
            continue
        running = counts[start:end].cumsum(axis=0)
        whole, left = running[-1], running[:-1]
        best = int((total_entropy(left) + total_entropy(whole - left)).round(9).argmin())
        if _pays(whole, left[best], whole - left[best]):
            middle = start + best + 1
            cuts.append((values[middle - 1] + values[middle]) / 2)
            pending += [(start, middle), (middle, end)]
    return np.sort(np.array(cuts, dtype=np.float64))


def _pays(whole: Array, left: Array, right: Array) -> bool:
    """The MDL test of a cut: N · Gain > log₂(N − 1) + log₂(3ᵏ − 2) − [k·E − k₁·E₁ − k₂·E₂]."""
    parts = np.array([whole, left, right])
    classes, bits, signs = (parts > 1e-9).sum(axis=1), total_entropy(parts), np.array([1, -1, -1])
    saved = signs @ (classes * bits / np.maximum(parts.sum(axis=1), 1e-300))
    delta = math.log2(3 ** max(int(classes[0]), 1) - 2) - saved
    return bool(signs @ bits > math.log2(max(whole.sum() - 1, 1)) + delta + 1e-9)
