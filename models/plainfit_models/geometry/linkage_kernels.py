"""Bottom-up merging. Each returns merges as (a row of one cluster, a row of the other, height)."""

import numpy as np

from plainfit_models.core.compiler import Array, kernel, summing_kernel


@kernel
def chain_on_matrix(distances: Array, sizes: Array, average: bool) -> Array:
    """Average or complete linkage by nearest-neighbour chain, on the upper triangle by rows.

    No merge brings anything nearer, so a cluster's `nearest` holds until that one is merged.
    """
    count = len(sizes)
    rows = np.arange(count)
    starts = rows * count - rows * (rows + 1) // 2 - rows - 1
    alive, chain, depth = np.arange(count), np.empty(count + 1, dtype=np.int64), 0
    merges, nearest = np.empty((count - 1, 3)), _all_nearest(distances, starts)
    for step in range(count - 1):
        live = alive[: count - step]
        if depth == 0:
            chain[0], depth = live[0], 1
        while True:
            a, b = chain[depth - 1], chain[max(depth - 2, 0)]
            if nearest[a] < 0:
                nearest[a] = _nearest(distances, starts, live, a)
            least = distances[starts[min(a, nearest[a])] + max(a, nearest[a])]
            if depth > 1 and distances[starts[min(a, b)] + max(a, b)] <= least:
                break
            chain[depth], depth = nearest[a], depth + 1
        a, b, depth = min(a, b), max(a, b), depth - 2
        merges[step, 0], merges[step, 1], merges[step, 2] = a, b, distances[starts[a] + b]
        _remove(live, b)
        share, least, closest = sizes[b] / (sizes[a] + sizes[b]), np.inf, -1
        for c in live[:-1]:
            if c != a:
                index = starts[min(a, c)] + max(a, c)
                lost = distances[starts[min(b, c)] + max(b, c)]
                kept = distances[index]
                distances[index] = kept = (
                    kept + share * (lost - kept) if average else max(kept, lost)
                )
                least, closest = (kept, c) if kept < least else (least, closest)
                nearest[c] = -1 if nearest[c] == a or nearest[c] == b else nearest[c]
        sizes[a], nearest[a] = sizes[a] + sizes[b], closest
    return merges


@kernel
def _all_nearest(distances: Array, starts: Array) -> Array:
    """By one pass along the rows, which is far quicker than going down columns."""
    nearest, least = np.full(len(starts), -1), np.full(len(starts), np.inf)
    for a in range(len(starts)):
        for b in range(a + 1, len(starts)):
            distance = distances[starts[a] + b]
            if distance < least[a]:
                nearest[a], least[a] = b, distance
            if distance < least[b]:
                nearest[b], least[b] = a, distance
    return nearest


@kernel
def _nearest(distances: Array, starts: Array, live: Array, a: int) -> int:
    closest, least = -1, np.inf
    for c in live:
        if c != a and distances[starts[min(a, c)] + max(a, c)] < least:
            closest, least = c, distances[starts[min(a, c)] + max(a, c)]
    return closest


@kernel
def _remove(live: Array, member: int) -> None:
    for index in range(np.searchsorted(live, member), len(live) - 1):
        live[index] = live[index + 1]


@summing_kernel
def _gaps(columns: Array, sizes: Array, a: int, ward: bool, gaps: Array) -> None:
    """Squared distances from centroid `a`; for Ward, times 2·|a|·|b| / (|a| + |b|)."""
    gaps[:] = 0
    for term in range(len(columns)):
        cells, own = columns[term], columns[term, a]
        for b in range(len(gaps)):
            gaps[b] += (cells[b] - own) * (cells[b] - own)
    if ward:
        size = sizes[a]
        for b in range(len(gaps)):
            gaps[b] *= 2 * size * sizes[b] / (size + sizes[b])
    gaps[a] = np.inf


@kernel
def _least(gaps: Array) -> int:
    best, least = 0, gaps[0]
    for b in range(len(gaps)):
        if gaps[b] < least:
            best, least = b, gaps[b]
    return best


@kernel
def _join(columns: Array, sizes: Array, rows: Array, a: int, b: int, last: int) -> None:
    """Merge b into a, and move the last live cluster to b's place."""
    for cells in columns:
        cells[a] += (cells[b] - cells[a]) * (sizes[b] / (sizes[a] + sizes[b]))
        cells[b] = cells[last]
    sizes[a] += sizes[b]
    sizes[b], rows[b] = sizes[last], rows[last]


@kernel
def ward(columns: Array, sizes: Array) -> Array:
    """Ward's linkage by nearest-neighbour chain, on centroids as (terms, rows): O(n) memory."""
    count = len(sizes)
    rows, gaps, merges = np.arange(count), np.empty(count), np.empty((count - 1, 3))
    chain, depth = np.empty(count + 1, dtype=np.int64), 0
    for step in range(count - 1):
        live = count - step
        if depth == 0:
            chain[0], depth = 0, 1
        while True:
            a = chain[depth - 1]
            _gaps(columns, sizes, a, True, gaps[:live])
            b = _least(gaps[:live])
            if depth > 1 and gaps[chain[depth - 2]] <= gaps[b] * (1 + 1e-13):
                b = chain[depth - 2]
                break
            chain[depth], depth = b, depth + 1
        merges[step, 0], merges[step, 1], merges[step, 2] = rows[a], rows[b], np.sqrt(gaps[b])
        _join(columns, sizes, rows, min(a, b), max(a, b), live - 1)
        depth -= 2
        for link in range(depth):
            chain[link] = max(a, b) if chain[link] == live - 1 else chain[link]
    return merges


@kernel
def centroid(columns: Array, sizes: Array) -> Array:
    """Centroid linkage, where a merge may be lower than the last, so no chain can be used.

    Each cluster keeps a lower bound on its nearest distance, made exact only when it is the least.
    """
    count = len(sizes)
    rows, gaps, merges = np.arange(count), np.empty(count), np.empty((count - 1, 3))
    bounds = np.zeros(count)
    for step in range(count - 1):
        live = count - step
        while True:
            a = _least(bounds[:live])
            _gaps(columns, sizes, a, False, gaps[:live])
            b = _least(gaps[:live])
            if gaps[b] <= bounds[a]:
                break
            bounds[a] = gaps[b]
        merges[step, 0], merges[step, 1], merges[step, 2] = rows[a], rows[b], np.sqrt(gaps[b])
        a, b = min(a, b), max(a, b)
        _join(columns, sizes, rows, a, b, live - 1)
        bounds[b] = bounds[live - 1]
        _gaps(columns, sizes, a, False, gaps[: live - 1])
        for other in range(live - 1):
            bounds[other] = min(bounds[other], gaps[other])
        bounds[a] = gaps[_least(gaps[: live - 1])]
    return merges
