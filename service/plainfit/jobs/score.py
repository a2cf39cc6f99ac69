"""The jobs that predict every row of a dataset or a file, a chunk at a time, into a new dataset."""

import sys
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from plainfit.datasets import dataset_rows
from plainfit.datasets.storage import StoredRows, chunk_rows
from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import files
from plainfit.prediction.answers import add_warnings
from plainfit.prediction.batch import scored_datasets
from plainfit.prediction.batch.scored_datasets import Lines, ScoredDataset, SentTypes
from plainfit.prediction.batch.scorer import PackedRows, Piece, Scorer
from plainfit.prediction.model_cache import LoadedModel, load
from plainfit.prediction.options import Options
from plainfit.records import Dataset
from plainfit.registry.datasets import new_record
from plainfit.store import datasets
from plainfit.store.database import Connection
from plainfit.tabular import column_names
from plainfit.tabular.grid import Grid, Row, unreadable
from plainfit.tabular.notation import RowNotations
from plainfit.tabular.policy import SCORING
from plainfit.tabular.raw_table import Columns
from plainfit.tabular.sent_rows import SentFile
from plainfit_models.core.errors import DataWarning

# A piece for the cluster is whole chunks, so that the warnings about each are as they are locally.
_MOST_CHUNKS_A_PIECE, _PIECES_A_THREAD = 4, 8


def score_dataset(job: JobContext) -> Outcome:
    loaded = load(job.store, job.find_version())
    with job.open_dataset(job.request["dataset"]) as (dataset, stored):
        stored.database.execute("SET threads = 1")  # More would hold the rows they read ahead.
        reader = dataset_rows.reader_for(loaded.reader, stored.profiles)
        count = dataset["row_count"]
        scorer = _scorer(job, replace(loaded, reader=reader), stored.profiles, keeps_cells=False)
        names = reader.needed(stored.profiles)
        threads = _cluster_threads(job, scorer, count, chunk_rows(len(names)))
        pieces: Iterable[Piece]
        if threads:
            pieces = _packed(stored, names, count, threads)
        else:
            chunks = dataset_rows.chunks(stored, names, reader)
            is_whole = reader.schema.traits.reads_sequences
            pieces = map(Columns, [dataset_rows.joined(chunks)] if is_whole else chunks)
        lines, warnings = _score(job, scorer, pieces, count, threads)
        warnings[:0] = [
            *_lost_cells(dataset, stored, names),
            *dataset_rows.warnings(stored, reader),
        ]
    scored = scored_datasets.beside_stored(stored, lines, job.scratch)
    return _outcome(job, scored, job.run.warnings + warnings)


def _lost_cells(dataset: Dataset, stored: StoredRows, names: list[str]) -> list[DataWarning]:
    """The upload's warnings of values that became missing, in columns that did not keep them."""
    lost = set(names) - stored.kept.keys()
    return [w for w in dataset["warnings"] if w["code"] == "stray_values" and w["column"] in lost]


def score_file(job: JobContext) -> Outcome:
    """The new dataset holds the file's cells as they were sent, beside their answers."""
    loaded = load(job.store, job.find_version())
    grid, count, notations, rows = _rows_of_file(job, loaded)
    is_whole = loaded.model.schema.traits.reads_sequences
    size = sys.maxsize if is_whole else chunk_rows(len(grid.names))
    overrides, notes = notations.choose_all()
    scorer = _scorer(job, loaded, grid.names, keeps_cells=True)
    types = SentTypes(notations.decimal())
    pieces = (types.note(files.as_columns(grid, each, overrides)) for each in _chunks(rows, size))
    lines, warnings = _score(job, scorer, pieces, count, _cluster_threads(job, scorer, count, size))
    scored = scored_datasets.of_sent_cells(lines, grid.names, types, job.scratch)
    return _outcome(job, scored, grid.warnings + notes + job.run.warnings + warnings)


def _rows_of_file(
    job: JobContext, loaded: LoadedModel
) -> tuple[Grid, int, RowNotations, Iterable[Row]]:
    """A first pass finds the count, the notation and the warnings, so no pass holds every row."""
    path, reader = job.store.blobs.fetch(job.blobs[0], job.scratch), loaded.reader
    options = files.read_options(job.request)
    file = SentFile(path, options, job.store.settings, job.scratch, reader.features)
    grid = file.open()
    column_names.require(reader.features, grid.names, "file")
    lines, notations = array("q"), RowNotations(grid, options, reader.recipes.values(), SCORING)
    for chunk in _chunks(grid.rows, chunk_rows(len(grid.names))):
        lines.extend(line for line, _ in chunk)
        notations.note_rows(chunk)
    if not lines:
        raise unreadable("empty_file", "The file has no rows of data.")
    left_out = file.left_out(grid, lines)
    grid.rows = file.rows_on(lines)
    return grid, len(lines), notations, files.with_readable(reader, grid, left_out)


def _chunks(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    unread = iter(rows)
    return iter(lambda: list(islice(unread, size)), [])


def _scorer(
    job: JobContext, loaded: LoadedModel, names: Iterable[str], keeps_cells: bool
) -> Scorer:
    options = Options.among(job.request | {"invalid": SCORING.invalid}).for_table()
    return Scorer(loaded, options, list(names), job.request.get("prefix", ""), keeps_cells)


def _cluster_threads(job: JobContext, scorer: Scorer, count: int, chunk: int) -> int:
    """Rows that make one piece are scored locally, and sequences always make one."""
    if not job.run.cluster or count <= chunk or scorer.loaded.model.schema.traits.reads_sequences:
        return 0
    return job.run.cluster_threads(scorer.seconds(count))


def _packed(stored: StoredRows, names: list[str], count: int, threads: int) -> Iterator[Piece]:
    chunk, columns = chunk_rows(len(names)), [stored.profiles[name] for name in names]
    chunks = min(count // (chunk * _PIECES_A_THREAD * threads), _MOST_CHUNKS_A_PIECE)
    size = chunk * max(chunks, 1)
    for start in range(0, count, size):
        yield PackedRows(stored.as_parquet(names, start, size), columns)


def _score(
    job: JobContext, scorer: Scorer, pieces: Iterable[Piece], count: int, threads: int
) -> tuple[Lines, list[DataWarning]]:
    """Gather the pieces' lines in a folder. Without a cluster, one piece is in memory at a time."""
    run, folder = job.run, job.scratch / "lines"
    folder.mkdir()
    if run.cluster and threads:
        results = run.cluster.map(Scorer.score, scorer, pieces, run.child())
    else:
        results = (scorer.score(piece, run) for piece in pieces)
    warnings, done, longest = list[DataWarning](), 0, 0
    run.progress(0, f"row 1 of {count:,}")
    for scored in results:
        (folder / f"{done:015d}.csv").write_bytes(scored.csv)
        add_warnings(warnings, scored.warnings, done)
        done, longest = done + scored.row_count, max(longest, scored.longest)
        run.progress(0.9 * min(done / count, 1), f"row {min(done + 1, count):,} of {count:,}")
    return Lines(folder, scored.added, longest, done), warnings


def _outcome(job: JobContext, scored: ScoredDataset, warnings: list[DataWarning]) -> Outcome:
    name, summary = job.request["name"], scored.summary | {"warnings": warnings}
    blobs = job.store.blobs.add(scored.rows), job.store.blobs.add(scored.original)
    dataset = datasets.StoredDataset(new_record(name, f"{name}.parquet", summary), *blobs)
    dataset.record["scored_by"] = job.request["model"]

    def commit(connection: Connection) -> Dataset:
        datasets.add(connection, dataset)
        return dataset.record

    return Outcome(commit, blobs)
