"""The job that trains a model, and keeps it as a version or only reports its score."""

from dataclasses import replace

import numpy as np

from plainfit.datasets.labelled_rows import labelled_table
from plainfit.jobs.context import JobContext, Outcome
from plainfit.monitoring.baselines import baseline_of
from plainfit.prediction import model_cache
from plainfit.records import Dataset, Version
from plainfit.store import counts, versions
from plainfit.store.database import Connection, timestamp
from plainfit.tabular.recipe import Reading
from plainfit.training import forecasts
from plainfit.training.earlier_clusters import earlier_clusters
from plainfit.training.fitting import set_up_fit
from plainfit.training.prepare import prepare
from plainfit.training.question import question
from plainfit.training.row_names import with_row_names
from plainfit.training.segment_columns import segment_table
from plainfit.training.spec import TrainingRequest
from plainfit.training.tables import with_weights
from plainfit_models.artifact import Artifact
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation import report
from plainfit_models.evaluation.plan import Plan
from plainfit_models.meta.rare_classes import Thresholded

_SAMPLE_ROWS = 500


def train(job: JobContext) -> Outcome:
    request, run = TrainingRequest.from_json(job.request), job.run
    assert job.asked is not None
    asked = TrainingRequest.from_json(job.asked)
    with job.open_dataset(request.dataset) as (dataset, stored):
        if request.forecast is None:
            prepared = prepare(dataset, stored, request, asked, job.store.settings, run)
            request = forecasts.as_forecast(prepared.request, asked, prepared.table)
        if request.forecast is not None:
            fitted = forecasts.fit(job, dataset, stored, request, asked)
            return _outcome(job, dataset, asked, *fitted)
        segments = None if request.evaluate.dataset else segment_table(stored, request.evaluate)
        _, learner, table = prepared
        if learner.shows_training_rows:
            table = with_row_names(table, stored, dataset["row_count"])
        if request.name and table.schema.traits.finds_clusters:
            run.earlier_clusters = earlier_clusters(job.store, request.name, dataset, stored)
    plan = _plan(request, segments)
    if request.evaluate.dataset is not None:
        plan = _with_test_set(plan, job, request, table.schema, _readings(dataset, request, table))
    learner = set_up_fit(job, request, learner, table)
    run.full_trace = request.trace == "full"
    trained = report.train_and_evaluate(learner, table, plan, run)
    if trained.report:
        trained.report.update(question(request, table))
    return _outcome(job, dataset, asked, request, table, trained)


def _plan(request: TrainingRequest, segments: Table | None) -> Plan:
    follows_structure = request.evaluate.time == request.structure.time
    return replace(
        request.evaluate.plan(),
        segments=segments,
        costs=request.rule.costs,
        abstain_below=request.abstain_below,
        min_accuracy=request.min_accuracy,
        series=request.structure.series if follows_structure else None,
    )


def _readings(dataset: Dataset, request: TrainingRequest, table: Table) -> dict[str, Reading]:
    used = {*table.columns, request.target, request.weight}
    return {c["name"]: c["read_as"] for c in dataset["columns"] if c["name"] in used}


def _outcome(
    job: JobContext,
    dataset: Dataset,
    asked: TrainingRequest,
    request: TrainingRequest,
    table: Table,
    trained: report.Trained,
) -> Outcome:
    """The new version, or for a request with no name its report."""
    run = job.run
    warnings = (trained.report["warnings"] if trained.report else []) + run.warnings
    threshold = trained.model.threshold if isinstance(trained.model, Thresholded) else None
    if trained.report and threshold is not None:
        trained.report["threshold"] = threshold
    if request.name is None:
        return Outcome(lambda _: {**(trained.report or {}), "warnings": warnings})
    model = trained.model
    artifact = Artifact(model, run.traced, _sample(table, model.schema))
    blob = model_cache.save(job.store, artifact, job.scratch)
    record = Version(
        name=request.name,
        version=0,
        aliases=[],
        algorithm=request.algorithm,
        task=table.schema.task,
        params=request.params,
        dataset=request.dataset,
        columns=[column["name"] for column in dataset["columns"]],
        target=request.target,
        classes=list(model.labels) or None,
        features=[{"name": c.name, "type": c.type} for c in model.schema.features],
        fit_seconds=trained.seconds,
        request=request.to_json(),
        asked=asked.to_json(),
        evaluation=trained.report,
        warnings=warnings,
        created_at=timestamp(),
    )
    if threshold is not None:
        record["threshold"] = threshold
    if model.abstain_below is not None:
        record["abstain_below"] = model.abstain_below
    if trained.chosen:
        record["chosen"] = trained.chosen.spec()
    version = versions.StoredVersion(record, _readings(dataset, request, table), blob)
    baseline = baseline_of(model, table, trained.report)

    def commit(connection: Connection) -> Version:
        number = versions.add(connection, version)["version"]
        counts.add_baseline(connection, record["name"], number, baseline)
        return record

    return Outcome(commit, (blob,))


def _with_test_set(
    plan: Plan,
    job: JobContext,
    request: TrainingRequest,
    schema: Schema,
    readings: dict[str, Reading],
) -> Plan:
    assert request.evaluate.dataset is not None
    found = list[DataWarning]()
    with job.open_dataset(request.evaluate.dataset) as (_, stored):
        table = labelled_table(stored, schema, readings, request.sequence, found)
        table = with_weights(table, stored, request.weight)
        segments = segment_table(stored, request.evaluate)
    job.run.warnings += [each | {"detail": f"In the test set: {each['detail']}"} for each in found]
    return replace(plan, test=table, segments=segments)


def _sample(table: Table, schema: Schema) -> Table:
    """The model's columns of rows spread evenly, and fewer where they are wide or hold text."""
    width = len(schema.features) + 50 * len(schema.texts)
    count = max(min(_SAMPLE_ROWS, 50_000 // width), 1)
    rows = table.take(np.unique(np.linspace(0, len(table) - 1, count).astype(np.int64)))
    rows = rows.select([c.name for c in schema.features])
    return replace(rows, groups=None, order=None, names=None)
