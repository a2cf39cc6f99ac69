"""Scoring several learners on the same folds, and ranking them."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core import descriptions, params
from plainfit_models.core.errors import OutOfTime, Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, Splits
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics, scoring
from plainfit_models.meta.wrapping import mean_score, merit, usable

CANDIDATE_ERRORS = (Refusal, OutOfTime, MemoryError, np.linalg.LinAlgError)
"""Errors that rule one candidate out, while the search goes on."""


def tuning_grid(learner: Learner) -> dict[str, list[Any]]:
    """The values that a learner's own parameters declare worth searching."""
    declared = params.declared(type(learner)).items()
    return {
        name: params.to_json(each.metadata["tune"])
        for name, each in declared
        if each.metadata["tune"]
    }


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


@dataclass
class Trial:
    """A learner, the parameters or the `label` that set it apart, and its score on each fold.

    Of two that tie, the one tried first wins. One that `was_cut` short, or given only a sample,
    still has scores.
    """

    learner: Learner
    changes: dict[str, Any]
    label: str = ""
    scores: list[float | None] = field(default_factory=list)
    seconds: float = 0.0
    error: Exception | None = None
    was_cut: bool = False

    @property
    def name(self) -> str:
        changes = ", ".join(f"{key}={json.dumps(value)}" for key, value in self.changes.items())
        apart = self.label or changes
        return f"{self.learner.name} ({apart})" if apart else self.learner.name

    @property
    def score(self) -> float | None:
        return mean_score(self.scores)


class _FoldScore(NamedTuple):
    score: float | None
    error: Exception | None
    seconds: float


def _score_fold(
    metric: str, splits: Splits, table: Table, entry: tuple[Learner, int], run: Run
) -> _FoldScore:
    """Score a learner on one fold, or record the error that stopped it."""
    (learner, fold), started = entry, time.monotonic()
    table = usable(learner, table)
    try:
        learner.check(table.schema, len(table))
        score = _score(learner, metric, table, splits[fold], run)
    except CANDIDATE_ERRORS as error:
        return _FoldScore(None, error, time.monotonic() - started)
    return _FoldScore(score, None, time.monotonic() - started)


def _score(learner: Learner, metric: str, table: Table, split: Split, run: Run) -> float | None:
    test = table.take(split.test)
    if metrics.is_supervised(table.schema):
        return metrics.measure(
            metric, test, learner.held_out(table, [split], run.child(parallel=True))
        )
    model = learner.fit(table.take(split.train), run.child())
    return scoring.unsupervised(model, test, run.rng).get(metric)


@dataclass
class Leaderboard:
    """Trials that are scored on the same splits, by one metric."""

    table: Table
    splits: Splits
    metric: str
    trials: list[Trial] = field(default_factory=list)

    def score_all(self, run: Run) -> None:
        """Score every trial on every split. A clustering is scored on the rows that it fitted."""
        table, splits = self.table, self.splits
        if not metrics.is_supervised(table.schema) and self.metric != "log_likelihood":
            splits = [Split(np.arange(len(table)), np.arange(len(table)))]
        learners, folds = [trial.learner for trial in self.trials], range(len(splits))
        seconds = fmean(learner.seconds(table.schema, len(table)) for learner in learners)
        entries, score = list(product(learners, folds)), partial(_score_fold, self.metric, splits)
        found = iter(run.distribute(score, table, entries, "fit", seconds))
        for trial in self.trials:
            own = [next(found) for _ in folds]
            trial.error = next((each.error for each in own if each.error), None)
            trial.scores = [] if trial.error else [each.score for each in own]
            trial.seconds = sum(each.seconds for each in own)

    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda trial: -merit(self.metric, trial.score))

    def winner(self) -> Trial:
        """The best trial. If none has a score, raise the first one's error."""
        best = self.ranked()[0]
        if isinstance(best.error, OutOfTime):
            raise best.error
        if best.error:
            raise Refusal("no_candidate", f"No candidate could learn these rows: {best.error}")
        return best

    def _margin(self, scores: Array) -> float | None:
        """Half the 95% interval of a mean over overlapping folds (Nadeau and Bengio, 2003)."""
        from scipy.special import stdtrit

        scores = scores[~np.isnan(scores)]
        if len(scores) < 2:
            return None
        variance = scores.var(ddof=1) * (1 / len(scores) + 1 / max(len(self.splits) - 1, 1))
        return float(stdtrit(len(scores) - 1, 0.975) * variance**0.5)

    def describe(self, title: str) -> descriptions.Leaderboard:
        ranked, entries = self.ranked(), []
        for trial in ranked[: descriptions.LONGEST]:
            entry = descriptions.Entry(
                name=trial.name,
                algorithm=trial.learner.name,
                params=trial.learner.spec()["params"],
                state="finished",
                score=trial.score,
                interval=None,
                seconds=trial.seconds,
                significant=None,
            )
            scores = np.array(trial.scores, dtype=float)
            if isinstance(trial.error, OutOfTime):
                entry["state"] = "out_of_time"
            elif trial.error:
                entry["state"], entry["note"] = "failed", str(trial.error)
            elif trial.score is not None and (margin := self._margin(scores)) is not None:
                entry["interval"] = [trial.score - margin, trial.score + margin]
                gaps = np.array(ranked[0].scores, dtype=float) - scores
                if trial is not ranked[0] and (margin := self._margin(gaps)) is not None:
                    entry["significant"] = bool(abs(np.nanmean(gaps)) > margin)
            if trial.was_cut:
                entry["note"] = "The time limit cut its training short."
            entries.append(entry)
        title = descriptions.cut(title, len(ranked))
        return {"kind": "leaderboard", "title": title, "metric": self.metric, "entries": entries}
