"""The jobs that train a model, and that evaluate a stored one."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from plainfit.errors import Problem
from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import model_cache
from plainfit.prediction.test_set import test_table
from plainfit.records import Version
from plainfit.store import versions
from plainfit.store.database import timestamp
from plainfit.tabular.profile import Reading
from plainfit.training.resolve import resolve
from plainfit.training.spec import TrainingRequest
from plainfit.training.split_keys import with_split_keys
from plainfit.training.tables import training_table
from plainfit_models.artifact import Artifact
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation import report
from plainfit_models.evaluation.decisions import DecisionRule
from plainfit_models.evaluation.plan import FORWARD_FOLDS
from plainfit_models.evaluation.series import find_series
from plainfit_models.meta.rare_classes import Adjusted
from plainfit_models.warming import warm

_SAMPLE_ROWS = 500


def train(job: JobContext) -> Outcome:
    request, run = TrainingRequest.from_json(job.request), job.run
    # A job that release 1.0 queued has only its resolved request.
    asked = TrainingRequest.from_json(job.asked or job.request)
    with job.open_dataset(request.dataset) as (dataset, stored):
        _, learner, outline, _ = resolve(dataset, request, job.store.settings)
        table = training_table(stored, outline, request.sequence, run.warnings)
        if learner.validates_itself() and asked.evaluate.leaves_splits_open:
            request = _forward_if_series(request, table)
        table = with_split_keys(table, stored, request.evaluate, run.warnings)
    used = {*table.columns, request.target}
    readings = {c["name"]: c["read_as"] for c in dataset["columns"] if c["name"] in used}
    plan = replace(request.evaluate.plan(), test=_test_set(job, request, table.schema, readings))
    learner.check(table.schema, len(table))
    if request.class_weight or request.threshold is not None:
        learner = Adjusted(learner, bool(request.class_weight), DecisionRule(request.threshold))
    if learner.has_time_limit():  # Compiling would use the limit up.
        run.progress(0, "compiling the kernels")
        warm()
    run.seed, run.full_trace = request.seed, request.trace == "full"
    trained = report.train_and_evaluate(learner, table, plan, run)
    warnings = run.warnings + (trained.report["warnings"] if trained.report else [])
    if request.name is None:
        return Outcome(lambda _: {**(trained.report or {}), "warnings": warnings})
    model = trained.model
    artifact = Artifact(model, run.traced, _sample(table, model.schema))
    blob = job.store.blobs.add(model_cache.save(artifact, job.scratch / "model"))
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
    if trained.chosen:
        record["chosen"] = trained.chosen.spec()
    version = versions.StoredVersion(record, readings, blob)
    return Outcome(lambda connection: versions.add(connection, version), (blob,))


def _forward_if_series(request: TrainingRequest, table: Table) -> TrainingRequest:
    """Only the rows show that a table is a series, so this guess waits until they are loaded."""
    if not (series := find_series(table)):
        return request
    forward = replace(
        request.evaluate,
        method="forward",
        order_by=series.column.name,
        folds=FORWARD_FOLDS,
        repeats=None,
        test_fraction=None,
    )
    return replace(request, evaluate=forward)


def _test_set(
    job: JobContext, request: TrainingRequest, schema: Schema, readings: dict[str, Reading]
) -> Table | None:
    if request.evaluate.dataset is None:
        return None
    found = list[DataWarning]()
    with job.open_dataset(request.evaluate.dataset) as (_, stored):
        table = test_table(stored, schema, readings, request.sequence, found)
    job.run.warnings += [each | {"detail": f"In the test set: {each['detail']}"} for each in found]
    return table


def evaluate(job: JobContext) -> Outcome:
    version = job.find_version()
    loaded = model_cache.load(job.store, version)

    def rows(id: str, warnings: list[DataWarning]) -> Table:
        with job.open_dataset(id) as (_, stored):
            schema, sequence = loaded.model.schema, loaded.reader.sequence
            return test_table(stored, schema, version.readings, sequence, warnings)

    test, trained = rows(job.request["dataset"], job.run.warnings), None
    with suppress(Problem):  # The training rows may have been deleted.
        trained = rows(version.record["dataset"], [])
    evaluation = report.score(loaded.model, test, job.run, trained)
    evaluation["warnings"] += job.run.warnings
    return Outcome(lambda _: evaluation)


def _sample(table: Table, schema: Schema) -> Table:
    """The model's columns of rows spread evenly, and fewer where they are wide or hold text."""
    width = len(schema.features) + 50 * len(schema.texts)
    count = max(min(_SAMPLE_ROWS, 50_000 // width), 1)
    rows = table.take(np.unique(np.linspace(0, len(table) - 1, count).astype(np.int64)))
    return replace(rows.select([c.name for c in schema.features]), groups=None, order=None)
