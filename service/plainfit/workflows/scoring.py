"""Predicting every row of a dataset, a chunk at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from plainfit.ingest import loading
from plainfit.ingest.export import write_parquet
from plainfit.ingest.options import ReadOptions
from plainfit.ingest.profile import Summary, holds_figures
from plainfit.ingest.reader import read_file
from plainfit.ingest.rows import Policy
from plainfit.ingest.stored import StoredRows
from plainfit.records import Dataset
from plainfit.settings import Settings
from plainfit.workflows.predicting import predict
from plainfit.workflows.serving import Loaded
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run


def score(
    loaded: Loaded, dataset: Dataset, stored: StoredRows, prefix: str, settings: Settings, run: Run
) -> tuple[Summary, Path, Path]:
    """The new dataset's summary, its rows, and the file that stands as its original."""
    warnings: dict[Any, DataWarning] = {}
    chunks = _answers(loaded, dataset, stored, prefix, warnings, run)
    first = next(chunks)
    rows = (row for chunk in chain([first], chunks) for row in zip(*chunk.values(), strict=True))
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
    summary["warnings"] = list(warnings.values())
    return summary, path, original


def _answers(
    loaded: Loaded,
    dataset: Dataset,
    stored: StoredRows,
    prefix: str,
    warnings: dict[Any, DataWarning],
    run: Run,
) -> Iterator[dict[str, list[Any]]]:
    names = loaded.reader.needed(stored.profiles)
    chunks: Iterable[dict[str, list[Any]]] = stored.chunks(names)
    if loaded.model.schema.task == "sequence":
        chunks = [stored.whole(names)]
    done = 0
    for chunk in chunks:
        run.progress(
            0.9 * done / dataset["row_count"], f"row {done + 1:,} of {dataset['row_count']:,}"
        )
        batch = loaded.reader.columns(chunk, len(chunk[names[0]]), Policy(invalid="skip"))
        answers = predict(loaded, batch)
        for warning in answers.warnings:
            total = warnings.setdefault(
                (warning["code"], warning.get("column")), warning | {"count": 0, "row_indices": []}
            )
            total["count"] += warning["count"]
            total["row_indices"] = [
                *total["row_indices"],
                *(row + done for row in warning["row_indices"]),
            ][:100]
        yield answers.columns(list(stored.profiles), prefix)
        done += batch.count
