"""Handing a job to the module for its kind, and committing what that made."""

from plainfit.jobs.compare import compare
from plainfit.jobs.context import JobContext
from plainfit.jobs.evaluate import evaluate
from plainfit.jobs.score import score_dataset, score_file
from plainfit.jobs.train import train
from plainfit.store import Store, jobs, sweeping
from plainfit_models.core.run import Run


def perform(store: Store, attempt: jobs.Attempt, run: Run) -> None:
    """Do a job. Its records and its success commit together, and only under this lease."""
    order = attempt.order
    run.warnings += order.warnings
    with store.scratch() as scratch:
        job = JobContext(store, scratch, order.request, run, order.blobs, order.asked)
        if order.kind == "predict":
            outcome = score_file(job) if order.blobs else score_dataset(job)
        elif order.kind == "compare":
            outcome = compare(job)
        else:
            outcome = evaluate(job) if "model" in order.request else train(job)
    with store.database.write(cached=order.kind == "train") as connection:
        if jobs.holds(connection, attempt):
            jobs.succeed(connection, attempt, outcome.commit(connection))
            return
    sweeping.discard(store, outcome.blobs)
