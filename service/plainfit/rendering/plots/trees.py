"""Decision trees and dendrograms. Both grow sideways, so that labels have room."""

import heapq

from plainfit.rendering.plots.style import COLOURS, Axes, colour, rows_tall, short
from plainfit.rendering.text import leaf_weights
from plainfit_models.core import descriptions

_MOST_LEAVES, _DEEPEST, _MOST_BRANCHES = 36, 5, 16


def tree(part: descriptions.Tree, axes: Axes) -> None:
    """As an outline, with the weightiest nodes opened first."""
    nodes, classes = part["nodes"], list(part["nodes"][0]["counts"])
    children: list[list[int]] = [[] for _ in nodes]
    for place, node in enumerate(nodes[1:], 1):
        children[node["parent"] or 0].append(place)
    weights = [sum(node["counts"].values()) for node in nodes]
    opened, lines, frontier = dict[int, list[int]](), 1, [(0.0, 0, 0)]
    while frontier:
        _, place, depth = heapq.heappop(frontier)
        shown = sorted(heapq.nlargest(_MOST_BRANCHES, children[place], key=weights.__getitem__))
        if shown and depth <= _DEEPEST and lines + len(shown) <= _MOST_LEAVES:
            opened[place], lines = shown, lines + len(shown)
            for child in shown:
                heapq.heappush(frontier, (-weights[child], child, depth + 1))
    rows_tall(axes, lines, 7.4, 0.4)
    pending, line = [(0, 0, 0)], 0
    while pending:
        place, depth, above = pending.pop()
        node = nodes[place]
        if depth:
            axes.plot(
                [depth - 1, depth - 1, depth],
                [above, line, line],
                color="#aaaaaa",
                linewidth=1,
                zorder=1,
            )
        text = short(node["branch"] or "all rows", 44)
        if place not in opened:
            text += (
                f"  →  {'mostly ' * bool(children[place])}{short(node['prediction'], 26)} "
                f"({leaf_weights(node)})"
            )
        elif hidden := len(children[place]) - len(opened[place]):
            text += f"  ({hidden} small branches are not shown)"
        ink = (
            COLOURS[-1]
            if place in opened
            else colour(classes.index(max(classes, key=node["counts"].__getitem__)))
        )
        axes.plot(
            depth,
            line,
            "s" if not children[place] else "o",
            color=ink,
            markersize=7,
            fillstyle="none" if children[place] and place not in opened else "full",
        )
        axes.text(depth + 0.45, line, text, va="center", fontsize=9.5).set_in_layout(False)
        pending += [(child, depth + 1, line) for child in reversed(opened.get(place, []))]
        line += 1
    if lines < len(nodes):
        axes.set_title(
            f"{lines} of {len(nodes):,} nodes; a hollow one has more beneath it",
            loc="left",
            fontsize=9,
        )
    axes.set(xlim=(-0.5, 30), ylim=(max(lines, 3) - 0.4, -0.6))
    axes.axis("off")


def dendrogram(part: descriptions.Merges, axes: Axes) -> None:
    """The last merges, coloured by cluster."""
    merges, count = part["merges"], len(part["merges"]) + 1
    first_shown, first_cut = max(2 * count - _MOST_LEAVES, count), 2 * count - part["k"]
    tops = [
        int(top) for merge in merges[first_cut - count :] for top in merge[:2] if top < first_cut
    ]
    tops.sort(key=lambda top: -1 if top < count else -merges[top - count][3])
    order, pending, inks = [], [(2 * count - 2, COLOURS[-1])], {}
    while pending:
        node, ink = pending.pop()
        inks[node] = ink = colour(tops.index(node)) if node in tops else ink
        if node < first_shown:
            order.append(node)
        else:
            pending += [(int(child), ink) for child in reversed(merges[node - count][:2])]
    spots = {node: (0.0, float(line)) for line, node in enumerate(order)}
    for node in range(first_shown, 2 * count - 1):
        a, b, height, _ = merges[node - count]
        for child in (int(a), int(b)):
            axes.plot([spots[child][0], height], [spots[child][1]] * 2, color=inks[child])
        axes.plot([height] * 2, [spots[int(a)][1], spots[int(b)][1]], color=inks[node])
        spots[node] = height, (spots[int(a)][1] + spots[int(b)][1]) / 2
    if 1 < part["k"] < count:
        cut = (merges[count - part["k"]][2] + merges[count - part["k"] - 1][2]) / 2
        axes.axvline(cut, color=COLOURS[-1], linestyle=":", linewidth=1)
    names = [
        f"row {node}" if node < count else f"{merges[node - count][3]:,.0f} rows" for node in order
    ]
    axes.figure.set_size_inches(6.4, 1 + 0.17 * max(len(order), 8))
    axes.set_yticks(range(len(order)), names, fontsize=8)
    axes.set(xlabel="height", ylim=(len(order) - 0.4, -0.6), xlim=(0, None))
