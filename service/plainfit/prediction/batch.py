"""Predicting every row of a dataset, a chunk at a time."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction.answers import Answers, add_warnings
from plainfit.prediction.inputs import Columns
from plainfit.prediction.model_cache import LoadedModel, load
from plainfit.prediction.predictor import Caller, Options, Predictor
from plainfit.records import Dataset
from plainfit.registry.datasets import new_record
from plainfit.settings import Settings
from plainfit.store import datasets
from plainfit.store.database import Connection
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.profile import Summary, holds_figures
from plainfit.tabular.reader import read_file
from plainfit.tabular.storage import loading
from plainfit.tabular.storage.downloads import write_parquet
from plainfit.tabular.storage.stored_rows import StoredRows
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run


def score_dataset(job: JobContext) -> Outcome:
    name, loaded = job.request["name"], load(job.store, job.find_version())
    with job.open_dataset(job.request["dataset"]) as (dataset, stored):
        summary, *files = _score(
            loaded,
            dataset,
            stored,
            job.request.get("prefix", ""),
            job.store.settings,
            job.run,
        )
    record = new_record(name, f"{name}.parquet", summary)
    scored = datasets.StoredDataset(record, *map(job.store.blobs.add, files))

    def commit(connection: Connection) -> Dataset:
        datasets.add(connection, scored)
        return scored.record

    return Outcome(commit, scored[1:])


def _score(
    loaded: LoadedModel,
    dataset: Dataset,
    stored: StoredRows,
    prefix: str,
    settings: Settings,
    run: Run,
) -> tuple[Summary, Path, Path]:
    """The new dataset's summary, its rows, and the file that stands as its original."""
    warnings: list[DataWarning] = []
    chunks = _answers(loaded, dataset, stored, settings, warnings, run)
    head = next(chunks)
    first = head.column_names(stored.profiles, prefix)
    rows = (row for chunk in chain([head], chunks) for row in chunk.rows())
    label = loaded.labels[0] if loaded.labels else 0.0
    kinds = [
        {str: "VARCHAR", bool: "BOOLEAN"}.get(type(label), "DOUBLE"),
        *["DOUBLE"] * (len(first) - 1),
    ]
    added = {f"a{place}": kind for place, kind in enumerate(kinds)}
    loading.load_rows(stored.database, "answers", added, rows, stored.scratch)
    original, path = stored.scratch / "scored.parquet", stored.scratch / "rows.parquet"
    write_parquet(stored, original, dict(zip(first, added, strict=True)))
    types: dict[str, str] = {
        c["name"]: c["type"]
        for c in dataset["columns"]
        if not (holds_figures(c) and c["type"] == "identifier")
    }
    types |= {
        name: "numeric" if kind == "DOUBLE" else "categorical"
        for name, kind in zip(first, kinds, strict=True)
    }
    summary = read_file(original, path, ReadOptions(missing=[], types=types), settings)
    summary["warnings"] = warnings
    return summary, path, original


def _answers(
    loaded: LoadedModel,
    dataset: Dataset,
    stored: StoredRows,
    settings: Settings,
    warnings: list[DataWarning],
    run: Run,
) -> Iterator[Answers]:
    predictor = Predictor(replace(settings, max_prediction_rows=sys.maxsize))
    names = loaded.reader.needed(stored.profiles)
    chunks: Iterable[dict[str, list[Any]]] = stored.chunks(names)
    if loaded.model.schema.task == "sequence":
        chunks = [stored.whole(names)]
    done = 0
    for chunk in chunks:
        run.progress(
            0.9 * done / dataset["row_count"], f"row {done + 1:,} of {dataset['row_count']:,}"
        )
        with closing(Caller("train")) as caller:
            answers = predictor.predict(loaded, Columns(chunk), Options(invalid="skip"), caller)
        add_warnings(warnings, answers.warnings, done)
        yield answers
        done += len(answers.predictions)
