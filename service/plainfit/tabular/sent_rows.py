"""A file's rows as they were sent, for a model's recipes to read. No column's type is guessed."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit.tabular.formats.detection import open_grid, open_table, rename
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
        return self._opened(open_grid)

    def rows_on(self, lines: Iterable[int]) -> Iterator[Row]:
        """The rows of these ascending lines again, with none held to be searched for totals."""
        rows = iter(self._opened(open_table).rows)
        return (next(row for row in rows if row[0] == line) for line in lines)

    def read(self) -> tuple[Grid, list[Row]]:
        """For a request: a grid that holds its rows, within the limit, and those left out."""
        grid = self.open()
        grid.rows = list(islice(grid.rows, self.settings.max_prediction_rows + 1))
        check_rows(len(grid.rows), self.settings)
        return grid, self.left_out(grid, (line for line, _ in grid.rows))

    def left_out(self, grid: Grid, kept: Iterable[int]) -> list[Row]:
        """The rows that `grid`, once read, took for totals or notes. `kept` are the other lines."""
        found: list[Row] = []
        if not any(warning["code"] == "skipped_row" for warning in grid.warnings):
            return found
        lines = iter(kept)
        # A note may not split into the table's columns, and is then surely no row.
        with suppress(Problem):
            whole = replace(self, options=replace(self.options, keep_rows=True))._opened(open_table)
            following = next(lines, None)
            for row in whole.rows if whole.names == grid.names else ():
                if row[0] == following:
                    following = next(lines, None)
                elif row[1] != grid.names:
                    found.append(row)
        return found

    def _opened(self, open_file: Callable[..., Grid | Path]) -> Grid:
        folder, options, settings = Path(mkdtemp(dir=self.scratch)), self.options, self.settings
        grid = open_file(self.path, options, settings, folder, self.expected, keep_empty_rows=True)
        if isinstance(grid, Path):
            from plainfit.tabular.formats.parquet import read_parquet

            grid = read_parquet(grid, options, settings, folder)
            rename(grid, options.names or grid.names)
        return grid
