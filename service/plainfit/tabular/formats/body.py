"""Finding a table's body: the largest block of rows whose columns agree in type."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

import numpy as np

from plainfit.tabular.grid import Row
from plainfit.tabular.totals.labels import says_note, says_sum
from plainfit.tabular.values.dates import DAY_FIRST, MONTH_FIRST, read_date
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import read_number
from plainfit.tabular.values.simple_numbers import is_simple
from plainfit.tabular.values.times import read_time
from plainfit_models.core.table import Array

_MOST_COLUMNS = 100
_STAND_IN = re.compile(
    r"[-–.:*…]+|\[[cuwxz]\]|[<>≤≥] ?[\d.,]+|[-\d.,]+ ?[*#†]+|unknown|tbd|pending|no data|not \w+"
)
_REMARK = re.compile(r": |^[*†¹²³(\[]|^[_=]{3}|\w \w+ \w+\.$")


class Kind(IntEnum):
    """What a cell holds. A stand-in, such as `..` or `<0.6`, is at home in any column."""

    BLANK, STAND_IN, WORD, PROSE, NUMBER, MOMENT = range(6)


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if not cell or is_simple(cell):
        return Kind.NUMBER if cell else Kind.BLANK
    if len(cell) > 60 or cell.count(" ") > 6:
        return Kind.PROSE
    if cell.casefold() in MISSING_FIGURE or _STAND_IN.fullmatch(cell.casefold()):
        return Kind.STAND_IN
    if any(map(str.isdigit, cell)):
        if read_number(cell):
            return Kind.NUMBER
        dates = (read_date(cell, order) for order in (DAY_FIRST, MONTH_FIRST))
        if read_time(cell) is not None or any(dates):
            return Kind.MOMENT
    return Kind.PROSE if cell.count(" ") > 3 else Kind.WORD


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "//")) and cells[0] not in ("#N/A", "#")


def _is_label(cell: str) -> bool:
    """Whether it introduces a fact about the table, as `Period:` and `Source` do."""
    return cell.endswith(":") or says_note(cell)


class Sample:
    """Some rows of a file that hold something, each compared with the type of each column.

    A figure is a number, a date or a time. For each row, `like` counts its figures in columns of
    figures, and `unlike` its cells that cannot belong there, as a header's words cannot. A row
    that `fits` is surely data. A row is `apart` if an unusual gap stands above it.
    """

    def __init__(self, rows: list[Row]) -> None:
        self.lines, self.cells = [line for line, _ in rows], [cells for _, cells in rows]
        kinds = np.zeros((len(rows), min(max(map(len, self.cells)), _MOST_COLUMNS)), np.int8)
        for row, cells in zip(kinds, self.cells, strict=True):
            row[: len(cells)] = [*map(kind_of, cells[:_MOST_COLUMNS])]
        self.kinds, self.filled = kinds, (kinds > 0).sum(axis=1)
        is_prose = kinds == Kind.PROSE
        is_labelled_value = (self.filled == 2) & [_is_label(cells[0]) for cells in self.cells]
        # Figures count double. Prose, a lone cell and a label with its value count for little.
        is_slight = (self.filled == 1) | (2 * is_prose.sum(axis=1) >= self.filled)
        is_slight |= is_labelled_value
        self.weights = (self.filled + (kinds >= Kind.NUMBER).sum(axis=1)) / (1 + 7 * is_slight)
        body, self.types = _largest_agreeing(kinds, self.weights)
        self.used = (kinds[body] > 0).mean(axis=0) > 0.2
        self.usually_filled = np.median(self.filled[body])

        figures, words = kinds >= Kind.NUMBER, (kinds == Kind.WORD) | is_prose
        dates_over_numbers = (kinds == Kind.MOMENT) & (self.types == Kind.NUMBER)
        self.misfits = (words & (self.types >= Kind.NUMBER)) | dates_over_numbers
        self.unlike = self.misfits.sum(axis=1)
        self.like = (figures & (self.types >= Kind.NUMBER) & ~self.misfits).sum(axis=1)
        self.holds_prose = is_prose[body].mean(axis=0) >= 0.3
        self.stray_prose = (is_prose & ~self.holds_prose).any(axis=1)
        self.apart = _follow_a_gap(rows)
        self.is_full = self.filled >= min(self.usually_filled, 3)
        self.fits = self._surely_data()

        for index in np.flatnonzero(self.like).tolist():
            follows_data = index and self.fits[index - 1] and not self.apart[index]
            if not follows_data and self._has_numbered_headings(index):
                self.unlike[index] += self.like[index]
                self.like[index], self.fits[index] = 0, False

    def _surely_data(self) -> Array:
        agrees = self.like > self.unlike + self.stray_prose if self.like.any() else self.is_full
        labelled = [cells[0].endswith(":") or cells[0][:2] in ("# ", "//") for cells in self.cells]
        facts = ~self.is_full & [says_note(cells[0]) for cells in self.cells]
        return np.asarray(agrees & (self.filled > self.usually_filled / 2) & ~(facts | labelled))

    def _has_numbered_headings(self, index: int) -> bool:
        """Whether a row's numbers are headings: years, or a count such as 1, 2, 3, 4."""
        columns = np.flatnonzero((self.kinds[index] == Kind.NUMBER) & (self.types == Kind.NUMBER))
        own, *below = (_whole_numbers(cells, columns) for cells in self.cells[index : index + 30])
        if not len(own) or not below or _is_series(below[0]):
            return False
        are_years = ((own >= 1800) & (own <= 2100)).all()
        stand_out = are_years and (abs(np.array(below) - 2000) < 500).mean() < 0.3
        if _is_series(own) and are_years and (stand_out or len(own) > 3):
            return True
        is_full = self.filled + (self.kinds[:, 0] == Kind.BLANK) >= self.used.sum()
        named = is_full & (self.unlike >= max(len(columns) - 1, 1))
        is_top = not (self.fits | named)[:index].any()
        has_corner = self.unlike[index] or (len(own) > 3 and self.kinds[index, 0] != Kind.NUMBER)
        is_count = _is_series(own) and (own[0] == 0 or has_corner)
        return bool(is_top and (is_count or (stand_out and (len(own) > 1 or len(below) > 2))))

    def largest_block(self) -> range:
        """The rows of the largest table, with the titles above it and the notes below."""
        return max(self.blocks(), key=self.size)

    def size(self, block: range) -> float:
        return float((self.weights * self.fits)[block.start : block.stop].sum())

    def blocks(self) -> list[range]:
        """The sample, cut wherever a new header follows rows of data."""
        starts, names, last_fit = [0], list[str](), -1
        for index, cells in enumerate(self.cells):
            if self.fits[index]:
                last_fit = index
            elif self.unlike[index] > self.like[index] and self.filled[index] > 1:
                if last_fit >= starts[-1] and self._starts_table(index, last_fit, names):
                    starts.append(last_fit + 1)
                if last_fit < starts[-1]:
                    names = cells
        return [range(*ends) for ends in pairwise([*starts, len(self.cells)])]

    def _starts_table(self, index: int, last_fit: int, names: list[str]) -> bool:
        """Whether a row of words under data is a new header. A few stray words are not."""
        cells = self.cells[index]
        if cells[1:] == names[1:] or not self.fits[index:].any():
            return False
        different = len({cells[column] for column in np.flatnonzero(self.misfits[index])})
        is_clear = different > 1 or self.unlike[index] > self.misfits[index].sum()
        is_apart = self.apart[last_fit + 1 : index + 1].any()
        if names and self.filled[: last_fit + 1].max() >= self.filled[index]:
            is_new = is_clear or self.filled[index - 1] == 1 or len(cells) != len(names)
            return bool(is_apart and is_new)
        return bool(is_apart or is_clear or any(map(self.is_fact, range(index))))

    def is_fact(self, index: int) -> bool:
        """Whether a row is a label and its value, as `Updated, 5 March` or a title and a date."""
        first, *others = filter(None, self.cells[index])
        if len(others) > 1:
            return False
        is_dated = [*map(kind_of, others)] == [Kind.MOMENT] and kind_of(first) < Kind.NUMBER
        return _is_label(first) or is_dated

    def recurs(self, index: int) -> list[bool]:
        """For each column of a few recurring words, whether this row has one of them."""
        found = []
        for column in np.flatnonzero(self.used[: len(self.cells[index])]):
            below = [cells[column] for cells in self.cells[index + 1 :] if cells[column:]]
            if self.types[column] < Kind.NUMBER and 0 < len({*below}) <= len(below) / 2:
                found.append(self.cells[index][column] in below)
        return found

    def is_note(self, index: int) -> bool:
        """Whether a row outside the body is text about the table, and no row with gaps or typos."""
        cells, filled, apart = self.cells[index], self.filled[index], self.apart[index]
        label, column = next(filter(None, cells)), np.argmax(self.kinds[index] > 0)
        is_short, is_out_of_place = filled < self.usually_filled, self.misfits[index, column]
        says_so = _is_label(label)
        if self.like[index]:
            return sum(map(bool, [is_short or apart, says_so, is_out_of_place])) > 1
        is_odd = self.unlike[index] or filled <= self.usually_filled / 2
        is_alone = len(cells) == 1 and kind_of(label) < Kind.NUMBER
        if self.holds_prose[column]:  # Any sentence may be a value here.
            return bool(is_odd and (apart or is_alone or (says_so and ":" in label)))
        if says_so or says_sum(label) or is_out_of_place:
            return bool(is_short or apart or (is_odd and (says_so or not is_out_of_place)))
        is_text = is_alone or is_comment(cells) or self.stray_prose[index] or _REMARK.search(label)
        return bool(is_odd and (is_text or apart))

    def notes_start(self, stop: int) -> int:
        """Where the notes begin, between the last row that fits and the row `stop`.

        Notes start at a gap or a label such as `Source:`. Otherwise each row must be a note itself.
        """
        start = stop
        for index in range(stop - 1, max(np.flatnonzero(self.fits[:stop]), default=stop), -1):
            opens = self.apart[index] or ":" in self.cells[index][0]
            if (opens or index == start - 1) and self.is_note(index):
                start = index
        return start


def _follow_a_gap(rows: list[Row]) -> Array:
    """For each row, whether more empty lines stand above it than the file has between most rows."""
    ends = [line + "".join(cells).count("\n") for line, cells in rows]
    gaps = np.subtract([line for line, _ in rows[1:]], ends[:-1]).clip(1)
    return np.append(False, gaps > (np.median(gaps) if len(gaps) > 3 else 1))


def _largest_agreeing(kinds: Array, weights: Array) -> tuple[Array, Array]:
    """The heaviest set of rows that are like one row, and the kind of each of their columns."""
    planes = [(kinds == Kind.WORD) | (kinds == Kind.PROSE), kinds >= Kind.NUMBER]
    words, figures = (plane.astype(np.float32) for plane in planes)
    same, differing = words @ words.T + figures @ figures.T, words @ figures.T + figures @ words.T
    # A row with few cells is like too many others, so a row counts by the share that they match.
    share = same / np.maximum(same.diagonal(), 1)
    seed = np.argmax((differing == 0) * share * (share.T > 0.5) @ weights)
    body = (same[seed] > differing[seed]) & (share.T[seed] > 0.5)
    body[seed] = True
    numbers, moments = ((kinds[body] == kind).sum(axis=0) for kind in (Kind.NUMBER, Kind.MOMENT))
    are_figures = numbers + moments > 1.5 * (words[body].sum(axis=0) - figures[seed])
    are_figures &= numbers + moments > 0
    figure_kinds = np.where(numbers > moments, Kind.NUMBER, Kind.MOMENT)
    return body, np.where(are_figures, figure_kinds, Kind.WORD)


def _whole_numbers(cells: list[str], columns: Array) -> Array:
    texts = (cells[column] if column < len(cells) else "" for column in columns)
    return np.array([int(t) if re.fullmatch("[0-9]{1,9}", t) else np.nan for t in texts], float)


def _is_series(numbers: Array) -> bool:
    """Whether three numbers or more rise or fall by one small step."""
    steps = np.diff(numbers)
    return len(steps) > 1 and 0 < abs(steps[0]) <= 10 and bool((steps == steps[0]).all())
