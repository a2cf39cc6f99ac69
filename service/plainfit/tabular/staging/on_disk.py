"""A large table's cells, in a Parquet spool that DuckDB counts and converts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from plainfit.tabular import sql
from plainfit.tabular.grid import Row
from plainfit.tabular.sql import Database, literal, one
from plainfit.tabular.staging.interface import SAMPLE_ROWS, Conversion, Tally
from plainfit.tabular.staging.spooling import Spool
from plainfit.tabular.values.simple_numbers import AMBIGUOUS, SIMPLE, is_simple
from plainfit.tabular.values.typed import MARK

_FEW_TEXTS = 300
"""A column with no more in its sample is tallied whole, unless it has `_MOST_TEXTS` in all."""
_MOST_TEXTS = 100_000
_IS_SIMPLE = f"regexp_full_match(cell, '{SIMPLE}')"
_SHAPE = (
    f"CASE WHEN suffix(cell, '{MARK}') THEN '' WHEN contains(cell, '.') THEN '.' "
    "WHEN contains(cell, ',') THEN ',' ELSE '' END"
    f" || if(strlen(cell) <= 8 AND regexp_full_match(cell, '{AMBIGUOUS}'), '?', '')"
)
"""As `simple_numbers.shape` has it."""


class CellsOnDisk:
    """See `Cells`. `cells` holds the SQL for each column, and `kept` for the rows that remain."""

    def __init__(self, spool: Spool, database: Database, scratch: Path) -> None:
        self.spool, self.database, self.scratch = spool, database, scratch
        self.row_count, self.cells, self.longest = spool.row_count, spool.cells, spool.longest
        self.kept = f"file_row_number < {spool.row_count}"

    def _select(self, columns: str, condition: str = "true") -> str:
        return f"SELECT {columns} FROM {self.spool.source} WHERE {self.kept} AND {condition}"

    def _among(self, name: str, texts: Collection[str | None]) -> str:
        """SQL for a list of users' texts."""
        self.database.execute(f"SET VARIABLE {name} = ?::VARCHAR[]", [list(texts)])
        return f"getvariable('{name}')"

    def rows(self, indices: Sequence[int]) -> list[Row]:
        if not indices:
            return []
        wanted = f"file_row_number BETWEEN {indices[0]:d} AND {indices[-1]:d}"
        if len(indices) <= indices[-1] - indices[0]:
            wanted += f" AND file_row_number IN ({', '.join(map(str, indices))})"
        return self.spool.rows(self.database, f"{self.kept} AND {wanted}")

    def column(self, index: int) -> Sequence[str]:
        query = self._select(f"coalesce({self.cells[index]}::VARCHAR, '') AS cell")
        cells: list[str] = self.database.execute(query).fetchnumpy()["cell"].tolist()
        return cells

    def drop(self, indices: Collection[int]) -> None:
        """A string of bits, unlike a join, leaves the rows in their order."""
        bits = bytearray(b"1" * self.row_count)
        for index in indices:
            bits[index] = ord("0")
        self.database.execute("SET VARIABLE kept = ?::BIT", [bits.decode()])
        last = self.row_count - 1
        self.kept += f" AND get_bit(getvariable('kept'), least(file_row_number, {last})::INT) = 1"
        self.row_count = bits.count(b"1")

    def replace(self, index: int, changes: Mapping[str, str | None]) -> int:
        cell = self.cells[index]
        old, new = self._among(f"old{index}", changes), self._among(f"new{index}", changes.values())
        position = f"list_position({old}, coalesce(rtrim({cell}, '{MARK}'), ''))"
        self.cells[index] = f"if({position} > 0, {new}[{position}], {cell})"
        return int(one(self.database, self._select("count(*)", f"{position} > 0"))[0])

    def tallies(self, markers: Collection[str]) -> list[Tally]:
        is_marker = f"list_contains({self._among('markers', markers)}, rtrim(cell, '{MARK}'))"
        tallies = {index: Tally(counts, "folded") for index, counts in self.spool.numbers.items()}
        samples = dict(self._samples([p for p in range(len(self.cells)) if p not in tallies]))
        repeating = [index for index, sample in samples.items() if len(sample) <= _FEW_TEXTS]
        for batch in self._batches(repeating):
            tallies |= self._whole(batch, _MOST_TEXTS * len(batch))
        wordy = [p for p in samples if p not in tallies and not self._has_numbers(p, samples[p])]
        for index in wordy:
            query = (
                f"SELECT place, cell, count(*) FROM ({self._stacked([index])}) WHERE {is_marker}"
            )
            found = self._counts([index], f"{query} GROUP BY ALL")[index]
            tallies[index] = Tally(samples[index] | found, "sample")
        shape = f"if({_IS_SIMPLE} AND NOT {is_marker}, {_SHAPE}, '=' || cell)"
        for batch in self._batches([index for index in samples if index not in tallies]):
            query = f"SELECT place, min(cell), count(*) FROM ({self._stacked(batch)})"
            folded = self._counts(batch, f"{query} GROUP BY place, {shape}")
            tallies |= {index: Tally(counts, "folded") for index, counts in folded.items()}
        return [tallies[index] for index in range(len(self.cells))]

    def whole_tally(self, index: int) -> Tally:
        return self._whole([index], self.row_count)[index]

    def _batches(self, indices: Sequence[int]) -> Iterator[Sequence[int]]:
        """One column alone is counted fastest, but planning a query costs more in a wide table."""
        wide = len(self.cells) > sql.BAND
        return sql.batches(indices, self.row_count if wide else sql.BATCH_CELLS)

    def _samples(self, indices: Sequence[int]) -> Iterator[tuple[int, dict[str, int]]]:
        for batch in sql.batches(indices, 4 * SAMPLE_ROWS):
            cells = ", ".join(self.cells[index] for index in batch)
            query = self._select(cells, f"file_row_number < {SAMPLE_ROWS}")
            columns = zip(*self.database.execute(query).fetchall(), strict=True)
            for index, column in zip(batch, columns, strict=True):
                yield index, dict(Counter(filter(None, column)))

    def _has_numbers(self, index: int, sample: dict[str, int]) -> bool:
        """Whether simple numbers are a third of the column's sample, or else of all of it."""
        if 3 * sum(n for text, n in sample.items() if is_simple(text)) >= sum(sample.values()):
            return True
        query = f"SELECT 3 * count_if({_IS_SIMPLE}) >= count(*) FROM ({self._stacked([index])})"
        return bool(one(self.database, query)[0])

    def _stacked(self, indices: Sequence[int]) -> str:
        """SQL for these columns' filled cells one under another, as `place` and `cell`."""
        cells = ", ".join(self.cells[index] for index in indices)
        if len(indices) == 1:
            columns = f"{indices[0]} AS place, {cells} AS cell"
        else:
            columns = f"unnest({list(indices)}) AS place, unnest([{cells}]) AS cell"
        return f"FROM ({self._select(columns)}) WHERE cell IS NOT NULL"

    def _counts(self, indices: Sequence[int], query: str) -> dict[int, dict[str, int]]:
        counts: dict[int, dict[str, int]] = {index: {} for index in indices}
        for index, text, count in self.database.execute(f"{query} ORDER BY 2").fetchall():
            counts[index][text] = count
        return counts

    def _whole(self, indices: Sequence[int], most: int) -> dict[int, Tally]:
        """These columns' whole tallies, or none if they have more than `most` texts in all."""
        query = f"SELECT place, cell, count(*) FROM ({self._stacked(indices)}) GROUP BY ALL"
        counts = self._counts(indices, f"FROM ({query} LIMIT {most + 1})")
        if sum(map(len, counts.values())) > most:
            return {}
        return {index: Tally(each) for index, each in counts.items()}

    def first_line(self, index: int, texts: Collection[str]) -> tuple[int, str]:
        cell = self.cells[index]
        among = f"{cell} IN (SELECT unnest({self._among('sought', texts)}))"
        query = self._select(f"{self.spool.line}, {cell}", among)
        line, text = one(self.database, f"{query} ORDER BY 1 LIMIT 1")
        return line, text

    def write(
        self, conversions: Sequence[Conversion], weights: Sequence[float], destination: Path
    ) -> None:
        if self._needs_no_change(conversions):
            destination.hardlink_to(self.spool.path)
            return
        bands = [self._converted(band) for band in _bands(conversions)]
        if len(bands) == 1 and not weights:
            [query] = bands
        else:
            parts = []
            for number, band in enumerate(bands):
                path = self.scratch / f"band{number}.parquet"
                sql.write_parquet(self.database, band, path, len(conversions))
                parts.append(sql.parquet_source(path))
            if weights:
                parts.append(sql.rows_as_csv({"weight": "DOUBLE"}, zip(weights), self.scratch))
            query = f"FROM {' POSITIONAL JOIN '.join(parts)}"
        sql.write_parquet(self.database, query, destination, len(conversions))

    def _needs_no_change(self, conversions: Sequence[Conversion]) -> bool:
        """Whether the spool, with its numbers already read, is the dataset."""
        if not self.spool.numbers or len(conversions) < len(self.cells):
            return False
        [spooled] = one(self.database, f"SELECT count(*) FROM {self.spool.source}")
        return spooled == self.row_count and all(
            each.method != "look_up"
            and not (each.keeps_cells or each.missing_numbers)
            and self._value(each) == f"c{each.index}"
            for each in conversions
        )

    def _converted(self, band: dict[int, Conversion]) -> str:
        """The query for some columns, each under its index in the dataset."""
        columns, joins = [], []
        for index, conversion in band.items():
            if conversion.method == "look_up":
                table = f"values{index}"
                self._load_values(table, conversion)
                joins.append(f"LEFT JOIN {table} ON {table}.text = {self.cells[conversion.index]}")
                value, kept = f"{table}.value", f"{table}.kept"
            else:
                value, kept = self._value(conversion), self._kept(conversion)
            for number in sorted(conversion.missing_numbers):
                value = f"nullif({value}, '{number!r}'::DOUBLE)"
            columns.append(f"{value} AS c{index}")
            if conversion.keeps_cells:
                columns.append(f"{kept} AS k{index}")
        source = f"{self.spool.source} {' '.join(joins)} WHERE {self.kept}"
        order = "ORDER BY file_row_number" if joins else ""
        return f"SELECT {', '.join(columns)} FROM {source} {order}"

    def _load_values(self, table: str, conversion: Conversion) -> None:
        values, kept = conversion.values, conversion.kept
        types = {"text": "VARCHAR", "value": conversion.stored_as}
        rows: Iterable[Sequence[object]] = values.items()
        if conversion.keeps_cells:
            types["kept"] = "VARCHAR"
            rows = ((text, values.get(text), kept.get(text)) for text in values | kept)
        sql.load_rows(self.database, table, types, rows, self.scratch)

    def _kept(self, conversion: Conversion) -> str:
        """SQL for the kept cells of a column that is cast or copied."""
        cell, tests = f"{self.cells[conversion.index]}::VARCHAR", []
        if conversion.kept:
            texts = self._among(f"kept{conversion.index}", conversion.kept)
            tests.append(f"list_contains({texts}, {cell})")
        if conversion.keeps_ambiguous:
            tests.append(f"regexp_full_match({cell}, '{AMBIGUOUS}')")
        return f"CASE WHEN {' OR '.join(tests)} THEN {cell} END"

    def _value(self, conversion: Conversion) -> str:
        """SQL that copies a column's words or casts its simple numbers."""
        cell = text = self.cells[conversion.index]
        if conversion.index in self.spool.numbers:
            return cell
        if self.spool.has_marks:
            text = f"rtrim({cell}, '{MARK}')"
        value = text
        if conversion.method == "cast":
            if conversion.respells:
                grouping = literal("." if conversion.decimal == "," else ",")
                is_ambiguous = f"regexp_full_match({cell}, '{AMBIGUOUS}')"
                ungrouped = f"if({is_ambiguous}, replace({cell}, {grouping}, ''), {cell})"
                value = f"replace({ungrouped}, ',', '.')"
            value = f"TRY_CAST({value} AS DOUBLE)"
        if not conversion.markers:
            return value
        markers = self._among(f"markers{conversion.index}", conversion.markers)
        return f"CASE WHEN NOT list_contains({markers}, {text}) THEN {value} END"


def _bands(conversions: Sequence[Conversion]) -> list[dict[int, Conversion]]:
    """The columns by their index in the dataset, in runs with as many joins as a query can have."""
    bands: list[dict[int, Conversion]] = [{}]
    joins = 0
    for index, conversion in enumerate(conversions):
        joins += conversion.method == "look_up"
        if joins > sql.BAND:
            bands.append({})
            joins = 1
        bands[-1][index] = conversion
    return bands
