"""A binary tree's tests, in the user's columns and units."""

import calendar

import numpy as np

from plainfit_models.core.schema import to_text
from plainfit_models.trees.inputs import Input

_NAMED_PARTS = {"weekday": list(calendar.day_name), "month": list(calendar.month_name)}


def branches(input: Input, threshold: float, mask: int) -> tuple[str, str]:
    """The conditions of a split's left and right branches, as text."""
    if input.levels is not None:
        names = [*map(to_text, input.column.levels), "(missing)"]
        left, right = (
            ", ".join(name for code, name in enumerate(names) if mask >> code & 1 == side)
            for side in (0, 1)
        )
        return f"{input.name} in {{{left}}}", f"{input.name} in {{{right}}}"
    if np.isinf(threshold):
        return f"{input.name} is known", f"{input.name} is missing"
    if input.part in _NAMED_PARTS:
        shown = _NAMED_PARTS[input.part][int(threshold)]
    elif input.part or input.column.type == "numeric":
        shown = f"{threshold:.10g}"
    else:
        shown = str(input.column.show(threshold))
    gaps = ("", " or missing") if mask else (" or missing", "")
    return f"{input.name} <= {shown}{gaps[0]}", f"{input.name} > {shown}{gaps[1]}"
