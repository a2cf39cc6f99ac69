"""What the reader asks of a file's cells, whether they wait in memory or on disk."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from plainfit.tabular.grid import Row

SAMPLE_ROWS = 2000


class Tally(NamedTuple):
    """How often each text occurs in a column. Empty cells are not counted.

    A `whole` tally has every text. In a `folded` one, one simple number stands for all of its
    shape. A `sample` is of the first rows of a column of many different words. Missing markers
    always have their true counts.
    """

    counts: dict[str, int]
    extent: Literal["whole", "folded", "sample"] = "whole"


@dataclass
class Conversion:
    """How the texts of the column at `index` become stored values.

    A text is looked up in `values`. The fast paths are to `cast` simple numbers and to `copy`
    words, less the `markers`. Any value among the `missing_numbers` becomes missing.

    Beside the values, a dataset stores the text that `kept` gives for a cell, and with
    `keeps_ambiguous` that of each number such as 1.234.
    """

    index: int
    method: Literal["cast", "copy", "look_up"]
    stored_as: str
    markers: list[str]
    values: dict[str, Any] = field(default_factory=dict)
    missing_numbers: set[float] = field(default_factory=set)
    decimal: str = "."
    has_commas: bool = False
    kept: dict[str, str] = field(default_factory=dict)
    keeps_ambiguous: bool = False

    @property
    def keeps_cells(self) -> bool:
        return bool(self.kept) or self.keeps_ambiguous

    @property
    def respells(self) -> bool:
        """Whether its simple numbers must be spelt again before they are cast."""
        return self.decimal == "," or self.has_commas


class Cells(Protocol):
    """Columns are known by their place and rows by their index. An empty cell is `""`.

    `longest` has the bytes of the longest cell in each column of text.
    """

    row_count: int
    longest: dict[int, int]

    def rows(self, indices: Sequence[int]) -> list[Row]:
        """The rows at these ascending indices."""

    def column(self, index: int) -> Sequence[str]: ...

    def drop(self, indices: Collection[int]) -> None:
        """Leave these rows out. No row may be asked for by its index afterwards."""

    def replace(self, index: int, changes: Mapping[str, str | None]) -> int:
        """Change whole cells, and say how many."""

    def tallies(self, markers: Collection[str]) -> list[Tally]:
        """One for each column, as whole as is cheap."""

    def whole_tally(self, index: int) -> Tally: ...

    def first_line(self, index: int, texts: Collection[str]) -> tuple[int, str]:
        """The first line that has one of these texts, and the text."""

    def write(
        self, conversions: Sequence[Conversion], weights: Sequence[float], destination: Path
    ) -> None:
        """Make a Parquet file: values c0, c1, …, kept cells k0, k1, … and weights, where any."""
