"""Predicting within a request, whatever its protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from plainfit.errors import unusable
from plainfit.prediction import predictor
from plainfit.prediction.predictor import Answers
from plainfit.prediction.rows import Batch, Policy
from plainfit.records import Json
from plainfit.tabular.grid import check_rows
from plainfit.web import metrics
from plainfit.web.context import model_named, role, service


@dataclass
class Asker:
    """`options` holds any of the policy's choices, `threshold` and `explain`."""

    reference: str
    options: Json

    def __post_init__(self) -> None:
        version, self.loaded = model_named(self.reference)
        self.version = version.record

    @property
    def _policy(self) -> Policy:
        return Policy(
            **{key: self.options[key] for key in Policy.__annotations__ if key in self.options}
        )

    def records(self, rows: Any, field: str = "rows") -> Answers:
        if type(rows) is not list or not all(type(row) is dict for row in rows):
            detail = f'"{field}" must be a list of objects, such as [{{"column": "value"}}].'
            raise unusable("invalid_request", detail, field)
        check_rows(len(rows), service().settings)
        return self._answer(self.loaded.reader.records(rows, self._policy))

    def columns(self, columns: Mapping[str, Sequence[Any]]) -> Answers:
        if len(counts := set(map(len, columns.values()))) != 1:
            raise unusable("invalid_request", "Send at least one column, and as many rows of each.")
        check_rows(count := counts.pop(), service().settings)
        return self._answer(self.loaded.reader.columns(columns, count, self._policy))

    def matrix(self, rows: Any, names: Sequence[str] | None = None) -> Answers:
        """Rows as lists: by default in the order of the model's features."""
        names = list(self.loaded.reader.readers) if names is None else names
        if type(rows) is not list or any(
            type(row) is not list or len(row) != len(names) for row in rows
        ):
            detail = f"Each row must be a list of {len(names)} values: {', '.join(names[:50])}."
            raise unusable("invalid_request", detail)
        return self.columns(
            {name: [row[place] for row in rows] for place, name in enumerate(names)}
        )

    def _answer(self, batch: Batch) -> Answers:
        options = self.options
        answers = predictor.predict(
            self.loaded, batch, options.get("threshold"), options.get("explain", False)
        )
        metrics.count_predictions(self.version, len(batch.table), batch.unseen)
        if answers.explanations and role() == "predict":
            answers.explanations = list(predictor.without_training_rows(answers.explanations))
        return answers
