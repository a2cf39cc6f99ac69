"""How a cell that its source had typed stays typed while it waits in the database as text.

Every cell is stripped when it is read, so a space at the end is free to mark a number or a date
that is spelt our way, and that no decimal mark or order of dates may change.
"""

from datetime import date

from plainfit.tabular.grid import TypedCell

MARK = " "


def marked(cell: str) -> str:
    """Whole numbers, booleans and times can be read only one way, and need no mark."""
    if isinstance(cell, TypedCell) and (
        isinstance(cell.value, date) or (isinstance(cell.value, float) and "." in cell)
    ):
        return cell + MARK
    return cell


def is_marked(text: str) -> bool:
    return text.endswith(MARK)


def unmarked(text: str) -> str:
    return text.removesuffix(MARK)
