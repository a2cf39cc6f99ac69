"""Drawing in the long tails of numbers, so that a few far values do not set a network's scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Table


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
            if column.type == "numeric" and len(
                known := table[column.name][~table.missing(column)]
            ):
                centres[column.name] = centre = float(np.median(known))
                distances = np.abs(known[known != centre] - centre)
                spreads[column.name] = 2 * float(np.median(distances)) if len(distances) else 1.0
        return cls(centres, spreads)

    def apply(self, table: Table) -> Table:
        compressed = {
            name: np.arcsinh((table[name] - centre) / max(self.spreads[name], 1e-100))
            for name, centre in self.centres.items()
        }
        return replace(table, columns=table.columns | compressed)
