"""Growing one boosted tree, best leaf first, from histograms of the gradients.

A row's gradient, hessian and count are held as a pair of whole numbers: the gradient, and the
hessian packed above the count. A node's totals of these are its `sum` and its `packed`. Sums of
whole numbers are exact, so a child's histogram is exactly its parent's less its sibling's, and no
result depends on how threads share the rows.

A tree grows by tasks, each of which a `team` does in pieces. For a task on rows, each piece is a
shard of the table, the same one every time. For the search of splits it is some of the inputs.
"""

from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.compiler import (
    Array,
    borrowing_kernel,
    inlined_kernel,
    kernel,
    summing_kernel,
)
from plainfit_models.trees.boosting import team
from plainfit_models.trees.boosting.loss_kernels import derive
from plainfit_models.trees.intrinsics import add_pair, prefetch, random_share

_PREFETCHED = 24
_LEAST_HESSIAN = 1e-3
# A quick test must let every winner through, whichever rivals the same thread has seen.
_ROUNDING_MARGIN = 1 - 1e-9
# Levels are ordered by their mean gradient as if each had this many more rows with none.
_LEVEL_SMOOTHING = 10
_DERIVE, _START_ROWS, _SPLIT_ROWS, _SEARCH_SPLITS, _FIND_LEAVES = range(5)
_NO_PARENT = -1


class BinnedRows(NamedTuple):
    """Each row's bin of each input, in both layouts. Input j's histogram starts at `offsets[j]`."""

    by_row: Array
    by_input: Array
    offsets: Array
    categorical: Array
    monotone: Array


class Objective(NamedTuple):
    """What the trees are fitted to. `weights` is empty if the rows have none."""

    loss: int
    y: Array
    weights: Array
    scores: Array
    derivatives: Array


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
    """The arrays that each tree overwrites.

    `stretches[shard, node]` are the start and end, in `rows`, of that shard's rows in the node.
    `routes[node, bin]` is 1 if that bin goes right. A piece of a task leaves its results in
    `partial_histograms` or `candidates`. In the end, `leaves` holds the node of every row.
    """

    nodes: Array
    routes: Array
    histograms: Array
    pairs: Array
    rows: Array
    scratch: Array
    stretches: Array
    partial_histograms: Array
    candidates: Array
    leaves: Array


class Growth(NamedTuple):
    """All that the team shares.

    The one record in `tree` has the next tree's output, seed and units, and `inputs` are those that
    it may split on.
    """

    data: BinnedRows
    objective: Objective
    space: Workspace
    rules: SplitRules
    row_share: float
    tree: Array
    inputs: Array
    board: Array


@summing_kernel
def _choose_units(tree: Any, gradients: Array, hessians: Array) -> None:
    """The finest in which no sum can overflow."""
    count_bits, gradient_total, hessian_total = 1, 1e-280, 1e-280
    while 1 << count_bits <= len(gradients):
        count_bits += 1
    for row in range(len(gradients)):
        gradient_total += abs(gradients[row])
        hessian_total += hessians[row]
    tree["gradient_unit"] = 2.0 ** -np.floor(61 - np.log2(gradient_total))
    tree["hessian_unit"] = 2.0 ** -np.floor(61 - count_bits - np.log2(hessian_total))
    tree["count_bits"] = count_bits


@borrowing_kernel
def _units(tree: Any) -> Units:
    return Units(tree["gradient_unit"], tree["hessian_unit"], tree["count_bits"])


@borrowing_kernel
def _fill_histogram(growth: Growth, rows: Array, histogram: Array) -> None:
    """Eight rows' bins are read before any is added to, so that the waits for them overlap."""
    bins, offsets = growth.data.by_row, growth.data.offsets
    inputs, pairs = growth.inputs, growth.space.pairs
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
def _shard(start: int, end: int, shard: int, space: Workspace) -> tuple[int, int]:
    """The start and end of one shard's part of these rows."""
    count, shards = end - start, len(space.stretches)
    return start + count * shard // shards, start + count * (shard + 1) // shards


@borrowing_kernel
def _derive(growth: Growth, shard: int) -> None:
    loss, y, weights, scores, derivatives = growth.objective
    start, end = _shard(0, len(y), shard, growth.space)
    derive(loss, scores, y, start, end, derivatives)
    for output in range(len(scores) if len(weights) else 0):
        for row in range(start, end):
            derivatives[0, output, row] *= weights[row]
            derivatives[1, output, row] *= weights[row]


@borrowing_kernel
def _start_rows(growth: Growth, shard: int) -> None:
    """Round a shard's derivatives to pairs, draw its rows of the root, and make their histogram."""
    space, tree, share = growth.space, growth.tree[0], growth.row_share
    units, seed = _units(tree), tree["seed"]
    start, end = _shard(0, len(space.pairs), shard, space)
    pairs, rows = space.pairs[start:end], space.rows[start:end]
    gradients = growth.objective.derivatives[0, tree["output"], start:end]
    hessians = growth.objective.derivatives[1, tree["output"], start:end]
    gradient_scale, hessian_scale = 1 / units.gradient, 1 / units.hessian
    for index in range(len(pairs)):
        pairs[index, 0] = np.int64(gradients[index] * gradient_scale)
        pairs[index, 1] = (np.int64(hessians[index] * hessian_scale + 0.5) << units.count_bits) + 1
    drawn, last, always_drawn = 0, len(rows) - 1, seed % len(space.pairs)
    for row in range(start, end):
        rows[drawn], rows[last] = row, row
        is_drawn = share >= 1 or random_share(seed, row) < share or row == always_drawn
        drawn, last = drawn + is_drawn, last - (not is_drawn)
    space.stretches[shard, 0, 0], space.stretches[shard, 0, 1] = start, start + drawn
    _fill_histogram(growth, rows[:drawn], space.partial_histograms[shard])


@borrowing_kernel
def _split_rows(growth: Growth, shard: int, parent: int) -> None:
    """Part a shard's rows between the children, and make the smaller child's histogram of them."""
    space, node = growth.space, growth.space.nodes[parent]
    stretches, left = space.stretches[shard], node["child"]
    start, end = stretches[parent, 0], stretches[parent, 1]
    rows, rights = space.rows[start:end], space.scratch[start:end]
    bins, routes = growth.data.by_input[node["input"]], space.routes[parent]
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
    stretches[left, 0], stretches[left, 1] = start, start + middle
    stretches[left + 1, 0], stretches[left + 1, 1] = start + middle, end
    left_is_smaller = space.nodes[left]["histogram"] != node["histogram"]
    _fill_histogram(growth, lefts if left_is_smaller else moved, space.partial_histograms[shard])


@borrowing_kernel
def _walk_to_leaves(growth: Growth, rows: Array) -> None:
    nodes, routes, bins = growth.space.nodes, growth.space.routes, growth.data.by_row
    for row in rows:
        leaf = np.uint32(0)
        while nodes[leaf]["child"]:
            goes_right = routes[leaf, bins[row, np.uint32(nodes[leaf]["input"])]]
            leaf = np.uint32(nodes[leaf]["child"] + goes_right)
        growth.space.leaves[row] = leaf


@borrowing_kernel
def _find_leaves(growth: Growth, shard: int, node_count: int) -> None:
    """Note each row's leaf. The rows that were not drawn, or are held out, walk down the tree."""
    space, trained = growth.space, len(growth.space.pairs)
    stretches = space.stretches[shard]
    for leaf in range(node_count):
        if space.nodes[leaf]["child"] == 0:
            for row in space.rows[stretches[leaf, 0] : stretches[leaf, 1]]:
                space.leaves[row] = leaf
    _, end = _shard(0, trained, shard, space)
    _walk_to_leaves(growth, space.rows[stretches[0, 1] : end])
    start, end = _shard(trained, len(space.rows), shard, space)
    _walk_to_leaves(growth, space.rows[start:end])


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
        to_beat = (best + node["fall"]) * _ROUNDING_MARGIN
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
                    to_beat = (best + node["fall"]) * _ROUNDING_MARGIN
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
def _new_leaves(space: Workspace, parent: int) -> tuple[int, int]:
    """The first of the parent's children and their number. With no parent, the root is new."""
    return (0, 1) if parent == _NO_PARENT else (int(np.int64(space.nodes[parent]["child"])), 2)


@borrowing_kernel
def _complete_histograms(growth: Growth, input: int, parent: int) -> None:
    """Sum the shards' histograms of one input, and leave the parent's with the larger child's."""
    space, offsets = growth.space, growth.data.offsets
    start, end = offsets[input], offsets[input + 1]
    first, _ = _new_leaves(space, parent)
    smaller = space.histograms[(first + 1) // 2, start:end]
    for bin in range(len(smaller)):
        smaller[bin, 0] = smaller[bin, 1] = 0
    for shard in range(len(space.partial_histograms)):
        partial = space.partial_histograms[shard, start:end]
        for bin in range(len(smaller)):
            add_pair(smaller, bin, partial, bin)
    if parent != _NO_PARENT:
        larger = space.histograms[space.nodes[parent]["histogram"], start:end]
        for bin in range(len(smaller)):
            larger[bin, 0] -= smaller[bin, 0]
            larger[bin, 1] -= smaller[bin, 1]


@borrowing_kernel
def _search_splits(growth: Growth, piece: int, parent: int) -> None:
    """Find each new leaf's best split among this piece's inputs."""
    data, space, rules = growth.data, growth.space, growth.rules
    units, seed = _units(growth.tree[0]), growth.tree[0]["seed"]
    first, count = _new_leaves(space, parent)
    for side in range(count):
        space.candidates[piece, side] = space.nodes[first + side]
    for column in range(piece, len(growth.inputs), len(space.candidates)):
        input = growth.inputs[column]
        _complete_histograms(growth, input, parent)
        for side in range(count):
            node = space.candidates[piece, side]
            if node["cover"] < 2 * rules.min_leaf:
                continue
            own = space.histograms[node["histogram"], data.offsets[input] : data.offsets[input + 1]]
            share = random_share(seed, ((first + side + 1) << 32) + int(np.int64(input)))
            if data.categorical[input]:
                _search_category(own, input, node, share, rules, units)
            else:
                _search_number(own, input, node, data.monotone[input], share, rules, units)


@borrowing_kernel
def _keep_best_splits(space: Workspace, parent: int) -> None:
    """Give each new leaf the best of the pieces' splits. A tie goes to the earlier input."""
    first, count = _new_leaves(space, parent)
    for side in range(count):
        for piece in range(len(space.candidates)):
            found, best = space.candidates[piece, side], space.nodes[first + side]
            is_tied = found["gain"] == best["gain"]
            if found["gain"] > best["gain"] or (is_tied and found["input"] < best["input"]):
                space.nodes[first + side] = found


@borrowing_kernel
def _start_leaf(node: Any, rules: SplitRules, units: Units) -> None:
    """Work out a new leaf's value from its sums."""
    node["child"], node["cover"] = 0, node["packed"] & ((1 << units.count_bits) - 1)
    node["gradient"] = node["sum"] * units.gradient
    node["hessian"] = (node["packed"] >> units.count_bits) * units.hessian
    curvature = max(node["hessian"], _LEAST_HESSIAN) + rules.l2
    node["value"] = step = _step(node["gradient"], curvature, node)
    node["fall"] = -step * (2 * node["gradient"] + curvature * step)
    node["gain"], node["input"] = 1e-12 * node["fall"], -1  # A gain must beat rounding error.


@borrowing_kernel
def _plant_root(growth: Growth) -> None:
    """Its sums are those of any one input's bins."""
    root, partials = growth.space.nodes[0], growth.space.partial_histograms
    offsets, input = growth.data.offsets, growth.inputs[0]
    root["histogram"] = root["sum"] = root["packed"] = 0
    root["lowest"], root["highest"] = -np.inf, np.inf
    for shard in range(len(partials)):
        for bin in range(offsets[input], offsets[input + 1]):
            root["sum"] += partials[shard, bin, 0]
            root["packed"] += partials[shard, bin, 1]
    _start_leaf(root, growth.rules, _units(growth.tree[0]))


@borrowing_kernel
def _choose_leaf(data: BinnedRows, space: Workspace, node_count: int) -> int:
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
def _add_children(growth: Growth, leaf: int, node_count: int) -> None:
    """The larger child takes over the leaf's histogram, and the smaller gets the first free one."""
    nodes, rules, units = growth.space.nodes, growth.rules, _units(growth.tree[0])
    parent, left, right = nodes[leaf], nodes[node_count], nodes[node_count + 1]
    parent["child"] = node_count
    left["sum"], left["packed"] = parent["left_sum"], parent["left_packed"]
    right["sum"], right["packed"] = parent["sum"] - left["sum"], parent["packed"] - left["packed"]
    left["lowest"] = right["lowest"] = parent["lowest"]
    left["highest"] = right["highest"] = parent["highest"]
    sign = growth.data.monotone[parent["input"]]
    if sign != 0:
        # No later leaf on the lower side may pass one on the higher.
        border = 0.0
        for index in range(node_count, node_count + 2):
            child = nodes[index]
            curvature = (child["packed"] >> units.count_bits) * units.hessian + rules.l2
            border += _step(child["sum"] * units.gradient, curvature, parent) / 2
        if sign > 0:
            left["highest"] = right["lowest"] = border
        else:
            left["lowest"] = right["highest"] = border
    _start_leaf(left, rules, units)
    _start_leaf(right, rules, units)
    left["histogram"] = right["histogram"] = parent["histogram"]
    nodes[node_count + (left["cover"] > right["cover"])]["histogram"] = (node_count + 1) // 2


@borrowing_kernel
def _do_pieces(growth: Growth, member: int) -> None:
    while True:
        piece, task, node = team.claim(growth.board, member)
        if piece < 0:
            return
        if task == _DERIVE:
            _derive(growth, piece)
        elif task == _START_ROWS:
            _start_rows(growth, piece)
        elif task == _SPLIT_ROWS:
            _split_rows(growth, piece, node)
        elif task == _SEARCH_SPLITS:
            _search_splits(growth, piece, node)
        else:
            _find_leaves(growth, piece, node)
        team.finish_piece(growth.board)


@inlined_kernel
def _lead(growth: Growth, task: int, node: int) -> None:
    team.post(growth.board, task, node)
    _do_pieces(growth, int(np.int64(0)))
    team.wait_until_finished(growth.board)


@borrowing_kernel
def grow_tree(growth: Growth, member: int) -> int:
    """Member 0 leads, and returns the number of nodes. Any other helps until it is dismissed."""
    if member:
        posts = int(np.int64(0))
        while posts >= 0:
            _do_pieces(growth, member)
            posts = team.wait_for_post(growth.board, posts)
        return 0
    # Literal numbers would have every step compiled twice.
    space, leaf, node_count = growth.space, int(np.int64(_NO_PARENT)), int(np.int64(1))
    derivatives, output = growth.objective.derivatives, growth.tree[0]["output"]
    if output == 0:  # All of a round's trees are fitted to the scores that it began with.
        _lead(growth, _DERIVE, leaf)
    _choose_units(growth.tree[0], derivatives[0, output], derivatives[1, output])
    _lead(growth, _START_ROWS, leaf)
    _plant_root(growth)
    while node_count < len(space.nodes):
        _lead(growth, _SEARCH_SPLITS, leaf)
        _keep_best_splits(space, leaf)
        leaf = _choose_leaf(growth.data, space, node_count)
        if leaf < 0:
            break
        _add_children(growth, leaf, node_count)
        _lead(growth, _SPLIT_ROWS, leaf)
        node_count += 2
    _lead(growth, _FIND_LEAVES, node_count)
    return node_count


@borrowing_kernel
def add_leaf_values(values: Array, leaves: Array, scores: Array) -> None:
    for row in range(len(scores)):
        scores[row] += values[leaves[row]]
