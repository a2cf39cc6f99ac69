"""The jobs that predict every row of a dataset or a file, a chunk at a time, into a new dataset."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import blanked_cells, column_names, dataset_rows, files
from plainfit.prediction.answers import Answers, add_warnings
from plainfit.prediction.inputs import Columns
from plainfit.prediction.model_cache import LoadedModel, load
from plainfit.prediction.options import Options
from plainfit.prediction.predictor import Caller, Predictor
from plainfit.prediction.sent_types import SentTypes
from plainfit.records import Dataset
from plainfit.registry.datasets import new_record
from plainfit.store import datasets
from plainfit.store.database import Connection
from plainfit.tabular.grid import Grid, Row, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.profile import Summary, holds_figures
from plainfit.tabular.reader import read_file
from plainfit.tabular.sent_rows import SentFile
from plainfit.tabular.storage import downloads, loading
from plainfit_models.core.errors import DataWarning

_CHUNK_CELLS = 200_000
_SQL_TYPES: dict[type, str] = {str: "VARCHAR", bool: "BOOLEAN"}


def score_dataset(job: JobContext) -> Outcome:
    loaded, scored = load(job.store, job.find_version()), job.scratch / "scored.parquet"
    with job.open_dataset(job.request["dataset"]) as (dataset, stored):
        reader = dataset_rows.reader_for(loaded.reader, stored.profiles)
        names = reader.needed(stored.profiles)
        chunks = blanked_cells.restored(
            dataset_rows.chunks(stored, names), names, dataset, reader, job
        )
        if reader.schema.task == "sequence":
            chunks = iter([dataset_rows.joined(chunks)])
        scorer = _Scorer(job, replace(loaded, reader=reader), dataset["row_count"])
        added, answers = scorer.score(map(Columns, chunks), stored.profiles)
        cells = {f"a{place}": kind for place, kind in enumerate(added.values())}
        _spool(stored.database, "answers", cells, answers, job.scratch)
        downloads.write_parquet(stored, scored, dict(zip(added, cells, strict=True)))
    types: dict[str, str] = {
        column["name"]: column["type"]
        for column in dataset["columns"]
        if not (holds_figures(column) and column["type"] == "identifier")
    }
    summary = _summarise(job, scored, [*stored.profiles, *added], types | _types_of(added))
    for before, after in zip(dataset["columns"], summary["columns"], strict=False):
        if made := before["read_as"].get("replace"):  # So that they are never made again.
            after["read_as"]["replace"] = made
    summary["warnings"] = job.run.warnings + scorer.warnings
    return _outcome(job, scored, summary)


def score_file(job: JobContext) -> Outcome:
    """The new dataset holds the file's cells as they were sent, beside their answers."""
    loaded, scored = load(job.store, job.find_version()), job.scratch / "scored.parquet"
    grid, count, rows = _rows_of_file(job, loaded)
    size = max(_CHUNK_CELLS // len(grid.names), 100)
    if loaded.model.schema.task == "sequence":
        size = sys.maxsize
    sent_types, scorer = SentTypes(grid, loaded.reader), _Scorer(job, loaded, count)
    to_score, to_keep = tee(rows)
    pieces = iter(lambda: list(islice(to_score, size)), [])
    chunks = (sent_types.noted(files.as_columns(grid, piece)) for piece in pieces)
    added, answers = scorer.score(chunks, grid.names)
    lines = ([*cells, *answer] for (_, cells), answer in zip(to_keep, answers, strict=True))
    kinds = ["VARCHAR"] * len(grid.names) + list(added.values())
    names, cells = [*grid.names, *added], {f"c{place}": kind for place, kind in enumerate(kinds)}
    with loading.connect(job.scratch) as database:
        _spool(database, "scored", cells, lines, job.scratch)
        downloads.write_named(database.view("scored"), scored, dict(zip(names, cells, strict=True)))
    summary = _summarise(job, scored, names, sent_types.found() | _types_of(added))
    summary["warnings"] = grid.warnings + scorer.warnings
    return _outcome(job, scored, summary)


def _spool(
    database: loading.Database,
    name: str,
    types: dict[str, str],
    rows: Iterable[list[Any]],
    scratch: Path,
) -> None:
    """Make a view of rows that stay on disk. One thread reads it, since each holds rows."""
    source = loading.rows_as_csv(types, rows, scratch)
    database.execute(f"SET threads = 1; CREATE VIEW {name} AS FROM {source}")


def _rows_of_file(job: JobContext, loaded: LoadedModel) -> tuple[Grid, int, Iterable[Row]]:
    """A first pass counts the rows and finds the warnings, so that no pass holds them all."""
    path, reader = job.store.blobs.fetch(job.blobs[0], job.scratch), loaded.reader
    options = files.read_options(job.request)
    file = SentFile(path, options, job.store.settings, job.scratch, reader.features)
    grid = file.open()
    column_names.require(reader.features, grid.names, "file")
    if not (count := sum(1 for _ in grid.rows)):
        raise unreadable("empty_file", "The file has no rows of data.")
    left_out = file.left_out(grid, _lazily(file))
    grid.rows = _lazily(file)
    return grid, count, files.with_readable(reader, grid, left_out)


def _lazily(file: SentFile) -> Iterator[Row]:
    yield from file.open().rows


class _Scorer:
    """Sends chunks through the predictor, and gathers their warnings. No row limit holds here."""

    def __init__(self, job: JobContext, loaded: LoadedModel, count: int) -> None:
        self._job, self._loaded, self._count = job, loaded, count
        self._predictor = Predictor(replace(job.store.settings, max_prediction_rows=sys.maxsize))
        self.warnings: list[DataWarning] = []

    def score(
        self, chunks: Iterable[Columns], taken: Collection[str]
    ) -> tuple[dict[str, str], Iterator[list[Any]]]:
        """The new columns with their SQL types, and each row's cells in them."""
        answers = self._answers(chunks)
        first = next(answers)
        names = first.column_names(taken, self._job.request.get("prefix", ""))
        label = self._loaded.labels[0] if self._loaded.labels else 0.0
        types = zip(names, [type(label), *first.extra_types()], strict=True)
        kinds = {name: _SQL_TYPES.get(kind, "DOUBLE") for name, kind in types}
        return kinds, (row for each in chain([first], answers) for row in each.rows())

    def _answers(self, chunks: Iterable[Columns]) -> Iterator[Answers]:
        done, options = 0, Options.among(self._job.request | {"invalid": "skip"}).for_table()
        for chunk in chunks:
            stage = f"row {done + 1:,} of {self._count:,}"
            self._job.run.progress(0.9 * min(done / self._count, 1), stage)
            with closing(Caller("train")) as caller:
                answers = self._predictor.predict(self._loaded, chunk, options, caller)
            add_warnings(self.warnings, answers.warnings, done)
            yield answers
            done += len(chunk)


def _types_of(added: dict[str, str]) -> dict[str, str]:
    return {name: "numeric" if kind == "DOUBLE" else "categorical" for name, kind in added.items()}


def _summarise(job: JobContext, scored: Path, names: list[str], types: dict[str, str]) -> Summary:
    """The scored file is read as an upload is, and stands as the new dataset's original."""
    options = ReadOptions(names=names, missing=[], types=types)
    return read_file(scored, job.scratch / "rows.parquet", options, job.store.settings)


def _outcome(job: JobContext, scored: Path, summary: Summary) -> Outcome:
    name = job.request["name"]
    blobs = job.store.blobs.add(job.scratch / "rows.parquet"), job.store.blobs.add(scored)
    dataset = datasets.StoredDataset(new_record(name, f"{name}.parquet", summary), *blobs)

    def commit(connection: Connection) -> Dataset:
        datasets.add(connection, dataset)
        return dataset.record

    return Outcome(commit, blobs)
