"""The jobs that train a model, and that evaluate a stored one."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit.errors import Problem
from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import model_cache
from plainfit.prediction.test_set import test_table
from plainfit.records import Version
from plainfit.store import versions
from plainfit.store.database import timestamp
from plainfit.training import tables, validate
from plainfit_models.artifact import Artifact
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.table import Table
from plainfit_models.evaluation import report
from plainfit_models.meta.rare_classes import Adjusted
from plainfit_models.warming import warm

_SAMPLE_ROWS = 500


def train(job: JobContext) -> Outcome:
    request, run, evaluate = job.request, job.run, job.request["evaluate"]
    plan, sequence = validate.plan_of(evaluate), request.get("sequence")
    with job.open_dataset(request["dataset"]) as (dataset, stored):
        _, learner, outline, _ = validate.resolve(dataset, request, job.store.settings)
        table = tables.training_table(stored, outline, sequence, run.warnings)
        for option, field in (("group", "groups"), ("order_by", "order")):
            if option in evaluate:
                keys: Any = {
                    field: tables.keys(stored, evaluate[option], field == "order")[table.rows]
                }
                table = replace(table, **keys)
    used = {*table.columns, request.get("target")}
    readings = {
        each["name"]: each["read_as"] for each in dataset["columns"] if each["name"] in used
    }
    if "dataset" in evaluate:
        with job.open_dataset(evaluate["dataset"]) as (_, stored):
            found = list[DataWarning]()
            plan = replace(plan, test=test_table(stored, table.schema, readings, sequence, found))
            run.warnings += [
                each | {"detail": f"In the test set: {each['detail']}"} for each in found
            ]
    learner.check(table.schema, len(table))
    if request.get("class_weight") or request.get("threshold") is not None:
        learner = Adjusted(learner, bool(request.get("class_weight")), request.get("threshold"))
    if learner.has_time_limit():  # Compiling would use the limit up.
        run.progress(0, "compiling the kernels")
        warm()
    run.seed, run.full_trace = request["seed"], request.get("trace") == "full"
    model, seconds, evaluation = report.train_and_evaluate(learner, table, plan, run)
    warnings = run.warnings + (evaluation["warnings"] if evaluation else [])
    if "name" not in request:
        return Outcome(lambda _: {**(evaluation or {}), "warnings": warnings})
    artifact = Artifact(
        model, run.traced, _sample(table.select([c.name for c in model.schema.features]))
    )
    blob = job.store.blobs.add(model_cache.save(artifact, job.scratch / "model"))
    record = Version(
        name=request["name"],
        version=0,
        aliases=[],
        algorithm=request["algorithm"],
        task=request["task"],
        params=request["params"],
        dataset=request["dataset"],
        columns=[column["name"] for column in dataset["columns"]],
        target=request.get("target"),
        classes=list(model.labels) or None,
        features=[{"name": c.name, "type": c.type} for c in model.schema.features],
        fit_seconds=seconds,
        request=request,
        evaluation=evaluation,
        warnings=warnings,
        created_at=timestamp(),
    )
    version = versions.StoredVersion(record, readings, blob)
    return Outcome(lambda connection: versions.add(connection, version), (blob,))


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


def _sample(table: Table) -> Table:
    """Rows spread evenly, and fewer where they are wide or hold text."""
    count = max(min(_SAMPLE_ROWS, 50_000 // (len(table.columns) + 50 * len(table.schema.texts))), 1)
    return table.take(np.unique(np.linspace(0, len(table) - 1, count).astype(np.int64)))
