"""A model's answers for some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.errors import DataWarning
from plainfit_models.core.table import Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` are numbers in regression, and otherwise indices in the model's `labels`.

    `probabilities` is (rows, labels). `log_likelihoods` has one figure for each sequence, and
    `scores` one for each row, higher for a stranger one. A warning's `row_indices` count the rows
    of the table that was predicted.
    """

    values: Array
    probabilities: Array | None = None
    log_likelihoods: Array | None = None
    warnings: tuple[DataWarning, ...] = ()
    scores: Array | None = None

    @classmethod
    def most_probable(cls, probabilities: Array) -> Self:
        """Ties go to the first label, and rounding error does not break a tie."""
        return cls(probabilities.round(12).argmax(axis=1), probabilities)

    @classmethod
    def from_log_scores(cls, scores: Array) -> Self:
        """Normalise (rows, labels) logs, of which each row must have a finite one."""
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return cls.most_probable(odds / odds.sum(axis=1, keepdims=True))

    @classmethod
    def gather(cls, parts: Sequence[Self], rows: Sequence[Array]) -> Self:
        """Join the answers for several sets of rows, in order of row."""
        order = np.argsort(np.concatenate(rows), kind="stable")
        values = np.concatenate([part.values for part in parts])[order]
        tables = [part.probabilities for part in parts if part.probabilities is not None]
        totals = [part.log_likelihoods for part in parts if part.log_likelihoods is not None]
        return cls(
            values,
            np.concatenate(tables)[order] if len(tables) == len(parts) else None,
            np.concatenate(totals) if totals else None,
        )

    def with_warnings_of(self, members: Sequence[Self]) -> Self:
        """These answers, with the members' first warning of each code and column."""
        first = {(w["code"], w.get("column")): w for each in members[::-1] for w in each.warnings}
        return replace(self, warnings=tuple(first.values())) if first else self

    def take(self, rows: Array) -> Self:
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return type(self)(self.values[rows], probabilities)

    @property
    def confidences(self) -> Array:
        """Each row's highest probability."""
        assert self.probabilities is not None
        return np.asarray(self.probabilities.max(axis=1))

    def likeliest(self, count: int) -> Array:
        """Each row's `count` most probable labels, in order. Ties fall as in `most_probable`."""
        assert self.probabilities is not None
        return np.argsort(-self.probabilities.round(12), axis=1, kind="stable")[:, :count].copy()

    def beliefs(self, classes: int) -> Array:
        """The probabilities. A model that gives none is taken to be certain."""
        return np.eye(classes)[self.values] if self.probabilities is None else self.probabilities

    def figures(self, toward: Array) -> Array:
        """The numbers predicted, or else each row's probability of its class in `toward`."""
        if self.probabilities is not None:
            return np.asarray(self.probabilities[np.arange(len(toward)), toward])
        return self.values if self.values.dtype.kind == "f" else (self.values == toward) * 1.0

    def at_threshold(self, threshold: float, positive: int) -> Self:
        """Of two classes, answer the positive one where its probability reaches `threshold`."""
        assert self.probabilities is not None
        reached = self.probabilities[:, positive] >= threshold
        return replace(self, values=np.where(reached, positive, 1 - positive))
