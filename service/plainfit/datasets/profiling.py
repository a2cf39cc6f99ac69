"""Each column's profile, and the types that only counts can tell: text and identifiers.

A column that was tallied whole is profiled from its tally. Any other is read back from the dataset.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from plainfit.datasets.profile import MOST_LISTED, Count, Profile, type_to_read
from plainfit.tabular import sql
from plainfit.tabular.inference.columns import Decision, InferredColumn
from plainfit.tabular.sql import Database, one
from plainfit.tabular.values.dates import days
from plainfit.tabular.values.numbers import json_numbers
from plainfit.tabular.values.times import read_time
from plainfit_models.core.schema import NUMBER_TYPES, Column, ColumnType, Value
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.words import UNSPACED_LETTERS

LEAST_ROWS_FOR_IDENTIFIERS = 50
_ID_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|key|uuid|index|rownames|no|nr)\.?$|[a-z]I[dD]$|^(?i:id)[\W_]"
)
_INNER_EDGES = np.arange(1, 10)
# Chinese, Japanese and Thai put no spaces between words.
_LETTERS_IN_A_WORD = 3
# Past this, listing values that seldom repeat would make a dataset's record tens of megabytes.
_MOST_COLUMNS_LISTED_IN_FULL = 1000
_LONG_COLUMN = 100_000
"""Columns of so many rows are fetched one at a time."""


class Figures(NamedTuple):
    """A column's distinct values in order, and the rows that have each."""

    values: Array
    counts: Array


class Words(NamedTuple):
    """`length` is the mean number of words in a distinct value. `top` is the commonest first."""

    known: int
    distinct: int
    length: float
    top: list[tuple[str, int]]


def profiles(
    database: Database,
    dataset: Path,
    columns: Sequence[InferredColumn],
    rows: int,
    decisions: Sequence[Decision] = (),
    first_index: int = 0,
) -> list[Profile]:
    """Of the dataset's columns from `first_index` on. An upload's `decisions` hold its tallies."""
    source, is_wide = sql.parquet_source(dataset), len(columns) > _MOST_COLUMNS_LISTED_IN_FULL
    tallied = {i: each for i, each in enumerate(decisions) if each.conversion.values is not None}
    indexed = dict(enumerate(columns, first_index))
    untallied = {
        i: c.type for i, c in indexed.items() if c.type in NUMBER_TYPES and i not in tallied
    }
    stored = stored_figures(database, dataset, untallied, rows)
    found = []
    for index, column in indexed.items():
        decision = tallied.get(index)
        if column.type in NUMBER_TYPES:
            figures = _tallied_figures(decision) if decision else next(stored)
            found.append(_profile_of_figures(column, figures, rows, is_wide))
        else:
            words = _tallied_words(decision) if decision else _stored_words(database, source, index)
            found.append(_profile_of_words(column, words, rows))
    return found


def profiles_as_stored(
    database: Database, dataset: Path, columns: Sequence[Profile], rows: int
) -> list[Profile]:
    """New counts for columns whose rows have changed, and whose types and recipes have not."""
    held = [
        InferredColumn(c["name"], cast(ColumnType, type_to_read(c)), c["read_as"]) for c in columns
    ]
    counted = profiles(database, dataset, held, rows)
    return [new | {"type": old["type"]} for new, old in zip(counted, columns, strict=True)]


def _tallied_figures(decision: Decision) -> Figures:
    stored = decision.conversion.values or {}
    as_figure: Any = {"date": days, "time": read_time}.get(decision.column.type, float)
    figures = np.fromiter(map(as_figure, stored.values()), float, len(stored))
    counts = np.fromiter(map(decision.tally.counts.__getitem__, stored), float, len(stored))
    values, indices = np.unique(figures, return_inverse=True)
    return Figures(values, np.bincount(indices, counts).astype(int))


def stored_figures(
    database: Database, dataset: Path, types: Mapping[int, str], rows: int
) -> Iterator[Figures]:
    """Of the columns with these indices and types, in their order."""
    source = sql.parquet_source(dataset)
    for batch in sql.batches(list(types), rows if rows < _LONG_COLUMN else sql.BATCH_CELLS):
        cells = ", ".join(f"{sql.as_figure(f'c{i}', types[i])} AS c{i}" for i in batch)
        for column in database.execute(f"SELECT {cells} FROM {source}").fetchnumpy().values():
            yield Figures(*np.unique(np.ma.compressed(column), return_counts=True))


def _tallied_words(decision: Decision) -> Words:
    counts = Counter[str]()
    for text, word in (decision.conversion.values or {}).items():
        counts[word] += decision.tally.counts[text]
    joined = "".join(counts)
    unspaced = 0 if joined.isascii() else len(re.findall(f"[{UNSPACED_LETTERS}]", joined))
    length = 1 + (joined.count(" ") + unspaced / _LETTERS_IN_A_WORD) / max(len(counts), 1)
    top = heapq.nsmallest(MOST_LISTED, counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return Words(counts.total(), len(counts), length, [(word[:1000], n) for word, n in top])


def _stored_words(database: Database, source: str, index: int) -> Words:
    counted = f"SELECT c{index} AS cell, count(*) AS n FROM {source} WHERE cell NOTNULL GROUP BY 1"
    letters = f"length(regexp_replace(cell, '[^{UNSPACED_LETTERS}]', '', 'g'))"
    unspaced = f"if(strlen(cell) = length(cell), 0, {letters} / {_LETTERS_IN_A_WORD})"
    known, distinct, length, top = one(
        database,
        "SELECT coalesce(sum(n), 0), count(*), "
        f"avg(1 + strlen(cell) - strlen(replace(cell, ' ', '')) + {unspaced}), "
        f"min((-n, cell), {MOST_LISTED}) FROM ({counted})",
    )
    return Words(known, distinct, length, [(word[:1000], -negated) for negated, word in top or ()])


def _profile(inferred: InferredColumn, missing: int, distinct: int) -> Profile:
    return Profile(
        name=inferred.name,
        type=inferred.type,
        missing=missing,
        distinct=distinct,
        read_as=inferred.reading,
        top=[],
    )


def _profile_of_words(inferred: InferredColumn, words: Words, rows: int) -> Profile:
    found = _profile(inferred, rows - words.known, words.distinct)
    if inferred.is_guessed and words.known:
        share = words.distinct / words.known
        phrases = words.length >= 3 and share > 0.7 and words.known >= 10
        sentences = words.length >= 4.5 and (share > 0.3 or words.distinct > 200)
        if phrases or sentences:
            found["type"] = "text"
        elif words.known >= LEAST_ROWS_FOR_IDENTIFIERS and share > 0.7:
            found["type"] = "identifier"
    boolean = inferred.reading.get("boolean")
    top = words.top if found["type"] == "categorical" else words.top[:5]
    found["top"] = [Count(value=word == "true" if boolean else word, count=n) for word, n in top]
    return found


def _profile_of_figures(
    inferred: InferredColumn, figures: Figures, rows: int, is_wide: bool
) -> Profile:
    (values, counts), column = figures, Column(inferred.name, inferred.type)
    known = int(counts.sum())
    found = _profile(inferred, rows - known, len(values))
    if not known:
        return found

    def show(figure: float) -> Value:
        value = column.show(figure)
        assert value is not None
        return value

    if len(values) <= MOST_LISTED:
        seldom_repeat = len(values) > max(known / 2, 20)
        order = np.argsort(-counts, kind="stable")[: 5 if is_wide and seldom_repeat else None]
        listed = values[order].tolist()
        shown = json_numbers(listed) if inferred.type == "numeric" else map(show, listed)
        pairs = zip(shown, counts[order].tolist(), strict=True)
        found["top"] = [{"value": value, "count": count} for value, count in pairs]
    least, most, mean = values[0], values[-1], (values * counts).sum() / known
    found["whole"] = inferred.type == "numeric" and bool((values == values.round()).all())
    found["min"], found["max"], found["mean"] = show(least), show(most), show(mean)
    found["std"] = float(np.sqrt(((values - mean) ** 2 * counts).sum() / known))
    bins = (_INNER_EDGES * ((most - least) / 10) + least).searchsorted(values, side="right")
    found["histogram"] = np.bincount(bins, counts, minlength=10).astype(int).tolist()
    if inferred.is_guessed and _numbers_rows(found, known, least, most):
        found["type"] = "identifier"
    return found


def _numbers_rows(found: Profile, known: int, least: float, most: float) -> bool:
    """Whether whole numbers count the rows, or are nearly all different under a name like `id`."""
    if known < LEAST_ROWS_FOR_IDENTIFIERS or not found["whole"]:
        return False
    unbroken = found["distinct"] == known == most - least + 1 and not found["missing"]
    named = _ID_NAME.search(found["name"]) and found["distinct"] > 0.7 * known
    return bool(named or (unbroken and (least in (0, 1) or least > 2100 or least % 100 < 2)))
