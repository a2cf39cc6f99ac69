"""Running a model on a batch of rows, in memory that does not grow with rows × classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from plainfit.errors import unusable
from plainfit.prediction.answers import Answers, Probabilities, add_warnings, indices_among
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.options import (
    Options,
    check_numbers,
    check_probabilities,
    check_two_classes,
    class_code,
)
from plainfit.tabular.row_reader import Batch
from plainfit_models.core.errors import MOST_ROW_INDICES, DataWarning
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.reasons import reasons
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table

_MOST_HELD = 1_000_000
"""Probabilities that are worked out and held at once."""

Source = Callable[[Any], Array]


class _Ranking(NamedTuple):
    """Each row's likeliest classes, and whether it is too unsure to answer. None if not asked."""

    top: Array | None
    is_unsure: Array | None


def infer(loaded: LoadedModel, batch: Batch, options: Options) -> Answers:
    threshold = options.threshold
    model, table, labels = loaded.model, batch.table, loaded.labels
    # With no valid row, one training row shows what kind of answer the model gives.
    asked = table if len(table) else loaded.artifact.sample.take(slice(1))
    found, ranking, source = _predict_all(model, asked, options)
    in_order = len(table) == batch.count > 0 and table.offsets is None
    indices = None if in_order else indices_among(table.rows, batch.count)

    def placed(items: list[Any]) -> list[Any]:
        """In the order of the rows that were sent, with None for each that was skipped."""
        if indices is None:
            return items
        return [items[index] if index >= 0 else None for index in indices.tolist()]

    predictions = _predictions(found, labels, ranking.is_unsure)
    answers = Answers(loaded.keys, placed(predictions), batch.warnings, found=found)
    if ranking.top is not None:
        answers.top = placed([[labels[code] for code in row] for row in ranking.top.tolist()])
        answers.top_count, answers.label_type = ranking.top.shape[1], type(labels[0])
    if source:
        answers.probabilities = Probabilities(source, batch.count, len(labels), indices)
    if found.scores is not None:
        answers.scores = placed(found.scores.tolist())
    if options.interval is not None:
        answers.intervals = placed(_intervals(model, asked, found, options.interval).tolist())
    if options.explain:
        answers.explanations = placed(_explanations(model, asked, found, threshold, options.toward))
    if options.reasons:
        toward = _classes_to_explain(model, found, options.toward)
        answers.reasons = placed(reasons(model, asked, toward, options.reasons))
        answers.reason_count = options.reasons
    if len(table.rows):
        answers.warnings += model.input_warnings(table, batch.warnings)
    if found.log_likelihoods is not None:
        pairs = zip(batch.sequences, found.log_likelihoods.tolist(), strict=False)
        answers.sequences = [{"id": id, "log_likelihood": figure} for id, figure in pairs]
    for warning in found.warnings if len(table) else ():
        rows = table.rows[warning.get("row_indices", [])[:MOST_ROW_INDICES]]
        answers.warnings.append(warning | {"row_indices": rows.tolist()})
    return answers


def _predict_all(
    model: Model, table: Table, options: Options
) -> tuple[Predictions, _Ranking, Source | None]:
    is_divisible = table.offsets is None and not model.schema.traits.finds_anomalies
    if len(table) * len(model.labels) > _MOST_HELD and is_divisible:
        return _predict_in_pieces(model, table, options)
    found = _predict(model, table, options.threshold)
    source = None if found.probabilities is None else found.probabilities.__getitem__
    return found, _ranking(model, found, options), source


def _predictions(
    found: Predictions, labels: tuple[Value, ...], is_unsure: Array | None
) -> list[Value | None]:
    values = found.values.tolist()
    predictions: list[Value | None] = [*map(labels.__getitem__, values)] if labels else values
    for row in () if is_unsure is None else np.flatnonzero(is_unsure):
        predictions[row] = None
    return predictions


def _predict(model: Model, table: Table, threshold: float | None) -> Predictions:
    found = model.predict(table)
    if threshold is None:
        return found
    positive = model.schema.positive
    check_two_classes(positive is not None and found.probabilities is not None, "threshold")
    return found.at_threshold(threshold, positive or 0)


def _ranking(model: Model, found: Predictions, options: Options) -> _Ranking:
    least = model.abstain_below if options.abstain_below is None else options.abstain_below
    if not (options.top or least):
        return _Ranking(None, None)
    check_probabilities(found.probabilities is not None, "top" if options.top else "abstain_below")
    top = found.likeliest(options.top) if options.top else None
    return _Ranking(top, found.confidences < least if least else None)


def _intervals(model: Model, table: Table, found: Predictions, level: float) -> Array:
    check_numbers(model.schema.task)
    if (ranges := model.ranges(table, found.values, level)) is None:
        detail = (
            "This version has no held-out errors to make intervals from. Retrain it with "
            '"evaluate": {"method": "cross_validation"}, or "holdout".'
        )
        raise unusable("no_held_out_errors", detail, "interval")
    return ranges


def _classes_to_explain(model: Model, found: Predictions, toward: Value | None) -> Array:
    """By default each row's answer. Of an outlier score, what raises it is of interest."""
    if toward is None and model.schema.traits.finds_anomalies:
        toward = True
    if toward is None:
        return found.values
    return np.full(len(found.values), class_code(toward, model.labels))


def _explanations(
    model: Model, table: Table, found: Predictions, threshold: float | None, toward: Value | None
) -> list[Explanation]:
    if toward is not None:
        return model.explain_toward(table, _classes_to_explain(model, found, toward))
    if threshold is not None:
        return model.explain_as_answered(table, found.values)
    return model.explain(table)


def _predict_in_pieces(
    model: Model, table: Table, options: Options
) -> tuple[Predictions, _Ranking, Source | None]:
    """The probabilities are not kept, but worked out again, piece by piece, as they are sent."""
    step = max(_MOST_HELD // len(model.labels), 1)
    values, rankings, warnings = [], [], list[DataWarning]()
    for start in range(0, len(table), step):
        piece = _predict(model, table.take(slice(start, start + step)), options.threshold)
        values.append(piece.values)
        rankings.append(_ranking(model, piece, options))
        add_warnings(warnings, piece.warnings, start)

    def probabilities(rows: Any) -> Array:
        return np.asarray(model.predict(table.take(rows)).probabilities)

    found = Predictions(np.concatenate(values), warnings=tuple(warnings))
    parts = zip(*rankings, strict=True)
    ranking = _Ranking(*(None if each[0] is None else np.concatenate(each) for each in parts))
    return found, ranking, None if piece.probabilities is None else probabilities
