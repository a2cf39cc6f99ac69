"""A model's metrics on the logged rows whose outcomes are known, by version and by day."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypedDict

import numpy as np

from plainfit.monitoring import segments
from plainfit.prediction import model_cache
from plainfit.records import Version
from plainfit.store import Store, prediction_log, versions
from plainfit.store.database import day_of
from plainfit.store.prediction_log import Segment
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import abstention, metrics
from plainfit_models.evaluation.decisions import Costs
from plainfit_models.evaluation.metrics import Figures

MOST_SCORED = 1_000_000
"""Of more outcomes than this, a random part is scored. It is fewer where classes are many."""


class DayScore(TypedDict):
    day: str
    row_count: int
    metrics: Figures


class LiveScore(TypedDict):
    """Metrics on the `row_count` rows with an outcome, and those `promised` at training.

    Both include `cost`, the mean cost of a row, if the version was trained with costs. If it leaves
    unsure rows unanswered, they include the share that it `answered`, and `answered_accuracy`.
    An outcome counts as one row, unless it was sent with a weight.
    """

    version: int
    row_count: int
    metrics: Figures
    promised: Figures | None
    days: list[DayScore]


class LiveScores(TypedDict):
    versions: list[LiveScore]
    warnings: list[DataWarning]


class _Scored(NamedTuple):
    """Some of `row_count` outcomes, or all."""

    row_count: int
    truths: Array
    weights: Array
    answers: Array
    probabilities: Array


class _Reader:
    """Reads the outcomes of the predictions of one period."""

    def __init__(self, store: Store, since: float, until: float) -> None:
        self._store, self._since, self._until = store, since, until
        self.losses = segments.Losses()

    def read(
        self, found: list[Segment], share: float, rng: np.random.Generator
    ) -> Iterator[_Scored]:
        """A random share of each segment that has any."""
        for listed in found:
            with self.losses.skipping(segment := segments.current(self._store, listed)):
                if not (outcomes := segments.read_outcomes(self._store, segment)):
                    continue
                known = ~np.isnan(outcomes.truths)
                truths, weights = (each[known] for each in outcomes.as_truths())
                is_within = (outcomes.times >= self._since) & (outcomes.times < self._until)
                if len(within := np.flatnonzero(is_within & (weights != 0))):
                    rows = within[_some(len(within), share, rng)]
                    answers, probabilities = outcomes.answers[rows], outcomes.probabilities[rows]
                    yield _Scored(len(within), truths[rows], weights[rows], answers, probabilities)


def live_scores(store: Store, name: str, since: float, until: float) -> LiveScores:
    """Score each version that has outcomes of this period, newest first."""

    def score_all() -> LiveScores:
        found = segments_with_outcomes(store, name, since, until)
        numbers = sorted({each.version for each in found}, reverse=True)
        reader = _Reader(store, since, until)
        scores = [
            _of_version(store, reader, [each for each in found if each.version == number])
            for number in numbers
        ]
        return LiveScores(versions=list(filter(None, scores)), warnings=reader.losses.warnings)

    return segments.retried(score_all)


def segments_with_outcomes(store: Store, name: str, since: float, until: float) -> list[Segment]:
    with store.database.open() as connection:
        found = prediction_log.between(connection, name, since, until)
    return [segment for segment in found if segment.outcome_count]


def _of_version(store: Store, reader: _Reader, found: list[Segment]) -> LiveScore | None:
    with store.database.open() as connection:
        version = versions.find(connection, f"{found[0].name}@{found[0].version}")
    model, rng = model_cache.load(store, version).model, np.random.default_rng(0)
    priced = version.record["request"].get("costs")
    costs = Costs(**priced) if priced else None
    most = 2 * MOST_SCORED / max(len(model.labels), 2)
    share = most / sum(segment.outcome_count for segment in found)
    days, kept = list[DayScore](), list[_Scored]()
    for day, group in groupby(found, lambda segment: day_of(segment.first_at)):
        of_day = list(group)
        # A quiet day is scored whole, however busy the others were.
        day_share = max(share, most / 100 / sum(segment.outcome_count for segment in of_day))
        if parts := list(reader.read(of_day, day_share, rng)):
            scored = _joined(parts)
            figures = _figures(model, scored, costs)
            days.append(DayScore(day=day, row_count=scored.row_count, metrics=figures))
            kept.append(_thinned(scored, share / min(day_share, 1), rng))
    if not kept:
        return None
    whole = _joined(kept)
    return LiveScore(
        version=version.record["version"],
        row_count=whole.row_count,
        metrics=_figures(model, whole, costs),
        promised=_promised(version.record),
        days=days,
    )


def _promised(version: Version) -> Figures | None:
    evaluation = version["evaluation"] or {}
    figures: Figures = dict(evaluation.get("metrics", {}))
    if "cost" in evaluation:
        figures["cost"] = evaluation["cost"]["per_row"]
    if "abstention" in evaluation:
        figures |= _as_metrics(evaluation["abstention"])
    return figures or None


def _as_metrics(of_abstention: Figures) -> Figures:
    return {"answered": of_abstention["answered"], "answered_accuracy": of_abstention["accuracy"]}


def _some(count: int, share: float, rng: np.random.Generator) -> Array | slice:
    """A share of so many rows, at random, and at least one."""
    if share >= 1:
        return slice(None)
    return rng.choice(count, int(np.ceil(share * count)), replace=False, shuffle=False)


def _thinned(scored: _Scored, share: float, rng: np.random.Generator) -> _Scored:
    row_count, *arrays = scored
    rows = _some(len(scored.truths), share, rng)
    return _Scored(row_count, *(array[rows] for array in arrays))


def _joined(parts: Sequence[_Scored]) -> _Scored:
    row_counts, *arrays = zip(*parts, strict=True)
    return _Scored(sum(row_counts), *map(np.concatenate, arrays))


def _figures(model: Model, scored: _Scored, costs: Costs | None) -> Figures:
    """The metrics of the answers, and of the probabilities of the rows that were given any."""
    _, truths, weights, answers, probabilities = scored
    target = truths.astype(np.int32) if model.labels else truths
    table = Table(model.schema, {}, np.arange(len(truths)), target, np.nan_to_num(weights, nan=1))
    figures = metrics.of_answers(table, Predictions(answers))
    if len(given := np.flatnonzero(np.isfinite(probabilities).any(axis=1))):
        figures |= metrics.of_probabilities(table.take(given), probabilities[given])
        if least := model.abstain_below:
            found = Predictions(answers[given], probabilities[given])
            figures |= _as_metrics(abstention.figures(table.take(given), found, least, None))
    if costs:
        figures["cost"] = costs.of_answers(table, answers)["per_row"]
    return {name: None if value is None else float(value) for name, value in figures.items()}
