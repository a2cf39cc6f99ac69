"""A model's metrics on the logged rows whose outcomes are known, by version and by day."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, TypedDict

import numpy as np

from plainfit.monitoring import segments
from plainfit.prediction import model_cache
from plainfit.store import Store, prediction_log, versions
from plainfit.store.database import day_of
from plainfit.store.prediction_log import Segment
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics
from plainfit_models.evaluation.metrics import Figures

MOST_SCORED = 1_000_000
"""Of more outcomes than this, a random part is scored. It is fewer where classes are many."""


class DayScore(TypedDict):
    day: str
    row_count: int
    metrics: Figures


class LiveScore(TypedDict):
    """`row_count` rows have an outcome. `promised` has the metrics of the version's evaluation."""

    version: int
    row_count: int
    metrics: Figures
    promised: Figures | None
    days: list[DayScore]


class _Scored(NamedTuple):
    """Some of `row_count` outcomes, or all."""

    row_count: int
    truths: Array
    answers: Array
    probabilities: Array


def live_scores(store: Store, name: str, since: float, until: float) -> list[LiveScore]:
    """For each version that has outcomes of this period, newest first."""

    def score_all() -> list[LiveScore]:
        found = segments_with_outcomes(store, name, since, until)
        numbers = sorted({each.version for each in found}, reverse=True)
        scores = (
            _of_version(store, [each for each in found if each.version == number], since, until)
            for number in numbers
        )
        return [score for score in scores if score]

    return segments.retried(score_all)


def segments_with_outcomes(store: Store, name: str, since: float, until: float) -> list[Segment]:
    with store.database.open() as connection:
        found = prediction_log.between(connection, name, since, until)
    return [segment for segment in found if segment.outcome_count]


def _of_version(store: Store, found: list[Segment], since: float, until: float) -> LiveScore | None:
    with store.database.open() as connection:
        version = versions.find(connection, f"{found[0].name}@{found[0].version}")
    schema, rng = model_cache.load(store, version).model.schema, np.random.default_rng(0)
    most = 2 * MOST_SCORED / max(len(schema.classes), 2)
    share = most / sum(segment.outcome_count for segment in found)
    days, kept = list[DayScore](), list[_Scored]()
    for day, group in groupby(found, lambda segment: day_of(segment.first_at)):
        of_day = list(group)
        # A quiet day is scored whole, however busy the others were.
        day_share = max(share, most / 100 / sum(segment.outcome_count for segment in of_day))
        scored = _joined([_read(store, each, since, until, day_share, rng) for each in of_day])
        if scored.row_count:
            figures = _figures(schema, scored)
            days.append(DayScore(day=day, row_count=scored.row_count, metrics=figures))
            kept.append(_thinned(scored, share / min(day_share, 1), rng))
    if not kept:
        return None
    whole = _joined(kept)
    return LiveScore(
        version=version.record["version"],
        row_count=whole.row_count,
        metrics=_figures(schema, whole),
        promised=(version.record["evaluation"] or {}).get("metrics"),
        days=days,
    )


def _read(
    store: Store,
    segment: Segment,
    since: float,
    until: float,
    share: float,
    rng: np.random.Generator,
) -> _Scored:
    if not (outcomes := segments.read_outcomes(store, segments.current(store, segment))):
        raise segments.Superseded
    arrays = outcomes.truths[~np.isnan(outcomes.truths)], outcomes.answers, outcomes.probabilities
    within = np.flatnonzero((outcomes.times >= since) & (outcomes.times < until))
    rows = within[_some(len(within), share, rng)]
    return _Scored(len(within), *(array[rows] for array in arrays))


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


def _figures(schema: Schema, scored: _Scored) -> Figures:
    """The metrics of probabilities come from the rows that were given any."""
    _, truths, answers, probabilities = scored
    target = truths.astype(np.int32) if schema.classes else truths
    table = Table(schema, {}, np.arange(len(truths)), target)
    figures = metrics.of_answers(table, Predictions(answers))
    if len(given := np.flatnonzero(np.isfinite(probabilities).any(axis=1))):
        figures |= metrics.of_probabilities(table.take(given), probabilities[given])
    return {name: None if value is None else float(value) for name, value in figures.items()}
