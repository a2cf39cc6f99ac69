"""Sending requests, with retries; paging; and following jobs."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import httpx

from plainfit.client.encoding import Json, dumps, path_part, reference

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


class Connection:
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

    def job(self, id: str, wait: float = 0) -> Json:
        return self._json("GET", f"/jobs/{path_part(id)}", params={"wait": wait})

    def cancel(self, id: str) -> Json:
        return self._json("POST", f"/jobs/{path_part(id)}/cancel")

    def jobs(self) -> Iterator[Json]:
        return self._pages("/jobs")

    def _pages(self, path: str) -> Iterator[Json]:
        page = self._json("GET", path)
        yield from page["items"]
        while page["next"]:
            page = self._json("GET", path, params={"cursor": page["next"]})
            yield from page["items"]

    def _run(self, path: str, body: Json, progress: bool) -> Json:
        body |= {"dataset": reference(body["dataset"])} if "dataset" in body else {}
        return self._follow(self._json("POST", path, body=body), progress)

    def _follow(self, job: Json, progress: bool) -> Json:
        """A job's result, once it has one. Ctrl-C cancels the job."""
        try:
            with progress_bar(progress) as show:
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
        self,
        method: str,
        path: str,
        body: Json | None = None,
        save_to: Path | None = None,
        **options: Any,
    ) -> httpx.Response:
        """Every call here is safe to repeat: it reads, sets a value, deletes by id or has a key."""
        headers = options.pop("headers", {}) | (
            {"Idempotency-Key": str(uuid.uuid4())} if method == "POST" else {}
        )
        if body is not None:
            options["content"], headers["Content-Type"] = dumps(body), "application/json"
        for attempt in range(_RETRIES + 1):
            pause = 0.1 * 2**attempt
            try:
                with self._http.stream(method, path, headers=headers, **options) as response:
                    _receive(response, save_to)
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


def _receive(response: httpx.Response, save_to: Path | None) -> None:
    """Read a reply into memory, or a successful one into a file."""
    if save_to and response.is_success:
        with save_to.open("wb") as file:
            file.writelines(response.iter_bytes())
    else:
        response.read()


def _problem(response: httpx.Response) -> Json:
    if response.headers.get("Content-Type") == "application/problem+json":
        return dict(response.json())
    detail = f"{response.url} answered {response.status_code}, and not as plainfit does."
    return {"code": "unexpected_reply", "detail": detail, "status": response.status_code}


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[Json], None]]:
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
