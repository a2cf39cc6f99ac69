"""Deciding each column's type over all of its rows, and how to convert its cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from plainfit.settings import Settings
from plainfit.tabular.grid import Grid, quoted, too_large, unreadable
from plainfit.tabular.inference.survey import Survey
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.profile import Reading
from plainfit.tabular.storage import loading
from plainfit.tabular.storage.loading import Bands, Database, load_rows, one
from plainfit.tabular.values import markers
from plainfit.tabular.values.numbers import PLAIN
from plainfit.tabular.values.typed import is_marked, unmarked
from plainfit_models.core.schema import ColumnType

_SAMPLE = 2000
_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_IS_PLAIN = f"regexp_full_match(cell, '{PLAIN} ?')"
_IS_THOUSANDS = (
    f"strlen(cell) <= 8 AND contains(cell, '.') AND regexp_full_match(cell, '{_THOUSANDS}')"
)


@dataclass
class Decision:
    """`tally` is SQL for a column's texts, and `cell` for its values, which it may look up."""

    place: int
    name: str
    wanted: str | None
    tally: str
    survey: Survey
    type: ColumnType = "categorical"
    cell: str = ""
    looked_up: bool = False
    plain: bool = False
    reading: Reading = field(default_factory=Reading)

    @property
    def source(self) -> str:
        return f"c{self.place}"


@dataclass
class Decider:
    """What one column proves about the decimal mark or the order of dates holds for the others."""

    database: Database
    band: Bands
    grid: Grid
    options: ReadOptions
    settings: Settings
    scratch: Path
    rows: int
    decimals: set[str] = field(default_factory=set)
    orders: set[str] = field(default_factory=set)

    def decide(self, places: Iterable[int]) -> list[Decision]:
        decisions = [self._survey(place) for place in places]
        for decision in decisions:
            kind = decision.wanted or ("numeric" if decision.plain else decision.survey.kind())
            if kind == "numeric":
                self._numbers(decision)
            elif kind == "date":
                self._dates(decision)
            else:
                self._words(decision)
        return decisions

    def _tally(self, place: int) -> tuple[str, dict[str, int]]:
        """SQL for a column's texts `cell` with their counts `n`, and the counts of its first rows.

        Texts that repeat are counted once, so that every later question is asked of few.
        """
        each = f"SELECT c{place} AS cell, 1 AS n FROM {self.band(place)} WHERE c{place} IS NOT NULL"
        first = self._counts(f"({each} LIMIT {_SAMPLE})")
        if self.rows < loading.MANY_ROWS or len(first) > 0.9 * _SAMPLE:
            return f"({each})", first
        counted = f"SELECT cell, count(*) AS n FROM ({each}) GROUP BY 1"
        self.database.execute(f"CREATE TABLE tally{place} AS {counted}")
        return f"tally{place}", first

    def _counts(self, tally: str, condition: str = "true", *parameters: Any) -> dict[str, int]:
        query = f"SELECT cell, sum(n) FROM {tally} WHERE {condition} GROUP BY 1 ORDER BY 1"
        return dict(self.database.execute(query, parameters).fetchall())

    def _survey(self, place: int) -> Decision:
        """Plain numbers stay in the database, and so do words: only the rest is read in Python."""
        name, options = self.grid.names[place], self.options
        tally, first = self._tally(place)
        wanted = options.types.get(name) or self.grid.declared.get(place)
        known, plain, thousands, pointed, longest = one(
            self.database,
            f"SELECT sum(n), sum(if({_IS_PLAIN}, n, 0)), sum(if({_IS_THOUSANDS}, n, 0)), "
            f"sum(if(contains(cell, '.') AND NOT suffix(cell, ' '), n, 0)), "
            f"max(strlen(cell)) FROM {tally}",
        )
        if not known:
            return Decision(place, name, wanted, tally, Survey({}))
        if longest > self.settings.max_cell_bytes:
            raise too_large(
                f"A cell of {quoted(name)}", self.settings.max_cell_bytes, "max_cell_bytes"
            )
        if wanted in (None, "numeric") and plain >= 0.9 * known:
            rest = self._counts(tally, f"NOT {_IS_PLAIN}") if plain < known else {}
            survey = Survey.of(rest, options, wanted)
            if len(survey.markers) == len(rest) and not any(
                re.fullmatch(PLAIN, m) for m in options.missing or ()
            ):
                marks = sum(count for text, count in rest.items() if "." in text)
                self.decimals |= {"."} if pointed - marks > thousands else set()
                if thousands and pointed - marks == thousands:
                    survey.numbers = Survey.of(
                        self._counts(tally, _IS_THOUSANDS), options, wanted
                    ).numbers
                return Decision(place, name, wanted, tally, survey, plain=True)
        words = wanted not in (None, "numeric", "date")
        survey = Survey.of(first, options, wanted)
        hopeless = (
            not wanted
            and plain < known / 3
            and survey.share(survey.strays) > 0.9
            and len(survey.strays) > 3
        )
        if known > _SAMPLE and not words and not hopeless:
            survey = Survey.of(self._counts(tally), options, wanted)
        if kind := None if words else wanted or survey.kind():
            self.decimals |= survey.decimals().keys() if kind == "numeric" else set()
            self.orders |= survey.orders().keys() if kind == "date" else set()
        return Decision(place, name, wanted, tally, survey)

    def _line(self, decision: Decision, texts: Iterable[str]) -> tuple[int, str]:
        """The first line that has one of these values, and the value."""
        cell, band = decision.source, self.band(decision.place)
        query = f"SELECT line, {cell} FROM {band} WHERE list_contains(?, {cell})"
        line, text = one(self.database, f"{query} ORDER BY 1 LIMIT 1", [*texts][:1000])
        return line, unmarked(text)

    def _warn(self, decision: Decision, code: str, detail: str, **more: Any) -> None:
        warning: Any = {"code": code, "detail": detail, "column": decision.name, **more}
        self.grid.warnings.append(warning)

    def _decimal(self, decision: Decision) -> str:
        survey, read_as = decision.survey, self.grid.read_as
        if self.options.decimal and decision.place not in self.grid.declared:
            return self.options.decimal
        own = set(survey.decimals())
        unsure = [text for text, number in survey.numbers.items() if number.is_ambiguous]
        stored = "delimiter" not in read_as
        marks = own or ({"."} if stored or (decision.plain and not unsure) else self.decimals)
        if not marks and unsure:
            commas = any("," in text for text in unsure)
            marks = (
                {"."}
                if read_as["delimiter"] == "," or (read_as["delimiter"] != ";" and not commas)
                else set()
            )
        if len(marks) != 1 and unsure:
            line, text = self._line(decision, unsure)
            number = survey.numbers[text]
            detail = (
                f"In {quoted(decision.name)}, {quoted(text)} on line {line} could be "
                f'{number.point:.15g} or {number.comma:.15g}. Set "decimal" to "." or ",".'
            )
            raise unreadable("ambiguous_number", detail, line, decision.name)
        return survey.decimals().most_common(1)[0][0] if own else max(marks or {"."})

    def _numbers(self, decision: Decision) -> None:
        survey, decimal = decision.survey, self._decimal(decision)
        decision.type, decision.reading = "numeric", {"decimal": decimal}
        grouping = "," if decimal == "." else "."
        if any(grouping in text and not is_marked(text) for text in survey.numbers):
            decision.reading["grouped"] = True
        if decision.plain:
            cell = decision.source
            if decimal == ",":
                cell = (
                    f"CASE WHEN regexp_full_match({cell}, '{_THOUSANDS}') THEN "
                    f"replace({cell}, '.', '') ELSE {cell} END"
                )
            decision.cell = f"nullif(TRY_CAST({cell} AS DOUBLE), 'NaN'::DOUBLE)"
            self._note_missing(decision, ())
            return
        if units := sorted({number.unit for number in survey.numbers.values()} - {""}):
            decision.reading["unit"] = units[0]
            if len(units) > 1:
                detail = f"{quoted(decision.name)} mixes {' and '.join(units)}; none was converted."
                self._warn(decision, "mixed_units", detail)
        values = {text: number.given(decimal) for text, number in survey.numbers.items()}
        self._look_up(decision, values, "DOUBLE")

    def _dates(self, decision: Decision) -> None:
        survey, given = decision.survey, self.options.date_format
        unsure = [text for text, found in survey.moments.items() if len(set(found.values())) > 1]
        orders = {given} if given else set(survey.orders()) or self.orders
        if len(orders) != 1 and unsure:
            line, text = self._line(decision, unsure)
            detail = (
                f"In {quoted(decision.name)}, {quoted(text)} on line {line} could start with "
                'the day or the month. Set "date_format" to "dmy" or "mdy".'
            )
            raise unreadable("ambiguous_date", detail, line, decision.name)
        order = min(orders, default="")
        decision.type, decision.reading = "date", {"date_format": order} if len(orders) == 1 else {}
        values = {
            text: found.get(order) or min(found.values()) for text, found in survey.moments.items()
        }
        self._look_up(decision, values, "TIMESTAMP")

    def _look_up(self, decision: Decision, values: dict[str, Any], kind: str) -> None:
        survey = decision.survey
        strays = survey.counts.keys() - values.keys() - set(survey.markers)
        if strays and not values:
            line, text = self._line(decision, strays)
            detail = (
                f"{quoted(decision.name)} cannot be {decision.type}: line {line} has "
                f"{quoted(text)}."
            )
            raise unreadable("invalid_option", detail, line, decision.name)
        name = f"values{decision.place}"
        load_rows(
            self.database, name, {"text": "VARCHAR", "value": kind}, values.items(), self.scratch
        )
        decision.cell, decision.looked_up = f"{name}.value", True
        self._note_missing(decision, strays)

    def _note_missing(self, decision: Decision, strays: Iterable[str]) -> None:
        survey, name = decision.survey, quoted(decision.name)
        if count := survey.rows(strays):
            line, text = self._line(decision, strays)
            detail = (
                f"{name} is {decision.type}, so {count:,} other value{'s' * (count > 1)}, such as "
                f'{quoted(text)} on line {line}, became missing. "replace" or "types" changes this.'
            )
            self._warn(decision, "stray_values", detail, count=count, line=line)
        self._note_markers(decision, {text: survey.counts[text] for text in survey.markers})

    def _note_markers(self, decision: Decision, found: dict[str, int]) -> None:
        if self.options.missing is not None:
            decision.reading["missing"] = self.options.missing
        elif found:
            count = sum(found.values())
            detail = (
                f"In {quoted(decision.name)}, {' and '.join(map(quoted, found))} ({count:,}) "
                'became missing. To keep such values, set "missing" to nothing.'
            )
            self._warn(decision, "missing_marker", detail, count=count)

    def _words(self, decision: Decision) -> None:
        survey = decision.survey
        source = f"rtrim({decision.source})" if self.grid.is_typed else decision.source
        missing = self.options.missing
        if missing is None:
            missing = (
                [] if decision.place in self.grid.declared else markers.among_words(survey.counts)
            )
        found = self._counts(decision.tally, "list_contains(?::VARCHAR[], rtrim(cell))", missing)
        decision.cell, decision.reading = source, {"missing": missing}
        if found:
            name = f"markers{decision.place}"
            self.database.execute(f"SET VARIABLE {name} = ?", [missing])
            decision.cell = (
                f"CASE WHEN NOT list_contains(getvariable('{name}'), {source}) THEN {source} END"
            )
        self._note_markers(decision, found)
        if decision.wanted in ("categorical", "text", "identifier"):
            decision.type = cast(ColumnType, decision.wanted)
        if decision.place in self.grid.booleans and survey.counts.keys() <= {"true", "false"}:
            decision.reading["boolean"] = decision.type == "categorical"
        figures = max(survey.numbers.keys(), survey.moments.keys(), key=len)
        if not decision.wanted and survey.strays and survey.share(figures) > 0.5:
            line, text = self._line(decision, survey.strays)
            detail = (
                f"{quoted(decision.name)} is mostly figures, but has many words such as "
                f'{quoted(text)} on line {line}, so it is not numeric. "types" changes this.'
            )
            self._warn(decision, "mixed_column", detail, line=line)
