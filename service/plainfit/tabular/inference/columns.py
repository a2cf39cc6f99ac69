"""A column of a file while it is judged, and what is decided about it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from plainfit.tabular.grid import Grid
from plainfit.tabular.inference.survey import Survey
from plainfit.tabular.policy import Policy
from plainfit.tabular.recipe import Reading
from plainfit.tabular.staging.interface import Cells, Conversion, Tally
from plainfit.tabular.values.typed import unmarked
from plainfit_models.core.schema import ColumnType


class Earlier(NamedTuple):
    """A dataset's column that rows are appended to: its recipe, and any numbers' two extremes."""

    reading: Reading
    extremes: list[float]


@dataclass
class SourceColumn:
    """`kind` is numeric, date or time, and None for words. `wanted` is any type that was asked for.

    If `all_simple`, it has only simple numbers and markers, and its survey is of a folded tally.
    """

    cells: Cells
    grid: Grid
    index: int
    wanted: str | None
    earlier: Earlier | None
    policy: Policy
    tally: Tally
    survey: Survey
    kind: str | None = None
    all_simple: bool = False

    @property
    def name(self) -> str:
        return self.grid.names[self.index]

    @property
    def known(self) -> Reading:
        """Its dataset's recipe, which is empty for an upload."""
        return self.earlier.reading if self.earlier else {}

    @property
    def has_notation(self) -> bool:
        """The numbers and dates that a file declares as such are spelt our way."""
        return self.kind in ("numeric", "date") and self.grid.declared.get(self.index) != self.kind

    def first_line(self, texts: Collection[str]) -> tuple[int, str]:
        """The first line that has one of these texts, and the text."""
        line, text = self.cells.first_line(self.index, texts)
        return line, unmarked(text)

    def warn(self, code: str, detail: str, **more: Any) -> None:
        warning: Any = {"code": code, "detail": detail, "column": self.name, **more}
        self.grid.warnings.append(warning)


class InferredColumn(NamedTuple):
    """A type that `is_guessed` may still become text or an identifier, by its profile.

    `words` has the rows of each word, if they were all tallied.
    """

    name: str
    type: ColumnType
    reading: Reading
    is_guessed: bool = False
    words: Counter[str] | None = None


class Decision(NamedTuple):
    column: InferredColumn
    conversion: Conversion
