"""scikit-learn on Adult's mixed columns. Run as a program, it saves the model that peers serve."""

import json
import sys
from pathlib import Path

import joblib
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.shared import data


def encoded(model: object, scaler: object) -> Pipeline:
    coder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((scaler, data.NUMBERS), (coder, data.CATEGORIES))
    return make_pipeline(columns, model)


def logistic_regression() -> Pipeline:
    return encoded(LogisticRegression(C=1 / 0.3, solver="newton-cholesky"), StandardScaler())


if __name__ == "__main__":
    frame, pipeline = data.adult(), logistic_regression()
    joblib.dump(pipeline.fit(frame[data.COLUMNS[:-1]], frame.income), "model.joblib")
    if sys.argv[1] == "mlflow":
        import mlflow

        mlflow.sklearn.save_model(
            pipeline, "model", pip_requirements=[], serialization_format="cloudpickle"
        )
    if sys.argv[1] == "mlserver":
        model = {"name": "adult", "implementation": "mlserver_sklearn.SKLearnModel"}
        Path("model-settings.json").write_text(
            json.dumps(model | {"parameters": {"uri": "model.joblib"}})
        )
