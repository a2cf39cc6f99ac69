"""The first step of a training job: load the rows, find their structure, and settle the splits.

A request is resolved from the dataset's profiles before it is queued. Only the rows show how they
depend on one another, so the job finds that here and resolves the request again.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit.records import Dataset
from plainfit.settings import Settings
from plainfit.tabular.grid import quoted
from plainfit.training import split_keys
from plainfit.training.identifiers import about_identifier, identifiers
from plainfit.training.resolve import resolve, takes_option
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit.training.tables import training_table, with_other_columns
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from plainfit_models.core.splits import can_split_by_group_and_time
from plainfit_models.core.table import Table
from plainfit_models.evaluation.plan import PERIOD_SHARE
from plainfit_models.structure.duplicates import duplicate_groups
from plainfit_models.structure.finding import Structure, find_structure, order_of

_ENOUGH_ROWS_FOR_RECENT_FOLDS = 1000


class Prepared(NamedTuple):
    """The `request` has every guess resolved, and the `table` carries its groups and its order."""

    request: TrainingRequest
    learner: Learner
    table: Table


def prepare(
    dataset: Dataset,
    stored: StoredRows,
    request: TrainingRequest,
    asked: TrainingRequest,
    settings: Settings,
    run: Run,
) -> Prepared:
    """Load the rows, and fit the queued `request` to them. What the user `asked` stands."""
    _, learner, outline, _ = resolve(dataset, request, settings)
    table = training_table(stored, outline, request, run.warnings)
    learner.check_weights_and_exposure(table.schema, table.weights is not None)
    table.check_exposures()
    counted = _as_counts(table) if _may_be_counts(table, learner, asked) else table
    columns = with_other_columns(counted, stored, request)
    given = replace(asked.evaluate, dataset=request.evaluate.dataset)
    run.progress(0, "finding how the rows depend on one another")
    structure = _structure(counted, columns, given, run)
    if structure.is_series and counted is not table:
        table, request = counted, replace(request, task=counted.schema.task, positive=None)
    if asked.features is None and not table.schema.traits.reads_sequences:
        names = identifiers(dataset).union(structure.identifiers) - asked.types.keys()
        table = _without_identifiers(table, names, run)
    table, evaluate = _with_split_keys(table, columns, stored, structure, given, run)
    request = replace(
        request,
        features=list(table.without_exposure().columns),
        evaluate=_with_method(evaluate, given, request.evaluate, len(table)),
        structure=structure,
    )
    return Prepared(resolve(dataset, request, settings).request, learner, table)


def _may_be_counts(table: Table, learner: Learner, asked: TrainingRequest) -> bool:
    """Whether a few whole numbers were only guessed to be classes. In a series they are counts."""
    of_classes = (
        asked.task,
        asked.positive,
        asked.class_weight,
        asked.calibrate,
        asked.abstain_below is not None,
        asked.min_accuracy,
    )
    classes = table.schema.classes if table.schema.traits.answers_classes else ()
    are_numbers = len(classes) > 2 and all(type(each) is int for each in classes)
    return are_numbers and learner.can_do("regression") and not any(of_classes)


def _as_counts(table: Table) -> Table:
    assert table.schema.target
    target = Column(table.schema.target.name, "numeric")
    schema = replace(table.schema, task="regression", target=target)
    return replace(table, schema=schema, target=np.array(table.schema.classes, float)[table.y])


def _structure(table: Table, columns: Table, given: Evaluate, run: Run) -> Structure:
    """The rows' structure, without a time where the request rules out a split by time."""
    if table.schema.traits.reads_sequences:
        return Structure()
    structure = find_structure(table, columns, run, by_time="order_by" not in given.ruled_out)
    if structure.time and not takes_option(given, "order_by"):
        run.warn(_about_ignored_time(structure))
        return find_structure(table, columns, run, by_time=False)
    return structure


def _without_identifiers(table: Table, names: set[str], run: Run) -> Table:
    """The table without these columns, unless it has nothing else to learn from."""
    kept = table.select(table.columns.keys() - names)
    if not kept.without_exposure().columns:
        return table
    for name in (name for name in table.columns if name not in kept.columns):
        run.warn(about_identifier(name, "only says whose row it is"))
    return kept


def _with_split_keys(
    table: Table,
    columns: Table,
    stored: StoredRows,
    structure: Structure,
    given: Evaluate,
    run: Run,
) -> tuple[Table, Evaluate]:
    """The table with its groups and order, and the options that name them.

    Groups that all start early cannot be tested at later times. Then the one that was found gives
    way to the one that was given, or else the groups give way.
    """
    time, group = given.time or structure.time, given.group
    may_group = "group" not in given.ruled_out and takes_option(given, "group")
    if group is None and may_group:
        group = structure.entity
    elif group is None and "group" not in given.ruled_out:
        run.warnings += _about_ignored_groups(structure)
    if group is not None:
        table = replace(table, groups=split_keys.groups_by(stored, group, table.rows))
    elif structure.duplicates and may_group:
        table = replace(table, groups=duplicate_groups(table))
    if time and time == structure.time:
        table = replace(table, order=order_of(columns, time))
    elif time:
        table = replace(table, order=split_keys.order_by(stored, time, table.rows, run.warnings))
    if time and table.groups is not None and not can_split_by_group_and_time(table):
        if given.group and not given.time:
            run.warn(_about_ignored_time(structure))
            table, time = replace(table, order=None), ()
        else:
            run.warnings += [_about_lasting_groups(group)] if group else []
            table, group = replace(table, groups=None), None
    if group and not given.group and given.folds and table.groups is not None:
        given = replace(given, folds=min(given.folds, len(np.unique(table.groups))))
    order_by = time[0] if len(time) == 1 else list(time) or None
    return table, replace(given, group=group, order_by=order_by)


def _with_method(evaluate: Evaluate, given: Evaluate, usual: Evaluate, rows: int) -> Evaluate:
    """A time that was found turns the `usual` cross-validation into forward validation.

    The latest periods say most about the next one, so it goes back only as far as it must to test
    enough rows.
    """
    if not evaluate.time or given.time or given.method:
        return evaluate
    if usual.method != "cross_validation":
        return replace(evaluate, method=usual.method)
    folds = given.folds or (2 if rows >= _ENOUGH_ROWS_FOR_RECENT_FOLDS else 4)
    fraction = min(folds * PERIOD_SHARE, 0.5)
    return replace(evaluate, method="forward", folds=folds, test_fraction=fraction)


def _about_ignored_time(structure: Structure) -> DataWarning:
    names = ", ".join(map(quoted, structure.time))
    detail = (
        f"The rows depend on their time, {names}, and were tested in a random order, so this score "
        'is too good if the model is to predict the future. For that, leave "evaluate" out.'
    )
    return {"code": "time_order", "detail": detail, "column": structure.time[0]}


def _about_ignored_groups(structure: Structure) -> list[DataWarning]:
    if structure.entity:
        detail = (
            f"Rows with the same {quoted(structure.entity)} were both trained and tested on, so "
            'this score is too good for new ones. For those, leave "evaluate" out.'
        )
        return [{"code": "test_overlap", "detail": detail, "column": structure.entity}]
    if count := structure.duplicates:
        detail = f"{count:,} rows repeat another, so some held-out rows were also trained on."
        return [{"code": "test_overlap", "detail": detail, "count": count}]
    return []


def _about_lasting_groups(name: str) -> DataWarning:
    detail = (
        f"Nearly every {quoted(name)} has early rows, so testing on new groups at later times "
        "would leave too few rows to train on. The rows were split by time alone, and this score "
        'is for the future of the same groups. For new groups, use "group" without "order_by".'
    )
    return {"code": "group_ignored", "detail": detail, "column": name}
