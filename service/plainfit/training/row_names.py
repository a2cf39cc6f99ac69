"""The rows' own labels, such as P1 to P6, for a model that lists its training rows."""

from dataclasses import replace

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit_models.core.schema import to_text
from plainfit_models.core.table import Table

MOST_NAMED_ROWS = 10_000


def with_row_names(table: Table, stored: StoredRows, row_count: int) -> Table:
    """Named by the first column of words or ids that is not learned from and never repeats."""
    used = {*table.columns, table.schema.target and table.schema.target.name}
    for name, profile in stored.profiles.items():
        is_label = profile["type"] in ("identifier", "categorical") and name not in used
        if is_label and profile["distinct"] == row_count <= MOST_NAMED_ROWS:
            values, codes = stored.coded(name)
            labels = np.array([to_text(value) for value in values], dtype=object)
            return replace(table, names=labels[codes[table.rows]])
    return table
