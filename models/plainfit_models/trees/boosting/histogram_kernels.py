"""Growing one boosted tree, best leaf first, from histograms of the gradients.

A row's gradient, hessian and count are held as a pair of whole numbers: the gradient, and the
hessian packed above the count. A node's totals of these are its `sum` and its `packed`. Sums of
whole numbers are exact, so a child's histogram is exactly its parent's less its sibling's, and no
result depends on how threads share the rows.
"""

from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.compiler import Array, borrowing_kernel, kernel, summing_kernel
from plainfit_models.trees.intrinsics import add_pair, prefetch, random_share

_PREFETCHED = 24
_LEAST_HESSIAN = 1e-3
# Levels are ordered by their mean gradient as if each had this many more rows with none.
_LEVEL_SMOOTHING = 10


class BinnedRows(NamedTuple):
    """Each row's bin of each input, in both layouts. Input j's histogram starts at `offsets[j]`."""

    by_row: Array
    by_input: Array
    offsets: Array
    categorical: Array
    monotone: Array


class SplitRules(NamedTuple):
    min_leaf: int
    l2: float
    random_thresholds: bool
    bounded: bool


class Units(NamedTuple):
    """What 1 stands for in each of a pair's numbers, and the bits that the count takes."""

    gradient: float
    hessian: float
    count_bits: int


class Workspace(NamedTuple):
    """A node's rows are `rows[start:end]`. `routes[node, bin]` is 1 if that bin goes right."""

    nodes: Array
    routes: Array
    histograms: Array
    pairs: Array
    rows: Array
    scratch: Array


@borrowing_kernel
def sample_rows(rows: Array, trained: int, share: float, seed: int) -> int:
    """Put a share of the first `trained` rows first in `rows`, and return how many they are."""
    drawn, last = 0, trained - 1
    for row in range(trained):
        rows[drawn], rows[last] = row, row
        is_drawn = share >= 1 or random_share(seed, row) < share or (drawn == 0 and last == 0)
        drawn, last = drawn + is_drawn, last - (not is_drawn)
    return drawn


@summing_kernel
def pack(gradients: Array, hessians: Array, pairs: Array) -> Units:
    """Round to the finest units in which no sum can overflow."""
    count_bits, gradient_total, hessian_total = 1, 1e-280, 1e-280
    while 1 << count_bits <= len(gradients):
        count_bits += 1
    for row in range(len(gradients)):
        gradient_total += abs(gradients[row])
        hessian_total += hessians[row]
    gradient_scale = 2.0 ** np.floor(61 - np.log2(gradient_total))
    hessian_scale = 2.0 ** np.floor(61 - count_bits - np.log2(hessian_total))
    for row in range(len(gradients)):
        pairs[row, 0] = np.int64(gradients[row] * gradient_scale)
        pairs[row, 1] = (np.int64(hessians[row] * hessian_scale + 0.5) << count_bits) + 1
    return Units(1 / gradient_scale, 1 / hessian_scale, count_bits)


@borrowing_kernel
def fill_histogram(
    data: BinnedRows, inputs: Array, pairs: Array, rows: Array, histogram: Array
) -> None:
    """Eight rows' bins are read before any is added to, so that the waits for them overlap."""
    bins, offsets = data.by_row, data.offsets
    for input in inputs:
        for index in range(offsets[input], offsets[input + 1]):
            histogram[index, 0] = histogram[index, 1] = 0
    in_eights = len(rows) // 8 * 8
    for first in range(0, in_eights, 8):
        for ahead in range(first + _PREFETCHED, min(first + _PREFETCHED + 8, in_eights)):
            prefetch(bins, rows[ahead])
            prefetch(pairs, rows[ahead])
        a, b, c, d = rows[first], rows[first + 1], rows[first + 2], rows[first + 3]
        e, f, g, h = rows[first + 4], rows[first + 5], rows[first + 6], rows[first + 7]
        for column in range(len(inputs)):
            input = inputs[column]
            offset = offsets[input]
            upper = bins[a, input], bins[b, input], bins[c, input], bins[d, input]
            lower = bins[e, input], bins[f, input], bins[g, input], bins[h, input]
            add_pair(histogram, offset + upper[0], pairs, a)
            add_pair(histogram, offset + upper[1], pairs, b)
            add_pair(histogram, offset + upper[2], pairs, c)
            add_pair(histogram, offset + upper[3], pairs, d)
            add_pair(histogram, offset + lower[0], pairs, e)
            add_pair(histogram, offset + lower[1], pairs, f)
            add_pair(histogram, offset + lower[2], pairs, g)
            add_pair(histogram, offset + lower[3], pairs, h)
    for row in rows[in_eights:]:
        for input in inputs:
            add_pair(histogram, offsets[input] + bins[row, input], pairs, row)


@borrowing_kernel
def _step(gradient: float, curvature: float, node: Any) -> float:
    """Newton's step, kept within the bounds that monotone columns have put on the node."""
    step: float = min(max(-gradient / curvature, node["lowest"]), node["highest"])
    return step


@borrowing_kernel
def _gain(left: int, packed: int, node: Any, sign: int, rules: SplitRules, units: Units) -> float:
    """Twice the fall in the loss if rows with this pair of sums go left; 0 if they may not."""
    count = packed & ((1 << units.count_bits) - 1)
    if count < rules.min_leaf or node["cover"] - count < rules.min_leaf:
        return 0.0
    left_gradient = left * units.gradient
    right_gradient = (node["sum"] - left) * units.gradient
    left_hessian = (packed >> units.count_bits) * units.hessian
    right_hessian = ((node["packed"] - packed) >> units.count_bits) * units.hessian
    if min(left_hessian, right_hessian) < _LEAST_HESSIAN:
        return 0.0
    left_curvature, right_curvature = left_hessian + rules.l2, right_hessian + rules.l2
    if not rules.bounded:
        crossed = left_gradient**2 * right_curvature + right_gradient**2 * left_curvature
        return float(crossed / (left_curvature * right_curvature) - node["fall"])
    left_step = _step(left_gradient, left_curvature, node)
    right_step = _step(right_gradient, right_curvature, node)
    if (right_step - left_step) * sign < 0:
        return 0.0
    left_fall = -left_step * (2 * left_gradient + left_curvature * left_step)
    right_fall = -right_step * (2 * right_gradient + right_curvature * right_step)
    return float(left_fall + right_fall - node["fall"])


@borrowing_kernel
def _search_number(
    histogram: Array,
    input: int,
    node: Any,
    sign: int,
    share: float,
    rules: SplitRules,
    units: Units,
) -> None:
    """Try each threshold, with the missing values on either side, or only the one at `share`."""
    missing = len(histogram) - 1
    first, end = 0, missing
    while first < end and histogram[first, 1] == 0:
        first += 1
    while first < end and histogram[end - 1, 1] == 0:
        end -= 1
    has_gaps = histogram[missing, 1] != 0
    tried_from = first
    if rules.random_thresholds and first < end:
        tried_from += int(share * (end - first - (not has_gaps)))
        end = tried_from + 1
    gradient, curvatures, l2 = node["gradient"], node["hessian"] + 2 * rules.l2, rules.l2
    for gaps_go_left in range(1 + has_gaps):
        left, packed = histogram[missing, 0] * gaps_go_left, histogram[missing, 1] * gaps_go_left
        for bin in range(np.uint64(first), np.uint64(tried_from)):
            left, packed = left + histogram[bin, 0], packed + histogram[bin, 1]
        best, best_bin, best_left, best_packed = node["gain"], -1, 0, 0
        to_beat = best + node["fall"]
        for bin in range(np.uint64(tried_from), np.uint64(end)):
            left, packed = left + histogram[bin, 0], packed + histogram[bin, 1]
            # Most thresholds lose even before the rules apply, which shows without a division.
            left_gradient = left * units.gradient
            left_curvature = (packed >> units.count_bits) * units.hessian + l2
            right_gradient, right_curvature = gradient - left_gradient, curvatures - left_curvature
            crossed = left_gradient**2 * right_curvature + right_gradient**2 * left_curvature
            if crossed > to_beat * left_curvature * right_curvature:
                gain = _gain(left, packed, node, sign, rules, units)
                if gain > best:
                    best, best_bin, best_left, best_packed = gain, int(np.int64(bin)), left, packed
                    to_beat = best + node["fall"]
        if best_bin >= 0:
            node["gain"], node["input"] = best, input
            node["bin_below"], node["bin_above"] = best_bin, best_bin + 1
            node["left_sum"], node["left_packed"] = best_left, best_packed
            left_is_larger = 2 * (best_packed & ((1 << units.count_bits) - 1)) >= node["cover"]
            node["mask"] = not (gaps_go_left if has_gaps else left_is_larger)


@kernel
def _search_category(
    histogram: Array, input: int, node: Any, share: float, rules: SplitRules, units: Units
) -> None:
    """Order the levels by their mean gradient, and try each cut of that order."""
    order, keys, present = np.empty(64, np.int64), np.empty(64), 0
    smoothing = _LEVEL_SMOOTHING * (node["packed"] >> units.count_bits) / node["cover"] + 1
    mean = node["sum"] / ((node["packed"] >> units.count_bits) + 1)
    for level in range(len(histogram)):
        if histogram[level, 1] != 0:
            hessian = histogram[level, 1] >> units.count_bits
            key, index = (histogram[level, 0] - mean * hessian) / (hessian + smoothing), present
            while index and keys[index - 1] > key:
                order[index], keys[index] = order[index - 1], keys[index - 1]
                index -= 1
            order[index], keys[index], present = level, key, present + 1
    seen = np.uint64(0)
    for index in range(present):
        seen |= np.uint64(1) << np.uint64(order[index])
    left, packed, on_left = 0, 0, np.uint64(0)
    for index in range(present - 1):
        left, packed = left + histogram[order[index], 0], packed + histogram[order[index], 1]
        on_left |= np.uint64(1) << np.uint64(order[index])
        if rules.random_thresholds and index != int(share * (present - 1)):
            continue
        gain = _gain(left, packed, node, 0, rules, units)
        if gain > node["gain"]:
            node["gain"], node["input"], node["bin_below"], node["bin_above"] = gain, input, 0, 0
            node["left_sum"], node["left_packed"] = left, packed
            # A level that no row here has goes with the most rows.
            left_is_larger = 2 * (packed & ((1 << units.count_bits) - 1)) >= node["cover"]
            node["mask"] = seen & ~on_left if left_is_larger else ~on_left


@borrowing_kernel
def _assess(
    data: BinnedRows,
    inputs: Array,
    space: Workspace,
    index: int,
    rules: SplitRules,
    units: Units,
    seed: int,
) -> None:
    """Find a new leaf's value, and its best split."""
    node = space.nodes[index]
    node["child"], node["cover"] = 0, node["end"] - node["start"]
    node["gradient"] = node["sum"] * units.gradient
    node["hessian"] = (node["packed"] >> units.count_bits) * units.hessian
    curvature = max(node["hessian"], _LEAST_HESSIAN) + rules.l2
    node["value"] = step = _step(node["gradient"], curvature, node)
    node["fall"] = -step * (2 * node["gradient"] + curvature * step)
    node["gain"], node["input"] = 1e-12 * node["fall"], -1  # A gain must beat rounding error.
    if node["cover"] < 2 * rules.min_leaf:
        return
    histogram, offsets = space.histograms[node["histogram"]], data.offsets
    for input in inputs:
        own = histogram[offsets[input] : offsets[input + 1]]
        share = random_share(seed, ((index + 1) << 32) + int(np.int64(input)))
        if data.categorical[input]:
            _search_category(own, input, node, share, rules, units)
        else:
            _search_number(own, input, node, data.monotone[input], share, rules, units)


@borrowing_kernel
def plant_root(
    data: BinnedRows,
    inputs: Array,
    space: Workspace,
    count: int,
    rules: SplitRules,
    units: Units,
    seed: int,
) -> None:
    """Histogram 0 is that of the first `count` rows."""
    root = space.nodes[0]
    root["start"], root["end"], root["histogram"] = 0, count, 0
    root["lowest"], root["highest"] = -np.inf, np.inf
    root["sum"] = root["packed"] = 0
    for index in range(data.offsets[inputs[0]], data.offsets[inputs[0] + 1]):
        root["sum"] += space.histograms[0, index, 0]
        root["packed"] += space.histograms[0, index, 1]
    _assess(data, inputs, space, 0, rules, units, seed)


@borrowing_kernel
def choose_leaf(data: BinnedRows, space: Workspace, node_count: int) -> int:
    """The leaf whose split gains most, with its routes laid out; or -1 if none gains."""
    best, nodes = -1, space.nodes
    for index in range(node_count):
        can_split = nodes[index]["child"] == 0 and nodes[index]["input"] >= 0
        if can_split and (best < 0 or nodes[index]["gain"] > nodes[best]["gain"]):
            best = index
    if best >= 0:
        node = nodes[best]
        size = np.int64(data.offsets[node["input"] + 1] - data.offsets[node["input"]])
        if data.categorical[node["input"]]:
            for bin in range(size):
                space.routes[best, bin] = (node["mask"] >> np.uint64(bin)) & np.uint64(1)
        else:
            for bin in range(size - 1):
                space.routes[best, bin] = bin > node["bin_below"]
            space.routes[best, size - 1] = node["mask"]
    return best


@borrowing_kernel
def _left_is_smaller(node: Any, units: Units) -> bool:
    return bool(2 * (node["left_packed"] & ((1 << units.count_bits) - 1)) <= node["cover"])


@borrowing_kernel
def split_rows(
    data: BinnedRows,
    inputs: Array,
    space: Workspace,
    leaf: int,
    start: int,
    end: int,
    units: Units,
    histogram: Array,
) -> int:
    """In a stretch of the leaf's rows, put those that go left first. Return where the rest start.

    `histogram` is filled from those that go to the smaller child.
    """
    rows, rights = space.rows[start:end], space.scratch[start:end]
    bins, routes = data.by_input[space.nodes[leaf]["input"]], space.routes[leaf]
    left_count, right_count = np.uint64(0), np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        goes_right = np.uint64(routes[bins[row]])
        rows[left_count], rights[right_count] = row, row
        left_count, right_count = left_count + (np.uint64(1) - goes_right), right_count + goes_right
    middle = np.int64(left_count)
    lefts, moved = rows[:middle], rows[middle:]
    for index in range(len(moved)):
        moved[index] = rights[index]
    smaller = lefts if _left_is_smaller(space.nodes[leaf], units) else moved
    fill_histogram(data, inputs, space.pairs, smaller, histogram)
    return start + int(middle)


@borrowing_kernel
def add_children(
    data: BinnedRows,
    inputs: Array,
    space: Workspace,
    leaf: int,
    node_count: int,
    rules: SplitRules,
    units: Units,
    seed: int,
) -> None:
    """The leaf's rows have been split, and the first free histogram is its smaller child's."""
    parent, left, right = space.nodes[leaf], space.nodes[node_count], space.nodes[node_count + 1]
    parent["child"], free = node_count, (node_count + 1) // 2
    larger, smaller = space.histograms[parent["histogram"]], space.histograms[free]
    for input in inputs:
        for index in range(data.offsets[input], data.offsets[input + 1]):
            larger[index, 0] -= smaller[index, 0]
            larger[index, 1] -= smaller[index, 1]
    left["histogram"] = right["histogram"] = parent["histogram"]
    space.nodes[node_count + (not _left_is_smaller(parent, units))]["histogram"] = free
    middle = parent["start"] + (parent["left_packed"] & ((1 << units.count_bits) - 1))
    left["start"], left["end"] = parent["start"], middle
    right["start"], right["end"] = middle, parent["end"]
    left["sum"], left["packed"] = parent["left_sum"], parent["left_packed"]
    right["sum"], right["packed"] = parent["sum"] - left["sum"], parent["packed"] - left["packed"]
    left["lowest"] = right["lowest"] = parent["lowest"]
    left["highest"] = right["highest"] = parent["highest"]
    sign = data.monotone[parent["input"]]
    if sign != 0:
        # No later leaf on the lower side may pass one on the higher.
        border = 0.0
        for index in range(node_count, node_count + 2):
            child = space.nodes[index]
            curvature = (child["packed"] >> units.count_bits) * units.hessian + rules.l2
            border += _step(child["sum"] * units.gradient, curvature, parent) / 2
        if sign > 0:
            left["highest"] = right["lowest"] = border
        else:
            left["lowest"] = right["highest"] = border
    for index in range(node_count, node_count + 2):
        _assess(data, inputs, space, index, rules, units, seed)


@borrowing_kernel
def grow_tree(
    data: BinnedRows,
    inputs: Array,
    space: Workspace,
    count: int,
    rules: SplitRules,
    units: Units,
    seed: int,
) -> int:
    """Grow a tree on the first `count` of the workspace's rows, and return its number of nodes."""
    fill_histogram(data, inputs, space.pairs, space.rows[:count], space.histograms[0])
    plant_root(data, inputs, space, count, rules, units, seed)
    node_count = int(np.int64(1))  # A literal 1 would have every step compiled twice.
    while node_count < len(space.nodes):
        leaf = choose_leaf(data, space, node_count)
        if leaf < 0:
            break
        start, end = space.nodes[leaf]["start"], space.nodes[leaf]["end"]
        free = space.histograms[(node_count + 1) // 2]
        split_rows(data, inputs, space, leaf, start, end, units, free)
        add_children(data, inputs, space, leaf, node_count, rules, units, seed)
        node_count += 2
    return node_count


@borrowing_kernel
def add_tree(data: BinnedRows, space: Workspace, values: Array, scores: Array) -> None:
    """Add each row's leaf to its score. The rows that the tree was not grown on walk down it."""
    nodes, rows, bins, routes = space.nodes, space.rows, data.by_row, space.routes
    for index in range(len(values)):
        if nodes[index]["child"] == 0:
            for row in rows[nodes[index]["start"] : nodes[index]["end"]]:
                scores[row] += values[index]
    for row in rows[nodes[0]["end"] :]:
        leaf = np.uint32(0)
        while nodes[leaf]["child"]:
            leaf = np.uint32(
                nodes[leaf]["child"] + routes[leaf, bins[row, np.uint32(nodes[leaf]["input"])]]
            )
        scores[row] += values[leaf]
