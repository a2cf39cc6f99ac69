"""Each column's profile, and the types that only counts can tell: text and identifiers.

Words that an upload has tallied whole are not counted again. Any other column is read back.
"""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from plainfit.datasets.profile import MOST_LISTED, Count, Profile, type_to_read
from plainfit.tabular import sql
from plainfit.tabular.inference.columns import InferredColumn
from plainfit.tabular.sql import Database, one
from plainfit.tabular.values.numbers import json_numbers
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


class Figures(NamedTuple):
    """A column's distinct values in order, and the rows that have each."""

    values: Array
    counts: Array


class Words(NamedTuple):
    """`gaps` are those between the words of all distinct values. `top` has negated counts."""

    known: int
    distinct: int
    gaps: float
    top: list[tuple[int, str]]


def profiles(
    database: Database,
    dataset: Path,
    columns: Sequence[InferredColumn],
    rows: int,
    first_index: int = 0,
    passes: int = 1,
) -> list[Profile]:
    """Of the dataset's columns from `first_index` on.

    Each of several `passes` counts a share of a column's distinct values, so holds fewer at once.
    """
    source, is_wide = sql.parquet_source(dataset), len(columns) > _MOST_COLUMNS_LISTED_IN_FULL
    indexed = dict(enumerate(columns, first_index))
    types = {index: each.type for index, each in indexed.items() if each.type in NUMBER_TYPES}
    stored, found = stored_figures(database, dataset, types, rows), []
    for index, column in indexed.items():
        if index in types:
            cell = sql.as_figure(f"c{index}", column.type)
            parts = (
                _Parts(database, _counts(source, cell, passes)) if passes > 1 else [next(stored)]
            )
            found.append(_profile_of_figures(column, parts, rows, is_wide))
        elif column.words is None:
            words = _stored_words(database, _counts(source, f"c{index}", passes))
            found.append(_profile_of_words(column, words, rows))
        else:
            found.append(_profile_of_words(column, _tallied_words(column.words), rows))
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


def _counts(source: str, cell: str, passes: int) -> list[str]:
    """For each pass, SQL for its share of the values, as `cell`, and their rows, as `n`."""
    counts = f"SELECT {cell} AS cell, count(*) AS n FROM {source} WHERE cell NOTNULL"
    shares = [f"hash(cell) % {passes} = {n}" for n in range(passes)] if passes > 1 else ["true"]
    return [f"{counts} AND {share} GROUP BY 1" for share in shares]


@dataclass
class _Parts:
    """A column's figures in parts that have no value in common, fetched anew for each loop."""

    database: Database
    queries: list[str]

    def __iter__(self) -> Iterator[Figures]:
        for query in self.queries:
            yield Figures(*self.database.execute(f"{query} ORDER BY 1").fetchnumpy().values())


def stored_figures(
    database: Database, dataset: Path, types: Mapping[int, str], rows: int
) -> Iterator[Figures]:
    """Of the columns with these indices and types, in their order."""
    source = sql.parquet_source(dataset)
    for batch in sql.batches(list(types), rows):
        cells = ", ".join(f"{sql.as_figure(f'c{i}', types[i])} AS c{i}" for i in batch)
        for column in database.execute(f"SELECT {cells} FROM {source}").fetchnumpy().values():
            known = column.compressed() if isinstance(column, np.ma.MaskedArray) else column
            yield Figures(*np.unique(known, return_counts=True))


def _tallied_words(counts: Counter[str]) -> Words:
    joined = "".join(counts)
    unspaced = 0 if joined.isascii() else len(re.findall(f"[{UNSPACED_LETTERS}]", joined))
    gaps = joined.count(" ") + unspaced / _LETTERS_IN_A_WORD
    top = heapq.nsmallest(MOST_LISTED, ((-rows, word) for word, rows in counts.items()))
    return Words(counts.total(), len(counts), gaps, top)


def _stored_words(database: Database, queries: list[str]) -> Words:
    letters = f"length(regexp_replace(cell, '[^{UNSPACED_LETTERS}]', '', 'g'))"
    unspaced = f"if(strlen(cell) = length(cell), 0, {letters} / {_LETTERS_IN_A_WORD})"
    spaces = "strlen(cell) - strlen(replace(cell, ' ', ''))"
    sums = f"sum(n), count(*), sum({spaces} + {unspaced}), min((-n, cell), {MOST_LISTED})"
    parts = [one(database, f"SELECT {sums} FROM ({query})") for query in queries]
    known, distinct, gaps, tops = (filter(None, each) for each in zip(*parts, strict=True))
    return Words(sum(known), sum(distinct), sum(gaps), sorted(chain(*tops))[:MOST_LISTED])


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
        share, length = words.distinct / words.known, 1 + words.gaps / words.distinct
        phrases = length >= 3 and share > 0.7 and words.known >= 10
        sentences = length >= 4.5 and (share > 0.3 or words.distinct > 200)
        if phrases or sentences:
            found["type"] = "text"
        elif words.known >= LEAST_ROWS_FOR_IDENTIFIERS and share > 0.7:
            found["type"] = "identifier"
    boolean = inferred.reading.get("boolean")
    top = words.top if found["type"] == "categorical" else words.top[:5]
    found["top"] = [Count(value=w == "true" if boolean else w[:1000], count=-n) for n, w in top]
    return found


def _profile_of_figures(
    inferred: InferredColumn, parts: Iterable[Figures], rows: int, is_wide: bool
) -> Profile:
    known, distinct, total, whole = 0, 0, 0.0, inferred.type == "numeric"
    least, most, few = np.inf, -np.inf, []
    for values, counts in (part for part in parts if len(part.values)):
        known, distinct = known + int(counts.sum()), distinct + len(values)
        least, most = min(least, values[0]), max(most, values[-1])
        total, whole = total + (values * counts).sum(), whole and (values == values.round()).all()
        if distinct <= MOST_LISTED:
            few.append((values, counts))
    found, column = _profile(inferred, rows - known, distinct), Column(inferred.name, inferred.type)
    if not known:
        return found

    def show(figure: float) -> Value:
        value = column.show(figure)
        assert value is not None
        return value

    if distinct <= MOST_LISTED:
        seldom_repeat = distinct > max(known / 2, 20)
        values, counts = map(np.concatenate, zip(*few, strict=True))
        order = np.lexsort((values, -counts))[: 5 if is_wide and seldom_repeat else None]
        listed = values[order].tolist()
        shown = json_numbers(listed) if inferred.type == "numeric" else map(show, listed)
        pairs = zip(shown, counts[order].tolist(), strict=True)
        found["top"] = [{"value": value, "count": count} for value, count in pairs]
    mean, edges = total / known, _INNER_EDGES * ((most - least) / 10) + least
    squares, histogram = 0.0, np.zeros(10)
    for values, counts in parts:
        squares += ((values - mean) ** 2 * counts).sum()
        histogram += np.bincount(edges.searchsorted(values, side="right"), counts, minlength=10)
    found["whole"] = bool(whole)
    found["min"], found["max"], found["mean"] = show(least), show(most), show(mean)
    found["std"], found["histogram"] = math.sqrt(squares / known), histogram.astype(int).tolist()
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
