"""Measuring whether a shuffled split gives a better score than a stricter one.

A small forest is tested on the same rows under both splits, and trained on as many rows under
both, so that only what the shuffled rows give away makes the difference.
"""

from dataclasses import replace

import numpy as np

from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, k_fold
from plainfit_models.core.table import Array, Table

FEWEST_ROWS = 30
_PROBE = RandomForest(trees=20)
_MOST_ROWS, _MOST_COLUMNS, _FEWEST_GROUPS = 3000, 30, 40
_FOLDS = 3
_LEAST_GAIN, _STANDARD_ERRORS = 0.05, 3


def leaks_within_groups(table: Table, groups: Array, run: Run) -> bool:
    """Whether rows are predicted better when others of their group are trained on."""
    rng = np.random.default_rng(0)
    grouped = _sample(replace(table, groups=groups), rng)
    shuffled = replace(grouped, groups=None)
    losses = [
        _losses(shuffled, list(k_fold(rows, _FOLDS, rng)), run) for rows in (shuffled, grouped)
    ]
    return _is_better(*losses)


def leaks_through_time(table: Table, moments: Array, run: Run) -> bool:
    """Whether the later rows are predicted better from rows of any time than from earlier ones.

    The table's groups stay whole under both splits, so a leak within them does not count.
    """
    rng = np.random.default_rng(0)
    rows = _sample(replace(table, order=moments), rng)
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
    return _is_better(_losses(plain, shuffled, run), _losses(plain, forward, run))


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
    answers = _PROBE.held_out(
        table, splits, replace(run.child(parallel=True), cluster=None, seed=0)
    )
    truth = table.y[np.sort(np.concatenate([split.test for split in splits]))]
    if answers.probabilities is None:
        return np.asarray(np.abs(answers.values - truth))
    squares = (answers.probabilities**2).sum(axis=1)
    return np.asarray(squares - 2 * answers.figures(truth) + 1)


def _is_better(shuffled: Array, strict: Array) -> bool:
    """Whether the shuffled losses are lower by enough to matter, and by more than noise."""
    if min(len(shuffled), len(strict)) < FEWEST_ROWS / 2:
        return False
    gains = strict - shuffled
    noise = _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > max(_LEAST_GAIN * strict.mean(), noise))
