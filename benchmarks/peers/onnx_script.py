"""What an expert would write: ONNX Runtime and orjson, behind Flask or on an event loop."""

import os

import numpy as np
import onnxruntime
import orjson
from flask import Flask, Response, request

from benchmarks.peers.asgi import application

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["GRAPH"], options)
columns = [
    (each.name, each.name.replace("_", "-"), object if "string" in each.type else np.float32)
    for each in session.get_inputs()
]


def answer(content: bytes) -> bytes:
    rows = orjson.loads(content)["rows"]
    inputs = {
        name: np.array([row[key] for row in rows], kind).reshape(-1, 1)
        for name, key, kind in columns
    }
    labels, probabilities = session.run(None, inputs)
    reply = {"predictions": labels.tolist(), "probabilities": probabilities}
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


app, on_loop = Flask(__name__), application(answer)


@app.post("/predict")
def predict() -> Response:
    return Response(answer(request.get_data()), mimetype="application/json")
