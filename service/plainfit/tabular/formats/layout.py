"""Where a table lies among its file's rows. All that is not its header or body is left out."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from plainfit.errors import Problem
from plainfit.tabular.formats.body import Kind, Sample, is_comment, kind_of
from plainfit.tabular.formats.headers import (
    Header,
    Spans,
    below_facts,
    find_header,
    holds_units,
    stacked,
)
from plainfit.tabular.grid import Row, distinct_names, row_warning, shown, unreadable, without_last
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import DataWarning

HEAD_ROWS, TAIL_ROWS = 300, 200
"""The rows at each end of a file that are examined."""


@dataclass
class Layout:
    """A table that begins after `skipped` lines, and whose data is on the lines `start` to `stop`.

    `header` is the header's rows as they were typed, and `head` is the first rows from there on.
    A row of data has at least `least` cells. A table of several figures `has_sections`, in that a
    lone label after a gap is a heading.
    """

    names: list[str]
    header: list[list[str]]
    head: list[Row]
    title: range
    start: int
    stop: float
    least: int
    has_sections: bool
    warnings: list[DataWarning]
    options: ReadOptions

    @property
    def skipped(self) -> int:
        return self.head[0][0] - 1

    @property
    def read_as(self) -> dict[str, Any]:
        return {"header": bool(self.header), "skip_rows": self.skipped}

    def fitted(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The data's rows, each with one cell for each name."""
        width, previous = len(self.names), self.start
        for line, cells in self._above_notes(rows):
            is_apart, previous = line > previous + 1, line if any(cells) else previous
            is_odd = is_apart or len(cells) != width or cells in self.header
            if is_odd and (why := self._why_no_data(cells)):
                self.skip((line, cells), why)
            elif len(cells) == width:
                yield line, cells
            elif any(cells[width:]) or (len(cells) < self.least and any(cells)):
                raise _ragged(line, len(cells), width, bool(self.header))
            else:
                yield line, (cells + [""] * width)[:width]

    def _above_notes(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows from `start` to `stop`. The last ones wait until any notes among them show."""
        tail, later = list[Row](), range(0)
        below = without_last((r for r in rows if r[0] >= self.start), self.options.skip_last_rows)
        for is_inside, group in groupby(below, lambda row: row[0] < self.stop):
            if is_inside:
                tail = yield from without_last(group, TAIL_ROWS)
            else:
                later = range(int(self.stop), max(line for line, _ in group) + 1)
        if kept := self.without_notes([row for row in tail if any(row[1])], later):
            yield from (row for row in tail if row[0] <= kept[-1][0])

    def _why_no_data(self, cells: list[str]) -> str | None:
        if self.options.keep_rows or not any(cells) or len(self.names) == 1:
            return None
        if cells in self.header:
            return "repeats the header"
        if len(cells) != len(self.names) and is_comment(cells):
            return "is a comment"
        is_label = not any(cells[1:]) and kind_of(cells[0]) < Kind.NUMBER
        return "heads a section" if is_label and self.has_sections else None

    def skip(self, row: Row, why: str) -> None:
        if len(self.warnings) < 100:
            self.warnings.append(row_warning(row, f"{why}, and was left out"))

    def without_notes(self, tail: list[Row], later: range = range(0)) -> list[Row]:
        """The last rows, less what is under the table. One warning gives all that lies outside."""
        kept = tail
        if tail and len(self.names) > 1 and not self.options.keep_rows:
            before = [row for row in self.head if row[0] < tail[0][0]]
            sample = Sample(before + tail)
            stop = next(block.stop for block in sample.blocks() if block.stop > len(before))
            kept = tail[: max(sample.notes_start(stop) - len(before), 1)]
        notes = [line for line, _ in tail[len(kept) :]] + [*later[:1], *later[-1:]]
        below = range(notes[0], notes[-1] + 1) if notes else range(0)
        if outside := [lines for lines in (self.title, below) if lines]:
            self.warnings.append(_outside_warning(outside))
        return kept


def _outside_warning(outside: list[range]) -> DataWarning:
    count = sum(map(len, outside))
    lines = " and ".join(f"{r[0]} to {r[-1]}" if len(r) > 1 else str(r[0]) for r in outside)
    subject = f"Lines {lines} are" if count > 1 else f"Line {lines} is"
    detail = (
        f"{subject} outside the table, and {'were' if count > 1 else 'was'} left out. "
        '"skip_rows" sets where it starts, and "keep_rows" keeps all that is under it.'
    )
    return {"code": "skipped_row", "detail": detail, "count": count, "line": outside[0][0]}


def _ragged(line: int, found: int, width: int, header: bool) -> Problem:
    fields, other = "field" if found == 1 else "fields", "header" if header else "table"
    advice = (
        "Quote values that hold the delimiter" if found > width else "Give every row all its fields"
    )
    detail = (
        f"Line {line} has {found} {fields} and the {other} has {width}. "
        f'{advice}, or set "delimiter", "quote" or "skip_rows".'
    )
    return unreadable("ragged_rows", detail, line)


def head_of(rows: Iterable[Row]) -> Iterator[Row]:
    """The first rows that hold something, in which the table is sought."""
    return islice((row for row in rows if any(row[1])), HEAD_ROWS)


def find_layout(
    head: list[Row],
    options: ReadOptions,
    expected: Collection[str] = (),
    spans: Spans | None = None,
) -> Layout:
    """Find the table in `head`, the first rows that hold something. `spans` are merged cells."""
    if not head:
        raise unreadable("empty_file", "The file has no rows.")
    sample, warnings = Sample(head), list[DataWarning]()
    top, header = _find_top(sample, options, expected, spans or {})
    body = header.rows.stop if header else top
    stop = next(block.stop for block in sample.blocks() if block.stop > min(body, len(head) - 1))
    line, rest = head[top][0], sample.cells[body:stop]
    width = Counter(map(len, rest)).most_common(1)[0][0] if rest else len(head[top][1])
    names = _names(header, rest, width, line, options, warnings)
    named = max((index for index, name in enumerate(names, 1) if name), default=0)
    layout = Layout(
        names=distinct_names(names, warnings),
        header=sample.cells[top:body],
        head=head[top:stop],
        title=range(head[0][0], head[top - 1][0] + 1) if top else range(0),
        start=head[body - 1][0] + 1 if header else line,
        stop=head[stop][0] if stop < len(head) and not options.keep_rows else math.inf,
        least=0 if options.keep_rows else max(min(len(head[top][1]), width), named),
        has_sections=bool((sample.types >= Kind.NUMBER).sum() > 1),
        warnings=warnings,
        options=options,
    )
    under_header = range(body, stop - 1) if header and not options.keep_rows else ()
    for index in under_header:
        is_note = sample.filled[index] == 1 < width and sample.is_note(index)
        if sample.fits[index] or not (is_note or holds_units(sample, index)):
            break
        layout.skip(head[index], "is a note" if is_note else "holds units")
        layout.start = head[index][0] + 1
    return layout


def _find_top(
    sample: Sample, options: ReadOptions, expected: Collection[str], spans: Spans
) -> tuple[int, Header | None]:
    """The index of the table's first row, and its header. Names that are known settle both."""
    block = sample.largest_block() if options.skip_rows is None else sample.blocks()[0]
    if options.skip_rows is None and not options.header:
        block = below_facts(sample, block)
    header = find_header(sample, block, spans, sure=bool(options.names))
    known = {name.casefold() for name in options.names or expected}
    searched = [block.start] if options.names else range(min(len(sample.cells), 30))
    rows = (Header(range(index, index + 1), sample.cells[index]) for index in searched)
    candidates = [*filter(None, [header]), *rows] if known else []
    matches = [len(known.intersection(map(str.casefold, each.names))) for each in candidates]
    if max(matches, default=0) > len(known) / 2:
        header = candidates[matches.index(max(matches))]
    top = header.rows.start if header else _first_of_body(sample, block)
    if options.skip_rows is not None and top:
        top, header = 0, stacked(sample, 0, spans) if sample.unlike[0] >= sample.like[0] else None
    if options.header is not None:
        return top, (header or stacked(sample, top, {})) if options.header else None
    return top, header


def _first_of_body(sample: Sample, block: range) -> int:
    """The first row of a table with no header. A shorter row right above it is refused."""
    first = next((index for index in block if sample.fits[index]), block.start)
    while first > block.start and not sample.apart[first]:
        cells, width = sample.cells[first - 1], len(sample.cells[first])
        if sample.filled[first - 1] == 1 < width or is_comment(cells) or sample.is_fact(first - 1):
            break
        if len(cells) < width:
            raise _ragged(sample.lines[first], width, len(cells), True)
        first -= 1
    return first


def _names(
    header: Header | None,
    rest: list[list[str]],
    width: int,
    line: int,
    options: ReadOptions,
    warnings: list[DataWarning],
) -> list[str]:
    names = list(header.names) if header else [f"column_{n}" for n in range(1, width + 1)]
    numbers = [(len(cells), cells[0]) for cells in rest[:9]]
    if header and rest and numbers == [(len(names) + 1, str(n + 1)) for n in range(len(numbers))]:
        names.insert(0, "")  # R writes no name over its column of row numbers.
    if options.names:
        first = rest[0] if rest else names
        if any(first[len(options.names) :]) or len(options.names) > len(names):
            detail = f'"names" has {len(options.names)} names, and the table has {width} columns.'
            raise unreadable("invalid_option", detail, line)
        return options.names
    if not header and options.header is None:
        detail = (
            f'Line {line} looks like data, so the columns are numbered. Set "names" or "header".'
        )
        warnings.append({"code": "no_header", "detail": detail, "line": line})
    if header and len(header.rows) > 1:
        detail = (
            f"The header has {len(header.rows)} rows from line {line} on, which were joined into "
            f'names such as {shown(names[-1:])}. "skip_rows" leaves out the upper ones.'
        )
        warnings.append({"code": "joined_header", "detail": detail, "line": line})
    return [names[0].removeprefix("# "), *names[1:]] if len(names) > 1 else names
