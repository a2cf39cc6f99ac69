"""Choosing one of a workbook's sheets, or of a database's tables."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit_models.core.errors import suggestion


class Candidate(NamedTuple):
    """A table's column names, and a measure of its body's cells."""

    names: list[str]
    size: float


def choose_table(tables: Mapping[str, Candidate], expected: Collection[str]) -> str:
    """The first that has most of the `expected` columns, or else the largest.

    Tables with the same columns, such as one for each year, count as one, and the first is chosen.
    """
    wanted = {name.casefold() for name in expected}
    for name, table in tables.items():
        if len(wanted.intersection(map(str.casefold, table.names))) > len(wanted) / 2:
            return name
    largest = max(tables.values(), key=lambda table: table.size)
    return next(
        name
        for name, table in tables.items()
        if table is largest or (table.names and table.names == largest.names)
    )


def named_table(names: list[str], wanted: str) -> str:
    """The table that the option `sheet` means, by its name or its number."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        detail = f"There is no sheet {quoted(wanted)}. {suggestion(wanted, names)}"
        raise unreadable("invalid_option", detail)
    return known[wanted.casefold()]


def note_choice(grid: Grid, chosen: str, names: list[str], passed_over: list[str]) -> None:
    grid.read_as["sheet"] = chosen
    if len(names) > 1:
        grid.read_as["sheets"] = names
    if passed_over:
        listed = ", ".join(map(quoted, passed_over[:9]))
        detail = f'The sheet {quoted(chosen)} was read. Set "sheet" for {listed}.'
        grid.warnings.append({"code": "several_sheets", "detail": detail})
