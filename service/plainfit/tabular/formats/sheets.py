"""Choosing one of a workbook's sheets, or of a database's tables."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import suggestion


class Candidate(NamedTuple):
    """A table's column names, and a measure of its body's cells."""

    names: list[str]
    size: float


class Choice(NamedTuple):
    """The table to read, all that were on offer, and the others that hold something."""

    name: str
    offered: list[str]
    passed_over: list[str]

    def note_on(self, grid: Grid) -> None:
        grid.read_as["sheet"] = self.name
        if len(self.offered) > 1:
            grid.read_as["sheets"] = self.offered
        if self.passed_over:
            listed = ", ".join(map(quoted, self.passed_over[:9]))
            detail = f'The sheet {quoted(self.name)} was read. Set "sheet" for {listed}.'
            grid.warnings.append({"code": "several_sheets", "detail": detail})


def choose_table(
    names: list[str],
    measure: Callable[[str], Candidate],
    options: ReadOptions,
    expected: Collection[str],
    hidden: Collection[str] = (),
) -> Choice:
    """A hidden table is read only if the option `sheet` names it, or all are hidden."""
    offered = [name for name in names if name not in hidden] or names
    if options.sheet is not None:
        return Choice(_named(names, options.sheet), offered, [])
    tables = {name: measure(name) for name in offered} if len(offered) > 1 else {}
    filled = {name: table for name, table in tables.items() if table.size}
    chosen = _likeliest(filled, expected) if filled else offered[0]
    return Choice(chosen, offered, [name for name in filled if name != chosen])


def _likeliest(tables: Mapping[str, Candidate], expected: Collection[str]) -> str:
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


def _named(names: list[str], wanted: str) -> str:
    """The table that the option `sheet` means, by its name or its number."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        detail = f"There is no sheet {quoted(wanted)}. {suggestion(wanted, names)}"
        raise unreadable("invalid_option", detail)
    return known[wanted.casefold()]
