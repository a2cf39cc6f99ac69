"""Where in its rows a table lies: under what title, with what header, above what notes."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from plainfit.tabular.formats.headers import (
    count_filled,
    first_row,
    has_row_names,
    is_comment,
    is_figure,
    is_header,
    is_units,
    is_word,
    reach_of,
)
from plainfit.tabular.formats.stacked_headers import Spans, stacked_header
from plainfit.tabular.grid import Row, distinct_names, shown, unreadable, without_last
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.totals.labels import says_sum, says_total
from plainfit_models.core.errors import DataWarning

HEAD_ROWS, TAIL_ROWS = 300, 6
_PROSE = re.compile(r"\w:|\w \w+ \w|\d rows?\b")


@dataclass
class Layout:
    """The data starts at line `start`. Its rows have at least `least` cells, and use `names`.

    `header` is the header's rows as they were typed, if there is one.
    """

    names: list[str]
    header: list[list[str]]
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
        if kept := self.without_notes([row for row in tail if any(row[1])]):
            yield from (self._fit(row) for row in tail if row[0] <= kept[-1][0])

    def _why_no_data(self, cells: list[str]) -> str | None:
        if self.options.keep_rows or not any(cells):
            return None
        if cells in self.header and len(cells) > 1:
            return "repeats the header"
        return "is a comment" if len(cells) != len(self.names) and is_comment(cells) else None

    def _fit(self, row: Row) -> Row:
        (line, cells), width = row, len(self.names)
        if len(cells) == width:
            return row
        short = len(cells) < self.least and any(cells) and not self.options.keep_rows
        if short or reach_of(cells) > width:
            raise ragged(line, len(cells), width, bool(self.header))
        return line, (cells + [""] * width)[:width]

    def _skip(self, row: Row, why: str) -> None:
        if len(self.warnings) < 100:
            detail = f"Line {row[0]} ({shown(row[1])}) {why}, and was left out."
            self.warnings.append({"code": "skipped_row", "detail": detail, "line": row[0]})

    def without_notes(self, tail: list[Row]) -> list[Row]:
        """The last rows, less any notes under the table."""
        while len(self.names) > 1 and not self.options.keep_rows and self._ends_in_note(tail):
            self._skip(tail.pop(), "is a note under the table")
        return tail

    def _ends_in_note(self, tail: list[Row]) -> bool:
        """A note is a lone cell of words, which reads as prose or stands apart from the data."""
        above = [cells for _, cells in tail[:-1] if count_filled(cells) > 1]
        if not above or count_filled(tail[-1][1]) > 1:
            return False
        (line, cells), (previous_line, previous) = tail[-1], tail[-2]
        text = "".join(cells)
        if not is_word(text) or any(text in other for other in above):
            return False
        index, after_gap = cells.index(text), line > previous_line + 1
        if is_comment(cells) or _PROSE.search(text):
            among_figures = all(len(other) > index and is_figure(other[index]) for other in above)
            apart = len(cells) == 1 or after_gap or among_figures or count_filled(previous) == 1
            return apart or ": " in text or says_sum(text)
        if len(cells) == 1:
            under_total = not above[-1][0] or any(map(says_total, above[-1]))
            return after_gap or under_total or says_sum(text)
        return (says_sum(text) and " " not in text) or (after_gap and len(cells) > 2)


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


def find_layout(
    head: list[Row],
    options: ReadOptions,
    expected: Collection[str] = (),
    spans: Spans | None = None,
) -> Layout:
    """`head` is the first rows that are not blank, and `spans` a workbook's merged cells."""
    if not head:
        raise unreadable("empty_file", "The file has no rows.")
    first, has_header = _find_top(head, options, expected)
    last, typed = first, head[first][1]
    may_stack = options.header or (options.header is None and not options.names)
    stacked = stacked_header(head, first, spans or {}) if may_stack else None
    # A model that knows the names of one row is not given joined ones.
    if stacked and len({*stacked.names} & {*expected}) >= len({*typed} & {*expected}):
        (first, last, typed), has_header = stacked, True
    (line, top), rest = head[first], [cells for _, cells in head[last + 1 :]]
    warnings = [_skipped_above(head, first, has_header)] if first else []
    typed = _names_as_typed(typed, rest) if has_header else _numbered(len(top))
    if options.names:
        if not reach_of(top) <= len(options.names) <= len(typed):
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
    usual = Counter(map(len, rest)).most_common(1)[0][0] if rest else len(top)
    layout = Layout(
        names=distinct_names(typed, warnings),
        header=[cells for _, cells in head[first : last + 1]] if has_header else [],
        start=head[last][0] + has_header,
        least=max(min(len(top), usual), reach_of(typed)),
        skipped=line - 1,
        warnings=warnings,
        options=options,
    )
    if has_header and rest and not options.keep_rows and is_units(rest[0], rest[1:]):
        layout._skip(head[last + 1], "holds units")
        layout.start = head[last + 1][0] + 1
    return layout


def _find_top(head: list[Row], options: ReadOptions, expected: Collection[str]) -> tuple[int, bool]:
    """The place of the table's first row, and whether it is a header, as `expected` names prove."""
    rows = [cells for _, cells in head]
    named = [i for i, row in enumerate(rows[:30]) if len({*row} & {*expected}) > len(expected) / 2]
    first = named[0] if named else first_row(head) if options.skip_rows is None else 0
    if options.header is not None:
        return first, options.header
    if options.names:
        return first, [*map(str.casefold, rows[first])] == [*map(str.casefold, options.names)]
    return first, bool(named) or is_header(rows[first], rows[first + 1 :])


def _skipped_above(head: list[Row], first: int, has_header: bool) -> DataWarning:
    """The warning about titles. Several cells right above data are a header that does not fit."""
    (line, top), (line_above, above) = head[first], head[first - 1]
    adjoining = line_above == line - 1 and count_filled(above) > 1
    if not has_header and adjoining and not is_comment(above):
        raise ragged(line, len(top), len(above), True)
    detail = (
        f'The table starts at line {line}; the lines above were left out. "skip_rows" sets this.'
    )
    return {"code": "skipped_row", "detail": detail, "count": line - 1, "line": head[0][0]}


def _numbered(width: int) -> list[str]:
    return [f"column_{index}" for index in range(1, width + 1)]


def _names_as_typed(header: list[str], rest: list[list[str]]) -> list[str]:
    if has_row_names(header, rest):
        return ["", *header]
    return [header[0].removeprefix("# "), *header[1:]] if len(header) > 1 else header
