"""Finding how many rounds of boosting are best, by the loss on held-out rows."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plainfit_models.core.cross_fitting import CrossFittedChoice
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
    """The best number of rounds, and the loss along the way.

    Each held-out row's answer is from the round that was best for other held-out rows.
    """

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
        return predictions_of(scores, self.booster.loss.link, self.booster.present, self.classes)


def _advance(rounds: int, fold: _Fold, run: Run) -> Array:
    """Boost, and return each held-out row's weighted loss."""
    with fold.booster.grower.helped_by(run):
        for _ in range(rounds):
            run.progress(0, "boosting")
            fold.booster.boost()
    losses = fold.booster.loss.of_rows(fold.booster.held_out_scores, fold.y)
    return np.asarray(fold.weights * losses)


def stop_early(
    start: Callable[[Table, Table, Run], "Booster"],
    table: Table,
    splits: Splits,
    most_rounds: int,
    run: Run,
    stop_by: float = np.inf,
) -> Stopped:
    """Boost on every split in step, until their loss has long stopped falling, or `stop_by`."""

    def begin(split: Split, child: Run) -> _Fold:
        held_out = table.take(split.test)
        return _Fold(start(table.take(split.train), held_out, child), held_out)

    folds = run.part(0, 0).each(begin, splits, "fold")
    weight = sum(float(fold.weights.sum()) for fold in folds) or 1
    patience = max(2 / folds[0].booster.learning_rate, 10)
    choice, losses = CrossFittedChoice[int](splits), dict[int, float]()
    done, last_gain, round_seconds = 0, 0, 0.0
    while done < most_rounds and done - last_gain < patience + last_gain / 10:
        stride, started = min(done // 10 + 1, 10, most_rounds - done), time.monotonic()
        if done and started + stride * round_seconds > stop_by:
            break
        run.progress(done / min(done + 500, most_rounds), f"trying round {done + 1}")
        row_losses = run.child(parallel=True).each(partial(_advance, stride), folds, "fold")
        done, round_seconds = done + stride, (time.monotonic() - started) / stride
        choice.offer(done, row_losses, [fold.booster.held_out_scores.T for fold in folds])
        losses[done] = sum(float(each.sum()) for each in row_losses) / weight
        if not last_gain or losses[done] < losses[last_gain] * (1 - _TOLERANCE):
            last_gain = done
    answers = [fold.answers(scores) for fold, scores in zip(folds, choice.scores, strict=True)]
    gathered = Predictions.gather(answers, [split.test for split in splits])
    return Stopped(choice.best, gathered, losses)
