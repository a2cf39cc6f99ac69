"""Trying `auto`'s candidates within a time limit, and leaving time to refit the best."""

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
from plainfit_models.evaluation.report import fold_scores
from plainfit_models.evaluation.series import Series, find_series
from plainfit_models.meta import portfolio
from plainfit_models.meta.blending import Blend, Blender
from plainfit_models.meta.ensemble import Ensemble, blended_figures
from plainfit_models.meta.leaderboard import CANDIDATE_ERRORS, Leaderboard, Trial
from plainfit_models.meta.portfolio import Candidate
from plainfit_models.meta.sizing import Sizer
from plainfit_models.meta.subsample import Subsample
from plainfit_models.meta.wrapping import proper_metric
from plainfit_models.text.encoder import SentenceEncoder

# The search ends once so many candidates in a row have failed to join the blend.
_PATIENCE = 6
# Encoding the texts may take this much of the time that is left.
_SHARE_FOR_ENCODING = 0.6


class _TrialSettings(NamedTuple):
    """What the trials of one batch share. Each has about `allowed` seconds."""

    splits: Splits
    metric: str
    allowed: float
    must_finish: bool


def _try(
    settings: _TrialSettings, table: Table, candidate: Candidate, run: Run
) -> tuple[Trial, Array | None]:
    """The trial, and its held-out answers. Unless it must finish, the run's deadline ends it."""
    learner, started = candidate.learner, time.monotonic()
    trial = Trial(learner, {}, candidate.name)
    has_deadline = run.deadline is not None and not settings.must_finish
    end = run.deadline if has_deadline and run.deadline else started + settings.allowed
    try:
        run.progress(0, "starting")
        stop_by = end - 0.1 * settings.allowed
        trial.learner, answers = learner.validated(table, settings.splits, stop_by, run)
    except CANDIDATE_ERRORS as error:
        # Its traceback would keep the folds that have not begun in the queue, and their memory.
        error = error.with_traceback(None)
        return replace(trial, error=error, seconds=time.monotonic() - started), None
    trial.seconds = time.monotonic() - started
    trial.scores = fold_scores(settings.metric, table.select(()), settings.splits, answers)
    stopped_early = (
        trial.learner != learner and started + trial.seconds > end - 0.2 * settings.allowed
    )
    trial.was_cut = stopped_early or isinstance(learner, Subsample)
    return trial, blended_figures(answers, table.schema)


@dataclass
class TimedSearch:
    """The trials so far, of a search that has `limit` seconds from when it is made.

    `figures` are the held-out answers of the trials that `finished`, and `refit_seconds` what each
    would take one core to refit. `readable` and `in_blend` are indices among them.
    """

    table: Table
    splits: Splits
    metric: str
    refit: Refit
    limit: float
    started: float = field(default_factory=time.monotonic)
    tried: list[Learner] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    finished: list[Trial] = field(default_factory=list)
    figures: list[Array] = field(default_factory=list)
    refit_seconds: list[float] = field(default_factory=list)
    readable: list[int] = field(default_factory=list)
    in_blend: list[int] = field(default_factory=list)

    @property
    def _non_negative(self) -> bool:
        """Whether answers below zero must be raised. With an exposure there are none."""
        schema = self.table.schema
        return not (schema.classes or schema.exposure) and bool(self.refit.lowest_target >= 0)

    @cached_property
    def _series(self) -> Series | None:
        return None if self.table.order is None else find_series(self.table)

    @cached_property
    def _sizer(self) -> Sizer:
        return Sizer(self.table, self.refit.rows)

    @cached_property
    def _targets(self) -> Table:
        """The table without its features, which scores do not need and are slow to copy."""
        return self.table.select(())

    @property
    def _seconds_left(self) -> float:
        return self.started + self.limit - time.monotonic()

    @property
    def blender(self) -> Blender:
        tested = self._targets.take(tested_rows(self.splits))
        is_series = self._series is not None
        return Blender(tested, np.array(self.figures), self.metric, self._non_negative, is_series)

    def select(self, blender: Blender) -> Blend:
        return blender.select(self.readable, calibrates=True)

    def run(self, run: Run) -> None:
        """Try the candidates in batches. How many run side by side changes nothing but the time."""
        main = portfolio.main_candidates(self.table, self.metric, run.encoder is not None)
        for candidate in (portfolio.baseline(self.table), *main):
            if not candidate.learner.uses_encoder() or self._encode_texts(run):
                self._run_batch([candidate], 0, run, may_drop_rows=True)
        waiting = portfolio.further_candidates(
            self.table, self.metric, self._unexplained(), self._non_negative, self._series
        )
        while waiting and not self._is_settled:
            seconds = len(self.splits) * sum(self._sizer.seconds(c.learner) for c in waiting)
            threads = run.cluster_threads(seconds) if self.finished else 0
            size = threads or max(run.cores // len(self.splits), 1)
            self._run_batch(waiting[:size], threads, run, may_drop_rows=False)
            del waiting[:size]
        self._leaderboard().winner()
        self._warn_if_cut(run)

    @property
    def _is_settled(self) -> bool:
        return len(self.finished) - max(self.in_blend, default=0) > _PATIENCE

    def _child(self, run: Run, stage: str, seconds: float | None) -> Run:
        """A run on this machine's cores, whose progress is the share of the limit that is spent."""

        def report(_fraction: float, _stage: str) -> None:
            run.report(min(1 - self._seconds_left / self.limit, 1), stage)

        run.progress(min(1 - self._seconds_left / self.limit, 1), stage)
        child = replace(run.child(parallel=True), cluster=None, report=report)
        if seconds is not None:
            child.deadline = min(time.monotonic() + seconds, run.deadline or np.inf)
        return child

    def _encode_texts(self, run: Run) -> bool:
        """Encode every text, which all later fits share, and say whether there was time."""
        assert isinstance(run.encoder, SentenceEncoder)
        texts = [text for column in self.table.schema.texts for text in self.table[column.name]]
        needed, allowed = run.encoder.seconds(texts) / run.cores, self._seconds_left
        allowed *= _SHARE_FOR_ENCODING
        try:
            if needed > 3 * allowed:
                raise OutOfTime
            run.encoder.remember(texts, self._child(run, "encoding the texts", allowed))
        except OutOfTime:
            enough = 60 * np.ceil(max(4 * needed, 2 * self.limit) / 60)
            detail = (
                "The time limit left no time for the sentence encoder, so the model knows only "
                f"the words. Try a time_limit of {enough:,.0f}."
            )
            run.warn({"code": "encoder_not_used", "detail": detail})
            return False
        return True

    def _run_batch(
        self, batch: list[Candidate], threads: int, run: Run, may_drop_rows: bool
    ) -> None:
        """Each candidate has one of the cluster's `threads`. With none, they share the cores here.

        Until some candidate has finished, each is tried and none is stopped.
        """
        ratio, must_finish = self._refit_ratio(1 if threads else run.cores), not self.finished
        spare = self._seconds_to_spare(ratio, threads or run.cores)
        allowed = min(spare, max(c.share for c in batch) * self.limit * (threads or 1))
        batch = [c for c in batch if c.learner not in self.tried]
        batch = [self._sizer.shrunk(c, ratio * allowed, may_drop_rows) for c in batch]
        if not (batch := [c for c in batch if c.learner not in self.tried]):
            return
        starters = [
            each
            for each in batch
            if must_finish or self._sizer.seconds(each.learner) <= each.slack * ratio * allowed
        ]
        own = self._child(run, f"trying {batch[0].learner.name}", None if must_finish else allowed)
        attempt = partial(_try, _TrialSettings(self.splits, self.metric, allowed, must_finish))
        if run.cluster and threads and starters:
            results = list(run.cluster.map(attempt, self.table, starters, own))
        else:
            with ThreadPoolExecutor(len(batch)) as pool:
                runs = [replace(own, traced=[], warnings=[]) for _ in starters]
                results = list(pool.map(partial(attempt, self.table), starters, runs))
        for candidate in batch:
            untried = Trial(candidate.learner, {}, candidate.name, error=OutOfTime()), None
            trial, figures = results.pop(0) if candidate in starters else untried
            if not self._is_settled:
                self._record(candidate, trial, figures, ratio, run)

    def _unexplained(self) -> float:
        """The least loss so far, as a share of a constant answer's."""
        if not self.finished:
            return 1.0
        blender = replace(self.blender, metric=proper_metric(self.table.schema))
        least = min(blender.mean_loss(Blend(alone)) for alone in np.eye(len(self.finished)))
        usual = np.average(blender.figures[-1], axis=0, weights=blender.table.weights)
        constant = replace(blender, figures=np.broadcast_to(usual, blender.figures[:1].shape))
        return min(least / (constant.mean_loss(Blend(np.ones(1))) or 1), 1)

    def _warn_if_cut(self, run: Run) -> None:
        # A baseline that had only a sample is tried again, and counts then.
        late = sum(trial.was_cut or isinstance(trial.error, OutOfTime) for trial in self.trials[1:])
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

    def _seconds_to_spare(self, ratio: float, cores: int) -> float:
        """The longest trial after which it and the blend's members can all still be refitted."""
        left, refits = self._seconds_left, [self.refit_seconds[each] for each in self.in_blend]
        with_refits_shared = (left - sum(refits) / cores) / (1 + ratio / cores)
        with_its_own_refit = left / (1 + ratio)
        with_the_longest_refit = left - max(refits, default=0)
        return min(with_refits_shared, with_its_own_refit, with_the_longest_refit)

    def _record(
        self, candidate: Candidate, trial: Trial, figures: Array | None, ratio: float, run: Run
    ) -> None:
        self.tried.append(candidate.learner)
        self.trials.append(trial)
        run.trace(candidate=trial.name, score=trial.score, fold_scores=trial.scores)
        if figures is not None:
            self.readable += [len(self.finished)] if candidate.readable else []
            self.finished.append(trial)
            self.figures.append(figures)
            self.refit_seconds.append(ratio * trial.seconds)
            self.in_blend = np.flatnonzero(self.blender.select().weights).tolist()

    def _leaderboard(self) -> Leaderboard:
        return Leaderboard(self.table, self.splits, self.metric, list(self.trials))

    def describe(self, recipe: Learner, blend: Blend) -> descriptions.Leaderboard:
        """Every trial, and the blend if there is one."""
        board = self._leaderboard()
        if isinstance(recipe, Ensemble):
            answers = blend.combine(self.figures)
            scores = fold_scores(self.metric, self._targets, self.splits, answers)
            board.trials.append(Trial(recipe, {}, scores=scores))
        return board.describe("Leaderboard")
