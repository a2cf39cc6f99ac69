"""The client's methods for datasets."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, dumps, form_fields, path_part, records, reference


class DatasetCalls(Connection):
    def upload(self, table: Any, name: str | None = None, **options: Any) -> Json:
        """Upload a path, a list of records, or a pandas or Polars frame. Returns the dataset."""
        fields = form_fields({"name": name} | options)
        if not isinstance(table, str | os.PathLike):
            file = ("dataset.json", dumps(records(table)))
            return self._json("POST", "/datasets", data=fields, files={"file": file})
        with Path(table).open("rb") as opened:
            return self._json(
                "POST", "/datasets", data=fields, files={"file": (Path(table).name, opened)}
            )

    def append(self, dataset: str | Json, table: Any, **options: Any) -> Json:
        """Make a new dataset, by default of the same name: that one's rows, then the table's."""
        return self.upload(table, append_to=reference(dataset), **options)

    def dataset_from_log(
        self,
        model: str,
        name: str | None = None,
        append_to: str | Json | None = None,
        **options: Any,
    ) -> Json:
        """Make a dataset of a model's logged rows. Keywords are `since`, `until` and `prefix`."""
        first = append_to and reference(append_to)
        asked = form_fields({"log": model, "name": name, "append_to": first} | options)
        return self._json("POST", "/datasets", params=asked)

    def dataset(self, dataset: str | Json) -> Json:
        return self._json("GET", f"/datasets/{path_part(dataset)}")

    def datasets(self) -> Iterator[Json]:
        return self._pages("/datasets")

    def download(self, dataset: str | Json, format: str = "csv", **options: str) -> bytes:
        return self._send(
            "GET", f"/datasets/{path_part(dataset)}/download", params={"format": format, **options}
        ).content

    def delete_dataset(self, dataset: str | Json) -> None:
        """Delete a dataset, given as it came or by its id. Its models keep predicting."""
        self._send("DELETE", f"/datasets/{path_part(dataset)}")
