"""The search for each column's best split of a tree's node."""

import numpy as np

from plainfit_models.kernels.compiler import Array, kernel

ENTROPY, GINI, ERROR = 0, 1, 2
_SLACK = 1e-9


@kernel
def _impurity(counts: Array, measure: int) -> float:
    """The impurity of some class weights, times their total."""
    total = part = 0.0
    for count in counts:
        if count > 1e-300:
            total += count
            if measure == ENTROPY:
                part += count * np.log2(count)
            else:
                part = part + count * count if measure == GINI else max(part, count)
    if total == 0:
        return 0.0
    if measure == ENTROPY:
        return float(total * np.log2(total) - part)
    return total - part / total if measure == GINI else total - part


@kernel
def _tally(
    codes: Array, size: int, rows: Array, weights: Array, classes: Array, counts: Array, seen: Array
) -> int:
    """Put the class weights of each code in `counts`, in order and the missing one last.

    `seen` gets the codes, and their number is returned. Few rows are sorted, and many counted.
    """
    if size <= 16 * len(rows):
        counts[: size + 1] = 0
        for i in range(len(rows)):
            counts[codes[rows[i]], classes[i]] += weights[i]
        for code in range(size + 1):
            seen[code] = code
        return size + 1
    cells = codes[rows]
    found = 0
    for i in np.argsort(cells):
        if found == 0 or seen[found - 1] != cells[i]:
            seen[found], counts[found] = cells[i], 0
            found += 1
        counts[found - 1, classes[i]] += weights[i]
    if seen[found - 1] != size:
        seen[found], counts[found] = size, 0
        found += 1
    return found


@kernel
def _in_two(
    counts: Array, known: Array, ordered: bool, measure: int, least: float
) -> tuple[float, int, int, int, float]:
    """The best cut of ordered codes, or the best code to set against the rest.

    Returns the impurity left, the codes on each side, the splits tried and the first side's weight.
    """
    left, right = np.zeros_like(known), np.zeros_like(known)
    total, behind, previous = known.sum(), 0.0, -1
    best, low, high, tried, share = np.inf, -1, -1, 0, 0.0
    for code in range(len(counts)):
        here = 0.0
        for c in range(len(known)):
            here += counts[code, c]
        if here == 0:
            continue
        if not ordered:
            for c in range(len(known)):
                left[c] = counts[code, c]
            behind, previous = here, code
        if behind > 0 and min(behind, total - behind) >= max(least - _SLACK, total * 1e-12):
            for c in range(len(known)):
                right[c] = known[c] - left[c]
            after = _impurity(left, measure) + _impurity(right, measure)
            tried += 1
            if after < best - total * 1e-12:
                best, low, high, share = after, previous, code, behind
        for c in range(len(known)):
            left[c] += counts[code, c]
        behind, previous = behind + here, code
    return best, low, high, tried, share


@kernel
def best_splits(
    codes: Array,
    sizes: Array,
    ordered: Array,
    rows: Array,
    weights: Array,
    classes: Array,
    counts: Array,
    measure: int,
    binary: bool,
    least: float,
    least_share: float,
) -> Array:
    """Rows of gain, split information, low code, high code and splits tried: one for each column.

    `codes[column]` runs up to `sizes[column]`, which means missing. `counts` is room to work in.
    Two branches must weigh `least`; those of a cut also `least_share` of the node, up to 25. A
    `binary` split sets one category against the rest, and gives missing values a branch.
    """
    found = np.zeros((5, len(codes)))
    seen = np.empty(len(counts), dtype=np.int64)
    total = weights.sum()
    for column in range(len(codes)):
        last = _tally(codes[column], sizes[column], rows, weights, classes, counts, seen) - 1
        known = np.zeros(counts.shape[1])
        for code in range(last):
            for c in range(len(known)):
                known[c] += counts[code, c]
        if ordered[column] or binary:
            floor = max(least, min(25.0, least_share * known.sum()))
            after, low, high, tried, share = _in_two(
                counts[:last], known, ordered[column], measure, floor
            )
            branches = np.array([share, known.sum() - share, counts[last].sum()])
            found[2, column], found[3, column] = seen[max(low, 0)], seen[max(high, 0)]
        else:
            branches, after, heavy = np.empty(last + 1), 0.0, 0
            for code in range(last + 1):
                branches[code] = counts[code].sum()
                if code < last and branches[code] > 0:
                    after += _impurity(counts[code], measure)
                    heavy += branches[code] >= least - _SLACK
            tried = int(heavy >= 2)
        if tried:
            before = _impurity(known, measure)
            if binary:
                before = _impurity(known + counts[last], measure) - _impurity(counts[last], measure)
            found[0, column] = (before - after) / total
            found[1, column] = _impurity(branches, ENTROPY) / total
            found[4, column] = tried
    return found
