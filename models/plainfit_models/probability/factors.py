"""One column's distribution within each class, cluster or state.

Naive Bayes, latent classes and an HMM's emissions are all products of these.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.schema import Column, Schema, Value, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.words import Vocabulary, WordCounts


def log(probabilities: Array) -> Array:
    """The logarithm of probabilities, clipped just above 0 so that sums stay finite."""
    return np.asarray(np.log(np.maximum(probabilities, 1e-300)))


@dataclass(frozen=True, eq=False)
class Memberships:
    """How much each row weighs in each of `count` groups.

    Either each row has one of the `groups` and one weight, or `weights` is (rows, groups).
    """

    count: int
    weights: Array
    groups: Array | None = None

    @classmethod
    def of_classes(cls, table: Table) -> Self:
        return cls(len(table.schema.classes), table.row_weights, table.y.astype(np.intp))

    @cached_property
    def totals(self) -> Array:
        """Each group's weight."""
        if self.groups is None:
            return np.asarray(self.weights.sum(axis=0))
        return np.bincount(self.groups, self.weights, self.count)

    def take(self, rows: Array) -> "Memberships":
        groups = None if self.groups is None else self.groups[rows]
        return Memberships(self.count, self.weights[rows], groups)

    def tally(self, codes: Array, size: int, amounts: Array | float = 1.0) -> Array:
        """(size, groups): the weight of each code in each group."""
        if self.groups is None and len(codes) > 20_000:
            from scipy.sparse import csc_array

            cells = np.ones(len(codes)) * amounts, codes, np.arange(len(codes) + 1)
            return np.asarray(csc_array(cells, shape=(size, len(codes))) @ self.weights)
        if self.groups is None:
            return np.column_stack([np.bincount(codes, w * amounts, size) for w in self.weights.T])
        indices = codes.astype(np.int64) * self.count + self.groups
        return np.bincount(indices, self.weights * amounts, size * self.count).reshape(
            -1, self.count
        )

    def moments(self, cells: Array) -> tuple[Array, Array, Array]:
        """Each group's weight, mean and sum of squared deviations, over the known cells."""
        known = ~np.isnan(cells)
        members, cells = (self, cells) if known.all() else (self.take(known), cells[known])
        origin = cells[0] if len(cells) else 0.0
        cells, weights, groups = cells - origin, members.weights, members.groups
        totals = members.totals
        if groups is None:
            means = cells @ weights / np.maximum(totals, 1e-300)
            squares = (weights * (cells[:, None] - means) ** 2).sum(axis=0)
        else:
            means = np.bincount(groups, weights * cells, self.count) / np.maximum(totals, 1e-300)
            cells -= means[groups]
            cells *= cells
            squares = np.bincount(groups, np.multiply(cells, weights, out=cells), self.count)
        return totals, means + origin, squares


@dataclass(frozen=True, eq=False)
class Factor(Stored, ABC):
    column: Column

    @abstractmethod
    def log_likelihoods(self, cells: Array) -> Array:
        """log P(cell | group), as (rows, groups). A missing value says nothing, and gets 0."""

    @abstractmethod
    def describe(self, labels: tuple[Value, ...]) -> descriptions.Part: ...

    @abstractmethod
    def reordered(self, order: Array) -> Self:
        """This factor with its groups in another order."""

    @property
    @abstractmethod
    def free_parameters(self) -> int: ...

    @abstractmethod
    def working(self) -> list[dict[str, float]]:
        """Each group's parameters, as a request's `init` gives them."""


def m_estimate(counts: Array, totals: Array, size: Array | int, m: float | None) -> Array:
    """The m-estimate (n_c + m·p) / (n + m) with p = 1 / size. No `m` adds one to each count."""
    values = np.maximum(size, 1)
    prior = values if m is None else m
    estimates = (counts + prior / values) / np.maximum(totals + prior, 1e-300)
    return np.where(totals + prior > 1e-12, estimates, 1 / values)


@dataclass(frozen=True, eq=False)
class CategoricalFactor(Factor, kind="frequencies"):
    """A categorical distribution in each group.

    `probabilities` is (levels, groups). With `cuts`, the levels are a number's intervals. `unseen`
    is each group's probability of a symbol that training never showed.
    """

    probabilities: Array
    cuts: Array | None = None
    unseen: Array | None = None

    @classmethod
    def fit(
        cls,
        column: Column,
        cells: Array,
        members: Memberships,
        m: float | None,
        cuts: Array | None = None,
    ) -> Self:
        size = len(column.levels) if cuts is None else len(cuts) + 1
        counts = members.tally(_codes(cells, cuts), size + 2)[:size]
        return cls(column, m_estimate(counts, counts.sum(axis=0), size, m), cuts)

    @cached_property
    def _logs(self) -> Array:
        nothing = np.ones(self.probabilities.shape[1])
        return log(
            np.vstack(
                [self.probabilities, nothing, nothing if self.unseen is None else self.unseen]
            )
        )

    def log_likelihoods(self, cells: Array) -> Array:
        return self._logs.take(_codes(cells, self.cuts), axis=0)

    @property
    def free_parameters(self) -> int:
        return max(len(self.probabilities) - 1, 0) * int(self.probabilities.shape[1])

    def reordered(self, order: Array) -> Self:
        unseen = None if self.unseen is None else self.unseen[order]
        return replace(self, probabilities=self.probabilities[:, order], unseen=unseen)

    def _levels(self) -> list[Value]:
        if self.cuts is None:
            return list(self.column.levels)
        cuts = [self.column.show(cut) for cut in self.cuts]
        return [*(f"<= {cut}" for cut in cuts), f"> {cuts[-1]}"] if cuts else ["any"]

    def describe(self, labels: tuple[Value, ...]) -> descriptions.Part:
        levels, order = self._levels(), np.arange(len(self.probabilities))
        if len(levels) > descriptions.LONGEST:
            order = np.argsort(-self.probabilities.max(axis=1), kind="stable")
        title, rows = f"Probabilities of {self.column.name}", [levels[i] for i in order]
        return descriptions.matrix(title, rows, labels, self.probabilities[order])

    def working(self) -> list[dict[str, float]]:
        names = [to_text(level) for level in self._levels()]
        return [dict(zip(names, group, strict=True)) for group in self.probabilities.T.tolist()]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        column, cuts = self.column, self.cuts
        checks.require(column.type == "categorical" if cuts is None else column.is_number, "column")
        if cuts is not None:
            checks.require((np.diff(checks.numbers("cuts", ANY_LENGTH)) >= 0).all(), "cuts")
        size = len(column.levels) if cuts is None else len(cuts) + 1
        groups = checks.non_negative("probabilities", size, ANY_LENGTH).shape[1]
        if self.unseen is not None:
            checks.non_negative("unseen", groups)


def _codes(cells: Array, cuts: Array | None) -> Array:
    if cuts is None:
        return cells
    return np.where(np.isnan(cells), len(cuts) + 1, cuts.searchsorted(cells))


def gaussian_parameters(totals: Array, means: Array, squares: Array) -> tuple[Array, Array]:
    """Means and variances from moments whose last axis is the groups.

    A group with no value gets the whole column's figures, and one with no variance a hundredth of
    the column's. A column with no variance gets 0 throughout, and is ignored.
    """
    total = np.maximum(totals.sum(axis=-1, keepdims=True), 1e-300)
    origin = np.where(totals == totals.max(axis=-1, keepdims=True), means, -np.inf)
    origin = origin.max(axis=-1, keepdims=True)
    mean = origin + (totals * (means - origin)).sum(axis=-1, keepdims=True) / total
    overall = (squares + totals * (means - mean) ** 2).sum(axis=-1, keepdims=True) / total
    variances = squares / np.maximum(totals, 1e-300)
    variances = np.where(variances > 1e-12 * overall, variances, overall / 100)
    return np.where(totals > 1e-12, means, mean), np.where(totals > 1e-12, variances, overall)


def gaussian_log_densities(cells: Array, means: Array, variances: Array) -> Array:
    spreads = np.sqrt(np.where(variances > 0, variances, 1))
    z = np.minimum(np.abs(cells[:, None] - means) / spreads, 1e100)
    logs = -0.5 * z * z - np.log(spreads * 2.5066282746310002)  # √2π
    return np.where(np.isnan(z) | (variances == 0), 0, logs)


@dataclass(frozen=True, eq=False)
class GaussianFactor(Factor, kind="bell"):
    """A Gaussian in each group."""

    means: Array
    variances: Array

    @classmethod
    def fit(cls, column: Column, cells: Array, members: Memberships) -> Self:
        return cls(column, *gaussian_parameters(*members.moments(cells)))

    def log_likelihoods(self, cells: Array) -> Array:
        return gaussian_log_densities(cells, self.means, self.variances)

    @property
    def free_parameters(self) -> int:
        return 2 * len(self.means)

    def reordered(self, order: Array) -> Self:
        return replace(self, means=self.means[order], variances=self.variances[order])

    def describe(self, labels: tuple[Value, ...]) -> descriptions.Part:
        rows = [
            ["mean", *map(self.column.show, self.means)],
            ["standard deviation", *np.sqrt(self.variances).tolist()],
        ]
        headings = ["", *map(to_text, labels)]
        return descriptions.listing(f"Gaussians of {self.column.name}", headings, rows)

    def working(self) -> list[dict[str, float]]:
        pairs = zip(self.means.tolist(), self.variances.tolist(), strict=True)
        return [{"mean": mean, "variance": variance} for mean, variance in pairs]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.column.is_number, "column")
        checks.non_negative("variances", len(checks.numbers("means", ANY_LENGTH)))


@dataclass(frozen=True, eq=False)
class BagOfWordsFactor(Factor, kind="bag"):
    """A multinomial over a text's words in each group. `probabilities` is (words, groups)."""

    vocabulary: Vocabulary
    probabilities: Array

    @classmethod
    def fit(
        cls,
        column: Column,
        vocabulary: Vocabulary,
        found: WordCounts,
        members: Memberships,
        m: float | None,
    ) -> Self:
        counts = members.take(found.rows).tally(found.words, len(vocabulary), found.counts)
        return cls(column, vocabulary, m_estimate(counts, counts.sum(axis=0), len(vocabulary), m))

    @cached_property
    def logs(self) -> Array:
        return log(self.probabilities)

    def log_likelihoods(self, cells: Array) -> Array:
        return self.of_words(self.vocabulary.count(cells), len(cells))

    def of_words(self, found: WordCounts, rows: int) -> Array:
        terms = self.logs[found.words] * found.counts[:, None]
        return Memberships(self.logs.shape[1], terms).tally(found.rows, rows)

    @property
    def free_parameters(self) -> int:
        return max(len(self.vocabulary) - 1, 0) * int(self.probabilities.shape[1])

    def reordered(self, order: Array) -> Self:
        return replace(self, probabilities=self.probabilities[:, order])

    def describe(self, labels: tuple[Value, ...]) -> descriptions.Part:
        typical = log(self.probabilities.mean(axis=1, keepdims=True))
        telling = (self.probabilities * (self.logs - typical)).max(axis=1)
        order = np.argsort(-telling, kind="stable")
        title = f"Probabilities of the most telling words of {self.column.name}"
        words = [self.vocabulary.words[i] for i in order]
        return descriptions.matrix(title, words, labels, self.probabilities[order])

    def working(self) -> list[dict[str, float]]:
        words = self.vocabulary.words
        return [dict(zip(words, group, strict=True)) for group in self.probabilities.T.tolist()]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.column.type == "text", "column")
        checks.non_negative("probabilities", len(self.vocabulary), ANY_LENGTH)


def check_groups(factors: tuple[Factor, ...], groups: int, checks: FieldChecks) -> None:
    """Refuse a stored model unless each factor answers for so many classes or states."""
    for factor in factors:
        column = factor.column
        missing = Table.of(Schema((column,), "clustering"), {column.name: [None]})[column.name]
        checks.require(factor.log_likelihoods(missing).shape == (1, groups), "factors")
