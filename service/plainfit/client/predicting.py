"""The client's methods that predict."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, form_fields, path_part, records, reference


class PredictionCalls(Connection):
    def predict(
        self,
        model: str | Json,
        rows: Any,
        *,
        explain: bool = False,
        threshold: float | None = None,
        interval: float | None = None,
        toward: Any = None,
        reasons: int | None = None,
        top: int | None = None,
        abstain_below: float | None = None,
        ids: Iterable[str | int] | None = None,
        **options: str,
    ) -> Json:
        """Predict a dict, records or a frame. Keywords are `absent`, `unseen` and `invalid`."""
        body: Json = {"rows": records(rows)}
        asked = {
            "explain": explain or None,
            "threshold": threshold,
            "interval": interval,
            "toward": toward,
            "reasons": reasons,
            "top": top,
            "abstain_below": abstain_below,
            "ids": None if ids is None else list(ids),
        }
        body |= {key: value for key, value in asked.items() if value is not None}
        return self._json("POST", f"/models/{path_part(model)}/predict", body=body, params=options)

    def predict_file(
        self,
        model: str | Json,
        file: str | os.PathLike[str] | bytes,
        *,
        csv_to: IO[bytes] | None = None,
        **options: Any,
    ) -> Json:
        """Predict a file's rows at once, from its path or its content.

        With `csv_to`, the rows and their answers are written there, and only `warnings` come back.
        """
        response = self._send(
            "POST",
            f"/models/{path_part(model)}/predict",
            content=file if isinstance(file, bytes) else Path(file).read_bytes(),
            params=form_fields(options),
            headers={
                "Content-Type": "application/octet-stream",
                "Accept": "application/json" if csv_to is None else "text/csv",
            },
        )
        if csv_to is None:
            return dict(response.json())
        csv_to.write(response.content)
        details = json.loads(response.headers.get("X-Warnings", "[]"))
        return {"warnings": [{"detail": detail} for detail in details]}

    def predict_dataset(
        self, model: str | Json, dataset: str | Json, *, progress: bool = True, **options: Any
    ) -> Json:
        """Predict every row of a dataset, and return the new dataset."""
        return self._run(
            "/predictions", {"model": reference(model), "dataset": dataset, **options}, progress
        )

    def score_file(
        self,
        model: str | Json,
        file: str | os.PathLike[str],
        *,
        progress: bool = True,
        **options: Any,
    ) -> Json:
        """Predict every row of a file of any size, as a job, and return the new dataset."""
        fields = form_fields({"model": reference(model)} | options)
        with Path(file).open("rb") as opened:
            sent = {"file": (Path(file).name, opened)}
            job = self._json("POST", "/predictions", data=fields, files=sent)
        return self._follow(job, progress)
