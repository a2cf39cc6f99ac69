"""CSV and its kin: finding the delimiter, and deciding whether quotes are quotes."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import median

from plainfit.errors import Problem
from plainfit.settings import MIB, Settings
from plainfit.tabular.formats.aligned import Alignment
from plainfit.tabular.formats.body import Kind, is_comment, kind_of
from plainfit.tabular.formats.decoding import Text
from plainfit.tabular.formats.layout import HEAD_ROWS, Layout, find_layout
from plainfit.tabular.grid import Grid, RegularText, Row, check_columns, too_large, unreadable
from plainfit.tabular.options import ReadOptions

LONGEST_LINE = 32 * MIB
_NO_DELIMITER = "\x1f"
_QUOTES_ARE_TEXT = 'The quotes do not enclose fields, so they were kept as text. "quote" sets this.'
csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Dialect:
    """`tidy` rewrites padding around quotes, and backslashes before them, as CSV has them.

    In aligned text any run of `spaces` spaces or more is one delimiter, so no cell is empty.
    """

    delimiter: str
    quote: str
    tidy: bool = False
    spaces: int = 0
    alignment: Alignment | None = field(default=None, compare=False)

    def filled_rows(self, lines: Iterable[str], skip: int) -> Iterator[Row]:
        """The rows of a sample that hold something. Its last quote may be open."""
        return (row for row in self.split(lines, skip, strict=False) if any(row[1]))

    def _as_csv(self, lines: Iterable[str]) -> Iterable[str]:
        if self.spaces:
            lines = (line.replace("\t", "  ").strip() + "\n" for line in lines)
        if self.spaces > 1:
            lines = (re.sub("  +", "\t", line) for line in lines)
        if self.tidy:
            quote = self.quote
            padding = re.compile(rf"(?<={re.escape(quote)}) +(?={re.escape(self.delimiter)}|$)")
            lines = (padding.sub("", line).replace("\\" + quote, quote * 2) for line in lines)
        return lines

    def split(self, lines: Iterable[str], skip: int, strict: bool = True) -> Iterator[Row]:
        """The rows, with their cells stripped. A blank line is no row, but `,,` and `""` are."""
        latest = ""
        reader = csv.reader(
            (latest := text for text in self._as_csv(islice(lines, skip, None))),
            delimiter="\t" if self.spaces > 1 else self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=bool(self.spaces) or self.delimiter != " ",
            strict=strict,
        )
        line = skip + 1
        try:
            for cells in reader:
                if self.spaces and cells[:1] == ["#"]:
                    cells[:2] = [" ".join(cells[:2])]
                if self.alignment and cells and not latest.startswith('"'):
                    cells = self.alignment.fit(line, cells)
                if len(cells) > 1 or latest.strip():
                    yield line, list(map(str.strip, cells))
                line = skip + reader.line_num + 1
        except csv.Error:
            detail = (
                f"Line {line} has a quote that does not end where its field does. Double the "
                'quotes inside a quoted value, or set "quote" to nothing if they are only text.'
            )
            raise unreadable("bad_quoting", detail, line) from None


def check_lines(text: Text, settings: Settings) -> None:
    """Refuse a line that is too long, or has too many cells, before it is split."""
    if text.longest_line > LONGEST_LINE:
        what = "A line's length, and so a cell's or a row's,"
        raise too_large(what, settings.max_cell_bytes, "max_cell_bytes")
    if text.longest_line < MIB:
        return
    most = settings.max_columns + settings.max_cell_bytes  # A cell may hold delimiters as text.
    for line in (line for line in text.lines() if len(line) > most):
        delimiters = max(map(re.sub(r'"[^"]*"', "", line).count, ",;\t|"))
        check_columns(delimiters - settings.max_cell_bytes, settings)


def read_delimited(
    text: Text, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    skip = options.skip_rows or 0
    with text.path.open(encoding="utf-8") as file:
        sample = [*islice(file, skip, skip + 1), *file.readlines(MIB // 4), *islice(file, 20)]
    delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
    if sample and (stated := re.fullmatch(r'"?sep=(.)"?\1*\s*', sample[0], re.IGNORECASE)):
        delimiter, skip, sample = delimiter or stated[1], skip + 1, sample[1:]
    sample = [""] * skip + sample if skip <= text.line_count else []
    dialect = _guess(sample, skip, delimiter, options.quote)
    head = list(islice(dialect.filled_rows(sample, skip), HEAD_ROWS))
    check_columns(max((len(cells) for _, cells in head), default=0), settings)
    layout = find_layout(head, options, expected)
    read_as = {
        "format": "tsv" if dialect.delimiter == "\t" else "csv",
        "delimiter": "," if dialect.delimiter == _NO_DELIMITER else dialect.delimiter,
        "quote": dialect.quote,
        "encoding": text.encoding,
    }
    grid = Grid(layout.names, (), read_as | layout.read_as, layout.warnings)
    grid.rows = _rows(text, dialect, layout, grid, fixed=options.quote is not None)
    padded_quotes = dialect.quote and f"{dialect.delimiter} {dialect.quote}" in "".join(sample)
    runs_to_the_end = layout.stop > text.line_count and not options.skip_last_rows
    if dialect.delimiter != " " and not padded_quotes and runs_to_the_end:
        first = next((line for line, _ in head if line >= layout.start), layout.start)
        grid.regular = RegularText(
            text.path,
            dialect.delimiter,
            dialect.quote,
            first - 1,
            text.line_count - first + 1,
            layout.header[-1] if layout.header else None,
            layout.without_notes,
        )
    return grid


def _guess(sample: list[str], skip: int, delimiter: str | None, quote: str | None) -> Dialect:
    """The delimiter that gives the most rows one width. Of equals, a comma may be a decimal one."""
    lines = sample[: skip + HEAD_ROWS]
    if quote is None:
        single = sum(bool(re.search(r"(^|[,;\t|] ?)'[^']+'([,;\t|]|$)", line)) for line in lines)
        quote = "'" if single > (len(lines) - skip) / 2 and '"' not in "".join(lines) else '"'

    dialects = [Dialect(each, quote) for each in delimiter or "\t;|, "]
    if dialects[-1].delimiter == " ":
        dialects[-1:-1] = [_aligned(Dialect(" ", quote, spaces=n), lines, skip) for n in (1, 2)]
    scores = {dialect: _agreement(dialect, lines, skip) for dialect in dialects}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] or delimiter else Dialect(_NO_DELIMITER, quote)


def _aligned(dialect: Dialect, lines: list[str], skip: int) -> Dialect:
    rows = [cells for _, cells in dialect.filled_rows(lines, skip)]
    return replace(dialect, alignment=Alignment.of(rows))


def _agreement(dialect: Dialect, lines: list[str], skip: int) -> float:
    """The share of rows that a dialect splits to one width, or 0 if they make no table."""
    rows = [cells for _, cells in dialect.filled_rows(lines, skip) if not is_comment(cells)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width = max(widths, key=lambda each: widths[each] * min(each, 4))
    indices = [index for index, cells in enumerate(rows) if len(cells) == width]
    split, share = [rows[index] for index in indices], len(indices) / len(rows)
    typical = _typical_row(split)
    has_figures = any(map(_is_figure, typical))
    is_block = has_figures and len(split) > max(0.8 * (indices[-1] - indices[0]), 2)
    if dialect.delimiter == " ":
        is_whole = len(rows[0]) == width and share > 0.95
        is_table = has_figures and (width > 2 or dialect.spaces > 1) and (is_block or share > 0.6)
        return 0.8 * share * (is_whole or is_table)  # Spaces are also found between words.
    # One name over values such as 1,5 is one column.
    first = next(cells for cells in rows if len(cells) > 1)
    is_alone = len(rows[0]) == 1 and " " not in rows[0][0] and width == 2
    if is_alone and dialect.delimiter == "," and any(map(_is_figure, [",".join(first), first[0]])):
        return 0
    is_prose = not has_figures and all(cell.count(" ") > 1 for cell in typical)
    return share / (1 + 3 * is_prose) * (share >= 0.5 or len(rows[0]) > 1 or is_block)


def _typical_row(rows: list[list[str]]) -> list[str]:
    """The middle one of those that have no more gaps than most, since a gap may hide a figure."""
    usual_gaps = median(cells.count("") for cells in rows)
    whole = [cells for cells in rows if cells.count("") <= usual_gaps]
    return whole[len(whole) // 2]


def _is_figure(cell: str) -> bool:
    return kind_of(cell) >= Kind.NUMBER


def _rows(text: Text, dialect: Dialect, layout: Layout, grid: Grid, fixed: bool) -> Iterator[Row]:
    if dialect.quote:
        dialect = _with_quoting(text, dialect, layout, fixed)
        if not dialect.quote:
            grid.read_as["quote"] = ""
            grid.warnings.append({"code": "quotes_are_text", "detail": _QUOTES_ARE_TEXT})
    yield from layout.fitted(dialect.split(text.lines(), layout.skipped))
    if dialect.alignment:
        grid.warnings += dialect.alignment.warnings()


def _with_quoting(text: Text, dialect: Dialect, layout: Layout, fixed: bool) -> Dialect:
    """The first way of reading quotes under which every row fits."""

    def trial(way: Dialect) -> tuple[Problem | None, Counter[int]]:
        """What stops the reading, or else how many rows have each number of line breaks."""
        rows = replace(layout, warnings=[]).fitted(way.split(text.lines(), layout.skipped))
        try:
            return None, Counter("".join(cells).count("\n") for _, cells in rows)
        except Problem as problem:
            return problem, Counter()

    with text.path.open(encoding="utf-8") as file:
        if not any(dialect.quote in chunk for chunk in iter(lambda: file.read(MIB), "")):
            return dialect
    problem, breaks = trial(dialect)
    if problem and not trial(tidied := replace(dialect, tidy=True))[0]:
        return tidied
    # Two stray quotes make one cell of all the lines between them, each of which is a whole row.
    lines = sum((count + 1) * rows for count, rows in breaks.items())
    if not fixed and (problem or (lines > breaks[0] and len(layout.names) > 1)):
        refusal, whole = trial(bare := replace(dialect, quote=""))
        if not refusal and whole[0] >= lines:
            return bare
    if problem:
        raise problem
    return dialect
