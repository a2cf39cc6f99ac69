"""Measuring whether a shuffled split gives a better score than a stricter one.

A small forest is tested on the same rows under both splits, and trained on as many rows under
both, so that only what the shuffled rows give away makes the difference.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, k_fold
from plainfit_models.core.table import Array, Table

FEWEST_ROWS = 30
_TREES, _COLUMNS_TRIED = 12, 4
_MOST_ROWS, _MOST_COLUMNS, _FEWEST_GROUPS = 2500, 30, 40
_FOLDS = 3
_LEAST_GAIN = 0.05
_LIKELY, _CERTAIN = 2.5, 5
"""Gains, in standard errors."""


def leaks_within_groups(table: Table, groups: Array, run: Run) -> bool:
    """Whether rows are predicted better when others of their group are trained on."""
    return _is_real(partial(_gain_within_groups, replace(table, groups=groups)), run)


def leaks_through_time(table: Table, moments: Array, run: Run) -> bool:
    """Whether the later rows are predicted better from rows of any time than from earlier ones.

    The table's groups stay whole under both splits, so a leak within them does not count.
    """
    return _is_real(partial(_gain_through_time, replace(table, order=moments)), run)


def _is_real(gain: Callable[[Run], float], run: Run) -> bool:
    """A standard error leaves out the luck of the fits, so a doubtful gain has to come thrice."""
    for seed in range(3):
        found = gain(replace(run.child(parallel=True), cluster=None, seed=seed))
        if not _LIKELY < found < _CERTAIN:
            return found > _LIKELY
    return True


def _gain_within_groups(table: Table, run: Run) -> float:
    grouped = _sample(table, run.rng)
    shuffled = replace(grouped, groups=None)
    losses = [
        _losses(shuffled, list(k_fold(rows, _FOLDS, run.rng)), run) for rows in (shuffled, grouped)
    ]
    return _gain(*losses)


def _gain_through_time(table: Table, run: Run) -> float:
    rng = run.rng
    rows = _sample(table, rng)
    assert rows.order is not None
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    group_of_row = np.unique(groups, return_inverse=True)[1]
    half_of_row = rng.permutation(group_of_row.max() + 1)[group_of_row] % 2
    cuts = np.unique(np.quantile(rows.order, (0.5, 0.75), method="higher"))
    shuffled, forward = [], []
    for start, end in zip(cuts, (*cuts[1:], np.inf), strict=True):
        for half in (0, 1):
            tested = (start <= rows.order) & (rows.order < end) & (half_of_row == half)
            usable = ~np.isin(group_of_row, group_of_row[tested])
            earlier, test = np.flatnonzero(usable & (rows.order < start)), np.flatnonzero(tested)
            if len(earlier) > 1 and len(test):
                drawn = rng.choice(np.flatnonzero(usable), len(earlier), replace=False)
                forward.append(Split(earlier, test))
                shuffled.append(Split(np.sort(drawn), test))
    plain = replace(rows, groups=None, order=None)
    return _gain(_losses(plain, shuffled, run), _losses(plain, forward, run))


def _sample(table: Table, rng: np.random.Generator) -> Table:
    """Few enough rows and columns for a quick fit, and no texts. Small groups stay whole."""
    rows = rng.permutation(len(table))
    if table.groups is not None:
        _, group_of_row, sizes = np.unique(table.groups, return_inverse=True, return_counts=True)
        drawn = rng.permutation(len(sizes))
        count = max(int(sizes[drawn].cumsum().searchsorted(_MOST_ROWS)), _FEWEST_GROUPS)
        rows = rows[np.isin(group_of_row[rows], drawn[:count])]
    columns = [column for column in table.schema.features if column.type != "text"]
    columns.sort(key=lambda column: column.type != "date")
    narrow = table.select([column.name for column in columns[:_MOST_COLUMNS]])
    rows_drawn = narrow.take(np.sort(rows[:_MOST_ROWS]))
    if table.schema.exposure:
        rows_drawn = replace(rows_drawn, target=rows_drawn.y / rows_drawn.exposures)
    return replace(rows_drawn.without_exposure(), weights=None)


def _losses(table: Table, splits: list[Split], run: Run) -> Array:
    """The tested rows' absolute errors or Brier scores, in the order of the table."""
    if not splits or not table.schema.features:
        return np.zeros(0)
    share = min(_COLUMNS_TRIED / len(table.schema.features), 0.5)
    answers = RandomForest(trees=_TREES, column_share=share).held_out(table, splits, run)
    truth = table.y[np.sort(np.concatenate([split.test for split in splits]))]
    if answers.probabilities is None:
        return np.asarray(np.abs(answers.values - truth))
    squares = (answers.probabilities**2).sum(axis=1)
    return np.asarray(squares - 2 * answers.figures(truth) + 1)


def _gain(shuffled: Array, strict: Array) -> float:
    """How much lower the shuffled losses are, in standard errors. It is 0 if they hardly are."""
    if min(len(shuffled), len(strict)) < FEWEST_ROWS / 2:
        return 0.0
    gains = strict - shuffled
    if gains.mean() <= _LEAST_GAIN * strict.mean():
        return 0.0
    return float(gains.mean() / gains.std() * len(gains) ** 0.5) if gains.std() else np.inf
