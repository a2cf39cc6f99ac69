"""A file to predict may come from another country than the training file did.

Where its cells prove a decimal mark or an order of day and month, that holds for the whole file,
as it does in an upload. Where they prove none, or both, the model's recipes decide.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from plainfit.prediction.rows import RowReader
from plainfit.tabular.grid import Row, TypedCell, quoted
from plainfit.tabular.values.dates import DAY_FIRST, MONTH_FIRST, order_of, read_date
from plainfit.tabular.values.numbers import read_number
from plainfit.tabular.values.recipe import Recipe
from plainfit_models.core.errors import DataWarning

_ALL_ONES = str.maketrans("23456789", "11111111")
_DAY_AND_MONTH = re.compile(r"(?<![\d/-])(\d\d?)[-/](\d\d?)[-/]\d\d")
_WORDS = {
    ".": "decimal points",
    ",": "decimal commas",
    DAY_FIRST: "dates that start with the day",
    MONTH_FIRST: "dates that start with the month",
}


@dataclass
class _Evidence:
    """What one column's cells have `proved`, and `samples` of those whose value depends on it."""

    place: int
    recipe: Recipe
    proved: set[str] = field(default_factory=set)
    samples: set[str] = field(default_factory=set)

    def note(self, rows: Sequence[Row]) -> None:
        texts = {cell for _, cells in rows if type(cell := cells[self.place]) is str}
        texts -= {*self.recipe.replacements, *self.recipe.reading.get("missing", ())}
        if self.recipe.column.type == "date":
            self._note_dates("\0".join(texts))
        else:  # Numbers that differ only in their digits all prove the same.
            self._note_numbers(set("\0".join(texts).translate(_ALL_ONES).split("\0")))

    def _note_numbers(self, shapes: set[str]) -> None:
        for shape in shapes:
            if not (number := read_number(shape.strip())):
                continue
            if number.is_ambiguous:
                self.samples.add(shape.strip())
            elif number.point is None or number.comma is None:
                self.proved.add("," if number.point is None else ".")

    def _note_dates(self, text: str) -> None:
        for first, second in set(_DAY_AND_MONTH.findall(text)):
            self.samples.add(f"{first}/{second}")
            if (int(first) > 12) != (int(second) > 12):
                self.proved.add(DAY_FIRST if int(first) > 12 else MONTH_FIRST)

    @property
    def trained_on(self) -> str | None:
        reading = self.recipe.reading
        if self.recipe.column.type == "date":
            return order_of(reading.get("date_format", ""))
        return reading.get("decimal", ".")

    def needs(self, notation: str) -> bool:
        """Whether the recipe alone would read some cell otherwise than this notation does."""
        if notation != self.trained_on:
            return bool(self.samples)
        is_number = self.recipe.column.type == "numeric"
        return is_number and not all(map(self.recipe.settles, self.samples))

    def value(self, text: str, notation: str) -> float | datetime | None:
        if self.recipe.column.type == "date":
            return read_date(text, notation)
        number = read_number(text)
        if number and number.is_ambiguous and self.recipe.takes_unit(number.unit):
            return number.given(notation)
        return None


class FileNotation:
    """It must `note` all of a file's rows before it is `applied` to any."""

    def __init__(self, reader: RowReader, names: Sequence[str]) -> None:
        self._columns = [
            _Evidence(names.index(found[0]), recipe)
            for name, recipe in reader.recipes.items()
            if recipe.column.type in ("numeric", "date")
            and "%" not in recipe.reading.get("date_format", "")  # The user gave this pattern.
            and (found := reader.matches(name, names))
        ]

    def note(self, rows: Sequence[Row]) -> None:
        for column in self._columns:
            column.note(rows)

    def proved(self, kind: str) -> set[str]:
        """By all the columns of one type."""
        alike = (each for each in self._columns if each.recipe.column.type == kind)
        return {notation for each in alike for notation in each.proved}

    def _overruled(self) -> list[tuple[_Evidence, str]]:
        """A column's own proof comes before the others'."""
        by_kind = {kind: self.proved(kind) for kind in ("numeric", "date")}
        proofs = ((c, c.proved or by_kind[c.recipe.column.type]) for c in self._columns)
        return [(c, min(found)) for c, found in proofs if len(found) == 1 and c.needs(min(found))]

    def applied(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows, with a value attached to each cell that the recipe might misread."""
        overruled = self._overruled()
        for line, cells in rows:
            for column, notation in overruled:
                if type(text := cells[column.place]) is str:
                    value = column.value(text.strip(), notation)
                    cells[column.place] = text if value is None else TypedCell(text, value)
            yield line, cells

    def warnings(self) -> list[DataWarning]:
        return [
            DataWarning(
                code="other_notation",
                detail=(
                    f"The file has {_WORDS[notation]}, where training had "
                    f"{_WORDS[column.trained_on]}. {quoted(column.recipe.column.name)} was read "
                    "the file's way."
                ),
                column=column.recipe.column.name,
            )
            for column, notation in self._overruled()
            if column.trained_on and column.trained_on != notation
        ]
