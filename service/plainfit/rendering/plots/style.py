"""The look of every plot: narrow enough to be read on a phone, and scaled up on a desktop."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from plainfit.rendering.figures import label, number
from plainfit_models.core.descriptions import LONGEST

Axes = Any
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's palette, which the colour-blind can tell apart. Shapes and dashes vary too."""

GREY = COLOURS[-1]
MARKERS, DASHES = "os^Dv", ("-", "--", ":")
WIDTH, HEIGHT, LINE = 4.4, 3.3, 0.18
"""In inches. `LINE` is the height of a line of text."""

LINE_LENGTH = 52
"""The characters that fit across a plot."""

STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "plainfit",
    "text.parse_math": False,
    "font.size": 10,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "legend.frameon": False,
}
_MOST_IN_LEGEND = 20


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _printable(value: object) -> str:
    """Users' text, without the characters that XML cannot hold."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", label(value))


def length(text: str) -> int:
    """A text's width in Latin characters. A Chinese, Japanese or Korean one is as wide as two."""
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text)


def _fitting(text: str, room: int) -> int:
    """How many of a text's characters fit in the room of so many Latin ones."""
    return max(room * len(text) // length(text), 1) if text else room


def short(value: object, most: int = 40) -> str:
    """Truncate a value's text to `most` characters.

    The cut is in the middle, since names that share a start often differ at the end.
    """
    text = _printable(value)
    if length(text) <= most:
        return text
    most = _fitting(text, most)
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def distinct(values: Sequence[object], most: int) -> list[str]:
    """Names cut to `most` characters. Those that would read alike show where they differ."""
    whole = [_printable(value) for value in values]
    names = [short(text, most) for text in whole]
    for name in _repeated(names):
        alike = [index for index, each in enumerate(names) if each == name]
        letters = zip(*(whole[index] for index in alike), strict=False)
        shared = next((at for at, each in enumerate(letters) if len(set(each)) > 1), 0)
        head = _fitting(name, most) // 3
        for index in alike if shared > 2 * head else ():
            rest = whole[index][shared - head // 2 :]
            names[index] = f"{whole[index][:head]}…{short(rest, most - head - 1)}"
    repeated = _repeated(names)
    return [f"{name} ({n})" if name in repeated else name for n, name in enumerate(names, 1)]


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def wrapped(text: str, width: int = LINE_LENGTH) -> str:
    return textwrap.fill(text, _fitting(text, width))


def line_count(text: str) -> int:
    return text.count("\n") + 1


def resize(axes: Axes, height: float) -> None:
    axes.figure.set_figheight(height)


def heighten(axes: Axes, lines: float) -> None:
    resize(axes, axes.figure.get_figheight() + LINE * lines)


def name_axes(axes: Axes, x: object = "", y: object = "") -> None:
    across = wrapped(short(x, 120), 40)
    axes.set(xlabel=across, ylabel=wrapped(short(y, 90), 32))
    heighten(axes, line_count(across) - 1)


def note(axes: Axes, sentence: str) -> None:
    """Add a sentence above the plot."""
    before = axes.figure.get_suptitle()
    added = wrapped(sentence)
    axes.figure.suptitle(f"{before}\n{added}".strip(), x=0.01, ha="left", color=GREY)
    heighten(axes, line_count(added))


def note_omitted(axes: Axes, shown: int, total: int, nouns: str, which: str = "first") -> None:
    """Add a note if only some of the items are drawn.

    A list of exactly `LONGEST` may itself have been cut, so its count reads "or more".
    """
    if shown < total:
        count = f"{total:,}{' or more' * (total == LONGEST)}"
        note(axes, f"Only {shown:,} of {count} {nouns} are drawn: the {which}.")


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    """Draw a legend beneath the plot, in as many columns as the names allow."""
    shown = distinct(names[:_MOST_IN_LEGEND], LINE_LENGTH - 10)
    if not shown:
        return
    columns = min(max(LINE_LENGTH // (max(map(length, shown)) + 8), 1), len(shown))
    axes.figure.legend(handles[: len(shown)], shown, loc="outside lower center", ncols=columns)
    heighten(axes, 1.2 * -(-len(shown) // columns))
    if len(shown) < len(names):
        note(axes, f"The legend names only the first {len(shown)} of {len(names):,}.")


def colour_bar(axes: Axes, colours: Any, measure: str) -> None:
    bar = axes.figure.colorbar(colours, location="bottom", aspect=25, pad=0.02)
    bar.set_label(wrapped(short(measure, 90), 32))
    bar.solids.set_rasterized(False)


def write_out_ticks(axes: Axes) -> None:
    """Format tick labels in full, with no common factor in a corner, and too few to collide."""
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    for axis in (axes.xaxis, axes.yaxis):
        if not isinstance(axis.get_major_formatter(), ScalarFormatter):
            continue
        comma = "," if max(map(abs, axis.get_view_interval())) >= 10_000 else ""  # Not in years.

        def written(value: float, _: object = None, comma: str = comma) -> str:
            return number(float(value), 12).replace(",", comma)

        axis.set_major_formatter(written)
        if axis is axes.xaxis and isinstance(locator := axis.get_major_locator(), MaxNLocator):
            longest = max((len(written(tick)) for tick in locator()), default=1)
            locator.set_params(nbins=min(max(30 // (longest + 1), 2), 6))
