"""A file's rows as they were sent, for a model's recipes to read. No column's type is guessed."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid, rename
from plainfit.tabular.grid import Grid, Row, check_rows
from plainfit.tabular.options import ReadOptions


@dataclass
class SentFile:
    """`expected` are the names by which the header is known."""

    path: Path
    options: ReadOptions
    settings: Settings
    scratch: Path
    expected: Collection[str]

    def open(self) -> Grid:
        """Empty rows inside the table are kept. It may be opened several times at once."""
        folder = Path(mkdtemp(dir=self.scratch))
        grid = open_grid(
            self.path, self.options, self.settings, folder, self.expected, keep_empty_rows=True
        )
        return self._parquet(grid, folder) if isinstance(grid, Path) else grid

    def read(self) -> tuple[Grid, list[Row]]:
        """For a request: a grid that holds its rows, within the limit, and those left out."""
        grid = self.open()
        grid.rows = list(islice(grid.rows, self.settings.max_prediction_rows + 1))
        check_rows(len(grid.rows), self.settings)
        return grid, self.left_out(grid, grid.rows)

    def left_out(self, grid: Grid, kept: Iterable[Row]) -> list[Row]:
        """The rows that `grid`, once read, took for totals or notes. `kept` are its other rows."""
        found: list[Row] = []
        if not any(warning["code"] == "skipped_row" for warning in grid.warnings):
            return found
        lines = (line for line, _ in kept)
        # A note may not split into the table's columns, and is then surely no row.
        with suppress(Problem):
            whole = replace(self, options=replace(self.options, keep_rows=True)).open()
            following = next(lines, None)
            for row in whole.rows if whole.names == grid.names else ():
                if row[0] == following:
                    following = next(lines, None)
                elif row[1] != grid.names:
                    found.append(row)
        return found

    def _parquet(self, path: Path, folder: Path) -> Grid:
        from plainfit.tabular.formats.parquet import read_parquet

        grid = read_parquet(path, self.options, self.settings, folder)
        rename(grid, self.options.names or grid.names)
        return grid
