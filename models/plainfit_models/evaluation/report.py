"""Training a model, and saying how good it is."""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.error_growth import Leads
from plainfit_models.core.intervals import Intervals
from plainfit_models.core.learner import Choice, Learner, Refit
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, Splits, sample, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.core.usual_inputs import UsualInputs
from plainfit_models.evaluation import (
    abstention,
    cautions,
    importance,
    metrics,
    scoring,
    segments,
    weak_segments,
)
from plainfit_models.evaluation.decisions import DecisionRule
from plainfit_models.evaluation.overlap import rows_trained_on
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.scoring import Report
from plainfit_models.evaluation.series import seasonal_naive
from plainfit_models.text.terms import mean_length

_MOST_RESCORED, _MOST_CHARACTERS = 5000, 2_000_000
_USABLE_TIME = 0.95
_MOST_FOLD_SCORES = 100


class Trained(NamedTuple):
    """`chosen` is what a learner that validates itself settled on."""

    model: Model
    seconds: float
    report: Report | None
    chosen: Learner | None


def train_and_evaluate(learner: Learner, table: Table, plan: Plan, run: Run) -> Trained:
    """Fit a model on every row, and score it by other fits that never saw their tested rows."""
    repetitions = plan.repetitions(table, np.random.default_rng(run.seed)) if plan.resamples else []
    started, choice = time.perf_counter(), None
    if learner.validates_itself():
        choice = _choose(learner.with_time_share(_USABLE_TIME), table, plan, repetitions, run)
        learner, fitting, rest = choice.learner, run.part(0.8, 0.95), run.part(0.95, 1)
    else:
        fits = plan.fits(len(table))
        learner, share = learner.with_time_share(_USABLE_TIME / fits), max(1 / fits, 0.2)
        fitting, rest = run.part(0, share), run.part(share, 1)
    model = learner.fit(table, fitting)
    seconds, chosen = time.perf_counter() - started, choice.learner if choice else None
    model = replace(model, usual_inputs=UsualInputs.of(table.select(_feature_names(model))))
    model = replace(model, abstain_below=plan.abstain_below)
    if plan.method == "none":
        return Trained(model, seconds, None, chosen)
    if not metrics.is_supervised(table.schema):
        report = (
            _resampled_clusters(learner, table, repetitions, rest)
            if plan.resamples
            else _unsupervised(model, table if plan.test is None else plan.test, rest)
        )
        return Trained(model, seconds, report | {"method": plan.method}, chosen)
    if plan.resamples:
        if choice and plan.method != "holdout":
            repetitions, rows, repeats = repetitions[:1], choice.rows, [choice.answers]
        else:
            rows = tested_rows(repetitions[0])
            repeats = _held_out(learner, table, repetitions, rest)
        tested, answers = table.take(rows), repeats[0]
        report = _of_held_out(table, repetitions, rows, repeats, plan)
        leads = _leads(model, table, plan, repetitions[0], rows)
    else:
        tested, leads = table if plan.test is None else plan.test, None
        answers = model.predict(tested)
        report = _of_test_set(tested, answers, table)
        if plan.test is not None:
            report["warnings"] += cautions.about_overlap(tested, rows_trained_on(table, tested))
    report["method"] = plan.method
    _add_decisions(report, tested.select(_feature_names(model)), answers, plan)
    if plan.min_accuracy is not None:
        model = replace(model, abstain_below=report["abstention"]["abstain_below"])
    _add_training_score(report, model, table.select(_feature_names(model)), run)
    if plan.learning_curve or plan.importance:
        _add_extras(report, learner, table, plan, rest)
    if table.schema.traits.answers_numbers and plan.method != "training_set":
        model = _with_intervals(model, table, tested, answers, leads, run)
    return Trained(model, seconds, report, chosen)


def _feature_names(model: Model) -> set[str]:
    return {column.name for column in model.schema.features}


def _leads(model: Model, table: Table, plan: Plan, splits: Splits, tested: Array) -> Leads | None:
    """None unless the model reads the time, since it would not know how far ahead a row is."""
    is_read = plan.time and any(column.name == plan.time[0] for column in model.schema.numbers)
    return Leads.of(table, plan.time[0], splits, tested) if is_read else None


def _with_intervals(
    model: Model, trained: Table, tested: Table, answers: Predictions, leads: Leads | None, run: Run
) -> Model:
    non_negative = bool(min(trained.y.min(), tested.y.min()) >= 0)
    tested, rng = tested.select(_feature_names(model)), np.random.default_rng(run.seed)
    return replace(model, intervals=Intervals.fit(tested, answers.values, non_negative, rng, leads))


def _choose(
    learner: Learner, table: Table, plan: Plan, repetitions: list[Splits], run: Run
) -> Choice:
    """Let a learner choose its model: on the plan's folds, or without a holdout's test rows."""
    searching = run.part(0, 0.8)
    fits = 1 + 2 * plan.learning_curve + plan.importance
    refit = Refit(fits * len(table), table.y.min())
    if plan.method == "holdout":
        trained = table.take(repetitions[0][0].train)
        return learner.choose(
            trained, None, refit._replace(rows=refit.rows + len(trained)), searching
        )
    return learner.choose(table, repetitions[0] if repetitions else None, refit, searching)


def evaluate_stored(
    model: Model, plan: Plan, rule: DecisionRule, trained: Table, own_scores: Report, run: Run
) -> Report:
    """A model's report on the plan's test set, under another threshold if the `rule` has one.

    A threshold that costs choose is scored by five folds, each tested on what the others chose.
    `own_scores` take the place of the usual `metrics` and `baseline`, as a forecast's do.
    """
    assert plan.test is not None
    table = plan.test
    if not metrics.is_supervised(model.schema):
        return _unsupervised(model, table, run)
    given = model.predict(table)
    threshold = rule.fit(table, given).threshold if rule != DecisionRule() else None
    rows, answers = rule.cross_fitted(table, given, run.seed)
    report = _of_test_set(table.take(rows), answers, trained) | own_scores
    if threshold is not None:
        report["threshold"] = threshold
    _add_decisions(report, table.take(rows), answers, plan)
    report["warnings"] += cautions.about_scores(report)
    if plan.importance:
        report["importance"] = importance.by_permutation(model, table, run.rng, run, threshold)
    return report


def _unsupervised(model: Model, table: Table, run: Run) -> Report:
    report: Report = {"method": "test_set", "row_count": len(table), "warnings": []}
    return report | {"metrics": scoring.unsupervised(model, table, run.rng), "baseline": {}}


def _of_test_set(table: Table, answers: Predictions, trained: Table) -> Report:
    report: Report = {"method": "test_set", "row_count": len(table), "warnings": []}
    return report | scoring.supervised(table, answers, trained)


def _add_decisions(report: Report, tested: Table, answers: Predictions, plan: Plan) -> None:
    """What it takes to act on the answers: their cost, and where they cannot be trusted."""
    if plan.costs:
        report["cost"] = plan.costs.of_answers(tested, answers.values)
        if answers.probabilities is not None:
            curve = plan.costs.by_threshold(tested, answers.probabilities)
            report.setdefault("curves", {})["cost"] = curve
    if plan.abstain_below is not None or plan.min_accuracy is not None:
        rule = plan.abstain_below, plan.min_accuracy
        report["abstention"] = abstention.figures(tested, answers, *rule)
    if plan.segments is not None:
        report["segments"] = segments.scores_by(plan.segments, tested, answers)
    if report["method"] != "training_set":
        report["warnings"] += cautions.about_calibration(tested, answers)
        report["warnings"] += weak_segments.about_weak_segments(tested, answers)


def fold_scores(
    metric: str, table: Table, splits: Splits, answers: Predictions, rows: Array | None = None
) -> list[float | None]:
    """`answers` are for these `rows`, which by default are all that the splits test."""
    rows = tested_rows(splits) if rows is None else rows
    indices = (np.flatnonzero(np.isin(rows, split.test)) for split in splits)
    return [
        metrics.measure(metric, table.take(rows[own]), answers.take(own))
        for own in indices
        if len(own)
    ]


def _held_out(
    learner: Learner, table: Table, repetitions: list[Splits], run: Run
) -> list[Predictions]:
    count = len(repetitions)
    return [
        learner.held_out(table, splits, run.part(repeat / count, (repeat + 1) / count))
        for repeat, splits in enumerate(repetitions)
    ]


def _of_held_out(
    table: Table, repetitions: list[Splits], rows: Array, answers: list[Predictions], plan: Plan
) -> Report:
    """The report on each repeat's answers for these rows."""
    metric, count = metrics.suitable(table.schema, False)[0], len(repetitions)
    scores = [
        score
        for splits, each in zip(repetitions, answers, strict=True)
        if len(splits) <= _MOST_FOLD_SCORES
        for score in fold_scores(metric, table, splits, each, rows)
    ]
    pooled = Predictions.gather(answers, [rows + repeat * len(table) for repeat in range(count)])
    trained = table.take(repetitions[0][-1].train) if len(rows) < len(table) else table
    report: Report = {
        "row_count": len(rows),
        **scoring.supervised(table.take(np.tile(rows, count)), pooled, trained),
        "fold_scores": {"metric": metric, "scores": scores},
        "warnings": [],
    }
    if series := plan.series:
        forecasts = seasonal_naive(series, table, repetitions[0])[rows]
        report["baseline"] = metrics.of_numbers(table.take(rows), forecasts)
        report["baseline"]["repeats"] = series.season
        report["warnings"].append(cautions.about_series(series))
    return report


def _resampled_clusters(
    learner: Learner, table: Table, repetitions: list[Splits], run: Run
) -> Report:
    """The report on held-out clusterings. Totals are summed over folds, and the rest averaged."""
    folds = [split for splits in repetitions for split in splits]
    seconds = learner.seconds(table.schema, len(table))
    found = run.distribute(partial(_cluster_figures, learner), table, folds, "fold", seconds)
    figures: metrics.Figures = {}
    for name in found[0]:
        known = [figure for each in found if (figure := each[name]) is not None]
        parts = len(repetitions) if name in ("sse", "log_likelihood") else len(known)
        figures[name] = sum(known) / parts if known and name != "bic" else None
    rows = len(tested_rows(repetitions[0]))
    return {"row_count": rows, "metrics": figures, "baseline": {}, "warnings": []}


def _cluster_figures(learner: Learner, table: Table, split: Split, run: Run) -> metrics.Figures:
    model = learner.fit(table.take(split.train), run)
    return scoring.unsupervised(model, table.take(split.test), run.rng)


def _add_training_score(report: Report, model: Model, table: Table, run: Run) -> None:
    rng = np.random.default_rng(run.seed)
    characters = sum(mean_length(table[column.name]) for column in table.schema.texts)
    rows = sample(table, min(_MOST_RESCORED, int(_MOST_CHARACTERS / (characters + 1)) + 1), rng)
    answers = model.predict(rows)
    names = ("accuracy", "error_rate") if table.schema.classes else metrics.OF_NUMBERS
    report["training"] = {name: metrics.measure(name, rows, answers) for name in names}
    found = [
        *cautions.about_scores(report, is_ordered=table.order is not None),
        *report["warnings"],
        *cautions.about_columns(table, rng),
    ]
    report["warnings"] = [each for index, each in enumerate(found) if each not in found[:index]]


def _add_extras(report: Report, learner: Learner, table: Table, plan: Plan, run: Run) -> None:
    """The learning curve and the importances, both on one holdout."""
    metric, rng = metrics.suitable(table.schema, False)[0], np.random.default_rng(run.seed)
    trained, test = table, plan.test
    if test is None:
        fraction = plan.test_fraction if plan.method == "holdout" else None
        [[split]] = Plan("holdout", test_fraction=fraction).repetitions(table, rng)
        trained, test = table.take(split.train), table.take(split.test)

    def scored(model: Model, rows: Table) -> float:
        return metrics.measure(metric, rows, model.predict(rows)) or 0.0

    def point(share: float, child: Run) -> tuple[int, float, float]:
        rows = sample(trained, max(round(share * len(trained)), 2), child.rng)
        model = learner.fit(rows, child)
        return (
            len(rows),
            scored(model, sample(rows, _MOST_RESCORED, child.rng)),
            scored(model, test),
        )

    if plan.learning_curve:
        sizes, own, held = zip(*run.each(point, (0.1, 0.25, 0.5, 0.75, 1), "size"), strict=True)
        series = {"training rows": own, "held-out rows": held}
        curve = descriptions.curve("Learning curve", "rows", metric, series, sizes)
        report.setdefault("curves", {})["learning"] = curve
    if plan.importance:
        model = learner.fit(trained, run.child())
        report["importance"] = importance.by_permutation(model, test, rng, run)
