"""A whole graph: plain columns in, and the model's answers out."""

import json
from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper

from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column, Value, to_text
from plainfit_models.core.table import Array
from plainfit_models.export.onnx.coverage import OUTPUTS, check_covered
from plainfit_models.export.onnx.exporters import outputs_of
from plainfit_models.export.onnx.graph import ML_DOMAIN, Graph, Tensor
from plainfit_models.export.onnx.preprocessing import Rows

Substitutes = Mapping[str, int] | Mapping[float, float]
"""Values that a column reads in its own way: a spelling's code, or the number for a number."""


def to_onnx(model: Model, substitutes: Mapping[str, Substitutes]) -> bytes:
    """`substitutes` are by column. A model that cannot be written exactly is refused."""
    check_covered(model)
    features = model.schema.features
    graph = Graph({*OUTPUTS, *(column.name for column in features)})
    columns = {c.name: _input(graph, c, substitutes.get(c.name, {})) for c in features}
    values, probabilities = outputs_of(model, Rows(graph, columns))
    if not model.labels:
        graph.output("prediction", values.flat(), TensorProto.DOUBLE)
        return graph.to_bytes({})
    labels = _as_array(model.labels)
    element = helper.np_dtype_to_tensor_dtype(labels.dtype)
    graph.output("prediction", values.look_up(labels), element)
    if probabilities:
        graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(labels))
    return graph.to_bytes({"classes": json.dumps(model.labels)})


def _input(graph: Graph, column: Column, substitutes: Substitutes) -> Tensor:
    if column.is_number:
        cells = sent = graph.input(column.name, TensorProto.DOUBLE)
        for number, substitute in substitutes.items():
            cells = sent.op("Equal", number).where(substitute, cells)
        return cells
    missing = len(column.levels)
    codes = {"": missing} | {to_text(level): code for code, level in enumerate(column.levels)}
    codes |= {str(spelling): int(code) for spelling, code in substitutes.items()}
    return graph.input(column.name, TensorProto.STRING).op(
        "LabelEncoder",
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=missing,
    )


def _as_array(labels: tuple[Value, ...]) -> Array:
    """Booleans and numbers keep their type, where all are of one."""
    types = set(map(type, labels))
    if types == {bool} or types <= {int, float}:
        return np.array(labels)
    return np.array([to_text(label) for label in labels], dtype=object)
