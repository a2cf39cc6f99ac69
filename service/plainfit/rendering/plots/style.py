"""The look of every plot."""

import re
from collections.abc import Sequence
from typing import Any

from plainfit.rendering.text import label

Axes = Any
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's, which the colour-blind can tell apart. Shapes and dashes vary too."""

MARKERS, DASHES = "os^Dv", ("-", "--", ":")
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "plainfit",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def short(value: object, most: int = 40) -> str:
    """Users' text, cut to fit, and without the characters that XML cannot hold."""
    text = re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", label(value))
    return text if len(text) <= most else text[: most - 1] + "…"


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    shown = [short(name, 26) for name in names[:20]]
    axes.figure.legend(
        handles[:20], shown, loc="outside right upper", fontsize=9 if len(shown) < 15 else 8
    )


def rows_tall(axes: Axes, rows: int, width: float = 6.4, extra: float = 0.9) -> None:
    axes.figure.set_size_inches(width, extra + 0.26 * max(rows, 3))
