"""Choosing and tuning an algorithm within a time limit."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import numpy as np

from plainfit_models.core import splits
from plainfit_models.core.errors import OutOfTime
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation.metrics import OF_PROBABILITIES, Metric
from plainfit_models.meta.contest import Contest, Trial, tuning_grid
from plainfit_models.meta.wrapping import (
    Chosen,
    check_rows,
    chosen,
    chosen_metric,
    inner_splits,
    merit,
    usable,
)

_LEADERS, _VARIANTS, _MOST_ROWS = 5, 6, 100_000


@dataclass(frozen=True)
class Auto(Learner):
    """Race the algorithms that suit the data, tune the leaders, and keep the best.

    All are scored on the same folds, the cheap ones first. The gap to the leader is tested by the
    corrected resampled t-test.
    """

    name = "auto"
    tasks = ("classification", "regression")

    time_limit: float = param(60, above=0, maximum=86_400, help="Seconds for the whole job.")
    metric: Metric | None = param(None, help="What to judge by. By default accuracy, or rmse.")
    candidates: Sequence[Learner] = field(default=(), repr=False, kw_only=True)

    def with_catalog(self, learners: Sequence[Learner]) -> Self:
        return replace(self, candidates=learners)

    def has_time_limit(self) -> bool:
        return True

    def with_time_share(self, share: float) -> Self:
        return replace(self, time_limit=self.time_limit * share)

    def holdout_fraction(self) -> float:
        return 0.2

    def seconds(self, schema: Schema, rows: int) -> float:
        return self.time_limit

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        chosen_metric(self.metric, schema, probabilities=True)
        check_rows(rows)

    def fit(self, table: Table, run: Run) -> Chosen:
        started, metric = time.monotonic(), chosen_metric(self.metric, table.schema, True)
        sample = splits.sample(table, _MOST_ROWS, np.random.default_rng(run.seed))
        count = 10 if len(sample) <= 1000 else 5 if len(sample) <= 10_000 else 3
        contest = Contest(sample, inner_splits(sample, count, run), metric)
        # What a last fit on every row costs, as a share of a trial, whose folds share the cores.
        refit = 2.5 * len(table) / len(sample) / (count - 1)
        for trial in self._trials(contest):
            spent = time.monotonic() - started
            run.progress(min(0.9 * spent / self.time_limit, 0.9), f"trying {trial.name}")
            finished = [each for each in contest.ranked() if not each.trouble]
            left = self.time_limit - spent
            reserved = refit * finished[0].seconds if finished else 0
            allowed = min(left / (1 + refit), left - reserved, self.time_limit / 3)
            if finished and trial.learner.seconds(sample.schema, len(sample)) * count / 4 > allowed:
                trial.trouble = OutOfTime()
            else:
                ends = [time.monotonic() + allowed] if finished else []
                deadline = min([*ends, *filter(None, [run.deadline])], default=None)
                contest.hold(trial, Run(run.seed, deadline=deadline, map=run.map))
            contest.trials.append(trial)
            run.trace(candidate=trial.name, score=trial.score, fold_scores=trial.scores)
        if late := sum(isinstance(trial.trouble, OutOfTime) for trial in contest.trials):
            detail = (
                f"The time limit left {late} of {len(contest.trials)} candidates untried or "
                "unfinished, so the same seed may give another model. Raise time_limit."
            )
            run.warn({"code": "time_limit_reached", "detail": detail, "count": late})
        best, board = contest.winner().learner, contest.leaderboard("Leaderboard")
        return chosen(best, usable(best, table), {"leaderboard": board}, run.part(0.9, 1))

    def _trials(self, contest: Contest) -> Iterator[Trial]:
        """The cheap algorithms and their leaders' variants, then the same for the dear ones."""
        table = contest.table
        suitable = [
            learner
            for learner in self.candidates
            if learner.can_do(table.schema.task)
            and usable(learner, table).columns
            and (learner.gives_probabilities() or contest.metric not in OF_PROBABILITIES)
        ]

        def seconds(learner: Learner) -> float:
            return learner.seconds(table.schema, len(table))

        cheapest_first = sorted(suitable, key=seconds)
        for _, group in groupby(cheapest_first, lambda each: seconds(each) > self.time_limit / 50):
            heat = list(group)
            yield from (Trial(learner, {}) for learner in heat)
            leaders = [each for each in contest.ranked() if not (each.trouble or each.changes)]
            yield from _variants(
                [t for t in leaders[:_LEADERS] if t.learner in heat], contest.metric
            )


def _variants(leaders: list[Trial], metric: str) -> Iterator[Trial]:
    """Each leader gets twice the time of the next best."""
    lines = [[trial] for trial in leaders]
    while lines:
        lines.sort(key=lambda trials: -max(merit(metric, trial.score) for trial in trials))
        spent = [2**rank * sum(t.seconds for t in trials) for rank, trials in enumerate(lines)]
        line = lines[spent.index(min(spent))]
        if len(line) <= _VARIANTS and (variant := _next_variant(line, metric)):
            line.append(variant)
            yield variant
        else:
            lines.remove(line)


def _next_variant(line: list[Trial], metric: str) -> Trial | None:
    """The best of an algorithm so far, with one parameter at a value not yet tried."""
    best, usual = max(line, key=lambda trial: merit(metric, trial.score)), line[0].learner
    for name, values in reversed(tuning_grid(usual).items()):
        for value in values:
            if all(trial.learner.spec()["params"][name] != value for trial in line):
                learner = best.learner.with_params({name: value})
                own, defaults = learner.spec()["params"], usual.spec()["params"]
                changes = {key: each for key, each in own.items() if each != defaults[key]}
                return Trial(learner, changes, (1, len(line), usual.name))
    return None
