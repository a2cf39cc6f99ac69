"""The columns that `evaluate.by` and `evaluate.bands` name, which need not be features."""

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.records import Dataset
from plainfit.tabular.grid import quoted
from plainfit.training.spec import Evaluate
from plainfit.training.tables import as_profiled
from plainfit_models.core.errors import suggestion
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.core.tasks import TASKS, Task
from plainfit_models.evaluation.segments import banded


def check_segments(options: Evaluate, task: Task, tested: Dataset | None) -> None:
    """With no dataset, only the task is checked."""
    if not (names := options.segment_columns):
        return
    if not TASKS[task].is_supervised:
        detail = "Scores by segment need a model that predicts a target."
        raise unusable("invalid_parameter", detail, "evaluate.by")
    known = [column["name"] for column in tested["columns"]] if tested else names
    for name in names:
        if name not in known:
            detail = f"The dataset has no column {quoted(name)}. {suggestion(name, known)}"
            raise unusable("unknown_column", detail, "evaluate.by")
    for column in tested["columns"] if tested else ():
        if column["name"] in (options.bands or {}) and column["type"] != "numeric":
            detail = f"{quoted(column['name'])} is not numeric, so it cannot be cut into bands."
            raise unusable("invalid_parameter", detail, "evaluate.bands")


def segment_table(stored: StoredRows, options: Evaluate) -> Table | None:
    """These columns of every row."""
    if not (names := options.segment_columns):
        return None
    bands, read = options.bands or {}, [as_profiled(stored, name) for name in names]
    read = [banded(c, cells, bands[c.name]) if c.name in bands else (c, cells) for c, cells in read]
    schema = Schema(tuple(column for column, _ in read), "clustering")
    return Table(schema, {c.name: cells for c, cells in read}, np.arange(len(read[0][1])))
