"""The client's methods that predict."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from plainfit.client.databases import as_file, checked_destination, queried
from plainfit.client.datasets import DatasetCalls
from plainfit.client.encoding import (
    Json,
    form_fields,
    header_warnings,
    path_part,
    records,
    reference,
)


class PredictionCalls(DatasetCalls):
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
        query: str | None = None,
        **options: Any,
    ) -> Json:
        """Predict a file's rows at once, from its path or its content, or those of a `query`.

        With `csv_to`, the rows and their answers are written there, and only `warnings` come back.
        """
        with as_file(file, query) as source:
            content = source if isinstance(source, bytes) else Path(source).read_bytes()
        response = self._send(
            "POST",
            f"/models/{path_part(model)}/predict",
            content=content,
            params=form_fields(options),
            headers={
                "Content-Type": "application/octet-stream",
                "Accept": "application/json" if csv_to is None else "text/csv",
            },
        )
        if csv_to is None:
            return dict(response.json())
        csv_to.write(response.content)
        return header_warnings(response.headers)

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
        query: str | None = None,
        output: str | None = None,
        table: str | None = None,
        if_exists: str = "fail",
        progress: bool = True,
        **options: Any,
    ) -> Json:
        """Predict every row of a file of any size, as a job, and return the new dataset.

        `file` may be a database's URL, with a `query`. With a URL as `output`, the rows and their
        answers are also written to its `table`, as `write_table` does.
        """
        fields = form_fields({"model": reference(model)} | options)
        destination = checked_destination(output, table, if_exists)
        with queried(file, query, progress) as result:
            path = result.parquet if result else Path(file)
            with path.open("rb") as opened:
                sent = {"file": (path.name, opened)}
                job = self._json("POST", "/predictions", data=fields, files=sent)
            scored = self._follow(job, progress)
            if destination:
                self._write_dataset(destination, scored, result, progress)
        return scored
