"""Estimating a candidate's time, and sampling the table until that fits."""

from dataclasses import dataclass
from functools import cached_property

from plainfit_models.core.learner import Learner
from plainfit_models.core.table import Table
from plainfit_models.meta.portfolio import Candidate
from plainfit_models.meta.subsample import Subsample
from plainfit_models.text.terms import mean_length

# A learner's own estimate knows only the table's shape, and leaves these out.
_SECONDS_A_COLUMN, _SECONDS_A_CHARACTER = 4e-4, 7e-8
_FEWEST_COLUMNS, _FEWEST_ROWS, _FEWEST_ROWS_A_CLASS = 50, 250, 5
_ROWS_A_COLUMN_IF_WIDE = 10


@dataclass(frozen=True, eq=False)
class Sizer:
    """The time of fits on a table like this one, which has `rows` rows in all."""

    table: Table
    rows: int

    @cached_property
    def _characters_a_row(self) -> float:
        return sum(mean_length(self.table[column.name]) for column in self.table.schema.texts)

    def seconds(self, learner: Learner) -> float:
        """For one fit, on one core."""
        schema, sampled = self.table.schema, learner if isinstance(learner, Subsample) else None
        columns = (sampled and sampled.columns) or len(schema.features)
        characters = self._characters_a_row * self.rows * (sampled.row_share if sampled else 1)
        reading = _SECONDS_A_COLUMN * columns + _SECONDS_A_CHARACTER * characters
        return learner.seconds(schema, self.rows) + reading

    def shrunk(self, candidate: Candidate, seconds: float, may_drop_rows: bool) -> Candidate:
        """The candidate on as much of the table as it can fit in `seconds`, or on the least.

        A wide table loses columns, which costs little, so its candidates get no slack.
        """
        schema, learner = self.table.schema, candidate.learner
        fewest_rows = max(_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS * len(schema.classes))
        columns, row_share = len(schema.features), 1.0
        while self.seconds(learner) > seconds:
            rows = row_share * len(self.table)
            if columns >= max(2 * _FEWEST_COLUMNS, rows / _ROWS_A_COLUMN_IF_WIDE):
                columns //= 2
            elif self.seconds(learner) <= candidate.slack * seconds:
                break
            elif may_drop_rows and rows >= 2 * fewest_rows:
                row_share /= 2
            else:
                break
            kept = columns if columns < len(schema.features) else None
            learner = Subsample(learner=candidate.learner, row_share=row_share, columns=kept)
        if learner is candidate.learner:
            return candidate
        name = " ".join(filter(None, [candidate.learner.name, candidate.name]))
        return candidate._replace(name=name, learner=learner)
