"""Writing an ONNX graph as arithmetic on tensors."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from plainfit_models.core.errors import Refusal

ML_DOMAIN = "ai.onnx.ml"
_OPSETS = {"": 21, ML_DOMAIN: 5}
_IR_VERSION = 10
_LARGEST_BYTES = 2**31 - 2**24
"""A protocol buffer holds under 2 GiB."""


def cannot_export(obstacle: str) -> Refusal:
    detail = f'{obstacle} Export it with "format=plainfit" instead.'
    return Refusal("cannot_export", detail, "format")


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Its arithmetic is in doubles, and in `op` an array keeps its type."""

    graph: "Graph"
    name: str

    def op(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", _double(other))

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", _double(other))

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", _double(other))

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", _double(other))

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", _double(other))

    def __floordiv__(self, other: float) -> "Tensor":
        return (self / other).op("Floor")

    def __mod__(self, other: float) -> "Tensor":
        return self - self // other * other

    def where(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def filled(self, value: Any, where_missing: "Tensor | None" = None) -> "Tensor":
        """Put `value` where this tensor is NaN or, if given, where `where_missing` is NaN."""
        return (where_missing or self).op("IsNaN").where(_double(value), self)

    def as_double(self) -> "Tensor":
        return self.op("Cast", to=onnx.TensorProto.DOUBLE)

    def as_index(self) -> "Tensor":
        return self.op("Cast", to=onnx.TensorProto.INT64)

    def flat(self) -> "Tensor":
        """Squeeze (rows, 1) to (rows)."""
        return self.op("Squeeze", np.array([1]))

    def look_up(self, table: Any) -> "Tensor":
        """Gather the rows of `table` at these (rows, 1) indices."""
        return self.graph.op("Gather", table, self.flat())

    def reduce(self, how: str, keep_axis: bool = True) -> "Tensor":
        """Each row's `Sum` or `Max`."""
        return self.op(f"Reduce{how}", np.array([1]), keepdims=int(keep_axis))


def _double(value: Any) -> Any:
    return value.astype(np.float64) if isinstance(value, np.ndarray) else value


class Graph:
    """Builds an ONNX graph.

    `reserved` are the names of its inputs and outputs, which nothing inside it may take.
    """

    def __init__(self, reserved: Collection[str]) -> None:
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        self._model = helper.make_model(
            helper.make_graph([], "plainfit", [], []),
            opset_imports=opsets,
            ir_version=_IR_VERSION,
            producer_name="plainfit",
        )
        self._names = (name for number in count() if (name := f"_{number}") not in reserved)
        self._bytes = 0

    def input(self, name: str, element: int) -> Tensor:
        self._model.graph.input.append(helper.make_tensor_value_info(name, element, ["rows", 1]))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, element: int, *shape: int) -> None:
        graph = self._model.graph
        graph.node.append(helper.make_node("Identity", [value.name], [name]))
        graph.output.append(helper.make_tensor_value_info(name, element, ["rows", *shape]))

    def op(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> Tensor:
        """Add a node and return its output. An array among the attributes becomes a tensor."""
        names = [each.name if isinstance(each, Tensor) else self._constant(each) for each in inputs]
        given: dict[str, Any] = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        node = helper.make_node(operator, names, [next(self._names)], domain=domain, **given)
        self._model.graph.node.append(self._counted(node))
        return Tensor(self, node.output[0])

    def beside(self, columns: list[Tensor]) -> Tensor:
        return self.op("Concat", *columns, axis=1)

    def _constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, dtype=np.float64)
        tensor = numpy_helper.from_array(array, next(self._names))
        self._model.graph.initializer.append(self._counted(tensor))
        return str(tensor.name)

    def _counted(self, message: Any) -> Any:
        self._bytes += message.ByteSize()
        if self._bytes > _LARGEST_BYTES:
            raise cannot_export("The graph would be over ONNX's limit of 2 GiB.")
        return message

    def to_bytes(self, metadata: dict[str, str]) -> bytes:
        helper.set_model_props(self._model, metadata)
        return bytes(self._model.SerializeToString())
