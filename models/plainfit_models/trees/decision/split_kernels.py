"""The search for each column's best split of some nodes of a tree.

Unsigned indices spare the check for negative ones, and the loops take no slices, which are costly.
"""

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel

ENTROPY, GINI, ERROR = 0, 1, 2
_SLACK = 1e-9
_N_LOG_N = np.arange(2048.0) * np.log2(np.arange(2048.0).clip(1))


@kernel
def _n_log_n(n: float) -> float:
    """Most weights are small counts of rows, which are looked up."""
    if n >= 0 and n < len(_N_LOG_N) and n == np.uint32(n):
        return float(_N_LOG_N[np.uint32(n)])
    return float(n * np.log2(n)) if n > 1e-300 else 0.0


@kernel
def _with_class(part: float, count: float, measure: int) -> float:
    """Take one more class's weight into the sum, or the maximum, that an impurity needs."""
    if measure == ENTROPY:
        return part + _n_log_n(count)
    return part + count * count if measure == GINI else max(part, count)


@kernel
def _from_parts(total: float, part: float, measure: int) -> float:
    if total <= 1e-300:
        return 0.0
    if measure == ENTROPY:
        return _n_log_n(total) - part
    return total - part / total if measure == GINI else total - part


@borrowing_kernel
def _impurity(counts: Array, code: int, measure: int) -> tuple[float, float]:
    """The impurity of one code's class weights times their total, and that total."""
    total = part = 0.0
    for c in range(counts.shape[1]):
        total, part = total + counts[code, c], _with_class(part, counts[code, c], measure)
    return _from_parts(total, part, measure), total


@kernel
def _tally(
    codes: Array, size: int, rows: Array, weights: Array, classes: Array, counts: Array, seen: Array
) -> int:
    """Put the class weights of each code in `counts`, in order and the missing one last.

    `seen` gets the codes, and the last place is returned. Few rows are sorted, and many counted.
    """
    if size <= 8 * len(rows) + 64:
        for code in range(size + 1):
            seen[code] = code
        # Many rows add to four copies in turn, so that a common code need not wait for itself.
        copies, width = 4 if len(rows) > 16 * size else 1, counts.shape[1]
        cells, span = counts.reshape(-1), (size + 1) * width
        cells[: copies * span] = 0
        for i in range(len(rows)):
            index = (i & (copies - 1)) * span + codes[rows[i]] * width + classes[i]
            cells[np.uint64(index)] += weights[i]
        for copy in range(1, copies):
            for index in range(span):
                cells[index] += cells[copy * span + index]
        return size
    keys, last = np.empty(len(rows), np.int64), -1
    for i in range(len(rows)):
        keys[i] = int(codes[rows[i]]) * 2**32 + i
    keys.sort()
    for key in keys:
        code, i = int(key) >> 32, int(key) & 0xFFFFFFFF
        if last < 0 or seen[last] != code:
            last += 1
            seen[last] = code
            for c in range(counts.shape[1]):
                counts[last, c] = 0
        counts[last, classes[i]] += weights[i]
    if seen[last] != size:
        last += 1
        seen[last], counts[last] = size, 0
    return last


@borrowing_kernel
def _in_two(
    counts: Array, last: int, sums: Array, total: float, ordered: bool, measure: int, least: float
) -> tuple[float, int, int, int, float]:
    """The best cut of ordered codes, or the best code to set against the rest.

    `sums` holds the known class weights, and then room for the first side's. Returns the impurity
    left, the codes on each side, the splits tried and the first side's weight.
    """
    behind, previous = 0.0, -1
    best, low, high, tried, share = np.inf, -1, -1, 0, 0.0
    for code in range(last):
        here = 0.0
        for c in range(sums.shape[1]):
            here += counts[code, c]
        if here == 0:
            continue
        if not ordered:
            for c in range(sums.shape[1]):
                sums[1, c] = counts[code, c]
            behind, previous = here, code
        if behind > 0 and min(behind, total - behind) >= max(least - _SLACK, total * 1e-12):
            left = right = 0.0
            for c in range(sums.shape[1]):
                left = _with_class(left, sums[1, c], measure)
                right = _with_class(right, sums[0, c] - sums[1, c], measure)
            after = _from_parts(behind, left, measure) + _from_parts(total - behind, right, measure)
            tried += 1
            if after < best - total * 1e-12:
                best, low, high, share = after, previous, code, behind
        for c in range(sums.shape[1]):
            sums[1, c] += counts[code, c]
        behind, previous = behind + here, code
    return best, low, high, tried, share


@borrowing_kernel
def _best_split(
    counts: Array,
    last: int,
    sums: Array,
    ordered: bool,
    measure: int,
    binary: bool,
    least: float,
    least_share: float,
) -> tuple[float, float, int, int, int]:
    """From one column's tally: the gain and the split information, both times the node's weight,
    the places in the tally of the codes on each side, and the splits tried.
    """
    for c in range(sums.shape[1]):
        weight = 0.0
        for code in range(last):
            weight += counts[code, c]
        sums[0, c], sums[1, c] = weight, 0
    before, known = _impurity(sums, 0, measure)
    gaps, unknown = _impurity(counts, last, measure)
    spread = _with_class(0.0, unknown, ENTROPY)
    if ordered or binary:
        floor = max(least, min(25.0, least_share * known))
        after, low, high, tried, share = _in_two(counts, last, sums, known, ordered, measure, floor)
        spread = _with_class(_with_class(spread, share, ENTROPY), known - share, ENTROPY)
    else:
        after, low, high, heavy = 0.0, 0, 0, 0
        for code in range(last):
            impurity, weight = _impurity(counts, code, measure)
            after, spread = after + impurity, _with_class(spread, weight, ENTROPY)
            heavy += weight > 0 and weight >= least - _SLACK
        tried = int(heavy >= 2)
    if binary:
        for c in range(sums.shape[1]):
            sums[0, c] += counts[last, c]
        before = _impurity(sums, 0, measure)[0] - gaps
    return before - after, _from_parts(known + unknown, spread, ENTROPY), low, high, tried


@kernel
def best_splits(
    codes: Array,
    sizes: Array,
    ordered: Array,
    y: Array,
    counts: Array,
    measure: int,
    binary: bool,
    least: float,
    least_share: float,
    nodes: Array,
    rows: Array,
    weights: Array,
    bounds: Array,
) -> Array:
    """The fields of `Candidates`, which are 0 for all but the `nodes` that may be split.

    `codes[column]` runs up to `sizes[column]`, which means missing. `counts` is room to work in.
    Two branches must weigh `least`; those of a cut also `least_share` of the node, up to 25. A
    `binary` split sets one category against the rest, and gives missing values a branch.
    """
    found, sums = np.zeros((5, len(bounds) - 1, len(codes))), np.empty((2, counts.shape[1]))
    seen = np.empty(sizes.max() + 2, dtype=np.int32)
    for node in nodes:
        own_rows = rows[bounds[node] : bounds[node + 1]]
        own_weights = weights[bounds[node] : bounds[node + 1]]
        classes, total = y[own_rows], own_weights.sum()
        for j in range(len(codes)):
            last = _tally(codes[j], sizes[j], own_rows, own_weights, classes, counts, seen)
            gain, information, low, high, tried = _best_split(
                counts, last, sums, ordered[j], measure, binary, least, least_share
            )
            if tried:
                found[0, node, j], found[1, node, j] = gain / total, information / total
                found[2, node, j], found[3, node, j] = seen[low], seen[high]
                found[4, node, j] = tried
    return found


@kernel
def first_highest(scores: Array, floor: float) -> Array:
    """In each row, the first index with the highest score. Rounding error breaks no tie."""
    best = np.full(len(scores), -1)
    for row in range(len(scores)):
        highest = floor
        for index in range(scores.shape[1]):
            if scores[row, index] > highest + 1e-12:
                best[row], highest = index, scores[row, index]
    return best
