"""Trying `auto`'s candidates against the clock, and leaving time to refit those that win."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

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

# No candidate may take more of the limit than this, so that others get a turn.
_LARGEST_SHARE = 0.3
# The race ends once so many candidates in a row have failed to join the blend.
_PATIENCE = 6


@dataclass
class Race:
    """The trials so far.

    `figures` are the held-out answers of those that `finished`, and `readable` and `in_blend` are
    places among them.
    """

    table: Table
    splits: Splits
    metric: str
    refit: Refit
    trials: list[Trial] = field(default_factory=list)
    finished: list[Trial] = field(default_factory=list)
    figures: list[Array] = field(default_factory=list)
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
        """With more cores than splits, several candidates run side by side."""
        started, abreast = time.monotonic(), max(run.cores // len(self.splits), 1)

        def hold_heat(heat: list[Candidate]) -> None:
            spent = time.monotonic() - started
            run.progress(min(spent / limit, 1), f"trying {heat[0].learner.name}")
            allowed = min(self._seconds_to_spare(limit - spent, run), _LARGEST_SHARE * limit)
            with ThreadPoolExecutor(len(heat)) as threads:
                results = list(threads.map(partial(self._try, allowed=allowed, run=run), heat))
            for candidate, (trial, figures) in zip(heat, results, strict=True):
                self._record(candidate, trial, figures, run)

        hold_heat([first_candidate(self.table, self.metric)])
        self._check_time_order(limit, run)
        waiting = list(
            further_candidates(self.table, self.metric, self._unexplained(), self._non_negative)
        )
        while waiting and len(self.finished) - max(self.in_blend, default=0) <= _PATIENCE:
            hold_heat(waiting[:abreast])
            del waiting[:abreast]
        self._contest().winner()
        self._warn_if_cut(run)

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

    def _refit_ratio(self, run: Run) -> float:
        """The seconds that refitting a candidate takes one core, for each second of its trial."""
        rows_in_trial = sum(len(split.train) for split in self.splits)
        return min(run.cores, max(len(self.splits), 2)) * self.refit.rows / rows_in_trial

    def _seconds_to_spare(self, left: float, run: Run) -> float:
        """The longest trial after which it and the blend's members can all still be refitted."""
        ratio = self._refit_ratio(run)
        refits = [ratio * self.finished[member].seconds for member in self.in_blend]
        with_refits_shared = (left - sum(refits) / run.cores) / (1 + ratio / run.cores)
        with_its_own_refit = left / (1 + ratio)
        with_the_longest_refit = left - max(refits, default=0)
        return min(with_refits_shared, with_its_own_refit, with_the_longest_refit)

    def _try(self, candidate: Candidate, allowed: float, run: Run) -> tuple[Trial, Array | None]:
        """Until some candidate has finished, none is stopped before it can answer."""
        learner, schema, started = candidate.learner, self.table.schema, time.monotonic()
        trial, own = Trial(learner, {}, candidate.name), run.quiet()
        if self.finished:
            expected = learner.seconds(schema, self.refit.rows) / self._refit_ratio(run)
            if expected > 3 * allowed:
                return replace(trial, trouble=OutOfTime()), None
            own.deadline = min(started + allowed, run.deadline or np.inf)
        try:
            stop_by = started + 0.9 * allowed
            trial.learner, answers = learner.validated(self.table, self.splits, stop_by, own)
        except TROUBLES as trouble:
            return replace(trial, trouble=trouble, seconds=time.monotonic() - started), None
        trial.scores = fold_scores(self.metric, self.table, self.splits, answers)
        trial.seconds = time.monotonic() - started
        trial.was_cut = trial.learner != learner and time.monotonic() > stop_by
        return trial, blended_figures(answers, schema)

    def _record(self, candidate: Candidate, trial: Trial, figures: Array | None, run: Run) -> None:
        self.trials.append(trial)
        run.trace(candidate=trial.name, score=trial.score, fold_scores=trial.scores)
        if figures is not None:
            self.readable += [len(self.finished)] if candidate.readable else []
            self.finished.append(trial)
            self.figures.append(figures)
            self.in_blend = np.flatnonzero(self.blender.select().weights).tolist()

    def _check_time_order(self, limit: float, run: Run) -> None:
        """By the first candidate, if a fit of it takes little of the limit."""
        if not self.finished or self.table.order is not None:
            return
        first, blender = self.finished[0], self.blender
        if first.seconds * self._refit_ratio(run) < limit / 6:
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
