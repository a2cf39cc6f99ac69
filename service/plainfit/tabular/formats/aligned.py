"""Text whose columns are aligned by spaces, in which a line of prose splits into cells too."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from plainfit.tabular.formats.body import Kind, kind_of
from plainfit_models.core.errors import DataWarning


@dataclass
class Alignment:
    """How many cells, and how many figures, a row has. `remarks` gathers the lines that had one."""

    width: int
    figures: int
    remarks: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, rows: list[list[str]]) -> Self | None:
        """Measure the rows that end in a figure, if there are enough of them to be the table."""
        shapes = Counter(
            (len(row), _count_figures(row)) for row in rows if _count_figures(row[-1:])
        )
        (width, figures), count = shapes.most_common(1)[0] if shapes else ((0, 0), 0)
        return cls(width, figures) if count > max(len(rows) / 10, 1) else None

    def fit(self, line: int, cells: list[str]) -> list[str]:
        """A row without the remark after its last figure. A line of prose becomes one cell."""
        if len(cells) == self.width:
            return cells
        row, remark = cells[: self.width], cells[self.width :]
        is_whole = _count_figures(row) >= self.figures and _count_figures(row[-1:])
        if remark and is_whole and not _count_figures(remark[:1]):
            self.remarks.add(line)
            return row
        is_prose = _count_figures(cells) < min(self.figures, len(cells) / 2)
        return [" ".join(cells)] if is_prose else cells

    def warnings(self) -> list[DataWarning]:
        if not self.remarks:
            return []
        line, count = min(self.remarks), len(self.remarks)
        detail = f"Remarks after the last column were left out: {count:,}, from line {line} on."
        return [{"code": "skipped_column", "detail": detail, "line": line, "count": count}]


def _count_figures(cells: list[str]) -> int:
    """Numbers, dates and times, and what stands in for one."""
    return sum(kind_of(cell) not in (Kind.WORD, Kind.PROSE) for cell in cells)
