"""Cells that a dataset's upload made missing, which a model may read otherwise, or refuse.

The upload knew nothing of the model. Among numbers it blanks "ten", which the model may have a
replacement for, and which otherwise must not be scored as if it had been left empty. Such cells
are found by reading the dataset's file again, with every column as text.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

from plainfit.datasets.dataset_rows import Chunk
from plainfit.datasets.profile import Summary
from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.errors import Outage, Problem
from plainfit.jobs.context import JobContext
from plainfit.records import Dataset
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Recipe
from plainfit.tabular.row_reader import RowReader
from plainfit.tabular.values.markers import MISSING_FIGURE, MISSING_WORD


def restored(
    chunks: Iterator[Chunk],
    names: Sequence[str],
    dataset: Dataset,
    reader: RowReader,
    job: JobContext,
) -> Iterator[Chunk]:
    """These chunks of the columns `names`, with the blanked cells as the file had them."""
    recipes = affected(dataset, reader, names)
    folder = Path(mkdtemp(dir=job.scratch))
    summary = _as_text(dataset, job, folder) if recipes else None
    if summary is None:
        job.run.warnings += [
            each
            for each in dataset["warnings"]
            if each["code"] == "stray_values" and each["column"] in recipes
        ]
        yield from chunks
        return
    listed = dataset["read_as"].get("options", {}).get("missing")
    with StoredRows(folder / "rows.parquet", summary["columns"], folder) as original:
        for chunk, texts in zip(chunks, original.chunks(names), strict=True):
            for name, recipe in recipes.items():
                for row, text in enumerate(texts[name]):
                    if chunk[name][row] is None and text and _matters(text, listed, recipe):
                        chunk[name][row] = text
            yield chunk


def affected(dataset: Dataset, reader: RowReader, names: Sequence[str]) -> dict[str, Recipe]:
    """The dataset's columns that may have such cells, each with the model's recipe for it."""
    warned = {(each["code"], each.get("column")) for each in dataset["warnings"]}
    recipes = {reader.matches(name, names)[0]: recipe for name, recipe in reader.recipes.items()}
    return {
        name: recipe
        for name, recipe in recipes.items()
        if ("stray_values", name) in warned
        or (("missing_marker", name) in warned and _reads_markers_otherwise(recipe))
    }


def _reads_markers_otherwise(recipe: Recipe) -> bool:
    return bool(recipe.replacements) or not set(MISSING_WORD).isdisjoint(recipe.column.levels)


def _as_text(dataset: Dataset, job: JobContext, folder: Path) -> Summary | None:
    """None if the file now gives other rows or columns, as one that an older release read may."""
    if "appended_to" in dataset:  # Its file was written after the cells were blanked.
        return None
    options = dataset["read_as"].get("options", {})
    types = dict.fromkeys((column["name"] for column in dataset["columns"]), "categorical")
    as_text = ReadOptions(**options | {"types": types, "missing": []})
    try:
        original = job.fetch_original(dataset["id"])
        summary = read_file(original, folder / "rows.parquet", as_text, job.store.settings)
    except Outage:
        raise
    except Problem:
        return None
    return summary if summary["row_count"] == dataset["row_count"] else None


def _matters(text: str, listed: Sequence[str] | None, recipe: Recipe) -> bool:
    """A marker stays missing if the upload `listed` it, or if the model has no use for it."""
    if recipe.is_marker(text):
        return True
    if listed is not None:
        return text not in listed
    return (
        text.casefold() not in MISSING_FIGURE
        or text in recipe.replacements
        or text in recipe.column.levels
    )
