"""The last step before a fit, which a version's training and its later refits share."""

from plainfit.jobs.context import JobContext
from plainfit.training.encoder_source import encoder_for, encoder_in
from plainfit.training.spec import TrainingRequest
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.table import Table
from plainfit_models.warming import FOR_AUTO, warm


def set_up_fit(
    job: JobContext,
    request: TrainingRequest,
    learner: Learner,
    table: Table,
    like: Model | None = None,
) -> Learner:
    """Give the job's run its seed and its encoder, and return the learner that is to be fitted.

    A refit of the model `like` has that model's encoder, whichever one the setting names by now.
    """
    learner, run = request.adjusted(learner), job.run
    learner.check(table.schema, len(table))
    if encoder := encoder_in(like) if like else encoder_for(job, learner, table.schema):
        run.encoder, run.cluster = encoder, None
    if learner.has_time_limit():  # Compiling would use the limit up.
        run.progress(0, "compiling the kernels")
        warm(FOR_AUTO)
    run.seed = request.seed
    return learner
