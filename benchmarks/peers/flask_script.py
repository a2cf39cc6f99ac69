"""What a developer would write by hand."""

import joblib
import pandas as pd
from flask import Flask, request

app, model = Flask(__name__), joblib.load("model.joblib")


@app.post("/predict")
def predict() -> dict[str, list[str]]:
    return {"predictions": model.predict(pd.DataFrame(request.json["rows"])).tolist()}
