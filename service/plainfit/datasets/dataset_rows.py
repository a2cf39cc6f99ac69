"""A dataset's rows as a source for a model, whose recipes must read them as they would the file."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from plainfit.datasets.profile import Profile
from plainfit.datasets.storage import Chunk, StoredRows
from plainfit.tabular import column_names
from plainfit.tabular.grid import TypedCell, quoted
from plainfit.tabular.recipe import Reading, Recipe, settles
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import parse_quantity, unit_symbol
from plainfit.tabular.values.times import read_time
from plainfit_models.core.errors import DataWarning


def reader_for(reader: RowReader, profiles: Mapping[str, Profile]) -> RowReader:
    """A model's reader, less the replacements that the dataset's own upload made."""
    readings = dict(reader.readings)
    for name, sent in column_names.best(readings, profiles).items():
        made = profiles[sent]["read_as"].get("replace", {})
        if "replace" in (reading := readings[name]):
            left = {old: new for old, new in reading["replace"].items() if old not in made}
            readings[name] = reading | {"replace": left}
    return RowReader(reader.schema, readings, reader.sequence)


def chunks(stored: StoredRows, names: Sequence[str], reader: RowReader) -> Iterator[Chunk]:
    """Typed values with their units, or the file's own text where the dataset kept that."""
    recipes = reader.recipes_among(names)
    for values, kept in stored.chunks(names):
        for name, recipe in recipes.items():
            cells = _typed(values[name], stored.profiles[name], recipe)
            for row, text in enumerate(kept.get(name, ())):
                if text is not None and _prefers_text(recipe, text):
                    cells[row] = text
            values[name] = cells
        yield values


def joined(pieces: Iterator[Chunk]) -> Chunk:
    whole = next(pieces)
    for piece in pieces:
        for name, values in piece.items():
            whole[name] += values
    return whole


def warnings(stored: StoredRows, reader: RowReader) -> Iterator[DataWarning]:
    """Where the upload could only guess the decimal mark, and the model's is the other one."""
    for name, recipe in reader.recipes_among(list(stored.profiles)).items():
        guessed = stored.profiles[name]["read_as"].get("decimal")
        if not guessed or recipe.reading.get("decimal", guessed) == guessed:
            continue
        for text in stored.kept_beside_values(name):
            if (number := parse_quantity(text)) and number.is_ambiguous:
                if settles(recipe.reading, number):
                    detail = (
                        f"In {quoted(name)}, {quoted(text)} was read as in training, as "
                        f"{number.given(recipe.reading['decimal']):.15g}. If that is wrong, upload "
                        'the file with "decimal".'
                    )
                    yield DataWarning(code="other_notation", detail=detail, column=name)
                break


def _typed(values: list[Any], profile: Profile, recipe: Recipe) -> list[Any]:
    """So that no order of day and month applies again, and no unit is taken for another."""
    reading = profile["read_as"]
    if profile["type"] in ("date", "time"):
        is_utc = reading.get("utc_offsets") == [0]
        cells = {text: _typed_moment(text, is_utc) for text in set(values) if text}
    elif "unit" in reading and recipe.column.is_number and _unit(reading) != _unit(recipe.reading):
        cells = {number: _with_unit(number, reading) for number in set(values) - {None}}
    else:
        return values
    return list(map(cells.get, values))


def _typed_moment(text: str, is_utc: bool) -> str:
    if (seconds := read_time(text)) is not None:
        return TypedCell(text, timedelta(seconds=seconds))
    return TypedCell(text, datetime.fromisoformat(text).replace(tzinfo=UTC if is_utc else None))


def _unit(reading: Reading) -> tuple[str, bool]:
    return unit_symbol(reading.get("unit", "")), reading.get("fraction", False)


def _with_unit(number: float, reading: Reading) -> str:
    """As the file had it. With an exponent, no decimal mark can change a percentage's text."""
    if reading["unit"] == "%" and not reading.get("fraction"):
        text = repr(number)
        return f"{text}%" if text.isdigit() or "e" in text else f"{text}e0%"
    return TypedCell(repr(number), number, reading["unit"])


def _prefers_text(recipe: Recipe, text: str) -> bool:
    """A marker stays missing if the model has no use for it. A guess stays if it has no better."""
    if text.casefold() in MISSING_FIGURE:
        return recipe.is_marker(text) or text in recipe.replacements or text in recipe.column.levels
    number = parse_quantity(text)
    return not (number and number.is_ambiguous) or settles(recipe.reading, number)
