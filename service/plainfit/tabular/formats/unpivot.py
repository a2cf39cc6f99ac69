"""Turning a table with periods across its top into one with a row for each period."""

import re
from collections import defaultdict
from collections.abc import Iterator

from plainfit.tabular.formats.body import Kind, kind_of
from plainfit.tabular.grid import Grid, Row, distinct_names, skipped_column, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.totals.labels import says_mean, says_sum
from plainfit.tabular.totals.search import without_totals

_YEAR = r"(?:1[89]|20)\d\d"
_PART_OF_YEAR = (
    r"(?:(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?|[qh][1-4]|[mw]\d\d?)"
)
_PERIOD = re.compile(
    rf"(?<!\d){_YEAR}(?:[-/]{_YEAR}|(?:[-/]?\d\d){{1,2}}|[- ]?{_PART_OF_YEAR})?(?![^\W_])"
    rf"|(?<![^\W_]){_PART_OF_YEAR}(?:[- ']?(?:{_YEAR}|\d\d))?(?![^\W_])",
    re.IGNORECASE,
)

Measures = dict[str, dict[str, int]]
"""For what is measured, such as `Sales` in `Sales 2024`, the index of each period's column."""


def unpivoted(wide: Grid, options: ReadOptions) -> Grid:
    """The columns that name no period, then `period`, then `value` or a column for each measure."""
    measures = _measures(wide.names)
    periods = list(dict.fromkeys(period for each in measures.values() for period in each))
    keys = _keys(wide, {index for each in measures.values() for index in each.values()})
    year = None
    if all(re.fullmatch(_PART_OF_YEAR, period, re.IGNORECASE) for period in periods):
        year = next((key for key in keys if wide.names[key].casefold() == "year"), None)
    keys = [key for key in keys if key != year]
    values = [name or "value" for name in measures] if len(measures) > 1 else ["value"]
    names = distinct_names([*(wide.names[key] for key in keys), "period", *values], wide.warnings)

    def long_rows() -> Iterator[Row]:
        for line, cells in without_totals(iter(wide.rows), wide, options):
            kept, suffix = [cells[key] for key in keys], "" if year is None else f" {cells[year]}"
            for period in periods:
                found = [cells[at[period]] if period in at else "" for at in measures.values()]
                if any(found):
                    yield line, [*kept, period + suffix, *found]

    read_as = wide.read_as | {"unpivot": True}
    return Grid(names, long_rows(), read_as, wide.warnings)


def _measures(names: list[str]) -> Measures:
    found: Measures = defaultdict(dict)
    for index, name in enumerate(names):
        if kind_of(name) == Kind.MOMENT:
            found[""][name] = index
        elif period := _PERIOD.search(name):
            found[" ".join(_PERIOD.sub("", name).split()).strip("_-:()")][period[0]] = index
    if measures := {name: periods for name, periods in found.items() if len(periods) > 1}:
        return measures
    detail = '"unpivot" needs two or more columns that are named for periods, such as 2024-01.'
    raise unreadable("invalid_option", detail)


def _keys(wide: Grid, of_periods: set[int]) -> list[int]:
    """The other columns, less any total of the periods, which would tell each row its future."""
    keys, first = [], min(of_periods)
    for index, name in enumerate(wide.names):
        if index > first and index not in of_periods and (says_sum(name) or says_mean(name)):
            wide.warnings.append(skipped_column(name, "sums up the periods"))
        elif index not in of_periods:
            keys.append(index)
    return keys
