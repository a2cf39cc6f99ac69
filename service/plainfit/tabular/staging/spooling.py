"""Putting a large file's cells on disk as Parquet, whose dictionaries make each pass cheap."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import duckdb

from plainfit.settings import MIB
from plainfit.tabular import sql
from plainfit.tabular.formats.layout import TAIL_ROWS
from plainfit.tabular.grid import RegularText, Row
from plainfit.tabular.inference.numbered_dates import is_compact_date
from plainfit.tabular.sql import Database, literal, one
from plainfit.tabular.values.simple_numbers import fold, is_simple, shape

_IRREGULAR = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
)
_NUMBER_ROWS = 200
_NUMBER_LIKE = r"0[0-9]+|\+[0-9]+|-?[0-9]{16,}|[-+]?(?:inf|infinity|nan)|[-+0-9.e]*_[-+0-9._e]*"
"""What DuckDB would read as a number, and we do not."""


@dataclass
class Spool:
    """`source`, `line` and `cells` are SQL. `longest` is each text column's longest cell, in bytes.

    The columns in `numbers` were read as numbers at once, and have a folded tally of their start.
    """

    path: Path
    source: str
    line: str
    cells: list[str]
    row_count: int
    longest: dict[int, int] = field(default_factory=dict)
    numbers: dict[int, dict[str, int]] = field(default_factory=dict)
    has_marks: bool = False

    def rows(self, database: Database, condition: str) -> list[Row]:
        texts = ", ".join(f"{cell}::VARCHAR" for cell in self.cells)
        query = f"SELECT {self.line}, {texts} FROM {self.source} WHERE {condition}"
        found = database.execute(query).fetchall()
        return sorted((line, [cell or "" for cell in cells]) for line, *cells in found)


def spool_query(
    database: Database, query: str, width: int, scratch: Path, line: str, temporary: bool = True
) -> Spool:
    """Of a query whose columns are c0, c1, …. Unless `temporary`, it is fit to be a dataset."""
    path = Path(mkdtemp(dir=scratch)) / "cells"  # A new name, as DuckDB remembers files' footers.
    count = sql.write_parquet(database, query, path, width, temporary)
    source = sql.parquet_source(path, numbered=True)
    return Spool(path, source, line, [f"c{index}" for index in range(width)], count)


def spool_rows(database: Database, rows: Iterable[Row], width: int, scratch: Path) -> Spool:
    """Of rows that were split, and stripped, in Python."""
    types = {"line": "BIGINT"} | {f"c{index}": "VARCHAR" for index in range(width)}
    source = sql.rows_as_csv(types, ([line, *cells] for line, cells in rows), scratch)
    spool = spool_query(database, f"FROM {source}", width, scratch, "line")
    measure(database, spool, strip=False)
    return spool


def measure(database: Database, spool: Spool, strip: bool) -> None:
    """Find each text column's longest cell, and `strip` the few columns that have padding."""
    indices = [index for index in range(len(spool.cells)) if index not in spool.numbers]
    questions = ["max(strlen({0}))"]
    if strip:
        questions += ["bool_or(contains({0}, chr(9)))", "bool_or(strlen(trim({0})) < strlen({0}))"]
    for start in range(0, len(indices), 5 * sql.BAND):
        batch = indices[start : start + 5 * sql.BAND]
        asked = ", ".join(each.format(f"c{index}") for index in batch for each in questions)
        answers = iter(one(database, f"SELECT {asked} FROM {spool.source}"))
        for index in batch:
            spool.longest[index] = next(answers) or 0
            has_tabs, has_spaces = (next(answers), next(answers)) if strip else (False, False)
            if has_tabs:
                stripped = rf"regexp_replace(c{index}, '^[\t\pZ]+|[\t\pZ]+$', '', 'g')"
                spool.cells[index] = f"nullif({stripped}, '')"
            elif has_spaces:
                spool.cells[index] = f"nullif(trim(c{index}), '')"


def spool_text(
    database: Database, text: RegularText, width: int, free: Collection[int], scratch: Path
) -> Spool | None:
    """Let DuckDB split the file. If anything in it is irregular, the answer is None.

    The columns in `free` are subject to no option, and may be read as numbers at once.
    """
    numbers = _number_columns(database, text, width, free)
    spool = _split(database, text, width, numbers, scratch)
    if numbers and not spool:
        spool = _split(database, text, width, {}, scratch)
    if not spool or spool.row_count != text.lines:
        return None
    measure(database, spool, strip=True)
    if _has_odd_rows(database, spool, text.header):
        return None
    tail = spool.rows(database, f"file_row_number >= {spool.row_count - TAIL_ROWS}")
    spool.row_count = text.without_notes(tail)[-1][0] - text.skip
    return spool


def _csv_source(text: RegularText, types: dict[str, str]) -> str:
    return sql.csv_source(text.path, types, 2 * MIB, text.delimiter, text.quote, text.skip)


def _split(
    database: Database,
    text: RegularText,
    width: int,
    numbers: dict[int, dict[str, int]],
    scratch: Path,
) -> Spool | None:
    types = {f"c{index}": "DOUBLE" if index in numbers else "VARCHAR" for index in range(width)}
    query, line = f"FROM {_csv_source(text, types)}", f"file_row_number + {text.skip + 1}"
    try:
        spool = spool_query(database, query, width, scratch, line, temporary=not numbers)
    except _IRREGULAR:
        return None
    spool.numbers = numbers
    return spool


def _has_odd_rows(database: Database, spool: Spool, header: Sequence[str] | None) -> bool:
    """Whether a row is empty or repeats the header. The first column rules most rows out."""
    first, last = (header[0], header[-1]) if header else (None, None)
    repeats = f"{spool.cells[0]}::VARCHAR = ? AND {spool.cells[-1]}::VARCHAR = ?"
    counts = f"count_if({repeats}), count(*) - count({spool.cells[0]})"
    repeated, blank = one(database, f"SELECT {counts} FROM {spool.source}", first, last)
    if repeated or not blank:
        return bool(repeated)
    is_empty = " AND ".join(f"{cell} IS NULL" for cell in spool.cells)
    return bool(one(database, f"SELECT count(*) FROM {spool.source} WHERE {is_empty}")[0])


def _number_columns(
    database: Database, text: RegularText, width: int, free: Collection[int]
) -> dict[int, dict[str, int]]:
    """The columns that DuckDB can be trusted to read as numbers, each with a tally of its start.

    That spares a table of pixels or sensors three passes over its text, at the price of one.
    """
    types = {f"c{index}": "VARCHAR" for index in range(width)}
    try:
        rows = database.execute(f"FROM {_csv_source(text, types)} LIMIT {_NUMBER_ROWS}").fetchall()
    except _IRREGULAR:
        return {}
    numbers = {}
    for index, column in enumerate(zip(*rows, strict=True)):
        counts = fold(Counter(filter(None, map(str.strip, filter(None, column)))))
        are_plain = all(is_simple(text) and "," not in text for text in counts)
        if index in free and are_plain and not all(map(is_compact_date, counts)):
            numbers[index] = counts
    if len(numbers) < 0.8 * width:
        return {}
    # A column's numbers no longer show their decimal mark, so its start must have proved it.
    proved = any(shape(t) == "." for counts in numbers.values() for t in counts)
    doubtful = _NUMBER_LIKE if proved else rf"{_NUMBER_LIKE}|-?[0-9]*\.[0-9]*"
    return {} if _has_field(database, text, doubtful) else numbers


def _has_field(database: Database, text: RegularText, pattern: str) -> bool:
    """Whether a whole field anywhere in the table might match. Exponents of three digits do."""
    edge = rf"[\x{{{ord(text.delimiter):x}}}\"'\s]"
    field = rf"(?i)(?:^|{edge})(?:{pattern}|[-+0-9.]+e\+?[0-9]{{3,}})(?:$|{edge})"
    lines = sql.csv_source(text.path, {"line": "VARCHAR"}, 2 * MIB, "\x01", "", text.skip)
    query = f"SELECT 1 FROM {lines} WHERE regexp_matches(line, {literal(field)}) LIMIT 1"
    try:
        return bool(database.execute(query).fetchall())
    except _IRREGULAR:
        return True
