"""The client's methods that train, score and compare. Each waits for its job."""

from collections.abc import Iterator
from typing import Any

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, path_part, reference


class TrainingCalls(Connection):
    def algorithms(self) -> Iterator[Json]:
        return self._pages("/algorithms")

    def train(
        self,
        name: str,
        dataset: str | Json,
        target: str | None = None,
        algorithm: str = "auto",
        *,
        progress: bool = True,
        **request: Any,
    ) -> Json:
        """Train, wait, and return the new version. Other keywords go into the request."""
        body = {"name": name, "dataset": dataset, "target": target, "algorithm": algorithm}
        return self._run("/models", body | request, progress)

    def retrain(self, model: str | Json, *, progress: bool = True, **changes: Any) -> Json:
        return self._run(f"/models/{path_part(model)}/retrain", changes, progress)

    def evaluate(
        self,
        dataset: str | Json,
        model: str | Json | None = None,
        *,
        progress: bool = True,
        **request: Any,
    ) -> Json:
        """Score a stored `model` on a dataset, or else the `algorithm` that the keywords name."""
        stored = {} if model is None else {"model": reference(model)}
        return self._run("/evaluations", {"dataset": dataset, **stored, **request}, progress)

    def compare(
        self,
        first: str | Json,
        second: str | Json,
        dataset: str | Json | None = None,
        *,
        progress: bool = True,
        **request: Any,
    ) -> Json:
        """Score two versions on a dataset or, with `log=True`, on the first's logged rows."""
        body: Json = {"models": [reference(first), reference(second)]}
        rows = {} if dataset is None else {"dataset": dataset}
        return self._run("/comparisons", body | rows | request, progress)
