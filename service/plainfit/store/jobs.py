"""Jobs' records. A running attempt holds a lease, and may change its job only while it does."""

import secrets
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import Problem, not_found
from plainfit.names import is_id, new_id
from plainfit.records import Job, JobKind, Json
from plainfit.store import loose_blobs
from plainfit.store.database import Connection, Window, page, timestamp
from plainfit.store.tables import expired_jobs, jobs
from plainfit_models.core.errors import DataWarning

MOST_ATTEMPTS = 3
ACTIVE = ("queued", "running")
ENDED = ("succeeded", "failed", "cancelled")
_TOTALS = ("kind", "state", "jobs", "seconds")


class Order(NamedTuple):
    """Work that is ready to be queued: names are resolved, and `needs` lists its datasets.

    `blobs` are files that only this job needs. They are kept until it ends, and then swept.
    `asked` is a training request as it was before its guesses were resolved.
    """

    kind: JobKind
    request: Json
    needs: Sequence[str]
    warnings: Sequence[DataWarning] = ()
    blobs: Sequence[str] = ()
    asked: Json | None = None


class Attempt(NamedTuple):
    job: str
    lease: str
    order: Order


def _shown(row: Any) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        state=row.state,
        attempts=row.attempts,
        progress={"fraction": row.fraction, "stage": row.stage},
        request=row.request,
        result=row.result,
        error=row.error,
        created_at=timestamp(row.created_at),
        started_at=row.started_at and timestamp(row.started_at),
        finished_at=row.finished_at and timestamp(row.finished_at),
    )


def add(connection: Connection, order: Order) -> str:
    id = new_id("job")
    given = order._asdict() | {"needs": " ".join(order.needs), "blobs": " ".join(order.blobs)}
    fresh = {"attempts": 0, "lease": "", "lease_until": 0, "fraction": 0, "stage": "queued"}
    connection.execute(
        jobs.insert().values(id=id, state="queued", created_at=time.time(), **given, **fresh)
    )
    return id


def find(connection: Connection, id: str) -> Job:
    if is_id(id) and (row := connection.execute(jobs.select().where(jobs.c.id == id)).first()):
        return _shown(row)
    raise not_found(f'job "{id[:80]}"', "GET /api/v1/jobs lists them.")


def asked_of(connection: Connection, id: str) -> Json | None:
    """A training job's request as it was sent, before its guesses were resolved."""
    asked: Json | None = connection.scalar(sa.select(jobs.c.asked).where(jobs.c.id == id))
    return asked


def state_of(connection: Connection, id: str) -> str | None:
    state: str | None = connection.scalar(sa.select(jobs.c.state).where(jobs.c.id == id))
    return state


def listing(connection: Connection, window: Window, states: Collection[str] = ()) -> dict[str, Any]:
    return page(connection, jobs, window, _shown, *([jobs.c.state.in_(states)] if states else []))


def queued(connection: Connection) -> list[str]:
    return list(
        connection.scalars(
            sa.select(jobs.c.id).where(jobs.c.state == "queued").order_by(jobs.c.seq)
        )
    )


def blobs_in_use(connection: Connection) -> set[str]:
    """The blobs of the jobs that have not ended."""
    lists = connection.scalars(sa.select(jobs.c.blobs).where(jobs.c.state.in_(ACTIVE)))
    return {blob for names in lists for blob in names.split()}


def give_up_blobs(connection: Connection) -> None:
    """Leave the blobs of the jobs that have ended to the sweeper."""
    is_over = jobs.c.state.in_(ENDED), jobs.c.blobs != ""
    for seq, names in connection.execute(sa.select(jobs.c.seq, jobs.c.blobs).where(*is_over)).all():
        loose_blobs.give_up(connection, names.split())
        connection.execute(jobs.update().where(jobs.c.seq == seq).values(blobs=""))


def _totals_of(*conditions: Any) -> Any:
    seconds = sa.func.coalesce(sa.func.sum(jobs.c.finished_at - jobs.c.started_at), 0)
    count = sa.func.count()
    query = sa.select(jobs.c.kind, jobs.c.state, count.label("jobs"), seconds.label("seconds"))
    return query.where(*conditions).group_by(jobs.c.kind, jobs.c.state)


def totals(connection: Connection) -> list[tuple[str, str, int, float]]:
    """For each kind and state, the jobs and the seconds that they ran, expired jobs included."""
    both = sa.union_all(_totals_of(), sa.select(*expired_jobs.c[*_TOTALS])).subquery()
    query = sa.select(
        both.c.kind, both.c.state, sa.func.sum(both.c.jobs), sa.func.sum(both.c.seconds)
    )
    rows = connection.execute(query.group_by(both.c.kind, both.c.state))
    return [(kind, state, int(count), seconds) for kind, state, count, seconds in rows]


def ended_before(connection: Connection, moment: float, limit: int) -> list[str]:
    old = sa.select(jobs.c.id).where(jobs.c.finished_at < moment, jobs.c.blobs == "")
    return list(connection.scalars(old.order_by(jobs.c.seq).limit(limit)))


def expire(connection: Connection, ids: Sequence[str]) -> None:
    """Delete these jobs' records, and keep their totals."""
    chosen = jobs.c.id.in_(ids)
    connection.execute(expired_jobs.insert().from_select(_TOTALS, _totals_of(chosen)))
    connection.execute(jobs.delete().where(chosen))


def claim(connection: Connection, id: str, seconds: float) -> Attempt | None:
    lease, now = secrets.token_hex(8), time.time()
    taking = jobs.update().where(jobs.c.id == id, jobs.c.state == "queued").returning(jobs)
    running = {"state": "running", "stage": "starting", "fraction": 0, "started_at": now}
    row = connection.execute(
        taking.values(
            attempts=jobs.c.attempts + 1, lease=lease, lease_until=now + seconds, **running
        )
    ).first()
    if row is None:
        return None
    order = Order(
        row.kind, row.request, row.needs.split(), row.warnings, row.blobs.split(), row.asked
    )
    return Attempt(id, lease, order)


def _held(attempt: Attempt) -> list[Any]:
    return [jobs.c.id == attempt.job, jobs.c.lease == attempt.lease, jobs.c.state == "running"]


def holds(connection: Connection, attempt: Attempt) -> bool:
    return connection.scalar(sa.select(jobs.c.id).where(*_held(attempt))) is not None


def update(connection: Connection, attempt: Attempt, **values: Any) -> None:
    connection.execute(jobs.update().where(*_held(attempt)).values(**values))


def succeed(connection: Connection, attempt: Attempt, result: Any) -> None:
    ended = {"fraction": 1.0, "stage": "done", "finished_at": time.time()}
    update(connection, attempt, state="succeeded", result=result, **ended)


def _ending(state: str, problem: Problem) -> Json:
    return {"state": state, "stage": state, "error": problem.to_json(), "finished_at": time.time()}


def fail(connection: Connection, attempt: Attempt, problem: Problem) -> None:
    update(connection, attempt, **_ending("failed", problem))


def cancel(connection: Connection, id: str) -> None:
    ending = _ending("cancelled", Problem(409, "cancelled", "The job was cancelled."))
    connection.execute(
        jobs.update().where(jobs.c.id == id, jobs.c.state.not_in(ENDED)).values(**ending)
    )


def hand_back(connection: Connection, attempt: Attempt, stage: str = "queued") -> None:
    """Queue it again, as if this attempt had never been."""
    update(connection, attempt, state="queued", stage=stage, attempts=jobs.c.attempts - 1)


def reap(connection: Connection, attempt: Attempt | None = None) -> None:
    """Queue again a dead attempt's job, or each one whose lease has run out, or else give up."""
    dead = (
        _held(attempt) if attempt else [jobs.c.state == "running", jobs.c.lease_until < time.time()]
    )
    detail = f"The job's process died {MOST_ATTEMPTS} times, perhaps for want of memory."
    ending = _ending("failed", Problem(422, "job_died", detail))
    connection.execute(
        jobs.update().where(*dead, jobs.c.attempts >= MOST_ATTEMPTS).values(**ending)
    )
    connection.execute(jobs.update().where(*dead).values(state="queued", stage="queued"))
