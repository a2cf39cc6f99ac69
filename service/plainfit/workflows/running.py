"""Doing a job, in a process of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plainfit.errors import Problem
from plainfit.ingest import tables
from plainfit.ingest.stored import StoredRows
from plainfit.records import Dataset, Json, Version
from plainfit.store import Store, datasets, jobs, sweeping, versions
from plainfit.store.database import Connection, timestamp
from plainfit.workflows import ordering, scoring, serving, uploading
from plainfit_models.artifact import Artifact
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.evaluation import report
from plainfit_models.meta.rare_classes import Adjusted
from plainfit_models.warming import warm

_SAMPLE_ROWS = 500


class Outcome(NamedTuple):
    """`commit` writes the records and returns the job's result. Until then `blobs` are strays."""

    commit: Callable[[Connection], Any]
    blobs: tuple[str, ...] = ()


def perform(store: Store, attempt: jobs.Attempt, run: Run) -> None:
    """What the job made and its success commit together, and only while this attempt holds it."""
    order = attempt.order
    run.warnings += order.warnings
    with store.scratch() as scratch:
        work = Work(store, scratch, order.request, run)
        if order.kind == "predict":
            outcome = work.predict()
        else:
            outcome = work.evaluate() if "model" in order.request else work.train()
    with store.database.write(cached=order.kind == "train") as connection:
        if jobs.holds(connection, attempt):
            jobs.succeed(connection, attempt, outcome.commit(connection))
            return
    sweeping.discard(store, outcome.blobs)


@dataclass
class Work:
    store: Store
    scratch: Path
    request: Json
    run: Run

    @contextmanager
    def _opened(self, id: str) -> Iterator[tuple[Dataset, StoredRows]]:
        dataset = uploading.find(self.store, id)
        path = self.store.blobs.fetch(dataset.rows_blob, self.scratch)
        with StoredRows(path, dataset.record["columns"], self.scratch) as stored:
            yield dataset.record, stored

    def train(self) -> Outcome:
        request, run, evaluate = self.request, self.run, self.request["evaluate"]
        plan, sequence = ordering.plan_of(evaluate), request.get("sequence")
        with self._opened(request["dataset"]) as (dataset, stored):
            _, learner, outline, _ = ordering.resolve(dataset, request, self.store.settings)
            table = tables.training_table(stored, outline, sequence, run.warnings)
            for option, field in (("group", "groups"), ("order_by", "order")):
                if option in evaluate:
                    keys: Any = {
                        field: tables.keys(stored, evaluate[option], field == "order")[table.rows]
                    }
                    plan = replace(plan, **keys)
        used = {*table.columns, request.get("target")}
        readings = {
            each["name"]: each["read_as"] for each in dataset["columns"] if each["name"] in used
        }
        if "dataset" in evaluate:
            with self._opened(evaluate["dataset"]) as (_, stored):
                found = list[DataWarning]()
                plan = replace(
                    plan, test=tables.test_table(stored, table.schema, readings, sequence, found)
                )
                run.warnings += [
                    each | {"detail": f"In the test set: {each['detail']}"} for each in found
                ]
        learner.check(table.schema, len(table))
        if request.get("class_weight") or request.get("threshold") is not None:
            learner = Adjusted(learner, bool(request.get("class_weight")), request.get("threshold"))
        if learner.within(0.5) != learner:  # It has a time limit, which compiling would use up.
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
        blob = self.store.blobs.add(serving.save(artifact, self.scratch / "model"))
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

    def _model(self) -> tuple[versions.StoredVersion, serving.Loaded]:
        with self.store.database.open() as connection:
            version = versions.find(connection, self.request["model"])
        return version, serving.load(self.store, version)

    def evaluate(self) -> Outcome:
        version, loaded = self._model()

        def rows(id: str, warnings: list[DataWarning]) -> Table:
            with self._opened(id) as (_, stored):
                schema, sequence = loaded.model.schema, loaded.reader.sequence
                return tables.test_table(stored, schema, version.readings, sequence, warnings)

        test, trained = rows(self.request["dataset"], self.run.warnings), None
        with suppress(Problem):  # The training rows may have been deleted.
            trained = rows(version.record["dataset"], [])
        evaluation = report.score(loaded.model, test, self.run, trained)
        evaluation["warnings"] += self.run.warnings
        return Outcome(lambda _: evaluation)

    def predict(self) -> Outcome:
        name, loaded = self.request["name"], self._model()[1]
        with self._opened(self.request["dataset"]) as (dataset, stored):
            summary, *files = scoring.score(
                loaded,
                dataset,
                stored,
                self.request.get("prefix", ""),
                self.store.settings,
                self.run,
            )
        record = uploading.new_record(name, f"{name}.parquet", summary)
        scored = datasets.StoredDataset(record, *map(self.store.blobs.add, files))

        def commit(connection: Connection) -> Dataset:
            datasets.add(connection, scored)
            return scored.record

        return Outcome(commit, scored[1:])


def _sample(table: Table) -> Table:
    """Rows spread evenly, and fewer where they are wide or hold text."""
    count = max(min(_SAMPLE_ROWS, 50_000 // (len(table.columns) + 50 * len(table.schema.texts))), 1)
    return table.take(np.unique(np.linspace(0, len(table) - 1, count).astype(np.int64)))
