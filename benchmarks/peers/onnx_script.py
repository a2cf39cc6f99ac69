"""What an expert would write: ONNX Runtime behind Flask and orjson, with no pandas."""

import os

import numpy as np
import onnxruntime
import orjson
from flask import Flask, Response, request

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["GRAPH"], options)
columns = [
    (each.name, each.name.replace("_", "-"), object if "string" in each.type else np.float32)
    for each in session.get_inputs()
]
app = Flask(__name__)


@app.post("/predict")
def predict() -> Response:
    rows = orjson.loads(request.get_data())["rows"]
    inputs = {
        name: np.array([row[key] for row in rows], kind).reshape(-1, 1)
        for name, key, kind in columns
    }
    labels, probabilities = session.run(None, inputs)
    reply = {"predictions": labels.tolist(), "probabilities": probabilities}
    content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, mimetype="application/json")
