"""The ceiling: Flask doing nothing."""

from flask import Flask, request

app = Flask(__name__)


@app.post("/predict")
def predict() -> str:
    request.get_data()
    return "{}"
