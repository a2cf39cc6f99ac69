"""Samples of a table's rows, as they are or with one column changed, and the reports on them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from plainfit.monitoring.report import drift_report
from plainfit.monitoring.tally import count_traffic
from plainfit.monitoring.traffic import Cells, Request, Traffic

POUNDS_A_KILOGRAM, NEW_CATEGORY_SHARE = 2.2, 0.2


def _shifted(column, cells, rng):
    return cells + rng.choice([-0.5, 0.5]) * np.nanstd(cells)


def _in_another_unit(column, cells, rng):
    return cells * POUNDS_A_KILOGRAM


def _gone_missing(column, cells, rng):
    blank = {"categorical": len(column.levels), "text": ""}.get(column.type, np.nan)
    return np.full_like(cells, blank)


def _with_a_new_category(column, cells, rng):
    return np.where(rng.random(len(cells)) < NEW_CATEGORY_SHARE, len(column.levels) + 1, cells)


CHANGES = {
    "a shift of half a deviation": (_shifted, ["numeric"]),
    "a change of unit": (_in_another_unit, ["numeric"]),
    "a column gone missing": (_gone_missing, ["numeric", "categorical", "text", "date", "time"]),
    "a new common category": (_with_a_new_category, ["categorical"]),
}


class Sampler:
    """Of a batch of rows that the model was not trained on."""

    def __init__(self, model, baseline, batch, seed=0):
        loaded, found = SimpleNamespace(model=model), model.predict(batch.table)
        self.traffic = Traffic.of([Request(0, loaded, batch, found, None, None, False)])
        self.schema, self.baseline, self.rng = model.schema, baseline, np.random.default_rng(seed)
        cells = self.traffic.cells.by_column(self.schema)
        self.columns = {
            name: np.array(each, dtype=object) if isinstance(each, list) else each
            for name, each in cells.items()
        }

    def report(self, size, columns=None):
        """Rows are drawn again only where there are too few."""
        count, columns = self.traffic.row_count, columns or self.columns
        rows = self.rng.choice(count, size, replace=size > count)
        kinds = self.schema.numbers, self.schema.categories, self.schema.texts
        cells = Cells(*([columns[each.name][rows] for each in kind] for kind in kinds), [])
        sample = replace(self.traffic, cells=cells, answers=self.traffic.answers[rows])
        return drift_report(self.baseline, count_traffic(self.baseline, sample))

    def trials(self, change, size=500):
        """For each column that the change suits: its name, the share of its cells that the change
        alters, and whether it is then caught and named first."""
        alter, types = CHANGES[change]
        for column in self.schema.features:
            if column.type in types:
                before = self.columns[column.name]
                after = alter(column, before, self.rng)
                altered = np.mean((after != before) & (before == before))
                first = self.report(size, self.columns | {column.name: after})["columns"][0]
                yield column.name, altered, first["drifted"] and first["column"] == column.name
