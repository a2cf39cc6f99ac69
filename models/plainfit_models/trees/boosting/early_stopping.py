"""Finding how many rounds of boosting are best, by the loss on held-out rows."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, Splits
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.boosting.model import predictions_of

if TYPE_CHECKING:
    from plainfit_models.trees.boosting.booster import Booster

# A gain smaller than this share of the loss is no reason to go on.
_TOLERANCE = 2e-4


class Stopped(NamedTuple):
    """The best number of rounds, the held-out answers after them, and the loss along the way."""

    rounds: int
    answers: Predictions
    losses: dict[int, float]


class _Fold:
    def __init__(self, booster: "Booster", held_out: Table) -> None:
        self.booster, self.classes = booster, len(held_out.schema.classes)
        # A class that training lacked can have no score, whatever the number of rounds.
        self.judged, self.y = np.ones(len(held_out), dtype=bool), held_out.y
        if self.classes:
            matches = held_out.y[:, None] == booster.present
            self.judged, self.y = matches.any(axis=1), matches.argmax(axis=1)
        self.weights = held_out.row_weights * self.judged

    def answers(self, scores: Array) -> Predictions:
        return predictions_of(scores.T, self.booster.loss.link, self.booster.present, self.classes)


def _advance(rounds: int, fold: _Fold, run: Run) -> float:
    """Boost, and return the total loss of the held-out rows."""
    for _ in range(rounds):
        fold.booster.boost(run)
    return float(fold.weights @ fold.booster.loss.of_rows(fold.booster.held_out_scores, fold.y))


def stop_early(
    start: Callable[[Table, Table, Run], "Booster"],
    table: Table,
    splits: Splits,
    most_rounds: int,
    run: Run,
    stop_by: float = np.inf,
) -> Stopped:
    """Boost on every split in step, until their loss has long stopped falling or `stop_by` comes.

    One number of rounds serves all the splits, so it is fitted little to any one's rows.
    """

    def begin(split: Split, aside: Run) -> _Fold:
        held_out = table.take(split.test)
        return _Fold(start(table.take(split.train), held_out, aside), held_out)

    folds = run.part(0, 0).each(begin, splits, "fold")
    weight = sum(float(fold.weights.sum()) for fold in folds) or 1
    patience = max(2 / folds[0].booster.learning_rate, 10)
    losses, done, best, last_gain, best_scores = dict[int, float](), 0, 0, 0, list[Array]()
    while done < most_rounds and done - last_gain < patience + last_gain / 10:
        if done and time.monotonic() > stop_by:
            break
        run.progress(done / min(done + 500, most_rounds), f"trying round {done + 1}")
        stride = min(done // 10 + 1, 10, most_rounds - done)
        totals = run.child(parallel=True).each(partial(_advance, stride), folds, "fold")
        done += stride
        losses[done] = sum(totals) / weight
        if not best or losses[done] < losses[best]:
            best, best_scores = done, [fold.booster.held_out_scores.copy() for fold in folds]
        if not last_gain or losses[done] < losses[last_gain] * (1 - _TOLERANCE):
            last_gain = done
    answers = [fold.answers(scores) for fold, scores in zip(folds, best_scores, strict=True)]
    return Stopped(best, Predictions.gather(answers, [split.test for split in splits]), losses)
