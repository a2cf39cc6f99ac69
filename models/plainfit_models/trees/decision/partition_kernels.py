"""Sending the rows of some nodes down the branches of their tests.

Node i has the rows from `bounds[i]` up to `bounds[i + 1]`. A value's slot is its level, or its side
of a cut. A missing value has the last slot.
"""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel
from plainfit_models.trees.decision.routes import SPREAD, STOP

COMMONEST, EVERY, OWN = 0, 1, 2
"""The branches that a missing value can take."""


@borrowing_kernel
def _route_slots(
    weights: Array, low: int, ordered: bool, missing: int, routes: Array, shares: Array
) -> int:
    """Write each slot's route and each branch's share of the known values. Count the branches."""
    count, known, commonest = 0, 0.0, 0
    for slot in range(len(weights) - 1):
        if missing == OWN and not ordered:
            routes[slot] = slot != low
        elif ordered or weights[slot] > 0:
            routes[slot] = count
        else:
            routes[slot] = STOP
            continue
        count = max(count, int(routes[slot]) + 1)
        shares[routes[slot]] += weights[slot]
    for branch in range(count):
        known += shares[branch]
        commonest = branch if shares[branch] > shares[commonest] else commonest
    for branch in range(count):
        shares[branch] /= known
    has_own = missing == OWN and weights[-1] > 0
    routes[-1] = count if has_own else SPREAD if missing == EVERY else commonest
    return count + int(has_own)


@kernel
def find_routes(
    codes: Array,
    sizes: Array,
    ordered: Array,
    missing: int,
    columns: Array,
    lows: Array,
    slots: Array,
    rows: Array,
    weights: Array,
    bounds: Array,
) -> tuple[Array, Array, Array, Array]:
    """The nodes' routes and numbers of branches, the branches' shares, and each row's route.

    A node tests one of the `columns` at one of the `lows`, and has so many `slots`: none if a leaf.
    """
    routes, shares = np.empty(slots.sum(), np.int32), np.zeros(slots.sum())
    slot_weights, branches = np.zeros(len(routes)), np.zeros(len(columns), np.int64)
    taken, start, first = np.empty(len(rows), np.int32), 0, 0
    for node in range(len(columns)):
        if not slots[node]:
            continue
        column, own = columns[node], slice(start, start + slots[node])
        low, size, is_ordered = lows[node], sizes[column], ordered[column]
        reaching = range(np.uint64(bounds[node]), np.uint64(bounds[node + 1]))
        for i in reaching:
            code = codes[column, rows[i]]
            taken[i] = start + (int(code > low) + int(code == size) if is_ordered else code)
            slot_weights[np.uint32(taken[i])] += weights[i]
        branches[node] = _route_slots(
            slot_weights[own], low, is_ordered, missing, routes[own], shares[first:]
        )
        for i in reaching:
            taken[i] = routes[np.uint32(taken[i])]
        start, first = start + slots[node], first + branches[node]
    return routes, branches, shares, taken


@kernel
def send_down(
    y: Array,
    classes: int,
    branches: Array,
    shares: Array,
    taken: Array,
    rows: Array,
    weights: Array,
    bounds: Array,
) -> tuple[Array, Array, Array, Array]:
    """The children's class weights, rows, weights and bounds.

    A row that has `taken` no one branch goes down them all, and its weight is shared.
    """
    firsts, children = branches.cumsum() - branches, branches.sum()
    sizes = np.zeros(children + 1, np.int64)
    for node in np.flatnonzero(branches):
        own_sizes, spread = sizes[firsts[node] + 1 :], 0
        for route in taken[bounds[node] : bounds[node + 1]]:
            if route >= 0:
                own_sizes[np.uint32(route)] += 1
            else:
                spread += 1
        for branch in range(branches[node]):
            own_sizes[branch] += spread
    new_bounds, counts = sizes.cumsum(), np.zeros((children, classes))
    sent, sent_weights = np.empty(new_bounds[-1], np.uint32), np.empty(new_bounds[-1])
    ends = new_bounds.copy()

    def send(i: int, child: int, weight: float) -> None:
        end = np.uint64(ends[child])
        sent[end], sent_weights[end], ends[child] = rows[i], weight, ends[child] + 1
        counts[child, y[rows[i]]] += weight

    for node in np.flatnonzero(branches):
        first = firsts[node]
        for i in range(np.uint64(bounds[node]), np.uint64(bounds[node + 1])):
            if taken[i] >= 0:
                send(i, first + taken[i], weights[i])
            else:
                for child in range(first, first + branches[node]):
                    send(i, child, weights[i] * shares[child])
    return counts, sent, sent_weights, new_bounds
