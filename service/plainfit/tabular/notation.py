"""Choosing a source's notation: its decimal mark, and its order of day and month.

The user's option decides, or else what the column's cells prove, or else what the other columns
prove, or else the recipe, or else the file's format.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from plainfit.errors import Problem
from plainfit.tabular import column_names
from plainfit.tabular.grid import Grid, Row, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.policy import Policy
from plainfit.tabular.recipe import Reading, Recipe, settles
from plainfit.tabular.values.dates import DAY_FIRST, DOTTED_MONTH_FIRST, MONTH_FIRST, order_of
from plainfit.tabular.values.numbers import DECIMAL_BESIDE, Number, parse_quantity
from plainfit_models.core.errors import DataWarning

OPTIONS = {"numeric": "decimal", "date": "date_format"}
"""The types of column that have a notation, and the option that gives it."""

FirstLine = Callable[[Collection[str]], tuple[int, str]]
"""Finds the first line on which a column has one of some texts, and that text."""

_ROWS_FOR_HINTS = 20
_ALL_ONES = str.maketrans("23456789", "11111111")
_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+\.?,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")
_WORDS = {
    ".": "decimal points",
    ",": "decimal commas",
    DAY_FIRST: "the day first",
    MONTH_FIRST: "the month first",
    DOTTED_MONTH_FIRST: "the month first",
}


@dataclass
class Evidence:
    """What some numbers or dates show.

    `proofs` has a cell for each notation that some cell can only have. `doubtful` has a few cells
    whose value depends on the notation. Dates with dots count apart, in `dotted`, because a file
    may have them beside another order.
    """

    kind: str
    proofs: dict[str, str] = field(default_factory=dict)
    doubtful: dict[str, Number | None] = field(default_factory=dict)
    dotted: set[str | None] = field(default_factory=set)

    def note(self, texts: Sequence[str]) -> None:
        """Of texts that show the same, only the first is read."""
        (self._note_dates if self.kind == "date" else self._note_numbers)(texts[::-1])

    def _note_numbers(self, texts: Sequence[str]) -> None:
        shapes = "\0".join(texts).translate(_ALL_ONES).split("\0")
        for text in dict(zip(shapes, texts, strict=False)).values():
            if not (number := parse_quantity(text.strip())):
                continue
            if number.is_ambiguous:
                self.doubtful[text] = number
            elif number.point is None or number.comma is None:
                self.proofs.setdefault("," if number.point is None else ".", text)

    def _note_dates(self, texts: Sequence[str]) -> None:
        matches = filter(None, map(_DAY_AND_MONTH.match, texts))
        starts = {found.group(1, 2, 3): found.string for found in matches}
        for (first, separator, second), text in starts.items():
            order = None
            if (int(first) > 12) != (int(second) > 12):
                order = DAY_FIRST if int(first) > 12 else MONTH_FIRST
            if separator == ".":
                self.dotted.add(order)
            elif order:
                self.proofs.setdefault(order, text)
            elif int(first) != int(second):
                self.doubtful[text] = None


class Choice(NamedTuple):
    """A column's notation, or None if nothing settles it. `rival` is one that the file suggests."""

    notation: str | None
    basis: Literal["option", "proof", "recipe", "format", "nothing"]
    evidence: Evidence
    rival: str | None = None
    proof: str = ""

    @property
    def overrides(self) -> Reading:
        """What it changes in the column's recipe, for this source."""
        if not self.notation or self.basis == "recipe":
            return Reading()
        if self.evidence.kind == "date":
            return Reading(date_format=self.notation)
        return Reading(decimal=self.notation, grouped=True)

    @property
    def is_in_doubt(self) -> bool:
        """Whether some cell could as well have another value, and so must not be stored."""
        doubtful = self.evidence.doubtful
        if self.rival and self.evidence.kind == "numeric":
            return any(self.rival in text for text in doubtful)
        return bool(doubtful) and (not self.notation or bool(self.rival))

    def warning(self, name: str, reading: Reading) -> DataWarning | None:
        """If the file has overruled the recipe, or suggests that it should."""
        kind, trained_on = self.evidence.kind, _notation_of(self.evidence.kind, reading)
        matters = self.evidence.doubtful or (kind == "date" and self.evidence.proofs)
        if not (matters and trained_on and self.notation) or self.basis == "option":
            return None
        if self.rival:
            how = f"as in training, but the file suggests {_WORDS[self.rival]}"
        elif _WORDS[self.notation] != _WORDS[trained_on]:
            why = f"{quoted(self.proof)} shows" if self.proof else "the file's format suggests"
            how = f"as {why}, and not as in training"
        else:
            return None
        detail = (
            f"{quoted(name)} was read with {_WORDS[self.notation]}, {how}. "
            f'Set "{OPTIONS[kind]}" if that is wrong.'
        )
        return DataWarning(code="other_notation", detail=detail, column=name)


class Notations:
    """The evidence of one source's columns. All of it must be noted before any is chosen."""

    def __init__(self, grid: Grid, options: ReadOptions, policy: Policy) -> None:
        self._policy, self._delimiter = policy, grid.read_as.get("delimiter")
        pattern = options.date_format or ""
        order = pattern if "%" in pattern else order_of(pattern)
        self._given = {"numeric": options.decimal, "date": order}
        self._columns: dict[str, Evidence] = {}
        self._shared: dict[str, dict[str, str]] = {kind: {} for kind in OPTIONS}
        self._hints = {kind: Evidence(kind) for kind in OPTIONS}

    def note(self, name: str, kind: str, texts: Sequence[str], date_format: str) -> None:
        """Some of a column's distinct cells, less any that their source had typed."""
        evidence = self._columns.setdefault(name, Evidence(kind))
        if kind != "date" or "%" not in date_format:  # A pattern may put the year first.
            evidence.note(texts)
        self._shared[kind] |= evidence.proofs

    def choose(self, name: str, reading: Reading | None, first_line: FirstLine) -> Choice:
        """For a column that has been noted. `reading` is its recipe, if it has one yet."""
        choice = self._weigh(self._columns[name], reading)
        if self._policy.ambiguous == "error" and choice.is_in_doubt:
            raise _ambiguity(name, *first_line(choice.evidence.doubtful))
        return choice

    def _weigh(self, evidence: Evidence, reading: Reading | None) -> Choice:
        given, proofs = self._given[evidence.kind], evidence.proofs or self._shared[evidence.kind]
        known = None if reading is None else _notation_of(evidence.kind, reading)
        if evidence.dotted and "%" not in (given or ""):
            if DAY_FIRST not in evidence.dotted and MONTH_FIRST in (given, *evidence.dotted):
                return Choice(DOTTED_MONTH_FIRST, "option" if given else "proof", evidence)
            if DAY_FIRST in evidence.dotted and not (evidence.proofs or evidence.doubtful):
                return Choice(DAY_FIRST, "proof", evidence)
        if given:
            return Choice(given, "option", evidence)
        if known == DOTTED_MONTH_FIRST and not evidence.proofs:
            return Choice(known, "recipe", evidence)
        if len(proofs) == 1:
            [(notation, proof)] = proofs.items()
            return Choice(notation, "proof", evidence, proof=proof)
        if proofs:
            return Choice(None, "nothing", evidence)
        numbers = filter(None, evidence.doubtful.values())
        if reading is not None and known and all(settles(reading, each) for each in numbers):
            return Choice(known, "recipe", evidence, self._rival(evidence.kind, known))
        if evidence.kind == "numeric" and self._suggests_points(evidence):
            return Choice(".", "format", evidence)
        return Choice(None, "nothing", evidence)

    def _suggests_points(self, evidence: Evidence) -> bool:
        if self._delimiter in (None, ","):
            return True
        return self._delimiter != ";" and not any("," in text for text in evidence.doubtful)

    def _rival(self, kind: str, notation: str) -> str | None:
        suggested = set(self._hints[kind].proofs)
        if not suggested and kind == "numeric" and self._delimiter in DECIMAL_BESIDE:
            suggested = {DECIMAL_BESIDE[self._delimiter]}
        return min(suggested) if len(suggested) == 1 and notation not in suggested else None


class RowNotations(Notations):
    """The notations of a file whose rows are read by recipes that exist already."""

    def __init__(
        self, grid: Grid, options: ReadOptions, recipes: Collection[Recipe], policy: Policy
    ) -> None:
        super().__init__(grid, options, policy)
        self._is_typed, self._has_hints = grid.is_typed, False
        indices = {name: index for index, name in enumerate(grid.names)}
        sent = column_names.best([recipe.column.name for recipe in recipes], grid.names)
        self._recipes = {
            indices[sent[recipe.column.name]]: recipe
            for recipe in recipes
            if recipe.column.type in OPTIONS and recipe.column.name in sent
        }

    def note_rows(self, rows: Sequence[Row]) -> None:
        """All of the file's rows must be noted, at once or some at a time."""
        for index, recipe in self._recipes.items():
            column, reading = recipe.column, recipe.reading
            texts = _untyped(cells[index] for _, cells in rows)
            if special := {*recipe.replacements, *reading.get("missing", ())}:
                texts = [text for text in texts if text not in special]
            self.note(column.name, column.type, texts, reading.get("date_format", ""))
        # Columns that are not read can raise a doubt, and settle nothing.
        for _, cells in () if self._has_hints else rows[:_ROWS_FOR_HINTS]:
            others = _untyped(c for index, c in enumerate(cells) if index not in self._recipes)
            for evidence in self._hints.values():
                evidence.note(others)
        self._has_hints = True

    def choose_all(self, rows: Sequence[Row] = ()) -> tuple[dict[str, Reading], list[DataWarning]]:
        """What the file overrules in each recipe, by its name, and the warnings of that.

        A policy that refuses an ambiguous cell needs the `rows`, to name its line.
        """
        overrides, warnings = {}, []
        for index, recipe in self._recipes.items():
            name, reading = recipe.column.name, recipe.reading
            choice = self.choose(name, reading, partial(_first_line, rows, index))
            if choice.basis == "option" or "%" not in reading.get("date_format", ""):
                overrides[name] = choice.overrides  # A pattern gives way only to an option.
            if warning := choice.warning(name, reading):
                warnings.append(warning)
        return overrides, warnings

    def decimal(self) -> str | None:
        """The mark of the file as a whole, if anything settles it."""
        if self._is_typed:
            return "."
        given, proved = self._given["numeric"], self._shared["numeric"]
        if given or len(proved) == 1:
            return given or min(proved)
        marks = {recipe.reading.get("decimal") for recipe in self._recipes.values()}
        return "." if "," not in marks and self._delimiter != ";" else None


def _first_line(rows: Sequence[Row], index: int, texts: Collection[str]) -> tuple[int, str]:
    return next((line, cells[index]) for line, cells in rows if cells[index] in texts)


def _untyped(cells: Iterable[str]) -> list[str]:
    """The distinct cells, apart from those that their source had typed."""
    return list(dict.fromkeys(cell for cell in cells if type(cell) is str))


def _notation_of(kind: str, reading: Reading) -> str | None:
    if kind == "numeric":
        return reading.get("decimal", ".")
    date_format = reading.get("date_format", "")
    return date_format if date_format == DOTTED_MONTH_FIRST else order_of(date_format)


def _ambiguity(name: str, line: int, text: str) -> Problem:
    """The refusal of a cell that is in doubt."""
    start = f"In {quoted(name)}, {quoted(text)} on line {line} could"
    if number := parse_quantity(text):
        detail = (
            f'{start} be {number.point:.15g} or {number.comma:.15g}. Set "decimal" to "." or ",".'
        )
        return unreadable("ambiguous_number", detail, line, name)
    detail = f'{start} start with the day or the month. Set "date_format" to "dmy" or "mdy".'
    return unreadable("ambiguous_date", detail, line, name)
