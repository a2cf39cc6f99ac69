"""Fair answers for the rows that a newer version learned from, and an older one never saw.

The newer version itself would be flattered by them. So they are cross-validated: its learner is
fitted on all the older rows and on the other folds of the new ones.
"""

from dataclasses import replace

import numpy as np

from plainfit.jobs.context import JobContext
from plainfit.records import Version
from plainfit.training.fitting import set_up_fit
from plainfit.training.prepare import prepare
from plainfit.training.spec import TrainingRequest
from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.splits import Split, k_fold, tested_rows
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.overlap import fingerprints

_FOLDS = 4


def rows_added(earlier: Table, later: Table) -> Array:
    """The numbers of the later table's rows that the earlier one lacks, known by their values.

    Of equal rows, as many as the earlier table has are old, and those that follow them are new.
    """
    known, prints = np.sort(fingerprints(earlier)), fingerprints(later)
    order = np.argsort(prints, kind="stable")
    ordered = prints[order]
    equal_before = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    equal_known = np.searchsorted(known, ordered, "right") - np.searchsorted(known, ordered)
    return np.sort(later.rows[order[equal_before >= equal_known]])


def held_out_answers(
    job: JobContext, version: Version, model: Model, rows: Array
) -> tuple[Array, Predictions]:
    """Those of these rows of its dataset that can be held out, and the answers to them."""
    request, asked = (TrainingRequest.from_json(version[key]) for key in ("request", "asked"))
    with job.open_dataset(request.dataset) as (dataset, stored):
        # What this warns of was said when the version was trained.
        run = job.run.child()
        request, learner, table = prepare(dataset, stored, request, asked, job.store.settings, run)
    if "chosen" in version:
        learner = catalog.parse(version["chosen"])
    splits = _splits(table, np.isin(table.rows, rows), np.random.default_rng(request.seed))
    learner = set_up_fit(job, request, learner, table, like=model).with_time_share(1 / len(splits))
    answers = learner.held_out(table, splits, job.run.part(0.2, 0.7))
    return table.rows[tested_rows(splits)], answers


def _splits(table: Table, is_new: Array, rng: np.random.Generator) -> list[Split]:
    """Folds of the new rows, which keep to their groups, and to their order if they span a time."""
    old, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
    if len(new) < _FOLDS:
        raise Refusal("too_few_rows", f"Only {len(new)} of the rows are new.", "new_rows")
    added = table.take(new)
    folds = k_fold(added, _FOLDS, rng) or k_fold(replace(added, order=None), _FOLDS, rng)
    if not folds:
        raise Refusal("too_few_rows", "The new rows are all of one group.", "new_rows")
    return [Split(np.union1d(old, new[fold.train]), new[fold.test]) for fold in folds]
