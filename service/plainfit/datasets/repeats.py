"""Telling rows that are appended a second time from rows that are alike by chance.

A row that is in a dataset twice can be both trained on and tested on, which flatters a score.
"""

from collections.abc import Sequence

import numpy as np

from plainfit.errors import Problem
from plainfit_models.core.table import Array
from plainfit_models.evaluation.overlap import matches_by_chance

_LEAST_SHARE = 0.1
_DEVIATIONS = 5
_FEW_KINDS = 4


def refuse_repeats(hashes: Array, parts: Sequence[int]) -> None:
    """`hashes` has one for each row. `parts` are the files' row counts, and the last is new."""
    *earlier, new = np.split(hashes, np.cumsum(parts)[:-1])
    if any(_are_the_same(part, new) for part in earlier):
        found = "these rows"
    elif repeated := _beyond_chance(hashes[: -len(new)], new):
        found = f"{repeated:,} of these {len(new):,} rows"
    else:
        return
    detail = (
        f"The dataset already has {found}. Send only the new ones or, if they truly occurred "
        'again, set "repeated" to "keep".'
    )
    raise Problem(409, "already_appended", detail)


def _are_the_same(old: Array, new: Array) -> bool:
    """In any order, unless there are so few kinds of row that chance could explain it."""
    if len(old) != len(new) or not np.array_equal(np.sort(old), np.sort(new)):
        return False
    return np.array_equal(old, new) or len(np.unique(new)) > _FEW_KINDS


def _beyond_chance(old: Array, new: Array) -> int:
    """How many new rows equal an old one, if that is far more than chance explains, or else 0."""
    expected, deviation = matches_by_chance(old, len(new))
    repeated = int(np.isin(new, old).sum())
    excess = repeated - expected
    is_many = excess >= max(_LEAST_SHARE * min(len(new), len(old)), 3)
    return repeated if is_many and excess > _DEVIATIONS * deviation else 0
