"""The client's method that forecasts."""

import os
from pathlib import Path
from typing import Any

from plainfit.client.databases import as_file, is_database_url
from plainfit.client.datasets import DatasetCalls
from plainfit.client.encoding import Json, dumps, form_fields, header_warnings, path_part, records

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class ForecastCalls(DatasetCalls):
    def forecast(
        self,
        model: str | Json,
        *,
        history: Any = None,
        future: Any = None,
        series: list[Any] | None = None,
        output: str | os.PathLike[str] | None = None,
        query: str | None = None,
        table: str | None = None,
        if_exists: str = "fail",
        **options: Any,
    ) -> Json:
        """Forecast the next periods. Keywords are `horizon`, `interval` and `prefix`.

        `history` is records, a frame or a file's path. A file's rows with no target are the future,
        and other keywords say how to read it. With `output`, a path that ends in .csv or .xlsx,
        the forecasts are saved there, and only `warnings` come back. `history` may also be a
        database's URL with a `query`, and `output` a URL with a `table`.
        """
        if is_database_url(output) or table:
            asked = {"history": history, "future": future, "series": series, "query": query}
            found = self.forecast(model, **asked, **options)
            self.write_table(found["forecasts"], str(output), table or "", if_exists)
            return {"warnings": found["warnings"]}
        suffix = Path(output).suffix.lower() if output else None
        if suffix is not None and suffix not in _MEDIA_TYPES:
            raise ValueError("The output must end in .csv or .xlsx.")
        if isinstance(history, str | os.PathLike):
            if future is not None or series is not None:
                raise ValueError("A file of history takes no future or series. Send it as records.")
            with as_file(history, query) as source:
                content, kind = Path(source).read_bytes(), "application/octet-stream"
        else:
            content, kind = dumps(next_periods(history, future, series)), "application/json"
        response = self._send(
            "POST",
            f"/models/{path_part(model)}/forecast",
            content=content,
            params=form_fields(options),
            headers={"Content-Type": kind, "Accept": _MEDIA_TYPES.get(suffix or "", "*/*")},
        )
        if not output:
            return dict(response.json())
        Path(output).write_bytes(response.content)
        return header_warnings(response.headers)


def next_periods(history: Any, future: Any, series: list[Any] | None) -> Json:
    """The body of a request for forecasts."""
    tables = {"history": history, "future": future}
    body: Json = {key: records(rows) for key, rows in tables.items() if rows is not None}
    return body if series is None else body | {"series": list(series)}
