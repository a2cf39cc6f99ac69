"""Submitting, waiting for and cancelling jobs."""

import time
from collections.abc import Callable
from contextlib import suppress

from plainfit.errors import Problem
from plainfit.records import Job
from plainfit.store import Store, datasets, jobs, retries

LONGEST_WAIT = 60


def submit(store: Store, prepare: Callable[[], jobs.Order], retry: retries.Retry | None) -> str:
    with store.database.open() as connection:
        if earlier := retries.recall(connection, retry):
            return earlier
    if not store.settings.storage_url:  # The job's result would go on this disk.
        store.disk.check()
    order = prepare()
    with store.database.write() as connection:
        if earlier := retries.recall(connection, retry):
            return earlier
        if len(jobs.queued(connection)) >= store.settings.max_queued_jobs:
            detail = (
                f"{store.settings.max_queued_jobs:,} jobs are waiting already. Try again shortly."
            )
            raise Problem(429, "queue_full", detail)
        for dataset in order.needs:
            datasets.find_in_request(connection, dataset, "dataset")
        id = jobs.add(connection, order)
        retries.remember(connection, retry, id)
    with suppress(Problem):  # The job worker sends again what the queue lacks.
        store.queue.send(id)
    return id


def wait(store: Store, id: str, seconds: float) -> Job:
    """Poll a job until it has ended or the time is up, and return it as it then is."""
    started = time.monotonic()
    while True:
        with store.database.open() as connection:
            job = jobs.find(connection, id)
        waited = time.monotonic() - started
        if job["state"] in jobs.ENDED or waited >= min(seconds, LONGEST_WAIT):
            return job
        time.sleep(min(0.015 + waited / 20, 0.25))


def cancel(store: Store, id: str) -> Job:
    with store.database.write() as connection:
        jobs.find(connection, id)
        jobs.cancel(connection, id)
        return jobs.find(connection, id)
