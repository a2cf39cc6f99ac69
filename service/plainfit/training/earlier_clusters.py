"""The clusters that a name's latest version gives to the rows of its next version."""

import numpy as np

from plainfit.datasets.labelled_rows import whole_table
from plainfit.datasets.storage import StoredRows
from plainfit.errors import Outage, Problem
from plainfit.prediction import model_cache
from plainfit.records import Dataset
from plainfit.store import Store, versions
from plainfit_models.core.table import Array
from plainfit_models.core.tasks import TASKS


def earlier_clusters(store: Store, name: str, dataset: Dataset, stored: StoredRows) -> Array | None:
    """Each row's cluster, or -1 if it cannot be read. None if no clusterer can read the rows."""
    try:
        with store.database.open() as connection:
            version = versions.find(connection, f"{name}@latest")
        if not TASKS[version.record["task"]].finds_clusters:
            return None
        model = model_cache.load(store, version).model
        table = whole_table(stored, model.schema, version.readings, None, [])
    except Outage:
        raise
    except Problem:  # There is no earlier version, or the rows lack one of its columns.
        return None
    clusters = np.full(dataset["row_count"], -1)
    if len(table):
        clusters[table.rows] = model.predict(table).values
    return clusters
