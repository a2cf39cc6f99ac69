"""Decision trees and dendrograms. Both grow sideways, so that labels have room."""

import heapq

from plainfit.rendering.figures import figure
from plainfit.rendering.plots import style
from plainfit.rendering.plots.style import GREY, LINE, LINE_LENGTH, Axes, colour, short
from plainfit.rendering.text import leaf_weights
from plainfit_models.core import descriptions

_MOST_LEAVES, _DEEPEST, _MOST_BRANCHES = 36, 5, 16
_INDENT = 2.5
"""For each level of a tree, in characters."""


def tree(part: descriptions.Tree, axes: Axes) -> None:
    """As an outline, with the weightiest nodes opened first."""
    nodes, classes = part["nodes"], list(part["nodes"][0]["counts"])
    children: list[list[int]] = [[] for _ in nodes]
    for index, node in enumerate(nodes[1:], 1):
        children[node["parent"] or 0].append(index)
    opened = _opened(nodes, children)
    pending, line, drawn = [(0, "all rows", 0.0, 0.0)], 0.0, 0
    while pending:
        index, text, x, above = pending.pop()
        node, shown = nodes[index], opened.get(index, [])
        if index:
            elbow = [x - _INDENT, x - _INDENT, x], [above, line, line]
            axes.plot(*elbow, color="#aaaaaa", linewidth=1, zorder=1)
        if not shown:
            text += f" → {_answer(node, bool(children[index]))}"
        elif hidden := len(children[index]) - len(shown):
            text += f" ({hidden} small branches are not drawn)"
        commonest = classes.index(max(classes, key=node["counts"].__getitem__))
        axes.plot(
            x,
            line,
            "o" if children[index] else "s",
            color=GREY if shown else colour(commonest),
            markersize=7,
            fillstyle="none" if children[index] and not shown else "full",
        )
        text = style.wrapped(text, int(LINE_LENGTH - 3 - x))
        axes.text(x + 1.5, line - 0.4, text, va="top").set_in_layout(False)
        branches = style.distinct([nodes[child]["branch"] for child in shown], 90)
        below = zip(shown, branches, strict=True)
        pending += reversed([(child, branch, x + _INDENT, line) for child, branch in below])
        line, drawn = line + style.line_count(text) + 0.4, drawn + 1
    axes.set(xlim=(-1, LINE_LENGTH + 2), ylim=(line - 0.4, -0.8))
    axes.axis("off")
    style.resize(axes, 0.2 + LINE * line)
    wrong = " After a slash: those that it gets wrong." * (len(classes) > 1)
    style.note(axes, f"In brackets: a leaf's rows, or their weight.{wrong}")
    style.note_omitted(axes, drawn, len(nodes), "nodes", "largest")
    if drawn < len(nodes):
        style.note(axes, "A hollow node has more beneath it.")


def _opened(nodes: list[descriptions.Node], children: list[list[int]]) -> dict[int, list[int]]:
    """The nodes whose branches are drawn, each with those branches."""
    weights = [sum(node["counts"].values()) for node in nodes]
    opened, lines, frontier = dict[int, list[int]](), 1, [(0.0, 0, 0)]
    while frontier:
        _, index, depth = heapq.heappop(frontier)
        shown = sorted(heapq.nlargest(_MOST_BRANCHES, children[index], key=weights.__getitem__))
        if shown and depth <= _DEEPEST and lines + len(shown) <= _MOST_LEAVES:
            opened[index], lines = shown, lines + len(shown)
            for child in shown:
                heapq.heappush(frontier, (-weights[child], child, depth + 1))
    return opened


def _answer(node: descriptions.Node, has_branches: bool) -> str:
    if list(node["counts"]) == ["rows"]:  # A regression tree's mean.
        answer = f"{'about ' * has_branches}{figure(node['prediction'])}"
    else:
        answer = f"{'mostly ' * has_branches}{short(node['prediction'], 60)}"
    return f"{answer} ({leaf_weights(node)})"


def dendrogram(part: descriptions.Merges, axes: Axes) -> None:
    """The last merges, each in the colour of the cluster that holds it."""
    merges, names, count = part["merges"], part["names"], len(part["names"])
    first_shown = max(2 * count - _MOST_LEAVES, count)
    clusters: list[int | None] = [*part["assignments"]]
    for a, b, *_ in merges:
        clusters.append(clusters[int(a)] if clusters[int(a)] == clusters[int(b)] else None)
    order, pending = [], [2 * count - 2]
    while pending:
        if (node := pending.pop()) < first_shown:
            order.append(node)
        else:
            pending += map(int, reversed(merges[node - count][:2]))
    handles = {}

    def line(xs: list[float], ys: list[float], cluster: int | None) -> None:
        if cluster is None:
            axes.plot(xs, ys, color="#aaaaaa")
        else:
            dashes = style.DASHES[cluster // len(style.COLOURS) % len(style.DASHES)]
            [handles[cluster]] = axes.plot(xs, ys, color=colour(cluster), linestyle=dashes)

    spots = {node: (0.0, float(index)) for index, node in enumerate(order)}
    for node in range(first_shown, 2 * count - 1):
        a, b, height, _ = merges[node - count]
        for child in (int(a), int(b)):
            line([spots[child][0], height], [spots[child][1]] * 2, clusters[child])
        line([height] * 2, [spots[int(a)][1], spots[int(b)][1]], clusters[node])
        spots[node] = height, (spots[int(a)][1] + spots[int(b)][1]) / 2
    if 1 < part["k"] < count:
        cut = (merges[count - part["k"]][2] + merges[count - part["k"] - 1][2]) / 2
        axes.axvline(cut, color=GREY, linestyle=":", linewidth=1)
    ends = [names[n] if n < count else f"{merges[n - count][3]:,.0f} rows" for n in order]
    style.resize(axes, 0.8 + LINE * max(len(order), 8))
    axes.set_yticks(range(len(order)), [short(name, 20) for name in ends])
    axes.set(ylim=(len(order) - 0.4, -0.6), xlim=(0, None))
    style.name_axes(axes, "height: the distance between the clusters that are merged")
    style.note_omitted(axes, len(order) - 1, len(merges), "merges", "last")
    drawn = sorted(handles)
    style.legend(axes, [handles[each] for each in drawn], [f"cluster {each}" for each in drawn])
