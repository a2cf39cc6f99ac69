"""One attempt at a job, in the child that the job worker forked for it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import duckdb
import joblib
from threadpoolctl import threadpool_limits

from plainfit.errors import Outage, Problem, unavailable, unusable
from plainfit.jobs.perform import perform
from plainfit.jobs.progress import saved_progress
from plainfit.logs import log_bug
from plainfit.settings import MIB, Settings
from plainfit.store import Store, jobs
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run


def out_of_memory(settings: Settings) -> Problem:
    limit = f"{settings.job_memory_bytes / MIB:,.0f} MiB"
    return unusable(
        "memory_limit",
        f"The job needed more memory than its {limit}, which PLAINFIT_JOB_MEMORY_BYTES sets.",
    )


@contextmanager
def _job_run(settings: Settings, report: Callable[[float, str], None]) -> Iterator[Run]:
    """A run with this machine's cores, and with the cluster if there is one."""
    cores = settings.job_cores or joblib.cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool, ExitStack() as stack:
        run = Run(map=pool.map if cores > 1 else map, cores=cores, report=report)
        if settings.dask_url:
            from plainfit.jobs.cluster import DaskCluster

            run.cluster = stack.enter_context(closing(DaskCluster(settings, run.warn)))
        yield run


def run_attempt(store: Store, attempt: jobs.Attempt) -> None:
    """Do a job, and record any failure.

    An outage is raised, so that the job goes back to the queue at no cost.
    """
    store.disk.check()
    try:
        with saved_progress(store, attempt) as report, _job_run(store.settings, report) as run:
            perform(store, attempt, run)
        return
    except Outage:
        raise
    except Refusal as refusal:
        problem = unusable(refusal.code, refusal.detail, refusal.field)
    except (MemoryError, duckdb.OutOfMemoryException):
        problem = out_of_memory(store.settings)
    except (Problem, OSError, duckdb.IOException) as error:
        problem = (
            error
            if isinstance(error, Problem)
            else unavailable("The disk is full or cannot be written.")
        )
        if problem.code == "unavailable":
            # The job's own files are gone by now. If there is room, they may be what filled it.
            store.disk.check()
            time.sleep(store.settings.lease_seconds / 3)
            with store.database.open() as connection:
                if jobs.find(connection, attempt.job)["attempts"] < jobs.MOST_ATTEMPTS:
                    return
    except Exception as error:
        log_bug(error, job=attempt.job)
        problem = Problem(
            500, "internal_error", "The job met a bug in plainfit. Its log says where."
        )
    with store.database.open() as connection:
        jobs.fail(connection, attempt, problem)
