"""Training a model, and saying how good it is."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Choice, Learner
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, Splits, sample, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import cautions, metrics, scoring
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.scoring import Report
from plainfit_models.evaluation.series import find_series, seasonal_naive

_MOST_RESCORED = 5000
_USABLE_TIME = 0.95
_MOST_FOLD_SCORES = 100


class Trained(NamedTuple):
    """`chosen` is what a learner that validates itself settled on."""

    model: Model
    seconds: float
    report: Report | None
    chosen: Learner | None


def train_and_evaluate(learner: Learner, table: Table, plan: Plan, run: Run) -> Trained:
    """The model is fitted on every row. Its score comes from rows that its like never saw."""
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
    if plan.method == "none":
        return Trained(model, seconds, None, chosen)
    if not plan.resamples:
        report = score(model, table if plan.test is None else plan.test, rest, table)
    elif not metrics.is_supervised(table.schema):
        report = _resampled_clusters(learner, table, repetitions, rest)
    elif choice and plan.method != "holdout":
        report = _of_held_out(table, repetitions[:1], choice.rows, [choice.answers])
    else:
        report = _resampled(learner, table, repetitions, rest)
    report["method"] = plan.method
    if metrics.is_supervised(table.schema):
        _add_training_score(report, model, table, run)
        if plan.learning_curve or plan.importance:
            _add_extras(report, learner, table, plan, rest)
    return Trained(model, seconds, report, chosen)


def _choose(
    learner: Learner, table: Table, plan: Plan, repetitions: list[Splits], run: Run
) -> Choice:
    """A holdout's rows stay out of the choosing. Folds are the learner's own to choose by."""
    searching = run.part(0, 0.8)
    refitted_rows = len(table) * (1 + 2 * plan.learning_curve + plan.importance)
    if plan.method == "holdout":
        trained = table.take(repetitions[0][0].train)
        return learner.choose(trained, None, refitted_rows + len(trained), searching)
    return learner.choose(table, repetitions[0] if repetitions else None, refitted_rows, searching)


def score(model: Model, table: Table, run: Run, trained: Table | None = None) -> Report:
    """A model's report on some rows."""
    report: Report = {"method": "test_set", "row_count": len(table), "warnings": []}
    if not metrics.is_supervised(model.schema):
        return report | {"metrics": scoring.unsupervised(model, table, run.rng), "baseline": {}}
    report |= scoring.supervised(table, model.predict(table), table if trained is None else trained)
    report["warnings"] += cautions.about_scores(report)
    if trained is not None and trained is not table:
        report["warnings"] += cautions.about_overlap(trained, table)
    return report


def fold_scores(
    metric: str, table: Table, splits: Splits, answers: Predictions, rows: Array | None = None
) -> list[float | None]:
    """`answers` are for these `rows`, which by default are all that the splits test."""
    rows = tested_rows(splits) if rows is None else rows
    places = (np.flatnonzero(np.isin(rows, split.test)) for split in splits)
    return [
        metrics.measure(metric, table.take(rows[own]), answers.take(own))
        for own in places
        if len(own)
    ]


def _resampled(learner: Learner, table: Table, repetitions: list[Splits], run: Run) -> Report:
    count = len(repetitions)
    answers = [
        learner.held_out(table, splits, run.part(repeat / count, (repeat + 1) / count))
        for repeat, splits in enumerate(repetitions)
    ]
    return _of_held_out(table, repetitions, tested_rows(repetitions[0]), answers)


def _of_held_out(
    table: Table, repetitions: list[Splits], rows: Array, answers: list[Predictions]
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
        "warnings": list(cautions.about_repeats(table)) if table.groups is None else [],
    }
    if table.order is not None and (series := find_series(table)):
        forecasts = seasonal_naive(series, table, repetitions[0])[rows]
        report["baseline"] = metrics.of_numbers(table.take(rows), forecasts)
        report["baseline"]["repeats"] = series.season
        report["warnings"].append(cautions.about_series(series))
    return report


def _resampled_clusters(
    learner: Learner, table: Table, repetitions: list[Splits], run: Run
) -> Report:
    """Totals add up over the folds, and the other figures are their means."""

    def judge(split: Split, aside: Run) -> metrics.Figures:
        model = learner.fit(table.take(split.train), aside)
        return scoring.unsupervised(model, table.take(split.test), aside.rng)

    found = run.each(judge, [split for splits in repetitions for split in splits], "fold")
    figures: metrics.Figures = {}
    for name in found[0]:
        known = [figure for each in found if (figure := each[name]) is not None]
        parts = len(repetitions) if name in ("sse", "log_likelihood") else len(known)
        figures[name] = sum(known) / parts if known and name != "bic" else None
    rows = len(tested_rows(repetitions[0]))
    return {"row_count": rows, "metrics": figures, "baseline": {}, "warnings": []}


def _add_training_score(report: Report, model: Model, table: Table, run: Run) -> None:
    rng = np.random.default_rng(run.seed)
    rows = sample(table, _MOST_RESCORED, rng)
    answers = model.predict(rows)
    names = ("accuracy", "error_rate") if table.schema.classes else metrics.OF_NUMBERS
    report["training"] = {name: metrics.measure(name, rows, answers) for name in names}
    found = [
        *report["warnings"],
        *cautions.about_scores(report),
        *cautions.about_columns(table, rng),
    ]
    report["warnings"] = [each for place, each in enumerate(found) if each not in found[:place]]


def _add_extras(report: Report, learner: Learner, table: Table, plan: Plan, run: Run) -> None:
    """The learning curve and the importances, both on one holdout."""
    metric, rng = metrics.suitable(table.schema, False)[0], np.random.default_rng(run.seed)
    trained, test = table, plan.test
    if test is None:
        [[split]] = replace(plan, method="holdout").repetitions(table, rng)
        trained, test = table.take(split.train), table.take(split.test)

    def scored(model: Model, rows: Table) -> float:
        return metrics.measure(metric, rows, model.predict(rows)) or 0.0

    def point(share: float, aside: Run) -> tuple[int, float, float]:
        rows = sample(trained, max(round(share * len(trained)), 2), aside.rng)
        model = learner.fit(rows, aside)
        return (
            len(rows),
            scored(model, sample(rows, _MOST_RESCORED, aside.rng)),
            scored(model, test),
        )

    if plan.learning_curve:
        sizes, own, held = zip(*run.each(point, (0.1, 0.25, 0.5, 0.75, 1), "size"), strict=True)
        series = {"training rows": own, "held-out rows": held}
        curve = descriptions.curve("Learning curve", "rows", metric, series, sizes)
        report.setdefault("curves", {})["learning"] = curve
    if plan.importance:
        model, rows = learner.fit(trained, run.aside()), sample(test, _MOST_RESCORED, rng)
        whole, sign = scored(model, rows), -1 if metric in metrics.LOWER_IS_BETTER else 1

        def loss(name: str, aside: Run) -> Report:
            shuffles = ({**rows.columns, name: aside.rng.permutation(rows[name])} for _ in range(5))
            drops = [sign * (whole - scored(model, replace(rows, columns=c))) for c in shuffles]
            return {
                "column": name,
                "importance": float(np.mean(drops)),
                "spread": float(np.std(drops)),
            }

        losses = run.each(loss, list(table.columns), "column")
        report["importance"] = sorted(losses, key=lambda each: -each["importance"])
