"""Requests that one version answered, joined into columns so that the rest is done in bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from plainfit.monitoring.baselines import answer_column
from plainfit.prediction.model_cache import LoadedModel
from plainfit.tabular.row_reader import Batch
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.table import Array

_MOST_LOGGED_CLASSES = 100
_OBJECT_BYTES = 60


class Request(NamedTuple):
    """One answered request. `ids` has one for each valid row, or is None if it is not logged."""

    at: float
    loaded: LoadedModel
    batch: Batch
    found: Predictions
    ids: Sequence[str] | None
    key_name: str | None
    has_own_threshold: bool


@dataclass
class Cells:
    """Rows as a model read them. `numbers` and `codes` are (columns, rows), in its schema's order.

    An unseen category has the code that follows a missing one's, and each column's list in
    `unseen` has those values in order of row.
    """

    numbers: Array
    codes: Array
    texts: list[list[str]]
    unseen: list[list[str]]

    @classmethod
    def of(cls, batches: Sequence[Batch], schema: Schema, row_count: int) -> Self:
        tables = [batch.table.columns for batch in batches]

        def matrix(columns: Sequence[Column], dtype: type) -> Array:
            joined: Array = np.empty((len(columns), row_count), dtype)
            for line, column in zip(joined, columns, strict=True):
                np.concatenate([*map(itemgetter(column.name), tables)], out=line)
            return joined

        cells = cls(
            matrix(schema.numbers, np.float64),
            matrix(schema.categories, np.int32),
            matrix(schema.texts, object).tolist(),
            [[] for _ in schema.categories],
        )
        if any(batch.unseen for batch in batches):
            cells._mark_unseen(batches, schema.categories)
        return cells

    def _mark_unseen(self, batches: Sequence[Batch], columns: Sequence[Column]) -> None:
        indices, start = {column.name: index for index, column in enumerate(columns)}, 0
        for batch in batches:
            for name, values in batch.unseen.items():
                index = indices[name]
                for row, sent_row in enumerate(batch.table.rows.tolist(), start):
                    if sent_row in values:
                        self.codes[index, row] = len(columns[index].levels) + 1
                        self.unseen[index].append(values[sent_row])
            start += len(batch.table)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def lists(each: Iterator[list[list[str]]]) -> list[list[str]]:
            return [list(chain(*pieces)) for pieces in zip(*each, strict=True)]

        return cls(
            np.hstack([part.numbers for part in parts]),
            np.hstack([part.codes for part in parts]),
            lists(part.texts for part in parts),
            lists(part.unseen for part in parts),
        )

    def by_column(self, schema: Schema) -> dict[str, Any]:
        columns = (*schema.numbers, *schema.categories, *schema.texts)
        cells = (*self.numbers, *self.codes, *self.texts)
        return {column.name: each for column, each in zip(columns, cells, strict=True)}

    @cached_property
    def size(self) -> int:
        """In bytes of memory."""
        return self.numbers.nbytes + self.codes.nbytes + sum(map(_size, self.texts + self.unseen))


def _size(texts: Sequence[str]) -> int:
    return len("".join(texts)) + _OBJECT_BYTES * len(texts)


@dataclass
class Traffic:
    """What there is to count. `answers` leaves out those that a caller's threshold decided."""

    schema: Schema
    cells: Cells
    row_count: int
    answer_column: Column
    answers: Array

    @classmethod
    def of(cls, requests: Sequence[Request]) -> Self:
        model, batches = requests[0].loaded.model, [each.batch for each in requests]
        row_count = sum([len(batch.table.rows) for batch in batches])
        answers = [each.found.values for each in requests if not each.has_own_threshold]
        return cls(
            model.schema,
            Cells.of(batches, model.schema, row_count),
            row_count,
            answer_column(model),
            np.concatenate(answers or [requests[0].found.values[:0]]),
        )


@dataclass
class Entries:
    """What there is to log, with one of each for every row.

    `probabilities` is (rows, classes), with NaN where the model gave none. `sequences` names each
    row's sequence, and is empty for a model that reads none.
    """

    ids: list[str]
    times: Array
    key_names: list[str]
    sequences: list[str]
    cells: Cells
    answers: Array
    probabilities: Array

    @classmethod
    def of(cls, requests: Sequence[Request], cells: Cells) -> Self:
        sizes = [len(each.found.values) for each in requests]
        key_names = np.array([each.key_name or "" for each in requests], dtype=object)
        return cls(
            list(chain.from_iterable(each.ids or () for each in requests)),
            np.repeat([each.at for each in requests], sizes),
            key_names.repeat(sizes).tolist(),
            _sequences(requests) if requests[0].loaded.reader.sequence else [],
            cells,
            np.concatenate([each.found.values for each in requests]),
            _probabilities(requests),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            list(chain.from_iterable(part.ids for part in parts)),
            np.concatenate([part.times for part in parts]),
            list(chain.from_iterable(part.key_names for part in parts)),
            list(chain.from_iterable(part.sequences for part in parts)),
            Cells.joined([part.cells for part in parts]),
            np.concatenate([part.answers for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
        )

    @cached_property
    def size(self) -> int:
        """In bytes of memory."""
        arrays = self.times, self.answers, self.probabilities
        texts = _size(self.ids) + _size(self.sequences)
        return self.cells.size + texts + sum(array.nbytes for array in arrays)


def _sequences(requests: Sequence[Request]) -> list[str]:
    return [
        "" if (id := each.batch.sequences[index]) is None else to_text(id)
        for each in requests
        for index in each.batch.table.examples().tolist()
    ]


def _probabilities(requests: Sequence[Request]) -> Array:
    """Of very many classes they are kept only if they decide which rows are answered."""
    loaded = requests[0].loaded
    width = len(loaded.labels)
    if not width or (width > _MOST_LOGGED_CLASSES and not loaded.model.abstain_below):
        return np.empty((sum(len(each.found.values) for each in requests), 0))
    given = ((each.found.probabilities, len(each.found.values)) for each in requests)
    return np.concatenate(
        [np.full((rows, width), np.nan) if table is None else table for table, rows in given]
    )
