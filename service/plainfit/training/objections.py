"""Whether a comparison allows its second version to replace its first.

A tie allows it, so rows that could not have shown the second to be worse must not count as a tie.
"""

from typing import NamedTuple

import numpy as np

from plainfit.records import Comparison, Objection
from plainfit_models.core.table import Table

_FEWEST_EXAMPLES, _FEWEST_OF_OTHER_CLASSES = 30, 5
_LEAST_READ_OF_ALL, _LEAST_READ_OF_FIRST = 0.5, 0.95


class Evidence(NamedTuple):
    """The rows that were `scored`, if any has a target, and counts of all the rows."""

    scored: Table | None
    offered: int
    read_by_first: int
    read_by_second: int
    trained_on_by_second: int


def objection(result: Comparison, evidence: Evidence) -> Objection | None:
    """The first reason not to replace, or None."""
    first, second = (each["model"] for each in result["models"])
    scored, offered, read_by_first, read, trained_on = evidence
    if first == second:
        return None
    if scored is None:
        return Objection(code="no_target", detail="The rows have no target to judge by.")
    if result["better"] == first:
        return Objection(code="worse", detail=f"{second} is worse than {first}.")
    if read < _LEAST_READ_OF_FIRST * read_by_first:
        detail = f"{second} can read {read:,} of the rows, and {first} can read {read_by_first:,}."
        return Objection(code="unreadable_rows", detail=detail)
    if (least := min(read, read_by_first)) < _LEAST_READ_OF_ALL * offered:
        detail = f"Only {least:,} of the {offered:,} rows can be read by both versions."
        return Objection(code="unreadable_rows", detail=detail)
    if trained_on:
        detail = f"{second} was trained on {trained_on:,} of the rows, which cannot judge it."
        return Objection(code="trained_on", detail=detail)
    return _about_few_rows(scored)


def _about_few_rows(scored: Table) -> Objection | None:
    if (count := len(np.unique(scored.examples()))) < _FEWEST_EXAMPLES:
        what = "sequences" if scored.schema.traits.reads_sequences else "rows"
        detail = f"It takes {_FEWEST_EXAMPLES} {what} with a target to judge by, not {count}."
        return Objection(code="too_few_rows", detail=detail)
    if scored.schema.classes:
        others = len(scored) - int(np.bincount(scored.y).max())
        if others < _FEWEST_OF_OTHER_CLASSES:
            detail = (
                f"It takes {_FEWEST_OF_OTHER_CLASSES} rows outside the commonest class to judge "
                f"by, not {others}."
            )
            return Objection(code="too_few_rows", detail=detail)
    return None
