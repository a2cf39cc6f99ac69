"""Scoring several learners on the same folds, and ranking them."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from plainfit_models.core import descriptions, params
from plainfit_models.core.errors import OutOfTime, Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics, scoring
from plainfit_models.evaluation.report import fold_scores
from plainfit_models.meta.wrapping import merit, usable

TROUBLES = (Refusal, OutOfTime, MemoryError, np.linalg.LinAlgError)
"""What loses a candidate its place, and does the search no other harm."""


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

    Of two that tie, the one tried first wins. One that `was_cut` by the clock still has scores.
    """

    learner: Learner
    changes: dict[str, Any]
    label: str = ""
    scores: list[float | None] = field(default_factory=list)
    seconds: float = 0.0
    trouble: Exception | None = None
    was_cut: bool = False

    @property
    def name(self) -> str:
        changes = ", ".join(f"{key}={json.dumps(value)}" for key, value in self.changes.items())
        apart = self.label or changes
        return f"{self.learner.name} ({apart})" if apart else self.learner.name

    @property
    def score(self) -> float | None:
        known = [score for score in self.scores if score is not None]
        return sum(known) / len(known) if known else None


@dataclass
class Contest:
    table: Table
    splits: Splits
    metric: str
    trials: list[Trial] = field(default_factory=list)

    def hold(self, trial: Trial, run: Run) -> None:
        """A learner that refuses the rows or runs out of time has lost, and no more."""
        started, table = time.monotonic(), usable(trial.learner, self.table)
        try:
            trial.learner.check(table.schema, len(table))
            trial.scores = self._scores(trial.learner, table, run)
        except TROUBLES as trouble:
            trial.trouble = trouble
        trial.seconds = time.monotonic() - started

    def _scores(self, learner: Learner, table: Table, run: Run) -> list[float | None]:
        if metrics.is_supervised(table.schema):
            answers = learner.held_out(table, self.splits, run)
            return fold_scores(self.metric, table, self.splits, answers)
        parts = [(table, table)]
        if self.metric == "log_likelihood":
            parts = [(table.take(a), table.take(b)) for a, b in self.splits]
        found = (scoring.unsupervised(learner.fit(a, run.aside()), b, run.rng) for a, b in parts)
        return [figures.get(self.metric) for figures in found]

    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda trial: -merit(self.metric, trial.score))

    def winner(self) -> Trial:
        best = self.ranked()[0]
        if isinstance(best.trouble, OutOfTime):
            raise best.trouble
        if best.trouble:
            raise Refusal("no_candidate", f"No candidate could learn these rows: {best.trouble}")
        return best

    def _doubt(self, scores: Array) -> float | None:
        """Half the 95% interval of a mean over overlapping folds (Nadeau and Bengio, 2003)."""
        from scipy.special import stdtrit

        scores = scores[~np.isnan(scores)]
        if len(scores) < 2:
            return None
        variance = scores.var(ddof=1) * (1 / len(scores) + 1 / max(len(self.splits) - 1, 1))
        return float(stdtrit(len(scores) - 1, 0.975) * variance**0.5)

    def leaderboard(self, title: str) -> descriptions.Leaderboard:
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
            if isinstance(trial.trouble, OutOfTime):
                entry["state"] = "out_of_time"
            elif trial.trouble:
                entry["state"], entry["note"] = "failed", str(trial.trouble)
            elif trial.score is not None and (doubt := self._doubt(scores)) is not None:
                entry["interval"] = [trial.score - doubt, trial.score + doubt]
                gaps = np.array(ranked[0].scores, dtype=float) - scores
                if trial is not ranked[0] and (doubt := self._doubt(gaps)) is not None:
                    entry["significant"] = bool(abs(np.nanmean(gaps)) > doubt)
            if trial.was_cut:
                entry["note"] = "The time limit stopped its training early."
            entries.append(entry)
        title = descriptions.cut(title, len(ranked))
        return {"kind": "leaderboard", "title": title, "metric": self.metric, "entries": entries}
