"""Finding a number, such as -200 or 9999, that several columns use for "no reading"."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from plainfit.tabular.inference.columns import Decision
from plainfit.tabular.values import markers
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.table import Array

_NINES = re.compile(r"9{2,}(\.9+)?")
_LEAST_ROWS, _LEAST_OTHER_VALUES = 3, 3


def far_markers(
    extremes: Mapping[int, list[float]], figures: Callable[[int], tuple[Array, Array]]
) -> dict[int, dict[float, int]]:
    """The markers of each column and their rows, given its least and greatest number.

    A marker is negative or all nines. It recurs, further from the other values than they are
    wide, in at least two columns and in half of those in which it recurs. It then also counts
    in columns where it is less far. `figures` gives a column's sorted values and their counts.
    """
    holders = defaultdict[float, list[int]](list)
    for index, ends in extremes.items():
        for value in filter(_is_conventional, set(ends)):
            holders[value].append(index)
    found = defaultdict[int, dict[float, int]](dict)
    for value, indices in holders.items():
        if len(indices) < 2:
            continue
        measured = {index: _distance(value, *figures(index)) for index in indices}
        recurring = [distance for distance, rows in measured.values() if rows >= _LEAST_ROWS]
        if sum(distance > 1 for distance in recurring) >= max(2, len(recurring) / 2):
            for index, (distance, rows) in measured.items():
                if distance > 0.25:
                    found[index][value] = rows
    return found


def take_as_missing(decision: Decision, numbers: dict[float, int]) -> DataWarning:
    """Add markers to a column's recipe and to its conversion."""
    reading, texts = decision.column.reading, [f"{number:.15g}" for number in numbers]
    own = [text.replace(".", reading["decimal"]) for text in texts]
    reading["also_missing"] = own + reading.get("also_missing", [])
    decision.conversion.missing_numbers.update(numbers)
    return markers.warning(decision.column.name, texts, sum(numbers.values()))


def _is_conventional(value: float) -> bool:
    are_nines = bool(_NINES.fullmatch(repr(abs(value)).removesuffix(".0")))
    return are_nines or (value <= -9 and value.is_integer())


def _distance(value: float, values: Array, counts: Array) -> tuple[float, int]:
    """How far it is from the other values, as a multiple of their range, and how many rows have it.

    The only negative value of a column is at least fairly far.
    """
    others, rows = values[values != value], int(counts[values == value].sum())
    if len(others) < _LEAST_OTHER_VALUES:
        return 0, rows
    distance = float(np.abs(others - value).min() / np.ptp(others))
    return max(distance, 0.5 if value < 0 <= others.min() else 0), rows
