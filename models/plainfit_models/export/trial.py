"""The last check of a model from a file: it is asked what the service will ask of it."""

import numpy as np
import orjson

from plainfit_models.artifact import Artifact
from plainfit_models.core.integrity import require
from plainfit_models.core.model import Clustering, Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.table import Table
from plainfit_models.export.parts import all_parts
from plainfit_models.trees.binary_trees import BinaryTrees


def try_out(artifact: Artifact) -> None:
    """Only for one whose structure has been checked. This finds what NumPy itself would refuse."""
    model, features = artifact.model, artifact.model.schema.features
    probes = {column.name: _probes(column) for column in features}
    if model.schema.exposure:
        probes[model.schema.exposure] = [2, 0, 1]
    table = Table.of(model.schema, probes)
    for rows in (table, artifact.sample.take(slice(1))):
        _check_answers(model, model.predict(rows), len(rows))
    shown: list[object] = [model.describe(), artifact.trace]
    if isinstance(model, Clustering):
        shown.append(model.clusters())
    # Explaining binary trees would load Numba, and their structure is checked in full.
    if not any(isinstance(part, BinaryTrees) for part in all_parts(model)):
        shown.append(model.explain(table))
    orjson.dumps(shown, option=orjson.OPT_SERIALIZE_NUMPY)


def _probes(column: Column) -> list[Value | None]:
    """A missing value and two others."""
    if column.is_number:
        return [None, 0, 1]
    if column.levels:
        return [None, column.levels[0], column.levels[-1]]
    return [None, "one", "two words"]


def _check_answers(model: Model, found: Predictions, rows: int) -> None:
    labels, values = len(model.labels), found.values
    require(values.shape == (rows,), "its model does not give one answer for each row")
    require(np.isfinite(values).all(), "its model answers with no number")
    if labels:
        is_label = values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < labels
        require(is_label, "its model answers with none of its classes")
    if (probabilities := found.probabilities) is not None:
        fits = probabilities.shape == (rows, labels) and np.allclose(probabilities.sum(axis=1), 1)
        require(fits, "its model's probabilities do not add up to 1")
