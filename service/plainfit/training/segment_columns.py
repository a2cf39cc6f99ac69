"""The columns that `evaluate.by` names, which need not be features."""

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.records import Dataset
from plainfit.tabular.grid import quoted
from plainfit.training.tables import as_profiled
from plainfit_models.core.errors import suggestion
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.core.tasks import TASKS, Task


def check_segments(names: list[str], task: Task, tested: Dataset | None) -> None:
    """With no dataset, only the task is checked."""
    if not TASKS[task].is_supervised:
        detail = "Scores by segment need a model that predicts a target."
        raise unusable("invalid_parameter", detail, "evaluate.by")
    known = [column["name"] for column in tested["columns"]] if tested else names
    for name in names:
        if name not in known:
            detail = f"The dataset has no column {quoted(name)}. {suggestion(name, known)}"
            raise unusable("unknown_column", detail, "evaluate.by")


def segment_table(stored: StoredRows, names: list[str] | None) -> Table | None:
    """These columns of every row."""
    if not names:
        return None
    read = [as_profiled(stored, name) for name in dict.fromkeys(names)]
    schema = Schema(tuple(column for column, _ in read), "clustering")
    return Table(schema, {c.name: cells for c, cells in read}, np.arange(len(read[0][1])))
