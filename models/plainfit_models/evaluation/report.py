"""Training a model, and saying how good it is."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.splits import Split, Splits, sample, tested_rows
from plainfit_models.core.table import Table
from plainfit_models.evaluation import cautions, metrics, scoring
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.scoring import Report

_MOST_RESCORED = 5000
_MOST_FOLD_SCORES = 100


class Trained(NamedTuple):
    model: Model
    seconds: float
    report: Report | None


def train_and_evaluate(learner: Learner, table: Table, plan: Plan, run: Run) -> Trained:
    """The model is fitted on every row. Its score comes from rows that its like never saw."""
    fits = plan.fits(len(table))
    learner, share = learner.with_time_share(0.95 / fits), max(1 / fits, 0.2)
    repetitions = plan.repetitions(table, np.random.default_rng(run.seed)) if plan.resamples else []
    started = time.perf_counter()
    model = learner.fit(table, run.part(0, share))
    seconds, rest = time.perf_counter() - started, run.part(share, 1)
    if plan.method == "none":
        return Trained(model, seconds, None)
    if not plan.resamples:
        report = score(model, table if plan.test is None else plan.test, rest, table)
    elif metrics.is_supervised(table.schema):
        report = _resampled(learner, table, repetitions, rest)
        report["warnings"] += cautions.about_repeats(table) if table.groups is None else ()
    else:
        report = _resampled_clusters(learner, table, repetitions, rest)
    report["method"] = plan.method
    if metrics.is_supervised(table.schema):
        _add_training_score(report, model, table, run)
        if plan.learning_curve or plan.importance:
            _add_extras(report, learner, table, plan, rest)
    return Trained(model, seconds, report)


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
    metric: str, table: Table, splits: Splits, answers: Predictions
) -> list[float | None]:
    """`answers` are those of `held_out` for these splits."""
    tested = tested_rows(splits)
    return [
        metrics.measure(metric, table.take(test), answers.take(tested.searchsorted(test)))
        for _, test in splits
    ]


def _resampled(learner: Learner, table: Table, repetitions: list[Splits], run: Run) -> Report:
    metric, count = metrics.suitable(table.schema, False)[0], len(repetitions)
    parts, scores = [], []
    for repeat, splits in enumerate(repetitions):
        stretch = run.part(repeat / count, (repeat + 1) / count)
        parts.append(learner.held_out(table, splits, stretch))
        if len(splits) <= _MOST_FOLD_SCORES:
            scores += fold_scores(metric, table, splits, parts[-1])
    held = tested_rows(repetitions[0])
    pooled = Predictions.gather(parts, [held + repeat * len(table) for repeat in range(count)])
    trained = table.take(repetitions[0][-1].train) if len(held) < len(table) else table
    return {
        "row_count": len(held),
        **scoring.supervised(table.take(np.tile(held, count)), pooled, trained),
        "fold_scores": {"metric": metric, "scores": scores},
        "warnings": [],
    }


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
