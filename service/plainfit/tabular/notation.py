"""A file to predict may come from another country than the training file did.

Its notation is its decimal mark, and its order of day and month. The user's options settle that,
or else the features' cells where they prove one, or else the model's recipes.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from plainfit.tabular.grid import Grid, Row, TypedCell, quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.values.dates import DAY_FIRST, MONTH_FIRST, order_of, read_date
from plainfit.tabular.values.numbers import DECIMAL_BESIDE, read_number
from plainfit_models.core.errors import DataWarning

_ALL_ONES = str.maketrans("23456789", "11111111")
_DAY_AND_MONTH = re.compile(r"(?<![\d/-])(\d\d?)[-/](\d\d?)[-/]\d\d")
_ROWS_FOR_HINTS = 20
_OPTIONS = {"numeric": "decimal", "date": "date_format"}
_WORDS = {
    ".": "decimal points",
    ",": "decimal commas",
    DAY_FIRST: "the day first",
    MONTH_FIRST: "the month first",
}


@dataclass
class _Evidence:
    """What some numbers or dates show.

    `proofs` has a cell for each notation that some cell can only have, and `samples` stand for
    the cells whose value depends on the notation.
    """

    kind: str
    proofs: dict[str, str] = field(default_factory=dict)
    samples: set[str] = field(default_factory=set)

    def note(self, texts: Sequence[str]) -> None:
        if self.kind == "date":
            self._note_dates(texts)
        else:
            self._note_numbers(texts)

    def _note_numbers(self, texts: Sequence[str]) -> None:
        """Numbers that differ only in their digits show the same, so one of each shape is read."""
        shapes = "\0".join(texts).translate(_ALL_ONES).split("\0")
        for text in dict(zip(shapes, texts, strict=False)).values():
            if not (number := read_number(text.strip())):
                continue
            if number.is_ambiguous:
                self.samples.add(text.strip().translate(_ALL_ONES))
            elif number.point is None or number.comma is None:
                self.proofs.setdefault("," if number.point is None else ".", text)

    def _note_dates(self, texts: Sequence[str]) -> None:
        for found in filter(None, map(_DAY_AND_MONTH.search, texts)):
            first, second = int(found[1]), int(found[2])
            self.samples.add(f"{first}/{second}")
            if (first > 12) != (second > 12):
                self.proofs.setdefault(DAY_FIRST if first > 12 else MONTH_FIRST, found.string)


@dataclass
class _Feature:
    index: int
    recipe: Recipe
    evidence: _Evidence

    @property
    def trained_on(self) -> str | None:
        if self.evidence.kind == "date":
            return order_of(self.recipe.reading.get("date_format", ""))
        return self.recipe.reading.get("decimal", ".")

    @property
    def is_settled(self) -> bool:
        """Whether the recipe alone gives a value to every cell that depends on the notation."""
        if self.evidence.kind == "date":
            return self.trained_on is not None
        return all(map(self.recipe.settles, self.evidence.samples))

    def typed(self, text: str, notation: str) -> str:
        value: float | datetime | None = None
        if self.evidence.kind == "date":
            value = read_date(text.strip(), notation)
        elif (number := read_number(text.strip())) and self.recipe.takes_unit(number.unit):
            value = number.given(notation) if number.is_ambiguous else None
        return text if value is None else TypedCell(text, value)


class FileNotation:
    """It must `note` all of a file's rows before it is `applied` to any."""

    def __init__(self, reader: RowReader, grid: Grid, options: ReadOptions) -> None:
        pattern = options.date_format or ""
        order = pattern if "%" in pattern else order_of(pattern)
        self._given = {"numeric": options.decimal, "date": order}
        self._usual_decimal = DECIMAL_BESIDE.get(grid.read_as.get("delimiter", ""))
        self._first_rows: Sequence[Row] = ()
        self._features = [
            _Feature(grid.names.index(found[0]), recipe, _Evidence(recipe.column.type))
            for name, recipe in reader.recipes.items()
            if recipe.column.type in _OPTIONS and (found := reader.matches(name, grid.names))
        ]

    def note(self, rows: Sequence[Row]) -> None:
        self._first_rows = self._first_rows or rows[:_ROWS_FOR_HINTS]
        for feature in self._features:
            reading = feature.recipe.reading
            if "%" not in reading.get("date_format", ""):  # A pattern may put the year first.
                special = {*reading.get("replace", ()), *reading.get("missing", ())}
                texts = _texts(cells[feature.index] for _, cells in rows)
                feature.evidence.note([text for text in texts if text not in special])

    def decimal_marks(self) -> set[str]:
        """Those that were given, or else proved."""
        return {mark} if (mark := self._given["numeric"]) else set(self._proofs("numeric"))

    def _proofs(self, kind: str) -> dict[str, str]:
        alike = (each.evidence for each in self._features if each.evidence.kind == kind)
        return {notation: text for each in alike for notation, text in each.proofs.items()}

    def _proved(self) -> Iterator[tuple[_Feature, dict[str, str]]]:
        """Each feature whose values are in question, with its own proofs or else the others'."""
        shared = {kind: self._proofs(kind) for kind in _OPTIONS}
        for feature in self._features:
            evidence = feature.evidence
            if evidence.samples and not self._given[evidence.kind]:
                yield feature, evidence.proofs or shared[evidence.kind]

    def applied(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows, with a value attached to each cell that the recipe might misread or refuse."""
        notations = [(f, given) for f in self._features if (given := self._given[f.evidence.kind])]
        notations += [
            (feature, min(proofs))
            for feature, proofs in self._proved()
            if len(proofs) == 1 and not (feature.trained_on in proofs and feature.is_settled)
        ]
        for line, cells in rows:
            for feature, notation in notations:
                if type(text := cells[feature.index]) is str:
                    cells[feature.index] = feature.typed(text, notation)
            yield line, cells

    def warnings(self) -> Iterator[DataWarning]:
        hints = {kind: self._hints(kind) for kind in _OPTIONS}
        for feature, proofs in self._proved():
            kind, trained_on = feature.evidence.kind, feature.trained_on
            shown = set(proofs) or (hints[kind] if feature.is_settled else set())
            if not trained_on or len(shown) != 1 or trained_on in shown:
                continue
            name, other = feature.recipe.column.name, min(shown)
            if proofs:
                how = f"{_WORDS[other]}, as {quoted(proofs[other])} shows, and not as in training"
            else:
                how = f"{_WORDS[trained_on]}, as in training, but the file suggests {_WORDS[other]}"
            detail = f'{quoted(name)} was read with {how}. Set "{_OPTIONS[kind]}" if that is wrong.'
            yield DataWarning(code="other_notation", detail=detail, column=name)

    def _hints(self, kind: str) -> set[str]:
        """What the other columns or the delimiter suggest, which is too little to act on."""
        evidence, own = _Evidence(kind), {feature.index for feature in self._features}
        for _, cells in self._first_rows:
            evidence.note(_texts(cell for index, cell in enumerate(cells) if index not in own))
        if evidence.proofs or kind == "date" or not self._usual_decimal:
            return set(evidence.proofs)
        return {self._usual_decimal}


def _texts(cells: Iterable[str]) -> list[str]:
    """The distinct ones, apart from those that their source had typed."""
    return list(dict.fromkeys(cell for cell in cells if type(cell) is str))
