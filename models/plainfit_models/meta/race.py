"""Trying `auto`'s candidates against the clock, and leaving time to refit those that win."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.errors import OutOfTime
from plainfit_models.core.learner import Learner, Refit
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Splits, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.cautions import about_time_order
from plainfit_models.evaluation.report import fold_scores
from plainfit_models.evaluation.series import find_series
from plainfit_models.meta.blending import Blend, Blender
from plainfit_models.meta.contest import TROUBLES, Contest, Trial
from plainfit_models.meta.ensemble import Ensemble, blended_figures
from plainfit_models.meta.portfolio import Candidate, first_candidate, further_candidates
from plainfit_models.meta.wrapping import proper_metric

# No candidate may take more than this of all the time that there is, so that others get a turn.
_LARGEST_SHARE = 0.3
# The race ends once so many candidates in a row have failed to join the blend.
_PATIENCE = 6


class _Terms(NamedTuple):
    """What the candidates of one heat are held to. Each has about `allowed` seconds."""

    splits: Splits
    metric: str
    allowed: float
    must_answer: bool


def _try(terms: _Terms, table: Table, candidate: Candidate, run: Run) -> tuple[Trial, Array | None]:
    """The trial, and its held-out answers. Unless it must answer, the run's deadline ends it."""
    learner, started = candidate.learner, time.monotonic()
    trial = Trial(learner, {}, candidate.name)
    end = started + terms.allowed if terms.must_answer or run.deadline is None else run.deadline
    stop_by = end - 0.1 * terms.allowed
    try:
        run.progress(0, "starting")
        trial.learner, answers = learner.validated(table, terms.splits, stop_by, run)
    except TROUBLES as trouble:
        return replace(trial, trouble=trouble, seconds=time.monotonic() - started), None
    trial.scores = fold_scores(terms.metric, table, terms.splits, answers)
    trial.seconds = time.monotonic() - started
    trial.was_cut = trial.learner != learner and time.monotonic() > stop_by
    return trial, blended_figures(answers, table.schema)


@dataclass
class Race:
    """The trials so far.

    `figures` are the held-out answers of those that `finished`, and `refit_seconds` what each would
    take one core to refit. `readable` and `in_blend` are indices among them.
    """

    table: Table
    splits: Splits
    metric: str
    refit: Refit
    trials: list[Trial] = field(default_factory=list)
    finished: list[Trial] = field(default_factory=list)
    figures: list[Array] = field(default_factory=list)
    refit_seconds: list[float] = field(default_factory=list)
    readable: list[int] = field(default_factory=list)
    in_blend: list[int] = field(default_factory=list)

    @property
    def _non_negative(self) -> bool:
        return not self.table.schema.classes and bool(self.refit.lowest_target >= 0)

    @cached_property
    def _is_series(self) -> bool:
        return self.table.order is not None and find_series(self.table) is not None

    @property
    def blender(self) -> Blender:
        tested = self.table.take(tested_rows(self.splits))
        return Blender(
            tested, np.array(self.figures), self.metric, self._non_negative, self._is_series
        )

    def select(self, blender: Blender) -> Blend:
        return blender.select(self.readable, calibrates=True)

    def hold(self, limit: float, run: Run) -> None:
        """Candidates run in heats. How many run side by side changes nothing but the time."""
        end = time.monotonic() + limit
        self._hold_heat([first_candidate(self.table, self.metric)], 0, limit, end, run)
        self._check_time_order(limit, run)
        waiting = list(
            further_candidates(self.table, self.metric, self._unexplained(), self._non_negative)
        )
        while waiting and not self._is_settled:
            seconds = len(self.splits) * sum(map(self._seconds, waiting))
            threads = run.cluster_threads(seconds) if self.finished else 0
            abreast = threads or max(run.cores // len(self.splits), 1)
            self._hold_heat(waiting[:abreast], threads, limit, end, run)
            del waiting[:abreast]
        self._contest().winner()
        self._warn_if_cut(run)

    @property
    def _is_settled(self) -> bool:
        return len(self.finished) - max(self.in_blend, default=0) > _PATIENCE

    def _hold_heat(
        self, heat: list[Candidate], threads: int, limit: float, end: float, run: Run
    ) -> None:
        """Each candidate has one of the cluster's `threads`. With none, they share the cores here.

        Until some candidate has finished, none is stopped before it can answer.
        """
        started, own = time.monotonic(), replace(run.child(parallel=True), cluster=None)
        run.progress(min(1 - (end - started) / limit, 1), f"trying {heat[0].learner.name}")
        ratio = self._refit_ratio(1 if threads else run.cores)
        spare = self._seconds_to_spare(end - started, ratio, threads or run.cores)
        allowed = min(spare, _LARGEST_SHARE * limit * (threads or 1))
        starters = heat
        if self.finished:
            own.deadline = min(started + allowed, run.deadline or np.inf)
            starters = [each for each in heat if self._seconds(each) / ratio <= 3 * allowed]
        attempt = partial(_try, _Terms(self.splits, self.metric, allowed, not self.finished))
        if run.cluster and threads and starters:
            results = list(run.cluster.map(attempt, self.table, starters, own))
        else:
            with ThreadPoolExecutor(len(heat)) as pool:
                results = list(
                    pool.map(lambda c: attempt(self.table, c, own.child(parallel=True)), starters)
                )
        for candidate in heat:
            untried = Trial(candidate.learner, {}, candidate.name, trouble=OutOfTime()), None
            trial, figures = results.pop(0) if candidate in starters else untried
            if not self._is_settled:
                self._record(candidate, trial, figures, ratio, run)

    def _seconds(self, candidate: Candidate) -> float:
        return candidate.learner.seconds(self.table.schema, self.refit.rows)

    def _unexplained(self) -> float:
        if not self.finished:
            return 1.0
        blender = replace(self.blender, metric=proper_metric(self.table.schema))
        usual = np.average(blender.figures[0], axis=0, weights=blender.table.weights)
        constant = replace(blender, figures=np.broadcast_to(usual, blender.figures.shape))
        alone = Blend(np.ones(1))
        return min(blender.mean_loss(alone) / (constant.mean_loss(alone) or 1), 1)

    def _warn_if_cut(self, run: Run) -> None:
        late = sum(trial.was_cut or isinstance(trial.trouble, OutOfTime) for trial in self.trials)
        if late:
            detail = (
                f"The time limit left {late} of {len(self.trials)} candidates untried or "
                'unfinished, so the same seed may give another model. "chosen" trains this one '
                "again, and a higher time_limit may find a better one."
            )
            run.warn({"code": "time_limit_reached", "detail": detail, "count": late})

    def _refit_ratio(self, cores: int) -> float:
        """The seconds that a refit takes one core, for each second of a trial on these `cores`."""
        rows_in_trial = sum(len(split.train) for split in self.splits)
        return min(cores, max(len(self.splits), 2)) * self.refit.rows / rows_in_trial

    def _seconds_to_spare(self, left: float, ratio: float, cores: int) -> float:
        """The longest trial after which it and the blend's members can all still be refitted."""
        refits = [self.refit_seconds[member] for member in self.in_blend]
        with_refits_shared = (left - sum(refits) / cores) / (1 + ratio / cores)
        with_its_own_refit = left / (1 + ratio)
        with_the_longest_refit = left - max(refits, default=0)
        return min(with_refits_shared, with_its_own_refit, with_the_longest_refit)

    def _record(
        self, candidate: Candidate, trial: Trial, figures: Array | None, ratio: float, run: Run
    ) -> None:
        self.trials.append(trial)
        run.trace(candidate=trial.name, score=trial.score, fold_scores=trial.scores)
        if figures is not None:
            self.readable += [len(self.finished)] if candidate.readable else []
            self.finished.append(trial)
            self.figures.append(figures)
            self.refit_seconds.append(ratio * trial.seconds)
            self.in_blend = np.flatnonzero(self.blender.select().weights).tolist()

    def _check_time_order(self, limit: float, run: Run) -> None:
        """By the first candidate, if a fit of it takes little of the limit."""
        if not self.finished or self.table.order is not None:
            return
        first, blender = self.finished[0], self.blender
        if self.refit_seconds[0] < limit / 6:
            shuffled = Blend(np.ones(1)).combine(blender.figures[:1])
            tested = tested_rows(self.splits)
            for warning in about_time_order(first.learner, self.table, tested, shuffled, run):
                run.warn(warning)

    def _contest(self) -> Contest:
        return Contest(self.table, self.splits, self.metric, list(self.trials))

    def leaderboard(self, recipe: Learner, blend: Blend) -> descriptions.Leaderboard:
        contest = self._contest()
        if isinstance(recipe, Ensemble):
            scores = fold_scores(self.metric, self.table, self.splits, blend.combine(self.figures))
            contest.trials.append(Trial(recipe, {}, scores=scores))
        return contest.leaderboard("Leaderboard")
