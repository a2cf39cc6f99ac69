"""A prediction's answers, in the order of the rows that were sent."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from plainfit.errors import unusable
from plainfit.records import Json
from plainfit_models.core.errors import MOST_ROW_INDICES, DataWarning
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array

_PIECE_VALUES = 100_000


@dataclass
class Probabilities:
    """Each row's probabilities. As Python's lists they are large, so they are made in pieces.

    `source` gives the (rows, labels) array for some of the rows that the model answered. `indices`
    says where among those each of the `count` rows that were sent is, with -1 for one that was
    skipped; it is None if the two are the same.
    """

    source: Callable[[Any], Array]
    count: int
    labels: int
    indices: Array | None = None

    def __getitem__(self, row: int) -> list[float] | None:
        return self._between(row, row + 1)[0]

    def pieces(self) -> Iterator[list[list[float] | None]]:
        step = max(_PIECE_VALUES // self.labels, 1)
        for start in range(0, self.count, step):
            yield self._between(start, start + step)

    def _between(self, start: int, stop: int) -> list[list[float] | None]:
        if self.indices is None:
            whole: list[Any] = self.source(slice(start, stop)).tolist()
            return whole
        indices = self.indices[start:stop]
        answered = indices[indices >= 0]
        rows = iter(self.source(answered).tolist() if len(answered) else ())
        return [next(rows) if index >= 0 else None for index in indices.tolist()]


@dataclass
class Answers:
    """One of each for every row that was sent, with None for a row that was skipped.

    `keys` are the classes, clusters or states, as text. A row has up to `reason_count` reasons.
    An unsure row's prediction is None too. `top` has each row's `top_count` likeliest classes.
    `ids` are given while the model is logged. `found` is what the model said of the valid rows.
    """

    keys: list[str]
    predictions: list[Value | None]
    warnings: list[DataWarning]
    probabilities: Probabilities | None = None
    explanations: list[Explanation | None] | None = None
    sequences: list[Json] = field(default_factory=list)
    scores: list[float | None] | None = None
    intervals: list[list[float] | None] | None = None
    reasons: list[list[str] | None] | None = None
    reason_count: int = 0
    top: list[list[Value] | None] | None = None
    top_count: int = 0
    label_type: type = str
    ids: list[str | None] | None = None
    found: Predictions | None = None

    @property
    def is_large(self) -> bool:
        """Whether a reply should be sent piece by piece."""
        return self.probabilities is not None and (
            len(self.predictions) * len(self.keys) > 2 * _PIECE_VALUES
        )

    def part(self, rows: slice) -> "Answers":
        """Some rows' answers, out of those that were made under the default options."""
        part = Answers(self.keys, self.predictions[rows], [])
        if whole := self.probabilities:
            own = whole.source(rows)
            part.probabilities = Probabilities(own.__getitem__, len(own), whole.labels)
        part.scores, part.ids = self.scores and self.scores[rows], self.ids and self.ids[rows]
        return part

    def by_class(self) -> Iterator[list[dict[str, float] | None]]:
        """Each row's probabilities under their classes, in pieces."""
        keys = self.keys
        for rows in self.probabilities.pieces() if self.probabilities else ():
            if len(keys) == 2:  # Four times as fast as zipping.
                first, second = keys
                yield [{first: row[0], second: row[1]} if row else None for row in rows]
            else:
                yield [dict(zip(keys, row, strict=True)) if row else None for row in rows]

    def extras(self) -> Json:
        """Those of a reply's optional lists that were answered, under their keys."""
        keys = "ids", "top", "scores", "intervals", "reasons", "explanations"
        return {key: found for key in keys if (found := getattr(self, key)) is not None}

    def _groups(self) -> Iterator[tuple[list[str], type, Iterable[list[Any] | None]]]:
        """What follows the prediction in a table: names, their cells' type, and each row's."""
        if self.top is not None:
            names = [f"choice_{index + 1}" for index in range(self.top_count)]
            yield names, self.label_type, self.top
        if self.probabilities:
            rows = chain.from_iterable(self.probabilities.pieces())
            yield [f"probability_{key}" for key in self.keys], float, rows
        if self.scores is not None:
            yield ["score"], float, ([score] for score in self.scores)
        if self.intervals is not None:
            yield ["low", "high"], float, self.intervals
        if self.reasons is not None:
            yield [f"reason_{index + 1}" for index in range(self.reason_count)], str, self.reasons

    def extra_types(self) -> list[type]:
        """Of the cells of `rows` that follow the prediction."""
        return [kind for names, kind, _ in self._groups() for _ in names]

    def column_names(self, taken: Collection[str], prefix: str) -> list[str]:
        """The names of the cells of `rows`, as columns to set beside the `taken` ones."""
        extras = (name for names, _, _ in self._groups() for name in names)
        names = [prefix + name for name in ("prediction", *extras)]
        if clash := next((name for name in names if name in taken), None):
            detail = (
                f'The rows already have a column "{clash}". Set "prefix" to tell the new '
                "ones apart."
            )
            raise unusable("column_exists", detail, "prefix")
        return names

    def rows(self) -> Iterator[list[Any]]:
        """For each row, its prediction and then whatever else was answered."""
        groups = [(len(names), iter(rows)) for names, _, rows in self._groups()]
        for prediction in self.predictions:
            line: list[Any] = [prediction]
            for width, rows in groups:
                cells = next(rows) or []
                line += cells + [None] * (width - len(cells))
            yield line


def indices_among(answered: Array, count: int) -> Array:
    """For each of `count` rows, its index among the `answered` ones, or -1."""
    indices = np.full(count, -1)
    indices[answered] = np.arange(len(answered))
    return indices


def add_warnings(totals: list[DataWarning], found: Iterable[DataWarning], first_row: int) -> None:
    """Add the warnings about a piece that starts at `first_row` to those about the whole."""
    for warning in found:
        kind = warning["code"], warning.get("column")
        total = next((each for each in totals if (each["code"], each.get("column")) == kind), None)
        if total is None:
            totals.append(total := warning | {"count": 0, "row_indices": []})
        rows = [row + first_row for row in warning.get("row_indices", ())]
        total["count"] += warning.get("count", len(rows))
        total["row_indices"] = [*total["row_indices"], *rows][:MOST_ROW_INDICES]
