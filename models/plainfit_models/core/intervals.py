"""Conformal intervals: a range round each number, from the errors made on held-out rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from plainfit_models.core.error_growth import ErrorGrowth, Leads
from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table

_MOST_ROWS, _MOST_SCORES, _MOST_FACTORS, _FOLDS = 50_000, 2000, 6, 4
_PRIOR_ROWS = 15
"""Each bin's factor is drawn toward 1, as if by so many rows of usual errors."""


@dataclass(frozen=True, eq=False)
class ErrorFactor(Stored, kind="error_factor"):
    """A multiplier of the errors for each bin of a `column`, or of the answer if that is None.

    Numbers are binned by `edges`, with a last bin for missing ones. A category is its own bin.
    """

    column: str | None
    edges: Array | None
    factors: Array

    def of(self, table: Table, answers: Array) -> Array:
        cells = answers if self.column is None else table[self.column]
        return np.asarray(self.factors[_bins(cells, self.edges)])

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.non_negative("factors", ANY_LENGTH)
        if self.edges is not None:
            checks.numbers("edges", ANY_LENGTH)


def _bins(cells: Array, edges: Array | None) -> Array:
    if edges is None:
        return cells
    return np.where(np.isnan(cells), len(edges) + 1, edges.searchsorted(cells))


@dataclass(frozen=True, eq=False)
class Intervals(Stored, kind="intervals"):
    """Conformal intervals: answer ± quantile of `scores` × the product of the row's `factors`.

    The scores are held-out errors, each divided by factors that were fitted without it, in order.
    Each stands for an equal share of the held-out rows' weight. Any `growth` is one more factor.
    """

    factors: tuple[ErrorFactor, ...]
    scores: Array
    non_negative: bool
    growth: ErrorGrowth | None = None

    @classmethod
    def fit(
        cls,
        tested: Table,
        answers: Array,
        non_negative: bool,
        rng: np.random.Generator,
        leads: Leads | None = None,
    ) -> Self:
        errors = np.minimum(np.abs(answers - tested.y), 1e100)
        growth = ErrorGrowth.fit(leads, errors) if leads else None
        if leads and growth:
            errors = errors / growth.at(leads.values)
        rows = rng.permutation(len(tested))[:_MOST_ROWS]
        tested, answers, errors = tested.take(rows), answers[rows], errors[rows]
        candidates = _candidates(tested, answers)
        scores, folds = errors.copy(), np.arange(len(rows)) % _FOLDS
        for fold in range(_FOLDS):
            own = folds == fold
            for factor in _select_factors(candidates, errors, ~own):
                scores[own] /= factor.of(tested, answers)[own]
        factors = _select_factors(candidates, errors, folds >= 0)
        return cls(factors, _even_quantiles(scores, tested.row_weights), non_negative, growth)

    def quantile(self, level: float) -> float:
        count = len(self.scores)
        if (rank := math.ceil(round((count + 1) * level, 9))) > count:
            most = math.floor(1000 * count / (count + 1)) / 1000
            detail = f"With {count:,} held-out errors, the widest interval is {most}."
            raise Refusal("too_few_rows", detail, "interval")
        return float(self.scores[max(rank, 1) - 1])

    def around(self, table: Table, answers: Array, level: float) -> Array:
        """Intervals, as (rows, 2), that cover the truth for about the share `level` of rows."""
        reach = np.full(len(table), self.quantile(level))
        for factor in self.factors:
            reach *= factor.of(table, answers)
        if self.growth:
            reach *= self.growth.of(table)
        least = 0 if self.non_negative else -np.inf
        centres = np.maximum(answers, least)
        return np.column_stack([np.maximum(centres - reach, least), centres + reach])

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.non_negative("scores", ANY_LENGTH)


def _even_quantiles(scores: Array, weights: Array) -> Array:
    """At most as many of the scores as Kish's effective sample size, at equal steps of weight."""
    order = np.argsort(scores)
    weights = weights[order] / weights.max()
    totals = weights.cumsum()
    count = min(round(totals[-1] ** 2 / (weights @ weights)), _MOST_SCORES)
    steps = np.arange(1, count + 1) * totals[-1] / count
    return np.asarray(scores[order][totals[:-1].searchsorted(steps)])


_Candidate = tuple[ErrorFactor, Array]
"""A factor that is still 1 throughout, and each row's bin."""


def _candidates(table: Table, answers: Array) -> list[_Candidate]:
    """The candidate error factors: the answer, and each numeric or categorical column.

    Dates are left out, because new rows have later dates than any held-out one.
    """
    count = int(np.clip(len(table) ** (1 / 3) / 1.5, 2, 16))

    def binned(name: str | None, cells: Array) -> _Candidate:
        known = cells[~np.isnan(cells)]
        edges = np.unique(np.quantile(known, np.arange(1, count) / count)) if len(known) else known
        return ErrorFactor(name, edges, np.ones(len(edges) + 2)), _bins(cells, edges)

    return [
        binned(None, answers),
        *(binned(c.name, table[c.name]) for c in table.schema.numbers if c.type != "date"),
        *(
            (ErrorFactor(c.name, None, np.ones(len(c.levels) + 1)), table[c.name])
            for c in table.schema.categories
        ),
    ]


def _select_factors(
    candidates: list[_Candidate], errors: Array, rows: Array
) -> tuple[ErrorFactor, ...]:
    """Choose error factors by forward selection.

    Each step adds the one that most raises the errors' Laplace likelihood, while that beats chance.
    """
    ratios, chosen = errors[rows], list[ErrorFactor]()
    if not ratios.any():
        return ()
    ratios = np.minimum(ratios, np.quantile(ratios[ratios > 0], 0.99))
    binned = [(each, bins[rows]) for each, bins in candidates]
    for _ in range(_MOST_FACTORS):
        ratios = ratios / ratios.mean()
        best, best_gain, dispersion = None, 0.0, ratios.var()
        for each, bins in binned:
            sizes, sums = (np.bincount(bins, w, len(each.factors)) for w in (None, ratios))
            factors = (sums + _PRIOR_ROWS) / (sizes + _PRIOR_ROWS)
            gain = float(sums @ (1 - 1 / factors) - sizes @ np.log(factors))
            gain -= dispersion * (np.count_nonzero(sizes) + np.log(len(binned)))
            if gain > best_gain:
                best, best_gain = (ErrorFactor(each.column, each.edges, factors), bins), gain
        if best is None:
            break
        chosen.append(best[0])
        ratios = ratios / best[0].factors[best[1]]
    return tuple(chosen)
