"""A column's bins, which are fixed at training. Counts in them add up exactly, and hold no row."""

from itertools import pairwise
from typing import NotRequired, TypedDict

import numpy as np

from plainfit.monitoring.words import Words, count_words, fit_words
from plainfit_models.core.schema import Column, ColumnType, to_text
from plainfit_models.core.table import Array

_QUANTILES = [*np.linspace(0, 1, 11), 0.01, 0.99]
"""Deciles, and the tails, where a change of scale shows even if one outlier sets the range."""
_MOST_CATEGORIES = 20
_COMMON_SHARE = 0.05
_ROUNDING = 1e-6
"""How far, for its size, a number may move on its way here, as it does in single precision."""


class Bins(TypedDict):
    """A column's bins. `labels` names each, and `training` counts the training rows in it.

    A categorical column has a bin for each of its commonest `codes`, then bins for the other
    codes, which its `edges` cut into ranges, and last one for unseen and one for missing values.
    Any other column has a bin up to each of its `edges`, one beyond the last, and one for missing
    values. A text is binned by its length, and its `words` are counted too.
    """

    column: str
    type: ColumnType
    codes: list[int]
    edges: list[float]
    labels: list[str]
    training: list[float]
    words: NotRequired[Words]


def fit_bins(column: Column, cells: Array) -> Bins:
    bins = Bins(column=column.name, type=column.type, codes=[], edges=[], labels=[], training=[])
    if column.type == "categorical":
        return _of_categories(bins, column, cells)
    figures = _lengths(cells) if column.type == "text" else cells
    known = np.sort(figures[np.isfinite(figures)])
    if not len(known):
        labels = ["any value"]
    elif column.type == "date":
        # Rows in service are always later than training's, so only going back in time is a change.
        first = column.show(day := np.floor(known[0]))
        bins["edges"], labels = [day.item() - _ROUNDING], [f"before {first}", f"from {first}"]
    else:
        bins["edges"], labels = _edges_and_labels(column, known)
    bins["labels"] = [*labels, "missing"]
    bins["training"] = count(bins, column, cells).tolist()
    if column.type == "text":
        bins["words"] = fit_words(cells.tolist())
    return bins


def width(bins: Bins) -> int:
    """How many figures `count` gives."""
    return len(bins["labels"]) + (len(bins["words"]["training"]) if "words" in bins else 0)


def count(bins: Bins, column: Column, cells: Array) -> Array:
    """The rows in each bin, and then a text's counts of words.

    An unseen category has the code that follows a missing one's.
    """
    if column.type == "categorical":
        missing = len(column.levels)
        by_code = np.bincount(cells, minlength=missing + 2)
        unknown = by_code[missing + 1], by_code[missing]
        return np.concatenate([by_code[bins["codes"]], _others(bins, by_code[:missing]), unknown])
    figures = np.sort(_lengths(cells) if column.type == "text" else cells)  # NaN goes last.
    ends = figures.searchsorted([*bins["edges"], np.inf], side="right")
    in_bins = np.diff([0, *ends.tolist(), len(figures)])
    return (
        np.append(in_bins, count_words(bins["words"], list(cells))) if "words" in bins else in_bins
    )


def _others(bins: Bins, by_code: Array) -> Array:
    """The sums over each range of the codes that have no bin of their own."""
    others = by_code.astype(np.int64)
    others[bins["codes"]] = 0
    ranges = np.split(others, [int(edge) + 1 for edge in bins["edges"]])
    return np.array([each.sum() for each in ranges])


def _lengths(texts: Array) -> Array:
    lengths = np.fromiter(map(len, texts), float, len(texts))
    return np.where(lengths > 0, lengths, np.nan)


def _of_categories(bins: Bins, column: Column, cells: Array) -> Bins:
    """Bin a categorical column.

    Some unseen categories are to be expected: as many as training saw once (Good–Turing).
    """
    sizes = np.bincount(cells, minlength=len(column.levels))[: len(column.levels)]
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES]
    bins["codes"] = sorted(commonest[sizes[commonest] > 1].tolist())
    named = [to_text(column.levels[code]) for code in bins["codes"]]
    bins["edges"], ranges = _ranges_of_others(column, sizes, bins["codes"])
    bins["labels"] = [*named, *ranges, "unseen", "missing"]
    training, seen_once = count(bins, column, cells), _others(bins, sizes == 1)
    training[len(named) : -2] -= seen_once
    training[-2] += seen_once.sum()
    bins["training"] = training.tolist()
    return bins


def _ranges_of_others(
    column: Column, sizes: Array, common: list[int]
) -> tuple[list[float], list[str]]:
    """Cut the other codes into ranges of few rows, so that a rush on one of them shows."""
    others = np.setdiff1d(np.flatnonzero(sizes), common)
    totals = sizes[others].cumsum()
    range_count = int(totals[-1] / sizes.sum() / _COMMON_SHARE) if len(others) else 0
    if min(range_count, len(others)) < 2:
        return [], ["other"]
    lasts = np.unique(totals.searchsorted(np.linspace(0, totals[-1], range_count + 1)[1:]))
    firsts = np.append(0, lasts[:-1] + 1)
    names = [[to_text(column.levels[code]) for code in others[each]] for each in (firsts, lasts)]
    labels = [f"other, {first} to {last}" for first, last in zip(*names, strict=True)]
    return others[lasts[:-1]].astype(float).tolist(), labels


def _edges_and_labels(column: Column, known: Array) -> tuple[list[float], list[str]]:
    """Quantiles of sorted figures, and a bin beyond each end. A common value has its own."""
    cuts = np.unique(np.quantile(known, _QUANTILES, method="inverted_cdf"))
    sizes = known.searchsorted(cuts, side="right") - known.searchsorted(cuts)
    is_common = (sizes >= max(_COMMON_SHARE * len(known), 2)) | (len(cuts) == 1)
    gap = np.diff(cuts).min() if len(cuts) > 1 else abs(cuts[0]) or 1.0
    margins = np.minimum(_ROUNDING * np.maximum(abs(cuts), gap), gap / 4)
    names = _names(column, cuts.tolist())
    edges, labels = [cuts[0] - margins[0]], [f"under {names[0]}"]
    for index, (cut, margin, name) in enumerate(zip(cuts, margins, names, strict=True)):
        if index:
            edges.append(cut - margin if is_common[index] else cut + margin)
            labels.append(f"{names[index - 1]} to {name}")
        if is_common[index]:
            edges.append(cut + margin)
            labels.append(name)
    labels.append(f"over {names[-1]}")
    unit = " characters" if column.type == "text" else ""
    return [*map(float, edges)], [label + unit for label in labels]


def _names(column: Column, cuts: list[float]) -> list[str]:
    """The cuts as text, with the fewest digits, from four, that tell them apart."""
    if column.type == "time":
        return [str(column.show(cut)) for cut in cuts]
    for digits in range(4, 18):
        rounded = [cut if cut.is_integer() else float(f"{cut:.{digits}g}") for cut in cuts]
        if all(low < high for low, high in pairwise(rounded)):
            break
    return [repr(cut).removesuffix(".0") for cut in rounded]
