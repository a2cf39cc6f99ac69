"""Bottom-up merging. Each returns merges as (a row of one cluster, a row of the other, height)."""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel, summing_kernel

INTERLEAVED_ROWS = 4
"""A triangle holds the distance from a to a later b at `starts[a] + INTERLEAVED_ROWS * b`."""
TERMS_AT_ONCE = 4
"""Centroids are padded with zeros to a multiple of this many terms."""


@kernel
def chain_on_matrix(distances: Array, starts: Array, sizes: Array, average: bool) -> Array:
    """Average or complete linkage by nearest-neighbour chain, on a triangle of distances.

    No merge brings anything nearer, so a cluster's `nearest` holds until that one is merged.
    """
    count = len(sizes)
    live, kept, lost = np.arange(count), np.zeros(count), np.zeros(count)
    chain, depth = np.empty(count + 1, dtype=np.int64), 0
    merges, nearest = np.empty((count - 1, 3)), _all_nearest(distances, starts)
    for step in range(count - 1):
        if depth == 0:
            chain[0], depth = live[0], 1
        while True:
            a, b = chain[depth - 1], chain[max(depth - 2, 0)]
            if nearest[a] < 0:
                _read(distances, starts, live, a, kept)
                nearest[a] = live[_least(kept[: len(live)])]
            least = distances[_index(starts, a, nearest[a])]
            if depth > 1 and distances[_index(starts, a, b)] <= least:
                break
            chain[depth], depth = nearest[a], depth + 1
        a, b, depth = min(a, b), max(a, b), depth - 2
        merges[step, 0], merges[step, 1], merges[step, 2] = a, b, distances[_index(starts, a, b)]
        _read(distances, starts, live, b, lost)
        _read(distances, starts, live, a, kept)
        share = sizes[b] / (sizes[a] + sizes[b])
        for i in range(len(live)):
            gap = kept[i] + share * (lost[i] - kept[i]) if average else max(kept[i], lost[i])
            kept[i] = np.inf if (live[i] == a) | (live[i] == b) else gap
        _write(distances, starts, live, a, kept)
        for c in range(count):
            nearest[c] = -1 if (nearest[c] == a) | (nearest[c] == b) else nearest[c]
        sizes[a], nearest[a] = sizes[a] + sizes[b], live[_least(kept[: len(live)])]
        _remove(live, b)
        live = live[:-1]
    return merges


@borrowing_kernel
def _index(starts: Array, a: int, b: int) -> np.uint64:
    """Unsigned indices spare the check for negative ones."""
    return np.uint64(starts[np.uint64(min(a, b))] + INTERLEAVED_ROWS * max(a, b))


@borrowing_kernel
def _read(distances: Array, starts: Array, live: Array, a: int, gaps: Array) -> None:
    """Copy the distances from `a`. A loop that does nothing else waits for many at once."""
    earlier = np.searchsorted(live, a)
    for i in range(earlier):
        gaps[i] = distances[np.uint64(starts[np.uint64(live[i])] + INTERLEAVED_ROWS * a)]
    for i in range(np.uint64(earlier + 1), np.uint64(len(live))):
        gaps[i] = distances[np.uint64(starts[a] + INTERLEAVED_ROWS * live[i])]
    gaps[earlier] = np.inf


@borrowing_kernel
def _write(distances: Array, starts: Array, live: Array, a: int, gaps: Array) -> None:
    earlier = np.searchsorted(live, a)
    for i in range(earlier):
        distances[np.uint64(starts[np.uint64(live[i])] + INTERLEAVED_ROWS * a)] = gaps[i]
    for i in range(np.uint64(earlier + 1), np.uint64(len(live))):
        distances[np.uint64(starts[a] + INTERLEAVED_ROWS * live[i])] = gaps[i]


@kernel
def _all_nearest(distances: Array, starts: Array) -> Array:
    """By one pass along the rows, which is far quicker than going down columns."""
    nearest, least = np.full(len(starts), -1), np.full(len(starts), np.inf)
    for a in range(len(starts)):
        for b in range(a + 1, len(starts)):
            distance = distances[_index(starts, a, b)]
            if distance < least[a]:
                nearest[a], least[a] = b, distance
            if distance < least[b]:
                nearest[b], least[b] = a, distance
    return nearest


@kernel
def _remove(live: Array, member: int) -> None:
    for index in range(np.searchsorted(live, member), len(live) - 1):
        live[index] = live[index + 1]


@summing_kernel
def _gaps(columns: Array, sizes: Array, a: int, ward: bool, gaps: Array) -> None:
    """Squared distances from centroid `a`; for Ward, times 2·|a|·|b| / (|a| + |b|)."""
    gaps[:] = 0
    for term in range(0, len(columns), TERMS_AT_ONCE):
        w, x, y, z = columns[term], columns[term + 1], columns[term + 2], columns[term + 3]
        own_w, own_x, own_y, own_z = w[a], x[a], y[a], z[a]
        for b in range(len(gaps)):
            gap = gaps[b] + (w[b] - own_w) ** 2 + (x[b] - own_x) ** 2
            gaps[b] = gap + (y[b] - own_y) ** 2 + (z[b] - own_z) ** 2
    if ward:
        size = sizes[a]
        for b in range(len(gaps)):
            gaps[b] *= 2 * size * sizes[b] / (size + sizes[b])
    gaps[a] = np.inf


@kernel
def _least(gaps: Array) -> int:
    """The index of the first least gap.

    Floats that are not negative are ordered as their bits are, and the processor finds the least of
    a block of integers several at a time.
    """
    bits = gaps.view(np.int64)
    best, least = 0, bits[0]
    for start in range(0, len(bits), 256):
        block, lowest = bits[start : start + 256], least
        for b in range(len(block)):
            lowest = min(lowest, block[b])
        if lowest < least:
            best, least = start, lowest
    while bits[best] != least:
        best += 1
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
