"""Reads the steps of a sequence from the text that was typed on a model's page."""

import re
from collections.abc import Sequence

from plainfit.errors import unusable
from plainfit_models.core.schema import Column, to_text

_MOST_STEPS = 1000


def read_steps(text: str, columns: Sequence[Column]) -> list[list[str]]:
    """Each step's values. A step is a line, but a single column's steps may share one."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(columns) > 1:
        steps = [_split(line, ",\t", columns) for line in lines]
    elif len(lines) == 1:
        steps = [[value] for value in _split(lines[0], ",\t ", columns) if value]
    else:
        steps = [[line] for line in lines]
    if not 0 < len(steps) <= _MOST_STEPS or any(len(step) != len(columns) for step in steps):
        names = ", ".join(column.name for column in columns)
        detail = f"Type 1 to {_MOST_STEPS:,} steps, each with a value of {names}."
        raise unusable("invalid_request", detail, "steps")
    return steps


def _split(line: str, separators: str, columns: Sequence[Column]) -> list[str]:
    """Split at the separators, except inside a value that the model knows."""
    known = (to_text(level) for column in columns for level in column.levels)
    compound = sorted((v for v in known if set(v) & set(separators)), key=len, reverse=True)
    value = "|".join([*map(re.escape, compound), f"[^{separators}]*"])
    found = re.findall(f"({value})[{separators}] *", line + separators[0], re.IGNORECASE)
    return [each.strip() for each in found]
