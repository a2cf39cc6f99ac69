"""Applying a recipe to the distinct texts of a column that is to be stored.

A text that the recipe cannot read is a stray. Unless the policy refuses the column, it becomes
missing, and the dataset keeps it.
"""

import math
from datetime import date, timedelta
from typing import Any

from plainfit.tabular.grid import quoted, unreadable
from plainfit.tabular.inference.columns import SourceColumn
from plainfit.tabular.recipe import Invalid, Parsed, Recipe
from plainfit.tabular.staging.interface import Conversion
from plainfit.tabular.values.dates import Date
from plainfit.tabular.values.numbers import Number
from plainfit.tabular.values.times import spell_exact_time
from plainfit.tabular.values.typed import is_marked, unmarked

_STORED_AS = {"numeric": "DOUBLE", "date": "TIMESTAMP", "time": "VARCHAR"}
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 200, 100


def of_figures(column: SourceColumn, recipe: Recipe, decimal: str, is_guess: bool) -> Conversion:
    """With `is_guess`, nothing proved the file's `decimal` mark."""
    survey, stored_as = column.survey, _STORED_AS[recipe.column.type]
    markers = sorted(map(unmarked, survey.markers))
    conversion = Conversion(column.index, "cast", stored_as, markers, keeps_ambiguous=is_guess)
    if column.all_simple:
        conversion.decimal, conversion.missing_numbers = decimal, recipe.special_numbers()
        conversion.has_commas = any("," in text for text in survey.numbers)
    else:
        _look_up(column, conversion, recipe)
    return conversion


def _look_up(column: SourceColumn, conversion: Conversion, recipe: Recipe) -> None:
    survey, values = column.survey, dict[str, Any]()
    parsed = survey.parsed(recipe.column.type)
    strays = survey.counts.keys() - parsed.keys() - set(survey.markers)
    for text, each in parsed.items():
        try:
            value = recipe.convert(each, is_marked(text))
        except Invalid:
            strays.add(text)
            continue
        if isinstance(value, timedelta):
            values[text] = spell_exact_time(value.total_seconds())
        elif value is not None:
            values[text] = value
            if kept := _text_to_keep(text, each, recipe, conversion.keeps_ambiguous):
                conversion.kept[text] = kept
    conversion.method, conversion.values = "look_up", values
    if strays:
        _report_strays(column, strays, recipe, has_values=bool(values))
        _remember_strays(column, strays, recipe)
        conversion.kept |= {text: unmarked(text) for text in strays}
    _warn_of_bounds(column, values)
    if "first_year" in recipe.reading:
        _warn_of_century(column, {moment.year for moment in values.values()})


def _text_to_keep(text: str, parsed: Parsed, recipe: Recipe, keeps_ambiguous: bool) -> str | None:
    """What a dataset keeps of a cell whose stored value would not tell another recipe enough."""
    if isinstance(parsed, Number):
        is_infinite = parsed.is_bound and math.isinf(parsed.given("."))
        return text if is_infinite or (keeps_ambiguous and parsed.is_ambiguous) else None
    assert isinstance(parsed, Date)
    if parsed.either.tzinfo and recipe.reading.get("utc_offsets", [0]) != [0]:
        return recipe.local_moment(parsed).isoformat()
    return unmarked(text) if parsed.is_label else None


def _report_strays(
    column: SourceColumn, strays: set[str], recipe: Recipe, has_values: bool
) -> None:
    name, (line, text) = quoted(column.name), column.first_line(strays)
    count = column.survey.rows(strays)
    if column.policy.refuses_invalid(count, column.cells.row_count):
        detail = (
            f"{name} is {column.kind} in the dataset, but the new rows have other values "
            f"({count:,}). On line {line}, {quoted(text)} {_why(text, recipe)}. "
            '"replace" can mend it.'
        )
        raise unreadable("column_mismatch", detail, line, column.name)
    if not has_values and column.earlier is None:
        detail = f"{name} cannot be {column.kind}: line {line} has {quoted(text)}."
        raise unreadable("invalid_option", detail, line, column.name)
    unit = f", in {recipe.reading['unit']}" if "unit" in recipe.reading else ""
    detail = (
        f"{name} is {column.kind}{unit}, so {count:,} other value{'s' * (count > 1)}, such as "
        f'{quoted(text)} on line {line}, became missing. "replace" or "types" changes this.'
    )
    column.warn("stray_values", detail, count=count, line=line)


def _why(text: str, recipe: Recipe) -> str:
    try:
        recipe.read(text)
    except Invalid as reason:
        return str(reason)
    return "cannot be read"


def _remember_strays(column: SourceColumn, strays: set[str], recipe: Recipe) -> None:
    """The commonest become markers, so that whatever was trained on can be predicted."""
    short = (text for text in strays if len(text) <= _LONGEST_REMEMBERED)
    commonest = sorted(short, key=lambda text: (-column.survey.counts[text], text))
    known = dict.fromkeys([*recipe.reading.get("also_missing", ()), *map(unmarked, commonest)])
    recipe.reading["also_missing"] = list(known)[:_MOST_REMEMBERED]


def _warn_of_bounds(column: SourceColumn, values: dict[str, Any]) -> None:
    numbers = column.survey.numbers
    if bounds := [text for text, number in numbers.items() if number.is_bound and text in values]:
        line, text = column.first_line(bounds)
        detail = (
            f"{quoted(column.name)} has values that are only bounds. They keep their order: "
            f'{quoted(text)} on line {line} became {values[text]:.6g}. "replace" changes this.'
        )
        column.warn("bounded_values", detail, count=column.survey.rows(bounds), line=line)


def _warn_of_century(column: SourceColumn, years: set[int]) -> None:
    if years and not 2000 <= min(years) <= max(years) <= date.today().year + 10:
        detail = (
            f"{quoted(column.name)} has years of two digits, which were read as "
            f"{min(years)} to {max(years)}. If that is wrong, write them in full."
        )
        column.warn("guessed_century", detail)
