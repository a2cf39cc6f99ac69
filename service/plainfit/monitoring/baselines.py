"""What a version's traffic is compared with: its training rows, and its answers, in bins."""

from itertools import compress
from typing import Any, TypedDict

import numpy as np

from plainfit.datasets import dataset_rows
from plainfit.errors import Problem
from plainfit.monitoring import child
from plainfit.monitoring.bins import Bins, count, fit_bins
from plainfit.monitoring.words import Words
from plainfit.prediction import model_cache
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json
from plainfit.store import Store, counts, datasets, versions
from plainfit.tabular.policy import Policy
from plainfit.tabular.raw_table import Columns
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

_MOST_PREDICTED, _MOST_PROBABILITIES = 1000, 1_000_000
_MOST_CELLS_REREAD = 2_000_000


class Baseline(TypedDict):
    """A version's bins. `predictions` bins its answers for training rows.

    A model may know those rows by heart, so `held_out` counts, in the same bins, the answers that
    its evaluation got for other rows.
    """

    columns: list[Bins]
    predictions: Bins
    held_out: list[float] | None


def answer_column(model: Model) -> Column:
    return Column("prediction", "categorical" if model.labels else "numeric", model.labels)


def baseline_of(model: Model, table: Table, evaluation: Json | None) -> Baseline:
    """Bin the rows that a model was trained on, and its answers."""
    rows = _by_weight(table)
    column = answer_column(model)
    answers = fit_bins(column, model.predict(_few(table, rows, len(model.labels))).values)
    held_out = _held_out_answers(evaluation or {})
    return Baseline(
        columns=[fit_bins(each, table[each.name][rows]) for each in model.schema.features],
        predictions=answers,
        held_out=None if held_out is None else count(answers, column, held_out).tolist(),
    )


def _by_weight(table: Table) -> Array:
    """Indices of as many rows as there are, each about as often as its weight says."""
    if table.weights is None:
        return np.arange(len(table))
    order = np.argsort(table.weights, kind="stable")
    return order[_in_proportion(table.weights[order], len(table))]


def _in_proportion(weights: Array, size: int) -> Array:
    totals = weights.cumsum()
    return np.asarray(totals.searchsorted((np.arange(size) + 0.5) / size * totals[-1]))


def _few(table: Table, rows: Array, label_count: int) -> Table:
    """A sample that is quick to predict. Sequences are cut short, and not thinned."""
    size = min(len(rows), _MOST_PREDICTED, max(_MOST_PROBABILITIES // max(label_count, 1), 1))
    if table.offsets is not None:
        return table.take(slice(size))
    return table.take(np.sort(np.random.default_rng(0).choice(rows, size, replace=False)))


def _held_out_answers(evaluation: Json) -> Array | None:
    if "residuals" in evaluation:
        return np.array(evaluation["residuals"]["predicted"], dtype=float)
    if "confusion" in evaluation:
        answered = np.sum(evaluation["confusion"]["counts"], axis=0)
        return _in_proportion(answered, evaluation["row_count"])
    return None


def fits(baseline: Baseline, model: Model) -> bool:
    """Whether bins from a file, of the right types, can count this model's rows and answers."""
    columns = [*model.schema.features, answer_column(model)]
    binned = [*baseline["columns"], baseline["predictions"]]
    if baseline["held_out"] is not None:
        columns.append(columns[-1])
        binned.append(baseline["predictions"] | {"training": baseline["held_out"]})
    return len(binned) == len(columns) and all(map(_bins_fit, binned, columns))


def _bins_fit(bins: Bins, column: Column) -> bool:
    codes, edges = bins["codes"], bins["edges"]
    size = len(edges) + (len(codes) + 3 if column.type == "categorical" else 2)
    return (
        (bins["column"], bins["type"]) == (column.name, column.type)
        and len(bins["labels"]) == len(bins["training"]) == size
        and codes == sorted(set(codes).intersection(range(len(column.levels))))
        and edges == sorted(edges)
        and (column.type != "categorical" or all(0 <= e < len(column.levels) for e in edges))
        and all(0 <= rows < 2**53 for rows in bins["training"])
        and ("words" not in bins or (column.type == "text" and _words_fit(bins["words"])))
    )


def _words_fit(words: Words) -> bool:
    has_a_word_for_each = 1 <= len(words["training"]) <= len(words["familiar"]) + 1
    return has_a_word_for_each and all(
        0 <= rows <= words["row_count"] < 2**53 for rows in words["training"]
    )


def find_baseline(store: Store, name: str, version: int) -> Baseline:
    """A version's bins. One that was stored without any is given them now."""
    with store.database.open() as connection:
        found: Baseline | None = counts.baseline(connection, name, version)
        if found:
            return found
        reference = versions.find(connection, f"{name}@{version}").reference
    made: Baseline = child.run(store, _make_baseline, reference=reference)
    return made


def _make_baseline(store: Store, reference: str) -> Any:
    with store.database.open() as connection:
        version = versions.find(connection, reference)
    loaded = model_cache.load(store, version)
    table = loaded.artifact.sample
    try:
        table = _training_rows(store, version.record["dataset"], loaded)
    except Problem as problem:
        if problem.code == "unavailable":  # Otherwise the dataset is deleted or damaged, for good.
            raise
    baseline = baseline_of(loaded.model, table, version.record["evaluation"])
    with store.database.open() as connection:
        counts.add_baseline(connection, loaded.name, loaded.version, baseline)
        return counts.baseline(connection, loaded.name, loaded.version)


def _training_rows(store: Store, id: str, loaded: LoadedModel) -> Table:
    """A dataset as the model reads it; of a large one, a random part."""
    from plainfit.datasets.storage import Chunk, StoredRows

    with store.database.open() as connection:
        dataset = datasets.find(connection, id)
    profiles = dataset.record["columns"]
    with (
        store.scratch() as scratch,
        StoredRows(store.blobs.fetch(dataset.rows_blob, scratch), profiles, scratch) as stored,
    ):
        reader = dataset_rows.reader_for(loaded.reader, stored.profiles)
        names, rng = reader.needed(stored.profiles), np.random.default_rng(0)
        share = _MOST_CELLS_REREAD / (len(names) * dataset.record["row_count"])

        def thinned(chunk: Chunk) -> Chunk:
            kept = rng.random(len(chunk[names[0]])) < share
            return {name: list(compress(values, kept)) for name, values in chunk.items()}

        columns = dataset_rows.joined(map(thinned, dataset_rows.chunks(stored, names, reader)))
    return reader.read(Columns(columns), Policy(invalid="skip")).table
