"""How a cell that its source had typed stays typed while it waits in the database as text.

Every cell is stripped when it is read, so a space at the end is free to mark a number or a date
that is spelt our way, and that no decimal mark or order of dates may change.
"""

from datetime import date

from plainfit.tabular.grid import TypedCell
from plainfit.tabular.values.dates import read_date
from plainfit.tabular.values.numbers import read_number, shifted

MARK = " "


def marked(cell: str) -> str:
    """Plain whole numbers, booleans and times can be read only one way, and need no mark."""
    if not isinstance(cell, TypedCell):
        return cell
    if cell.unit:
        return cell.removesuffix(cell.unit) + cell.unit + MARK
    if isinstance(cell.value, date) or (isinstance(cell.value, int | float) and "." in cell):
        return cell + MARK
    return cell


def as_cell(text: str) -> str:
    """The cell that a marked text stands for. A typed percentage's value is a fraction."""
    text = unmarked(text)
    if number := read_number(text):
        value = number.given(".")
        return TypedCell(text, shifted(value, -2) if number.unit == "%" else value, number.unit)
    moment = read_date(text, "")
    return TypedCell(text, moment) if moment else text


def is_marked(text: str) -> bool:
    return text.endswith(MARK)


def unmarked(text: str) -> str:
    return text.removesuffix(MARK)
