"""Inferring the recipe of a column of numbers, dates or times."""

import math
import re
from datetime import date
from typing import Any, cast

from plainfit.tabular.inference.columns import SourceColumn
from plainfit.tabular.notation import Choice
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Reading
from plainfit.tabular.values import dates
from plainfit.tabular.values.typed import is_marked, unmarked

_BIRTH = re.compile(r"born|birth|\bdob\b|geburt|geboor|naiss|nacim|nasc", re.IGNORECASE)


def infer(
    column: SourceColumn, choice: Choice | None, options: ReadOptions
) -> tuple[Reading, Reading]:
    """The column's recipe, and the notation of this file. A declared column has no `choice`."""
    reading, notation = Reading(), Reading()
    if column.kind == "numeric":
        notation = Reading(decimal=_decimal(column, choice) if choice else ".", grouped=True)
        reading = _of_numbers(column, notation["decimal"])
    elif column.kind == "date":
        order = choice.notation if choice else None
        notation = Reading(date_format=order) if order else Reading()
        is_as_given = not choice or (choice.basis == "option" and order != dates.DOTTED_MONTH_FIRST)
        reading = _of_dates(column, options.date_format if is_as_given else order)
    if column.earlier:
        reading = _extended(column.known, reading)
    if options.missing is not None:
        reading["missing"] = options.missing
    return reading, notation


def _decimal(column: SourceColumn, choice: Choice) -> str:
    """Whole numbers show no mark, and of two that are both proved the commoner counts."""
    shows_no_mark = not (choice.evidence.proofs or choice.evidence.doubtful)
    if shows_no_mark and choice.basis != "option" and (column.all_simple or column.grid.is_typed):
        return "."
    if choice.notation:
        return choice.notation
    numbers = column.survey.numbers
    points = column.survey.rows(text for text in numbers if numbers[text].comma is None)
    commas = column.survey.rows(text for text in numbers if numbers[text].point is None)
    return "," if commas > points else "."


def _of_numbers(column: SourceColumn, decimal: str) -> Reading:
    reading, numbers = Reading(decimal=decimal), column.survey.numbers
    grouping = "," if decimal == "." else "."
    if any(grouping in text and not is_marked(text) for text in numbers):
        reading["grouped"] = True
    if column.survey.units:
        reading["unit"] = column.survey.units[0]
    if reading.get("unit") == "%" and any(is_marked(text) and "%" in text for text in numbers):
        reading["fraction"] = True  # As the workbook holds it, and as its programs send it.
    if any(each.is_bound and math.isinf(each.given(decimal)) for each in numbers.values()):
        values = [each.given(decimal) for each in numbers.values()]
        values += column.earlier.extremes if column.earlier else []
        reading["infinite"] = _beyond_all(list(filter(math.isfinite, values)) or [0])
    return reading


def _beyond_all(values: list[float]) -> list[float]:
    """A number below them all and one above, each by a tenth of their range."""
    least, most = min(values), max(values)
    margin = (most - least) / 10 or abs(most) / 10 or 1
    return [float(f"{least - margin:.15g}"), float(f"{most + margin:.15g}")]


def _of_dates(column: SourceColumn, date_format: str | None) -> Reading:
    reading = Reading(date_format=date_format) if date_format else Reading()
    parsed = column.survey.moments
    offsets = {each.either.utcoffset() for each in parsed.values()}
    reading["utc_offsets"] = sorted(round(o.total_seconds() / 60) for o in offsets if o is not None)
    if years := {each.either.year % 100 for each in parsed.values() if not each.has_century}:
        are_births = bool(_BIRTH.search(column.name.replace("_", " ")))
        reading["first_year"] = dates.likeliest_first_year(years, date.today().year, are_births)
    if any(each.is_label and dates.parse_day_number(unmarked(t)) for t, each in parsed.items()):
        reading["day_numbers"] = True
    return reading


def _extended(earlier: Reading, inferred: Reading) -> Reading:
    """A dataset's recipe for appended rows, with what only those rows have shown.

    Replacements and listed markers are left to the options under which the rows are read.
    """
    additions = "infinite", "first_year", "day_numbers"
    reading: dict[str, Any] = {key: value for key, value in inferred.items() if key in additions}
    reading |= {key: value for key, value in earlier.items() if key not in ("replace", "missing")}
    offsets, more = earlier.get("utc_offsets", [0]), inferred.get("utc_offsets", [])
    if offsets != [0] and any(more):
        reading["utc_offsets"] = sorted({*offsets, *more})
    return cast(Reading, reading)
