"""The service's one kind of error. It becomes an RFC 9457 problem at the edge."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, NotRequired, TypedDict


class Fault(TypedDict):
    """One thing that is wrong, and where. Rows count from 0, and a file's lines from 1."""

    detail: str
    field: NotRequired[str]
    row: NotRequired[int]
    line: NotRequired[int]
    column: NotRequired[str]


class Problem(Exception):
    """An error with an HTTP status.

    `code` is stable, for programs. `detail` names the cause and what to do, for people.
    """

    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[Fault] = (),
        job: str | None = None,
    ) -> None:
        super().__init__(status, code, detail, errors, job)
        self.status = status
        self.code = code
        self.detail = detail
        self.errors = list(errors)
        self.job = job

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def from_json(cls, body: dict[str, Any], job: str | None = None) -> "Problem":
        return cls(body["status"], body["code"], body["detail"], body.get("errors", ()), job)

    def to_json(self) -> dict[str, Any]:
        body: dict[str, Any] = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
        }
        return body | {key: value for key in ("errors", "job") if (value := getattr(self, key))}


def unusable(code: str, detail: str, field: str | None = None) -> Problem:
    """A 422 problem, for a request that is well formed but cannot be met."""
    return Problem(422, code, detail, [{"detail": detail, "field": field}] if field else [])


def unavailable(cause: str) -> Problem:
    return Problem(503, "unavailable", f"{cause} Nothing was lost; try again shortly.")


class Outage(Problem):
    """A 503 problem for which a store is at fault, and not the request or the job that met it."""

    def __init__(self, cause: str) -> None:
        super().__init__(*unavailable(cause).args)


def not_found(what: str, advice: str = "") -> Problem:
    return Problem(404, "not_found", f"There is no {what}. {advice}".strip())
