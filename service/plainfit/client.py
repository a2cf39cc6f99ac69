"""A client for the HTTP API. Its methods return the API's JSON."""

import json
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote

import httpx

Json = dict[str, Any]
_RETRIES = 4
_WORTH_RETRYING = (429, 502, 503, 504)


class PlainfitError(Exception):
    """A problem that the server reported, or `unreachable`. `code` is stable."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.status: int | None = problem.get("status")

    def __str__(self) -> str:
        return self.detail


class Client:
    """`url` and `key` default to PLAINFIT_URL and PLAINFIT_KEY."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 600
    ) -> None:
        self.url = (url or os.environ.get("PLAINFIT_URL") or "http://127.0.0.1:8000").rstrip("/")
        self.url = self.url if "://" in self.url else f"http://{self.url}"
        key = (key or os.environ.get("PLAINFIT_KEY", "")).strip()
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(self, table: Any, name: str | None = None, **options: Any) -> Json:
        """Upload a path, a list of records, or a pandas or Polars frame. Returns the dataset."""
        fields = _fields({"name": name} | options)
        if not isinstance(table, str | os.PathLike):
            file = ("dataset.json", _dumps(_records(table)))
            return self._json("POST", "/datasets", data=fields, files={"file": file})
        with Path(table).open("rb") as opened:
            return self._json(
                "POST", "/datasets", data=fields, files={"file": (Path(table).name, opened)}
            )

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
        return self._run(f"/models/{_part(model)}/retrain", changes, progress)

    def evaluate(
        self,
        dataset: str | Json,
        model: str | Json | None = None,
        *,
        progress: bool = True,
        **request: Any,
    ) -> Json:
        """Score a stored `model` on a dataset, or else the `algorithm` that the keywords name."""
        stored = {} if model is None else {"model": _reference(model)}
        return self._run("/evaluations", {"dataset": dataset, **stored, **request}, progress)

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
        **options: str,
    ) -> Json:
        """Predict a dict, records or a frame. Keywords are `absent`, `unseen` and `invalid`."""
        body: Json = {"rows": _records(rows)}
        asked = {
            "explain": explain or None,
            "threshold": threshold,
            "interval": interval,
            "toward": toward,
            "reasons": reasons,
        }
        body |= {key: value for key, value in asked.items() if value is not None}
        return self._json("POST", f"/models/{_part(model)}/predict", body=body, params=options)

    def predict_dataset(
        self, model: str | Json, dataset: str | Json, *, progress: bool = True, **options: Any
    ) -> Json:
        """Predict every row of a dataset, and return the new dataset."""
        return self._run(
            "/predictions", {"model": _reference(model), "dataset": dataset, **options}, progress
        )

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
            f"/models/{_part(model)}/predict",
            content=file if isinstance(file, bytes) else Path(file).read_bytes(),
            params=_fields(options),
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

    def score_file(
        self,
        model: str | Json,
        file: str | os.PathLike[str],
        *,
        progress: bool = True,
        **options: Any,
    ) -> Json:
        """Predict every row of a file of any size, as a job, and return the new dataset."""
        fields = _fields({"model": _reference(model)} | options)
        with Path(file).open("rb") as opened:
            sent = {"file": (Path(file).name, opened)}
            job = self._json("POST", "/predictions", data=fields, files=sent)
        return self._follow(job, progress)

    def download(self, dataset: str | Json, format: str = "csv", **options: str) -> bytes:
        return self._send(
            "GET", f"/datasets/{_part(dataset)}/download", params={"format": format, **options}
        ).content

    def export_model(self, model: str | Json, format: str = "plainfit") -> bytes:
        """A version as one file: `plainfit`, to import or load, or `onnx`."""
        path = f"/models/{_part(model)}/export"
        return self._send("GET", path, params={"format": format}).content

    def import_model(self, file: str | os.PathLike[str] | bytes, name: str | None = None) -> Json:
        """Make a new version from an exported file's path or content, and return it."""
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
        sent = {"file": ("model.plainfit", content)}
        return self._json("POST", "/imports", data=_fields({"name": name}), files=sent)

    def dataset(self, dataset: str | Json) -> Json:
        return self._json("GET", f"/datasets/{_part(dataset)}")

    def model(self, model: str | Json) -> Json:
        return self._json("GET", f"/models/{_part(model)}")

    def describe(self, model: str | Json) -> Json:
        return self._json("GET", f"/models/{_part(model)}/description")

    def contract(self, model: str | Json) -> Json:
        """The OpenAPI document for predicting with this model, which has an example of a row."""
        return self._json("GET", f"/models/{_part(model)}/openapi.json")

    def effects(self, model: str | Json, column: str, toward: Any = None) -> Json:
        """The mean answer as one column alone varies."""
        asked = _fields({"column": column, "toward": toward})
        return self._json("GET", f"/models/{_part(model)}/effects", params=asked)

    def plot_effects(self, model: str | Json, column: str, toward: Any = None) -> bytes:
        """`effects` as SVG."""
        asked = _fields({"column": column, "toward": toward})
        return self._send("GET", f"/models/{_part(model)}/effects.svg", params=asked).content

    def clusters(self, model: str | Json, k: int | None = None) -> Json:
        return self._json("GET", f"/models/{_part(model)}/clusters", params={"k": k} if k else {})

    def promote(self, name: str, version: int, alias: str = "production") -> Json:
        """Point an alias at a version. Rolling back is the same call."""
        return self._json(
            "PUT", f"/models/{_part(name)}/aliases/{_part(alias)}", body={"version": version}
        )

    def job(self, id: str, wait: float = 0) -> Json:
        return self._json("GET", f"/jobs/{_part(id)}", params={"wait": wait})

    def cancel(self, id: str) -> Json:
        return self._json("POST", f"/jobs/{_part(id)}/cancel")

    def algorithms(self) -> Iterator[Json]:
        return self._pages("/algorithms")

    def datasets(self) -> Iterator[Json]:
        return self._pages("/datasets")

    def models(self) -> Iterator[Json]:
        return self._pages("/models")

    def versions(self, name: str) -> Iterator[Json]:
        return self._pages(f"/models/{_part(name)}/versions")

    def aliases(self, name: str) -> Iterator[Json]:
        return self._pages(f"/models/{_part(name)}/aliases")

    def jobs(self) -> Iterator[Json]:
        return self._pages("/jobs")

    def _pages(self, path: str) -> Iterator[Json]:
        page = self._json("GET", path)
        yield from page["items"]
        while page["next"]:
            page = self._json("GET", path, params={"cursor": page["next"]})
            yield from page["items"]

    def _run(self, path: str, body: Json, progress: bool) -> Json:
        body |= {"dataset": _reference(body["dataset"])} if "dataset" in body else {}
        return self._follow(self._json("POST", path, body=body), progress)

    def _follow(self, job: Json, progress: bool) -> Json:
        """A job's result, once it has one. Ctrl-C cancels the job."""
        try:
            with _progress_bar(progress) as show:
                while job["state"] in ("queued", "running"):
                    show(job["progress"])
                    time.sleep(0.03)
                    job = self.job(job["id"], wait=0.4)
        except KeyboardInterrupt:
            with suppress(PlainfitError):
                self.cancel(job["id"])
            raise
        if job["error"]:
            raise PlainfitError(job["error"] | {"job": job["id"]})
        result: Json = job["result"]
        return result

    def _json(self, method: str, path: str, **options: Any) -> Json:
        found: Json = self._send(method, path, **options).json()
        return found

    def _send(
        self, method: str, path: str, body: Json | None = None, **options: Any
    ) -> httpx.Response:
        """Every call here is safe to repeat: it changes nothing, sets a value, or carries a key."""
        headers = options.pop("headers", {}) | (
            {"Idempotency-Key": str(uuid.uuid4())} if method == "POST" else {}
        )
        if body is not None:
            options["content"], headers["Content-Type"] = _dumps(body), "application/json"
        for attempt in range(_RETRIES + 1):
            pause = 0.1 * 2**attempt
            try:
                response = self._http.request(method, path, headers=headers, **options)
            except httpx.TransportError as error:
                detail = (
                    f'No plainfit answers at {self.url} ({error}). Start one with "plainfit serve".'
                )
                problem = {"code": "unreachable", "detail": detail}
            else:
                if response.is_success:
                    return response
                problem = _problem(response)
                if response.status_code not in _WORTH_RETRYING:
                    break
                with suppress(ValueError):
                    pause = min(float(response.headers.get("Retry-After", pause)), 30)
            time.sleep(pause if attempt < _RETRIES else 0)
        raise PlainfitError(problem)


def _problem(response: httpx.Response) -> Json:
    if response.headers.get("Content-Type") == "application/problem+json":
        return dict(response.json())
    detail = f"{response.url} answered {response.status_code}, and not as plainfit does."
    return {"code": "unexpected_reply", "detail": detail, "status": response.status_code}


def _reference(thing: str | Json) -> str:
    """A dataset or a version may be given as the server returned it."""
    if isinstance(thing, str):
        return thing
    return str(thing.get("id") or f"{thing['name']}@{thing['version']}")


def _part(thing: str | Json) -> str:
    return quote(_reference(thing), safe="@")


def _fields(options: Json) -> dict[str, str]:
    """Options as a form or a query has them."""
    return {key: _field(value) for key, value in options.items() if value is not None}


def _field(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value)


def _records(table: Any) -> list[Json]:
    if hasattr(table, "to_dicts"):
        table = table.to_dicts()
    elif hasattr(table, "to_dict"):
        table = table.to_dict("records") if table.ndim == 2 else table.to_dict()
    rows = [table] if isinstance(table, Mapping) else table
    return [{str(name): _cell(value) for name, value in row.items()} for row in rows]


def _cell(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    value = value.item() if hasattr(value, "item") and not hasattr(value, "isoformat") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _dumps(value: Any) -> bytes:
    """NumPy's numbers are numbers; dates and decimals are their text."""
    return json.dumps(
        value, default=lambda each: each.tolist() if hasattr(each, "tolist") else str(each)
    ).encode()


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[Json], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    hidden = not (wanted and (console.is_terminal or console.is_jupyter))
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=1)
        yield lambda state: bar.update(
            task, completed=state["fraction"], description=state["stage"]
        )
