import bentoml
import joblib
import pandas as pd


@bentoml.service(workers=1)
class Adult:
    def __init__(self) -> None:
        self.model = joblib.load("model.joblib")

    @bentoml.api
    def predict(self, rows: list[dict]) -> dict:
        return {"predictions": self.model.predict(pd.DataFrame(rows)).tolist()}
