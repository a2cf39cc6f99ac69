"""CSV and its kin: finding the delimiter, and deciding whether quotes are quotes."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from plainfit.errors import Problem
from plainfit.settings import MIB, Settings
from plainfit.tabular.formats.decoding import Text
from plainfit.tabular.formats.headers import is_comment, is_figure
from plainfit.tabular.formats.layout import HEAD_ROWS, Layout, find_layout
from plainfit.tabular.grid import Grid, RegularText, Row, too_large, unreadable
from plainfit.tabular.options import ReadOptions

LONGEST_LINE = 32 * MIB
_NO_DELIMITER = "\x1f"
csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Dialect:
    """`tidy` rewrites padding around quotes, and backslashes before them, as CSV has them.

    In `aligned` text any run of spaces is one delimiter, so no cell is empty.
    """

    delimiter: str
    quote: str
    tidy: bool = False
    aligned: bool = False

    def filled_rows(self, lines: Iterable[str], skip: int) -> Iterator[Row]:
        """The rows of a sample that hold something. Its last quote may be open."""
        return (row for row in self.split(lines, skip, strict=False) if any(row[1]))

    def split(self, lines: Iterable[str], skip: int, strict: bool = True) -> Iterator[Row]:
        """The rows, with their cells stripped. A blank line is no row, but `,,` and `""` are."""
        lines = islice(lines, skip, None)
        if self.aligned:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.tidy:
            padding = re.compile(
                rf"(?<={re.escape(self.quote)}) +(?={re.escape(self.delimiter)}|$)"
            )
            lines = (
                padding.sub("", line).replace("\\" + self.quote, self.quote * 2) for line in lines
            )
        latest = ""
        reader = csv.reader(
            (latest := text for text in lines),
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.aligned or self.delimiter != " ",
            strict=strict,
        )
        line = skip + 1
        try:
            for cells in reader:
                if self.aligned and cells[:1] == ["#"]:
                    cells[:2] = [" ".join(cells[:2])]
                if len(cells) > 1 or latest.strip():
                    yield line, list(map(str.strip, cells))
                line = skip + reader.line_num + 1
        except csv.Error:
            detail = (
                f"Line {line} has a quote that does not end where its field does. Double the "
                'quotes inside a quoted value, or set "quote" to nothing if they are only text.'
            )
            raise unreadable("bad_quoting", detail, line) from None


def read_delimited(
    text: Text, options: ReadOptions, settings: Settings, expected: Collection[str]
) -> Grid:
    if text.longest_line > LONGEST_LINE:
        raise too_large(
            "A line's length, and so a cell's or a row's,",
            settings.max_cell_bytes,
            "max_cell_bytes",
        )
    skip = options.skip_rows or 0
    with text.path.open(encoding="utf-8") as file:
        sample = (
            list(islice(file, skip, skip + 1)) + file.readlines(MIB // 4) + list(islice(file, 20))
        )
    delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
    if sample and (stated := re.fullmatch(r'"?sep=(.)"?\1*\s*', sample[0], re.IGNORECASE)):
        delimiter, skip, sample = delimiter or stated[1], skip + 1, sample[1:]
    sample = [""] * skip + sample if skip <= text.lines else []
    dialect = _guess(sample, skip, delimiter, options.quote)
    head = list(islice(dialect.filled_rows(sample, skip), HEAD_ROWS))
    if max((len(cells) for _, cells in head), default=0) > settings.max_columns:
        raise too_large("The number of columns", settings.max_columns, "max_columns")
    layout = find_layout(head, options, expected)
    read_as = {
        "format": "tsv" if dialect.delimiter == "\t" else "csv",
        "delimiter": "," if dialect.delimiter == _NO_DELIMITER else dialect.delimiter,
        "quote": dialect.quote,
        "encoding": text.encoding,
        "header": bool(layout.header),
        "skip_rows": layout.skipped,
    }
    grid = Grid(layout.names, (), read_as, layout.warnings)
    grid.rows = _rows(text, dialect, layout, grid, fixed=options.quote is not None)
    padded_quotes = dialect.quote and f"{dialect.delimiter} {dialect.quote}" in "".join(sample)
    if dialect.delimiter != " " and not padded_quotes and not options.skip_last_rows:
        lines = text.lines - layout.start + 1
        grid.regular = RegularText(
            text.path,
            dialect.delimiter,
            dialect.quote,
            layout.start - 1,
            lines,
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

    def agreement(dialect: Dialect) -> float:
        rows = [cells for _, cells in dialect.filled_rows(lines, skip) if not is_comment(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            return 0
        width, count = widths.most_common(1)[0]
        share, split = count / len(rows), [cells for cells in rows if len(cells) == width]
        if dialect.delimiter == " ":
            figures = any(map(is_figure, split[-1]))
            return (
                share
                if (len(rows[0]) == width and share > 0.95)
                or (figures and width > 2 and share > 0.6)
                else 0
            )
        # One name over values such as 1,5 or "Smith, John" is one column.
        alone = len(rows[0]) == 1 and " " not in rows[0][0] and width == 2
        if (
            alone
            and dialect.delimiter == ","
            and any(map(is_figure, [",".join(split[0]), *split[0]]))
        ):
            return 0
        return share if share >= 0.5 or len(rows[0]) > 1 else 0

    dialects = [Dialect(each, quote, aligned=each == " ") for each in delimiter or "\t;|, "]
    dialects += [Dialect(" ", quote)] if dialects[-1].aligned else []
    scores = {dialect: agreement(dialect) for dialect in dialects}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] or delimiter else Dialect(_NO_DELIMITER, quote)


def _rows(text: Text, dialect: Dialect, layout: Layout, grid: Grid, fixed: bool) -> Iterator[Row]:
    if dialect.quote:
        settled = _settled(text, dialect, layout, fixed)
        if not settled.quote:
            grid.read_as["quote"] = ""
            detail = (
                'The quotes do not enclose fields, so they were kept as text. "quote" sets this.'
            )
            grid.warnings.append({"code": "quotes_are_text", "detail": detail})
        dialect = settled
    with text.path.open(encoding="utf-8") as file:
        yield from layout.fitted(dialect.split(file, layout.start - 1))


def _settled(text: Text, dialect: Dialect, layout: Layout, fixed: bool) -> Dialect:
    """The first way of reading quotes under which every row fits."""

    def trouble(way: Dialect) -> tuple[Problem | None, int]:
        with text.path.open(encoding="utf-8") as file:
            try:
                rows = replace(layout, warnings=[]).fitted(way.split(file, layout.start - 1))
                return None, sum("\n" in "".join(cells) for _, cells in rows)
            except Problem as problem:
                return problem, 0

    with text.path.open(encoding="utf-8") as file:
        if not any(dialect.quote in chunk for chunk in iter(lambda: file.read(MIB), "")):
            return dialect
    problem, broken_lines = trouble(dialect)
    if problem and not trouble(tidied := replace(dialect, tidy=True))[0]:
        return tidied
    # Two stray quotes make one cell of all the lines between them, each of which is a whole row.
    suspect = problem or (broken_lines and len(layout.names) > 1)
    if suspect and not fixed and not trouble(bare := replace(dialect, quote=""))[0]:
        return bare
    if problem:
        raise problem
    return dialect
