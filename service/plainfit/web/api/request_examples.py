"""The requests that `/docs` offers to send. All are about `examples/tennis.csv`.

Without an example, Swagger UI makes one up from the schema, with every option set to anything.
"""

from typing import Any

from plainfit.records import Json

_ROW = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}
_CSV = f"{','.join(_ROW)}\n{','.join(_ROW.values())}\n"
_JSON = "application/json"

PARAMETERS: Json = {
    "alias": "production",
    "column": "outlook",
    "dataset": "tennis",
    "delta": 0.05,
    "epsilon": 0.1,
    "hypotheses": 973,
    "model": "tennis",
    "plot": "roc",
    "version": "1",
}
"""For a parameter of this name, in a path or a query."""

BODIES: dict[str, dict[str, Any]] = {
    "train": {
        _JSON: {"name": "tennis", "dataset": "tennis", "algorithm": "naive_bayes", "target": "play"}
    },
    "retrain": {_JSON: {"seed": 1}},
    "evaluate": {_JSON: {"dataset": "tennis", "algorithm": "id3", "target": "play"}},
    "compare": {_JSON: {"models": ["tennis@1", "tennis@2"], "dataset": "tennis"}},
    "predict_dataset": {_JSON: {"model": "tennis", "dataset": "tennis"}},
    "point_alias": {_JSON: {"version": 1}},
    "predict": {_JSON: {"rows": [_ROW]}, "text/csv": _CSV},
    "forecast": {_JSON: {"horizon": 3}, "text/csv": "month,sold\n2027-01-01,120\n"},
    "set_log": {_JSON: {"enabled": True, "keep_days": 30}},
    "send_outcomes": {
        _JSON: {"outcomes": [{"id": "day-15", "actual": "no"}]},
        "text/csv": "id,actual\nday-15,no\n",
    },
    "bayes_optimal": {_JSON: {"posteriors": [0.4, 0.3, 0.3], "predictions": ["yes", "no", "no"]}},
    "create_key": {_JSON: {"name": "website", "role": "predict"}},
    "infer": {
        _JSON: {
            "inputs": [
                {"name": name, "shape": [1], "datatype": "BYTES", "data": [value]}
                for name, value in _ROW.items()
            ]
        }
    },
    "invoke": {_JSON: {"dataframe_records": [_ROW]}, "text/csv": _CSV},
}
"""By the name of the route's view, and then by media type."""
