"""The client's methods for datasets."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from plainfit.client.connection import Connection
from plainfit.client.databases import as_file
from plainfit.client.encoding import Json, dumps, form_fields, path_part, records, reference

if TYPE_CHECKING:
    from plainfit.client.databases.reading import QueryResult
    from plainfit.client.databases.writing import Destination


class DatasetCalls(Connection):
    def upload(
        self, table: Any, name: str | None = None, *, query: str | None = None, **options: Any
    ) -> Json:
        """Upload a path, records, a pandas or Polars frame, or a database's URL with a `query`.

        Returns the dataset.
        """
        fields = form_fields({"name": name} | options)
        with as_file(table, query) as source:
            if not isinstance(source, str | os.PathLike):
                file = ("dataset.json", dumps(records(source)))
                return self._json("POST", "/datasets", data=fields, files={"file": file})
            with Path(source).open("rb") as opened:
                sent = {"file": (Path(source).name, opened)}
                return self._json("POST", "/datasets", data=fields, files=sent)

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

    def write_table(
        self,
        rows: str | Json | list[Json],
        url: str,
        table: str,
        if_exists: str = "fail",
        *,
        progress: bool = True,
    ) -> int:
        """Write a dataset, or records such as forecasts, to a database's table. Returns the count.

        `if_exists` is `fail`, `replace` or `append`. The write is one transaction.
        """
        from plainfit.client.databases.answers import write_records
        from plainfit.client.databases.writing import Destination

        to = Destination(url, table, if_exists)
        if isinstance(rows, list):
            return write_records(to, rows, progress)
        return self._write_dataset(to, self.dataset(rows), None, progress)

    def _write_dataset(
        self, to: "Destination", dataset: Json, source: "QueryResult | None", progress: bool
    ) -> int:
        from plainfit.client.databases.answers import write_dataset

        with TemporaryDirectory() as folder:
            parquet, path = Path(folder) / "rows", f"/datasets/{path_part(dataset)}/download"
            self._send("GET", path, params={"format": "parquet"}, save_to=parquet)
            return write_dataset(to, dataset, parquet, source, progress)

    def delete_dataset(self, dataset: str | Json) -> None:
        """Delete a dataset, given as it came or by its id. Its models keep predicting."""
        self._send("DELETE", f"/datasets/{path_part(dataset)}")
