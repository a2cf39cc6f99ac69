"""Deciding each column's type over all of its rows, and how to convert its cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

from plainfit.errors import Problem
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.inference.survey import Survey
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Reading
from plainfit.tabular.staging.interface import Cells, Conversion, Tally
from plainfit.tabular.values import markers
from plainfit.tabular.values.dates import order_of
from plainfit.tabular.values.numbers import DECIMAL_BESIDE
from plainfit.tabular.values.simple_numbers import fold, is_simple, simple_values
from plainfit.tabular.values.times import spell_exact_time
from plainfit.tabular.values.typed import is_marked, unmarked
from plainfit_models.core.schema import NUMBER_TYPES, ColumnType


@dataclass(frozen=True)
class Evidence:
    """What a column's own cells say. `kind` is None for words.

    If `all_simple`, it has only simple numbers and markers, and its survey is of a folded tally.
    """

    index: int
    name: str
    wanted: str | None
    kind: str | None
    tally: Tally
    survey: Survey
    all_simple: bool = False


class Decision(NamedTuple):
    """A type that was `guessed` may still become text or an identifier, by its profile."""

    name: str
    type: ColumnType
    guessed: bool
    reading: Reading
    conversion: Conversion
    tally: Tally


@dataclass
class Decider:
    """What one column proves about the decimal mark or the order of dates holds for the others.

    Where the file proves nothing, the `earlier` recipe of a column that it adds rows to decides.
    """

    cells: Cells
    grid: Grid
    options: ReadOptions
    earlier: Mapping[str, Reading]
    decimals: set[str] = field(default_factory=set)
    orders: set[str] = field(default_factory=set)

    def decide(self, tallies: Mapping[int, Tally]) -> list[Decision]:
        columns = [self._evidence(index, tally) for index, tally in tallies.items()]
        for column in columns:
            if column.kind == "numeric":
                self.decimals.update(column.survey.decimals())
            elif column.kind == "date":
                self.orders.update(column.survey.orders())
        return [self._decide(column) for column in columns]

    def _evidence(self, index: int, tally: Tally) -> Evidence:
        """Read as few texts as will settle the type: simple numbers and many words need few."""
        name = self.grid.names[index]
        wanted = self.options.types.get(name) or self.grid.declared.get(index)
        if wanted and wanted not in NUMBER_TYPES:
            return Evidence(index, name, wanted, None, tally, Survey(tally.counts))
        if wanted in (None, "numeric") and tally.extent != "sample":
            folded = fold(tally.counts, self.options.missing or ())
            if all(is_simple(t) or markers.is_missing(t, self.options.missing) for t in folded):
                survey = self._survey(index, folded, wanted)
                if survey.numbers and not survey.strays:
                    return Evidence(index, name, wanted, "numeric", tally, survey, all_simple=True)
        if tally.extent == "sample" and not wanted:
            survey = self._survey(index, tally.counts, wanted)
            if survey.share(survey.strays) > 0.9:
                return Evidence(index, name, wanted, None, tally, survey)
        if tally.extent != "whole":
            tally = self.cells.whole_tally(index)
        survey = self._survey(index, tally.counts, wanted)
        return Evidence(index, name, wanted, wanted or survey.kind(), tally, survey)

    def _survey(self, index: int, counts: dict[str, int], wanted: str | None) -> Survey:
        return Survey.of(counts, self.options, wanted, self._date_format(index))

    def _date_format(self, index: int) -> str | None:
        """The option does not apply to dates that the file declares, which are spelt our way."""
        if self.grid.declared.get(index) == "date":
            return None
        earlier = self.earlier.get(self.grid.names[index], {}).get("date_format", "")
        return self.options.date_format or (earlier if "%" in earlier else None)

    def _decide(self, column: Evidence) -> Decision:
        kind = column.kind or column.wanted
        by_kind = {"numeric": self._numbers, "date": self._dates, "time": self._times}
        reading, conversion = by_kind.get(kind or "", self._words)(column)
        guessed = column.wanted in (None, "string")
        type = cast(ColumnType, "categorical" if kind in (None, "string") else kind)
        if self.options.missing is not None:
            reading["missing"] = self.options.missing
        elif conversion.markers:
            self._warn_of_markers(column, conversion.markers)
        return Decision(column.name, type, guessed, reading, conversion, column.tally)

    def _numbers(self, column: Evidence) -> tuple[Reading, Conversion]:
        survey, decimal = column.survey, self._decimal(column)
        reading = Reading(decimal=decimal)
        grouping = "," if decimal == "." else "."
        if any(grouping in text and not is_marked(text) for text in survey.numbers):
            reading["grouped"] = True
        if column.all_simple:
            conversion = Conversion(column.index, "cast", "DOUBLE", None, _markers(survey), decimal)
            conversion.has_commas = any("," in text for text in survey.numbers)
            if column.tally.extent == "whole":
                texts = [text for text in column.tally.counts if text not in survey.markers]
                conversion.values = simple_values(texts, decimal)
            return reading, conversion
        if units := sorted({number.unit for number in survey.numbers.values()} - {""}):
            reading["unit"] = units[0]
            if len(units) > 1:
                detail = f"{quoted(column.name)} mixes {' and '.join(units)}; none was converted."
                self._warn(column, "mixed_units", detail)
        values = {text: number.given(decimal) for text, number in survey.numbers.items()}
        return reading, self._look_up(column, values, "DOUBLE")

    def _decimal(self, column: Evidence) -> str:
        """The mark that the column proves, or else the file's other columns, or its delimiter."""
        if self.options.decimal and column.index not in self.grid.declared:
            return self.options.decimal
        numbers, own = column.survey.numbers, column.survey.decimals()
        unsure = [text for text, number in numbers.items() if number.is_ambiguous]
        if not unsure and own:
            return own.most_common(1)[0][0]
        if unsure and not (own or self.decimals) and (mark := self._earlier_mark(column, unsure)):
            suggested = DECIMAL_BESIDE.get(self.grid.read_as.get("delimiter", ""), mark)
            if suggested != mark and any(suggested in text for text in unsure):
                raise self._ambiguous_number(column, unsure)
            return mark
        if not own and (self.grid.is_typed or (column.all_simple and not unsure)):
            return "."
        marks = set(own) or self.decimals
        if not unsure:
            return max(marks, default=".")
        if not marks:
            delimiter, commas = self.grid.read_as["delimiter"], any("," in t for t in unsure)
            marks = {"."} if delimiter == "," or (delimiter != ";" and not commas) else set()
        if len(marks) == 1:
            return min(marks)
        raise self._ambiguous_number(column, unsure)

    def _ambiguous_number(self, column: Evidence, unsure: list[str]) -> Problem:
        line, text = self.cells.first_line(column.index, unsure)
        point, comma, _ = column.survey.numbers[text]
        detail = (
            f"In {quoted(column.name)}, {quoted(text)} on line {line} could be "
            f'{point:.15g} or {comma:.15g}. Set "decimal" to "." or ",".'
        )
        return unreadable("ambiguous_number", detail, line, column.name)

    def _earlier_mark(self, column: Evidence, unsure: list[str]) -> str | None:
        """It says nothing of the other mark, unless the earlier rows grouped thousands with it."""
        earlier = self.earlier.get(column.name, {})
        if column.index in self.grid.declared or not (mark := earlier.get("decimal")):
            return None
        return mark if earlier.get("grouped") or all(mark in text for text in unsure) else None

    def _dates(self, column: Evidence) -> tuple[Reading, Conversion]:
        moments, given = column.survey.moments, self._date_format(column.index)
        unsure = [text for text, found in moments.items() if len(set(found.values())) > 1]
        orders = {given} if given else column.survey.orders() or self.orders
        if not orders and (earlier := self.earlier.get(column.name, {}).get("date_format")):
            orders = {order_of(earlier) or earlier}
        if len(orders) != 1 and unsure:
            line, text = self._first_line(column, unsure)
            detail = (
                f"In {quoted(column.name)}, {quoted(text)} on line {line} could start with "
                'the day or the month. Set "date_format" to "dmy" or "mdy".'
            )
            raise unreadable("ambiguous_date", detail, line, column.name)
        order = min(orders, default="")
        values = {text: found.get(order) or min(found.values()) for text, found in moments.items()}
        recorded = self.options.date_format or (order if len(orders) == 1 else None)
        reading = Reading(date_format=recorded) if recorded else Reading()
        return reading, self._look_up(column, values, "TIMESTAMP")

    def _times(self, column: Evidence) -> tuple[Reading, Conversion]:
        values = {text: spell_exact_time(seconds) for text, seconds in column.survey.times.items()}
        return Reading(), self._look_up(column, values, "VARCHAR")

    def _look_up(
        self,
        column: Evidence,
        values: dict[str, Any],
        stored_as: Literal["DOUBLE", "TIMESTAMP", "VARCHAR"],
    ) -> Conversion:
        """Texts with no value become missing, with a warning."""
        survey, name = column.survey, quoted(column.name)
        if strays := survey.counts.keys() - values.keys() - set(survey.markers):
            (line, text), count = self._first_line(column, strays), survey.rows(strays)
            if not values:
                detail = f"{name} cannot be {column.kind}: line {line} has {quoted(text)}."
                raise unreadable("invalid_option", detail, line, column.name)
            detail = (
                f"{name} is {column.kind}, so {count:,} other value{'s' * (count > 1)}, such as "
                f'{quoted(text)} on line {line}, became missing. "replace" or "types" changes this.'
            )
            self._warn(column, "stray_values", detail, count=count, line=line)
        return Conversion(column.index, "look_up", stored_as, values, _markers(survey))

    def _words(self, column: Evidence) -> tuple[Reading, Conversion]:
        survey, missing = column.survey, self.options.missing
        if missing is None:
            missing = self.earlier.get(column.name, {}).get("missing")
        if missing is None:
            declared = column.index in self.grid.declared
            missing = [] if declared else markers.among_words(survey.counts)
        words = {text: unmarked(text) for text in survey.counts}
        found = sorted(set(words.values()).intersection(missing))
        conversion = Conversion(column.index, "copy", "VARCHAR", None, found)
        if column.tally.extent == "whole":
            conversion.values = {text: word for text, word in words.items() if word not in found}
        reading = Reading(missing=missing)
        if column.index in self.grid.booleans and survey.counts.keys() <= {"true", "false"}:
            reading["boolean"] = column.wanted not in ("text", "identifier")
        kind, figures = survey.commonest_figures()
        if survey.strays and survey.share(figures) > 0.5:
            line, text = self._first_line(column, survey.strays)
            detail = (
                f"{quoted(column.name)} is mostly figures, but has many words such as "
                f'{quoted(text)} on line {line}, so it is not {kind}. "types" changes this.'
            )
            self._warn(column, "mixed_column", detail, line=line)
        return reading, conversion

    def _first_line(self, column: Evidence, texts: Collection[str]) -> tuple[int, str]:
        line, text = self.cells.first_line(column.index, texts)
        return line, unmarked(text)

    def _warn_of_markers(self, column: Evidence, found: list[str]) -> None:
        count = column.survey.rows(found)
        detail = (
            f"In {quoted(column.name)}, {' and '.join(map(quoted, found))} ({count:,}) "
            'became missing. To keep such values, set "missing" to nothing.'
        )
        self._warn(column, "missing_marker", detail, count=count)

    def _warn(self, column: Evidence, code: str, detail: str, **more: Any) -> None:
        warning: Any = {"code": code, "detail": detail, "column": column.name, **more}
        self.grid.warnings.append(warning)


def _markers(survey: Survey) -> list[str]:
    return sorted(map(unmarked, survey.markers))
