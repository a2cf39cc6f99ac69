"""Growing one CART tree, depth first, on binned rows.

Each row adds its amount to one output: its target in regression, or 1 to its class. A split gains
Σ sum² / weight over its sides and outputs, which is the fall in squared error, or in Gini impurity.
Most nodes are small, so only the bins that their rows occupy are visited, by the bits of a set.
"""

from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel
from plainfit_models.trees.intrinsics import lowest_bit, random_share

_COUNT, _WEIGHT, _SUMS = 0, 1, 2
"""The indices in a tally."""


class CartRows(NamedTuple):
    """`bins` is (inputs, rows), and input j's last bin, of `sizes[j]`, is for missing values."""

    bins: Array
    sizes: Array
    categorical: Array
    outputs: Array
    amounts: Array


class CartRules(NamedTuple):
    """`tries` is how many inputs, of those that vary there, each node chooses among."""

    max_depth: int
    min_leaf: int
    tries: int


class _Workspace(NamedTuple):
    """`slots`, `weights` and `amounts` are those of the node's rows, and `total` is their tally."""

    slots: Array
    weights: Array
    amounts: Array
    total: Array
    left: Array
    tallies: Array
    occupied: Array
    order: Array
    inputs: Array


@borrowing_kernel
def _sweep(
    tallies: Array, order: Array, first: int, end: int, total: Array, left: Array, min_leaf: int
) -> tuple[float, int, bool]:
    """Move bins to the left side in order. Returns the best score, how far along the order it was
    reached, and whether the left side was then the heavier."""
    best, best_cut, heavier = -1.0, 0, False
    for slot in range(len(left)):
        left[slot] = 0
    for index in range(first, end - 1):
        bin = order[index]
        left[_COUNT] += tallies[bin, _COUNT]
        left[_WEIGHT] += tallies[bin, _WEIGHT]
        left_squares = right_squares = 0.0
        for slot in range(_SUMS, len(left)):
            left[slot] += tallies[bin, slot]
            left_squares += left[slot] ** 2
            right_squares += (total[slot] - left[slot]) ** 2
        left_weight, right_weight = left[_WEIGHT], total[_WEIGHT] - left[_WEIGHT]
        if min(left[_COUNT], total[_COUNT] - left[_COUNT]) >= min_leaf and right_weight > 0:
            score = left_squares / left_weight + right_squares / right_weight
            if score > best:
                best, best_cut, heavier = score, index, left_weight >= right_weight
    return best, best_cut, heavier


@borrowing_kernel
def _order_levels(tallies: Array, order: Array, end: int, total: Array) -> None:
    """Sort `order[1:end]` by the mean of the node's largest output. With one, that is best."""
    lead = _SUMS
    for slot in range(_SUMS, len(total)):
        lead = slot if total[slot] > total[lead] else lead
    for unsorted in range(2, end):
        level, index = order[unsorted], unsorted
        mean = tallies[level, lead] / tallies[level, _WEIGHT]
        while (
            index > 1
            and tallies[order[index - 1], lead] > mean * tallies[order[index - 1], _WEIGHT]
        ):
            order[index] = order[index - 1]
            index -= 1
        order[index] = level


@borrowing_kernel
def _record_levels(node: Any, order: Array, last_left: int, end: int, heavier: bool) -> None:
    """A level that no row here has goes with the most rows."""
    on_left, on_right = np.uint64(0), np.uint64(0)
    for index in range(1, end):
        if index <= last_left:
            on_left |= np.uint64(1) << np.uint64(order[index])
        else:
            on_right |= np.uint64(1) << np.uint64(order[index])
    node["mask"], node["bin_below"], node["bin_above"] = on_right if heavier else ~on_left, 0, 0


@borrowing_kernel
def _partition(bins: Array, rows: Array, node: Any, categorical: bool, missing: int) -> int:
    """Put the rows that go left first, and return how many they are."""
    left_count, mask, below = 0, node["mask"], node["bin_below"]
    for index in range(len(rows)):
        row = rows[index]
        if categorical:
            goes_left = (mask >> np.uint64(bins[row])) & np.uint64(1) == 0
        else:
            goes_left = (bins[row] <= below) | ((bins[row] == missing) & (mask == 0))
        rows[index], rows[np.uint64(left_count)] = rows[np.uint64(left_count)], row
        left_count += goes_left
    return left_count


@borrowing_kernel
def _tally(
    bins: Array,
    rows: Array,
    slots: Array,
    weights: Array,
    amounts: Array,
    tallies: Array,
    occupied: Array,
) -> None:
    for index in range(len(rows)):
        bin = bins[rows[index]]
        occupied[bin >> 6] |= np.uint64(1) << np.uint64(bin & 63)
        tallies[bin, _COUNT] += 1
        tallies[bin, _WEIGHT] += weights[index]
        tallies[bin, slots[index]] += amounts[index]


@borrowing_kernel
def _list_occupied(occupied: Array, size: int, order: Array) -> int:
    """List the occupied bins from `order[1]` on, empty the set, and return where the list ends."""
    end = 1
    for word in range((size + 63) // 64):
        bits, occupied[word] = occupied[word], 0
        while bits:
            order[end] = 64 * word + lowest_bit(bits)
            bits, end = bits & (bits - np.uint64(1)), end + 1
    return end


@borrowing_kernel
def _search(
    data: CartRows, rows: Array, node: Any, rules: CartRules, seed: int, space: _Workspace
) -> float:
    """Record the node's best split, and return its score, which is negative if there is none."""
    slots, weights, amounts, total, left, tallies, occupied, order, inputs = space
    best, tried = -1.0, 0
    for turn in range(len(inputs)):
        if tried == rules.tries:
            break
        if rules.tries < len(inputs):
            drawn = turn + int(random_share(seed, turn) * (len(inputs) - turn))
            inputs[turn], inputs[drawn] = inputs[drawn], inputs[turn]
        input = inputs[turn]
        _tally(data.bins[input], rows, slots, weights, amounts, tallies, occupied)
        end = _list_occupied(occupied, data.sizes[input], order)
        tried += end > 2
        if data.categorical[input]:
            _order_levels(tallies, order, end, total)
            score, cut, heavier = _sweep(tallies, order, 1, end, total, left, rules.min_leaf)
            if score > best:
                best, node["input"] = score, input
                _record_levels(node, order, cut, end, heavier)
        else:
            # The missing values are tried last in the order, and then first.
            order[0] = data.sizes[input] - 1
            has_gaps = order[end - 1] == order[0]
            for shift in range(1 + has_gaps):
                score, cut, heavier = _sweep(
                    tallies, order, 1 - shift, end - shift, total, left, rules.min_leaf
                )
                if score > best and cut > 0:
                    best, node["input"] = score, input
                    node["bin_below"], node["bin_above"] = order[cut], order[cut + 1]
                    node["mask"] = not (shift == 1 if has_gaps else heavier)
        for listed in range(1, end):
            for slot in range(len(total)):
                tallies[order[listed], slot] = 0
    return best


@borrowing_kernel
def _gather(data: CartRows, row_weights: Array, rows: Array, space: _Workspace) -> bool:
    """Lay a node's rows out for the search, and return whether they all have the same target."""
    slots, weights, amounts, total = space.slots, space.weights, space.amounts, space.total
    is_pure, weight = True, 0.0
    total[:] = 0
    for index in range(len(rows)):
        row = rows[index]
        slots[index], weights[index] = _SUMS + data.outputs[row], row_weights[row]
        amounts[index] = weights[index] * data.amounts[row]
        weight += weights[index]
        total[slots[index]] += amounts[index]
        is_pure &= (slots[index] == slots[0]) & (data.amounts[row] == data.amounts[rows[0]])
    total[_COUNT], total[_WEIGHT] = len(rows), weight
    return is_pure


@kernel
def grow_cart(
    data: CartRows,
    row_weights: Array,
    rows: Array,
    rules: CartRules,
    seed: int,
    nodes: Array,
    values: Array,
) -> int:
    """Grow a tree on `rows` into `nodes` and `values`, and return its number of nodes."""
    width, most_bins = _SUMS + values.shape[1], 0
    for size in data.sizes:
        most_bins = max(most_bins, size)
    total = np.zeros(width)
    space = _Workspace(
        np.zeros(len(rows), np.uint32),
        np.zeros(len(rows)),
        np.zeros(len(rows)),
        total,
        np.zeros(width),
        np.zeros((most_bins, width)),
        np.zeros(most_bins // 64 + 1, np.uint64),
        np.zeros(most_bins + 1, np.uint32),
        np.arange(len(data.sizes)),
    )
    pending, node_count = [(0, 0, len(rows), 0)], 1
    while pending:
        index, start, end, depth = pending.pop()
        node, own = nodes[index], rows[start:end]
        is_pure, unsplit = _gather(data, row_weights, own, space), 0.0
        for output in range(values.shape[1]):
            values[index, output] = total[_SUMS + output] / total[_WEIGHT]
            unsplit += total[_SUMS + output] * values[index, output]
        node["child"], node["cover"] = 0, total[_WEIGHT]
        if is_pure or depth >= rules.max_depth or len(own) < 2 * rules.min_leaf:
            continue
        score = _search(data, own, node, rules, seed + (index << 20), space)
        if score < 0:
            continue
        node["child"], node["gain"], input = node_count, max(score - unsplit, 0), node["input"]
        bins, missing = data.bins[input], data.sizes[input] - 1
        middle = start + _partition(bins, own, node, data.categorical[input], missing)
        pending.append((node_count + 1, middle, end, depth + 1))
        pending.append((node_count, start, middle, depth + 1))
        node_count += 2
    return node_count
