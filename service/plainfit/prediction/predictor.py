"""The one way from rows to answers, for every protocol and for whole datasets."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plainfit.errors import Problem, unusable
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.rows import Batch
from plainfit.records import Json
from plainfit.settings import Settings
from plainfit.tabular import reader_process
from plainfit.tabular.formats.unpacking import unpack
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.schema import Value

MOST_EXPLAINED = 1000


@dataclass
class Answers:
    """One of each for every row that was sent, with None for a row that was skipped."""

    keys: list[str]
    predictions: list[Value | None]
    warnings: list[DataWarning]
    probabilities: list[list[float] | None] | None = None
    explanations: list[Explanation | None] | None = None
    sequences: list[Json] = field(default_factory=list)

    def by_class(self) -> list[dict[str, float] | None]:
        """Each row's probabilities under their classes."""
        keys, rows = self.keys, self.probabilities or []
        if len(keys) == 2:  # Four times as fast as zipping.
            first, second = keys
            return [{first: row[0], second: row[1]} if row else None for row in rows]
        return [dict(zip(keys, row, strict=True)) if row else None for row in rows]

    def columns(self, taken: Sequence[str], prefix: str = "") -> dict[str, list[Any]]:
        """The answers as columns to set beside the `taken` ones."""
        columns: dict[str, list[Any]] = {f"{prefix}prediction": self.predictions}
        for place, key in enumerate(self.keys if self.probabilities is not None else ()):
            columns[f"{prefix}probability_{key}"] = [
                row and row[place] for row in self.probabilities or ()
            ]
        if clash := next((name for name in columns if name in taken), None):
            detail = (
                f'The rows already have a column "{clash}". Set "prefix" to tell the new '
                "ones apart."
            )
            raise unusable("column_exists", detail, "prefix")
        return columns


def predict(
    loaded: LoadedModel, batch: Batch, threshold: float | None = None, explain: bool = False
) -> Answers:
    model, table = loaded.model, batch.table
    if explain and batch.count > MOST_EXPLAINED:
        raise unusable(
            "too_large", f"Ask for {MOST_EXPLAINED:,} explanations at most at once.", "explain"
        )
    # With no valid row, one training row shows what kind of answer the model gives.
    found = model.predict(table if len(table) else loaded.artifact.sample.take(slice(1)))
    if threshold is not None:
        if model.schema.positive is None or found.probabilities is None:
            detail = '"threshold" needs two classes, and a model with probabilities.'
            raise unusable("invalid_parameter", detail, "threshold")
        found = found.at_threshold(threshold, model.schema.positive)
    in_order = len(table) == batch.count > 0 and table.offsets is None

    def placed(items: list[Any]) -> list[Any]:
        if in_order:
            return items
        by_row = dict(zip(table.rows.tolist(), items, strict=False))
        return [by_row.get(row) for row in range(batch.count)]

    values = found.values.tolist()
    answers = Answers(
        loaded.keys,
        placed([*map(loaded.labels.__getitem__, values)] if loaded.labels else values),
        batch.warnings,
    )
    if found.probabilities is not None:
        answers.probabilities = placed(found.probabilities.tolist())
    if explain:
        answers.explanations = placed(model.explain(table) if len(table) else [])
    if found.log_likelihoods is not None:
        pairs = zip(batch.sequences, found.log_likelihoods.tolist(), strict=False)
        answers.sequences = [{"id": id, "log_likelihood": figure} for id, figure in pairs]
    for warning in found.warnings if len(table) else ():
        answers.warnings.append(
            warning | {"row_indices": table.rows[warning.get("row_indices", [])[:100]].tolist()}
        )
    return answers


def without_training_rows(explanations: Sequence[Any]) -> Iterator[Any]:
    """For a `predict` key."""
    for each in explanations:
        if each and each["kind"] == "neighbours":
            hidden = ("values", "target", "similarities")
            each["neighbours"] = [
                {k: v for k, v in n.items() if k not in hidden} for n in each["neighbours"]
            ]
        yield each


def read_columns(
    loaded: LoadedModel, path: Path, options: ReadOptions, settings: Settings
) -> tuple[dict[str, list[str]], list[DataWarning]]:
    """A sent file's columns as text, by the reader that uploads go through."""
    limits = replace(settings, max_unpacked_bytes=settings.max_prediction_bytes)
    path, binary = unpack(path, path.parent, limits)
    if binary == "parquet":
        detail = "To predict a Parquet file, upload it and POST /predictions."
        raise Problem(415, "unsupported_format", detail)
    expected = list(loaded.reader.readers)
    # A small workbook can need gigabytes, so it is not opened in this process.
    read = partial(reader_process.run, "columns") if binary else reader_process.columns
    columns, warnings = read(limits, source=str(path), options=asdict(options), expected=expected)
    return columns, warnings


def example_row(loaded: LoadedModel) -> Json:
    """Typical values, taken column by column so that they are no training row."""
    sample, row = loaded.artifact.sample, Json()
    for column in loaded.model.schema.features:
        known = sample[column.name][~sample.missing(column)]
        if column.type == "text" or not len(known):
            row[column.name] = "some text" if column.type == "text" else None
        elif column.is_number:
            middle = float(np.median(known))
            whole = column.type == "date" or (known == known.round()).all()
            row[column.name] = column.show(round(middle) if whole else float(f"{middle:.3g}"))
        else:
            row[column.name] = column.show(np.bincount(known).argmax())
    return row
