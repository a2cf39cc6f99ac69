"""Drawing in the long tails of numbers, so that a few far values do not set a network's scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Table, weighted_median


@dataclass(frozen=True, eq=False)
class Compression(Stored, kind="compression"):
    """x becomes asinh((x − centre) / spread): a line near the centre, and a logarithm far off.

    The centre is the median, and the spread twice the median of the other values' distances to it.
    """

    centres: dict[str, float]
    spreads: dict[str, float]

    @classmethod
    def fit(cls, table: Table) -> Self:
        centres, spreads = {}, {}
        for column in table.schema.features:
            is_known = ~table.missing(column)
            if column.type == "numeric" and is_known.any():
                known, weights = table[column.name][is_known], table.row_weights[is_known]
                centres[column.name] = centre = weighted_median(known, weights)
                spreads[column.name] = 1.0
                if (others := known != centre).any():
                    distances = np.abs(known[others] - centre)
                    spreads[column.name] = 2 * weighted_median(distances, weights[others])
        return cls(centres, spreads)

    def apply(self, table: Table) -> Table:
        compressed = {
            name: np.arcsinh((table[name] - centre) / max(self.spreads[name], 1e-100))
            for name, centre in self.centres.items()
        }
        return replace(table, columns=table.columns | compressed)
