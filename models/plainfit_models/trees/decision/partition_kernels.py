"""Sending a node's rows down the branches of its test."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel
from plainfit_models.trees.decision.routes import SPREAD, STOP

COMMONEST, EVERY, OWN = 0, 1, 2
"""The branches that a missing value can take."""


@kernel
def _routes(weights: Array, low: int, ordered: bool, missing: int) -> tuple[Array, Array]:
    """Each slot's route, as a tree's node has them, and each branch's weight of known values."""
    routes, totals = np.full(len(weights), STOP), np.zeros(len(weights) + 1)
    count = 0
    for slot in range(len(weights) - 1):
        if missing == OWN and not ordered:
            routes[slot] = slot != low
        elif ordered or weights[slot] > 0:
            routes[slot] = count
        count = max(count, routes[slot] + 1)
        totals[routes[slot]] += weights[slot]
    own = missing == OWN and weights[-1] > 0
    routes[-1] = count if own else SPREAD if missing == EVERY else totals[:count].argmax()
    return routes, totals[: count + own]


@kernel
def partition(
    codes: Array,
    size: int,
    low: int,
    ordered: bool,
    missing: int,
    y: Array,
    classes: int,
    rows: Array,
    weights: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """The routes; the branches' rows and weights, end to end; their ends; their class weights."""
    last = 2 if ordered else size
    slots = np.empty(len(rows), np.uint32)
    slot_weights = np.zeros(last + 1)
    sizes = np.zeros(last + 1, np.int64)
    for i in range(len(rows)):
        code = codes[np.uint32(rows[i])]
        slots[i] = (code > low) + (code == size) if ordered else code
        slot_weights[slots[i]] += weights[i]
        sizes[slots[i]] += 1
    routes, totals = _routes(slot_weights, low, ordered, missing)
    ends = np.full(len(totals), sizes[-1] if routes[-1] == SPREAD else 0)
    for slot in range(last + 1):
        ends[max(routes[slot], 0)] += sizes[slot] * (routes[slot] >= 0)
    sent, shares = np.empty(ends.sum(), np.int64), np.empty(ends.sum())
    ends, counts, known = ends.cumsum() - ends, np.zeros((len(totals), classes)), totals.sum()
    for i in range(len(rows)):
        route, label = routes[slots[i]], np.uint32(y[np.uint32(rows[i])])
        for branch in range(max(route, 0), route + 1 if route >= 0 else len(totals)):
            share = weights[i] if route >= 0 else weights[i] * (totals[branch] / known)
            sent[ends[branch]], shares[ends[branch]] = rows[i], share
            counts[branch, label] += share
            ends[branch] += 1
    return routes, sent, shares, ends, counts
