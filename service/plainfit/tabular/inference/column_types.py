"""Deciding each column's type and recipe, over all of its rows."""

from collections import Counter
from collections.abc import Mapping
from typing import cast

from plainfit.tabular.grid import Grid, quoted
from plainfit.tabular.inference import conversions, numbered_dates, readings
from plainfit.tabular.inference.columns import Decision, Earlier, InferredColumn, SourceColumn
from plainfit.tabular.inference.survey import Survey
from plainfit.tabular.notation import Notations
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import UPLOAD, Policy
from plainfit.tabular.recipe import Reading, Recipe
from plainfit.tabular.staging.interface import Cells, Conversion, Tally
from plainfit.tabular.values import markers
from plainfit.tabular.values.simple_numbers import fold, is_simple
from plainfit.tabular.values.typed import is_marked, unmarked
from plainfit_models.core.schema import NUMBER_TYPES, Column, ColumnType


def decide(
    cells: Cells,
    grid: Grid,
    tallies: Mapping[int, Tally],
    options: ReadOptions,
    earlier: Mapping[str, Earlier],
    policy: Policy,
) -> list[Decision]:
    """For the tallied columns.

    One that has an `earlier` recipe, from its dataset, keeps it and is held to the `policy`.
    """
    columns, notations = [], Notations(grid, options, policy)
    for index, tally in tallies.items():
        name, unread = grid.names[index], Survey(tally.counts)
        wanted = options.types.get(name) or grid.declared.get(index)
        before, held_to = earlier.get(name), policy if name in earlier else UPLOAD
        columns.append(SourceColumn(cells, grid, index, wanted, before, held_to, tally, unread))
    for column in columns:
        if not column.wanted or column.wanted in NUMBER_TYPES:
            _find_kind(column, options)
        if column.kind and column.has_notation:
            texts = [text for text in column.survey.parsed(column.kind) if not is_marked(text)]
            notations.note(column.name, column.kind, texts, _date_format(column, options))
    return [_decide(column, notations, options) for column in columns]


def _find_kind(column: SourceColumn, options: ReadOptions) -> None:
    """Survey as few texts as will settle it: simple numbers and many words need few."""
    # An earlier marker that is a simple number is found later, by its value.
    more = {text for text in column.known.get("also_missing", ()) if not is_simple(text)}
    wanted, tally = column.wanted, column.tally

    def is_marker(text: str) -> bool:
        return markers.is_missing(text, options.missing) or text in more

    def survey(counts: dict[str, int]) -> Survey:
        column.survey = Survey.of(counts, is_marker, wanted, _date_format(column, options))
        return column.survey

    if wanted in (None, "numeric") and tally.extent != "sample":
        folded = fold(tally.counts, options.missing or ())
        is_all_simple = all(is_simple(text) or is_marker(text) for text in folded)
        if is_all_simple and survey(folded).numbers and not column.survey.strays:
            if wanted or not _numbers_are_dates(column):
                column.kind, column.all_simple = "numeric", True
                return
            wanted = "date"
    is_sample = tally.extent == "sample" and not wanted
    if is_sample and survey(tally.counts).share(column.survey.strays) > 0.9:
        return
    if column.tally.extent != "whole":
        column.tally = column.cells.whole_tally(column.index)
    survey(column.tally.counts)
    column.kind = wanted or column.survey.kind()


def _numbers_are_dates(column: SourceColumn) -> bool:
    if not numbered_dates.may_be_dates(column.name, column.survey.numbers):
        return False
    column.tally = column.cells.whole_tally(column.index)
    numbers = column.tally.counts.keys() - set(column.survey.markers)
    return numbered_dates.are_dates(column.name, numbers)


def _date_format(column: SourceColumn, options: ReadOptions) -> str:
    if column.grid.declared.get(column.index) == "date":
        return ""
    return options.date_format or column.known.get("date_format", "")


def _decide(column: SourceColumn, notations: Notations, options: ReadOptions) -> Decision:
    decision = _figures(column, notations, options) if column.kind else _words(column, options)
    if options.missing is None and (found := decision.conversion.markers):
        decision.conversion.kept |= {text: text for text in found}
        count = column.survey.rows(column.survey.counts.keys() & found)
        column.grid.warnings.append(markers.warning(column.name, found, count))
    return decision


def _figures(column: SourceColumn, notations: Notations, options: ReadOptions) -> Decision:
    type, choice = cast(ColumnType, column.kind), None
    if column.has_notation:
        known = column.known if column.earlier else None
        choice = notations.choose(column.name, known, column.first_line)
    reading, notation = readings.infer(column, choice, options)
    recipe = Recipe(Column(column.name, type), reading).in_notation(notation)
    is_guess = bool(choice and choice.basis == "format" and choice.evidence.doubtful)
    conversion = conversions.of_figures(column, recipe, notation.get("decimal", "."), is_guess)
    return Decision(InferredColumn(column.name, type, reading, not column.wanted), conversion)


def _words(column: SourceColumn, options: ReadOptions) -> Decision:
    counts, missing = column.survey.counts, options.missing
    if missing is None:
        missing = column.known.get("missing")
    if missing is None:
        missing = [] if column.index in column.grid.declared else markers.among_words(counts)
    reading = Reading(missing=missing)
    if column.index in column.grid.booleans and counts.keys() <= {"true", "false"}:
        reading["boolean"] = column.wanted not in ("text", "identifier")
    _warn_of_mixture(column)
    words = Counter[str]()
    for text, rows in counts.items():
        words[unmarked(text)] += rows
    found = [marker for marker in sorted(missing) if words.pop(marker, 0)]
    is_guessed = column.wanted in (None, "string")
    type = cast(ColumnType, "categorical" if is_guessed else column.wanted)
    tallied = words if column.tally.extent == "whole" else None
    inferred = InferredColumn(column.name, type, reading, is_guessed, tallied)
    return Decision(inferred, Conversion(column.index, "copy", "VARCHAR", found))


def _warn_of_mixture(column: SourceColumn) -> None:
    survey, name = column.survey, quoted(column.name)
    if survey.share(survey.parsed(kind := survey.commonest_kind())) <= 0.5:
        return
    if len(survey.units) > 1:
        detail = (
            f"{name} mixes {' and '.join(survey.units)}, so it is not one quantity, and was "
            "read as words. Convert it to one unit, or give each unit a column."
        )
        column.warn("mixed_units", detail)
    elif survey.strays:
        line, text = column.first_line(survey.strays)
        detail = (
            f"{name} is mostly figures, but has many words such as {quoted(text)} on line "
            f'{line}, so it is not {kind}. "types" changes this.'
        )
        column.warn("mixed_column", detail, line=line)
