"""What each road does with rows that do not fit their recipes. The roads differ in nothing else."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Policy:
    """The defaults are those of a request to predict, whose caller may change the first three.

    `absent` is for a column that the rows lack, and `unseen` for a category that a model never met.
    `invalid` is for a value that cannot be read, but a column with a greater share of those than
    `most_invalid` is taken for another one, and refused. `ambiguous` is for a cell such as 1.234,
    in a file that does not settle its notation.
    """

    absent: Literal["error", "missing"] = "error"
    unseen: Literal["missing", "error"] = "missing"
    invalid: Literal["error", "skip", "missing"] = "error"
    most_invalid: float = 1
    ambiguous: Literal["recipe", "error"] = "recipe"

    def refuses_invalid(self, count: int, rows: int) -> bool:
        """Whether a column of `rows` values is refused if `count` of them cannot be read."""
        return count > (0 if self.invalid == "error" else self.most_invalid * rows)


# What is stored outlives any warning, so these three take no guess at a cell.
UPLOAD = Policy(invalid="missing", ambiguous="error")
APPEND = Policy(invalid="missing", most_invalid=0.05, ambiguous="error")
OUTCOMES = Policy(unseen="error", ambiguous="error")

REQUEST = Policy()
SCORING = Policy(invalid="skip")
TEST_TARGET = Policy(invalid="skip", most_invalid=0.5)
