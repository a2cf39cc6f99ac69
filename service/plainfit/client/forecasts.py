"""The client's method that forecasts."""

import json
import os
from pathlib import Path
from typing import Any

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, dumps, form_fields, path_part, records

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class ForecastCalls(Connection):
    def forecast(
        self,
        model: str | Json,
        *,
        history: Any = None,
        future: Any = None,
        series: list[Any] | None = None,
        output: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> Json:
        """Forecast the next periods. Keywords are `horizon`, `interval` and `prefix`.

        `history` is records, a frame or a file's path. A file's rows with no target are the future,
        and other keywords say how to read it. With `output`, a path that ends in .csv or .xlsx,
        the forecasts are saved there, and only `warnings` come back.
        """
        suffix = Path(output).suffix.lower() if output else None
        if suffix is not None and suffix not in _MEDIA_TYPES:
            raise ValueError("The output must end in .csv or .xlsx.")
        if isinstance(history, str | os.PathLike):
            if future is not None or series is not None:
                raise ValueError("A file of history takes no future or series. Send it as records.")
            content, kind = Path(history).read_bytes(), "application/octet-stream"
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
        details = json.loads(response.headers.get("X-Warnings", "[]"))
        return {"warnings": [{"detail": detail} for detail in details]}


def next_periods(history: Any, future: Any, series: list[Any] | None) -> Json:
    """The body of a request for forecasts."""
    tables = {"history": history, "future": future}
    body: Json = {key: records(rows) for key, rows in tables.items() if rows is not None}
    return body if series is None else body | {"series": list(series)}
