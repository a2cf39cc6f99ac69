"""Saves scikit-learn's logistic regression and LightGBM's 500 trees as ONNX graphs."""

from pathlib import Path

from lightgbm import LGBMClassifier
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from benchmarks.peers.pipelines import encoded, logistic_regression
from benchmarks.shared import data

update_registered_converter(
    LGBMClassifier,
    "LightGbmLGBMClassifier",
    calculate_linear_classifier_output_shapes,
    convert_lightgbm,
    options={"zipmap": [True, False], "nocl": [True, False]},
)
frame = data.adult().fillna("")
features = frame[data.COLUMNS[:-1]]
inputs = [
    (name, (FloatTensorType if name in data.NUMBERS else StringTensorType)([None, 1]))
    for name in features
]
for name, pipeline in (
    ("logistic", logistic_regression()),
    ("trees", encoded(LGBMClassifier(n_estimators=500, verbose=-1), "passthrough")),
):
    graph = convert_sklearn(
        pipeline.fit(features, frame.income),
        initial_types=inputs,
        options={"zipmap": False},
        target_opset={"": 18, "ai.onnx.ml": 3},
    )
    Path(f"{name}.onnx").write_bytes(graph.SerializeToString())
