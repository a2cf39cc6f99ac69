"""Where in its rows a table lies: under what title, with what header, above what totals."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from plainfit.tabular.grid import Row, distinct_names, quoted, unreadable, without_last
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values.dates import DAY_FIRST, MONTH_FIRST, read_date
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import read_number
from plainfit_models.core.errors import DataWarning

HEAD_ROWS, TAIL_ROWS = 300, 6
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|average|mean|summe|gesamt\w*|totale?|totaal|somme)\b.{0,20}", re.I
)


def is_figure(cell: str) -> bool:
    return bool(read_number(cell) or read_date(cell, DAY_FIRST) or read_date(cell, MONTH_FIRST))


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_FIGURE and not is_figure(cell)


def _reach(cells: Sequence[str]) -> int:
    """The cells up to the last that is not empty."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("#", "//")) and cells[0] not in ("#N/A", "#")


@dataclass
class Layout:
    """The data starts at line `start`. Its rows have at least `least` cells, and use `names`."""

    names: list[str]
    header: list[str] | None
    start: int
    least: int
    skipped: int
    warnings: list[DataWarning]
    options: ReadOptions

    def fitted(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The data's rows, each with one cell for each name."""
        tail: deque[Row] = deque()
        filled = 0
        below = (row for row in rows if row[0] >= self.start)
        for row in without_last(below, self.options.skip_last_rows):
            if why := self._why_no_data(row[1]):
                self._skip(row, why)
                continue
            tail.append(row)
            filled += any(row[1])
            while filled > TAIL_ROWS:
                filled -= any(tail[0][1])
                yield self._fit(tail.popleft())
        if kept := self.without_footer([row for row in tail if any(row[1])]):
            yield from (self._fit(row) for row in tail if row[0] <= kept[-1][0])

    def _why_no_data(self, cells: list[str]) -> str | None:
        if self.options.keep_rows or not any(cells):
            return None
        if cells == self.header and len(cells) > 1:
            return "repeats the header"
        return "is a comment" if len(cells) != len(self.names) and is_comment(cells) else None

    def _fit(self, row: Row) -> Row:
        (line, cells), width = row, len(self.names)
        if len(cells) == width:
            return row
        short = len(cells) < self.least and any(cells) and not self.options.keep_rows
        if short or _reach(cells) > width:
            raise ragged(line, len(cells), width, self.header is not None)
        return line, (cells + [""] * width)[:width]

    def _skip(self, row: Row, why: str) -> None:
        if len(self.warnings) < 100:
            text = quoted(" ".join(filter(None, row[1])))
            detail = f"Line {row[0]} ({text}) {why}, and was left out."
            self.warnings.append({"code": "skipped_row", "detail": detail, "line": row[0]})

    def without_footer(self, tail: list[Row]) -> list[Row]:
        """The last rows, less notes and totals."""
        while len(tail) > 1 and len(self.names) > 1 and not self.options.keep_rows:
            (line, cells), (previous, _) = tail[-1], tail[-2]
            words = [cell for cell in cells if cell and _is_word(cell)]
            above = [other for _, other in tail[:-1] if _filled(other) > 1]
            if len(words) != 1 or not above or any(words[0] in other for other in above):
                break
            place = cells.index(words[0])
            among_figures = all(len(other) > place and is_figure(other[place]) for other in above)
            apart = (
                len(cells) == 1 or line > previous + 1 or among_figures or _filled(tail[-2][1]) == 1
            )
            prose = is_comment(cells) or re.search(r"\w:|\w \w+ \w|\d rows?\b", words[0])
            if _filled(cells) == 1 and (apart or ": " in words[0]) and prose:
                self._skip(tail.pop(), "is a note under the table")
            elif _TOTAL.fullmatch(words[0]) and _is_total(cells, words[0], above):
                self._skip(tail.pop(), "holds totals")
            else:
                break
        return tail


def _is_total(cells: list[str], label: str, above: list[list[str]]) -> bool:
    """ "Total" alone will do; "Total Recall" must be at least as large as the rows above it."""
    pairs = [
        (mine.given("."), other.given("."))
        for row in above
        for cell, higher in zip(cells, row, strict=False)
        if (mine := read_number(cell)) and (other := read_number(higher))
    ]
    if re.fullmatch(r"(grand )?\w+:?", label, re.I):
        return bool(pairs) or _filled(cells) == 1
    return bool(pairs) and all(mine > other for mine, other in pairs)


def ragged(line: int, found: int, width: int, header: bool) -> Exception:
    advice = (
        "Quote values that hold the delimiter" if found > width else "Give every row all its fields"
    )
    other = "header" if header else "table"
    detail = (
        f"Line {line} has {found} field{'s' * (found != 1)} and the {other} has {width}. "
        f'{advice}, or set "delimiter", "quote" or "skip_rows".'
    )
    return unreadable("ragged_rows", detail, line)


def find_layout(head: list[Row], options: ReadOptions, expected: Collection[str] = ()) -> Layout:
    """`head` is the first rows that are not blank. A row with an `expected` name is the header."""
    if not head:
        raise unreadable("empty_file", "The file has no rows.")
    named = (
        i
        for i, (_, cells) in enumerate(head[:30])
        if len({*cells} & {*expected}) > len(expected) / 2
    )
    first = next(named, None)
    sure = first is not None
    if first is None:
        first = _first_row(head) if options.skip_rows is None else 0
    (line, top), rest = head[first], [cells for _, cells in head[first + 1 :]]
    has_header = options.header
    if has_header is None:
        has_header = not options.names and (sure or _is_header(top, rest))
        has_header |= [cell.casefold() for cell in top] == [
            n.casefold() for n in options.names or ()
        ]
    usual = Counter(map(len, rest)).most_common(1)[0][0] if rest else len(top)
    warnings = list[DataWarning]()
    if first:
        above = head[first - 1]
        if (
            not has_header
            and above[0] == line - 1
            and _filled(above[1]) > 1
            and not is_comment(above[1])
        ):
            raise ragged(line, len(top), len(above[1]), True)
        detail = (
            f'The table starts at line {line}; the lines above were left out. "skip_rows" '
            "sets this."
        )
        warnings.append(
            {"code": "skipped_row", "detail": detail, "count": line - 1, "line": head[0][0]}
        )
    typed = top if has_header else [f"column_{place}" for place in range(1, len(top) + 1)]
    if has_header and _has_row_names(top, rest):
        typed = ["", *typed]
    elif has_header and typed[0].startswith("# ") and len(typed) > 1:
        typed = [typed[0][2:], *typed[1:]]
    if options.names:
        if not _reach(top) <= len(options.names) <= len(typed):
            detail = (
                f'"names" has {len(options.names)} names, and line {line} has {len(top)} fields.'
            )
            raise unreadable("invalid_option", detail, line)
        typed = options.names
    elif not has_header and options.header is None:
        detail = (
            f'Line {line} looks like data, so the columns are numbered. Set "names" or "header".'
        )
        warnings.append({"code": "no_header", "detail": detail, "line": line})
    names, header = distinct_names(typed, warnings), top if has_header else None
    least = max(min(len(top), usual), _reach(typed))
    layout = Layout(names, header, line + has_header, least, line - 1, warnings, options)
    if has_header and rest and not options.keep_rows and _is_units(rest[0], rest[1:]):
        layout._skip(head[first + 1], "holds units")
        layout.start = head[first + 1][0] + 1
    return layout


def _first_row(head: list[Row]) -> int:
    """The row after any titles, comments and blocks of facts about the file."""
    rows = [cells for _, cells in head]
    later = rows[len(rows) // 3 :]
    usual = Counter(map(len, later)).most_common(1)[0][0]
    used = len({place for cells in later for place, cell in enumerate(cells) if cell})
    reach = max(_reach(cells) for cells in later if len(cells) == usual)

    def is_heading(place: int) -> bool:
        cells = rows[place]
        words = sum(map(_is_word, cells))
        return (
            _filled(cells) > used / 2
            and words > _filled(cells) / 2
            and _is_header(cells, rows[place + 1 :])
        )

    start = 0
    for place in range(1, min(len(rows) - 1, 12)):
        apart = head[place][0] > head[place - 1][0] + 1 and _filled(rows[place]) >= used
        if apart and _words_over_figures(rows[place], rows[place + 1 :]) and is_heading(place):
            start = place if not _is_units(rows[place], rows[place + 1 :]) else start
            break
    for place in range(start, len(rows) - 1):
        cells, following = rows[place], range(place + 1, min(place + 12, len(rows)))
        below = next((other for other in following if not is_comment(rows[other])), place + 1)
        if is_comment(cells) and (len(cells) != usual or _filled(cells) == 1 or is_heading(below)):
            continue
        if len(cells) < reach and not _has_row_names(cells, rows[place + 1 :]):
            if _filled(cells) > 2 or (_filled(cells) == 2 and place + 2 >= len(rows)):
                return place
            continue
        fuller = next((other for other in following if _filled(rows[other]) > used / 2), None)
        titled = _filled(cells) == 1 and used > 2 and " " in "".join(cells)
        if not titled and not (_filled(cells) <= used / 2 and fuller and is_heading(fuller)):
            return place
    return 0 if len(rows) < 3 and len(rows[0]) >= reach else max(len(rows) - 1, 0)


def _columns(
    top: Sequence[str], rest: Sequence[Sequence[str]]
) -> Iterator[tuple[str, list[str], bool]]:
    """Each column's top cell, its known cells below, and whether those are figures."""
    for place, cell in enumerate(top[:500]):
        cells = (row[place] for row in rest if len(row) > place)
        below = [each for each in cells if each.casefold() not in MISSING_FIGURE]
        yield cell, below, sum(map(is_figure, below[:30])) > 0.6 * len(below[:30])


def _words_over_figures(top: Sequence[str], rest: Sequence[Sequence[str]]) -> int:
    return sum(figures and _is_word(cell) for cell, _, figures in _columns(top, rest))


def _is_header(top: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """It is, unless its cells are like those below them."""
    columns = list(_columns(top, rest))
    figures = [cell for cell, _, below in columns if (below or not rest) and is_figure(cell)]
    words = _words_over_figures(top, rest)
    if _are_labels(figures) and not any(
        cell in below for cell, below, _ in columns if cell in figures
    ):
        return True
    if list(top) == [str(place) for place in range(len(top))] and len(top) > 2:
        return True
    if words or figures:
        return words >= len(figures)
    repeating = [
        cell in below for cell, below, _ in columns if len({*below}) <= len(below) / 2 and below
    ]
    return not repeating or sum(repeating) <= len(repeating) / 2


def _are_labels(figures: list[str]) -> bool:
    """Years in order, as head a wide table."""
    years = len(figures) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in figures)
    return years and all(0 < int(b) - int(a) <= 10 for a, b in pairwise(figures))


def _has_row_names(top: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """R writes no name over its column of row numbers."""
    return bool(rest) and all(
        len(row) == len(top) + 1 and row[0] == str(n) for n, row in enumerate(rest[:9], 1)
    )


def _is_units(cells: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    columns = list(_columns(cells, rest))
    over_figures = [cell for cell, _, figures in columns if figures]
    others = [(cell, below) for cell, below, figures in columns if not figures]
    words = [cell for cell in over_figures if _is_word(cell)]
    if len(rest) < 2 or not words or any(map(is_figure, over_figures)):
        return False
    if any(cell and cell in below for cell, below, _ in columns) or any(
        len(word) > 14 for word in words
    ):
        return False
    bare = all(not _is_word(cell) or cell[0] in "([" for cell, _ in others)
    return bool(others and bare) or len(set(words)) > 1 or words[0][0] in "(["
