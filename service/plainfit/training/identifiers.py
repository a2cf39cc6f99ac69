"""Columns that only name the rows, as far as a dataset's profiles show it."""

import re

from plainfit.datasets.profile import Profile
from plainfit.records import Dataset
from plainfit.tabular.grid import quoted
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import to_text
from plainfit_models.structure import vocabulary

_FEWEST_NAMES = 5
_MOST_STACKED_FILES = 20
_UNNAMED = re.compile(r"column_\d+|\.\.\.\d+")
_NUMBERED = re.compile(r"(\D*)\d+")


def identifiers(dataset: Dataset) -> set[str]:
    """Row numbers, saved indexes, names and labels, in a table of any size."""
    columns, rows = dataset["columns"], dataset["row_count"]
    has_header = not all(_UNNAMED.fullmatch(column["name"]) for column in columns)
    return {
        column["name"]
        for column in columns
        if _labels_rows(column, rows) or _numbers_rows(column, rows, has_header)
    }


def about_identifier(name: str, what: str = "identifies rows") -> DataWarning:
    detail = f"{quoted(name)} {what}, so it was left out."
    return {"code": "column_left_out", "detail": detail, "column": name}


def _labels_rows(column: Profile, rows: int) -> bool:
    """Words that never repeat. Among very few rows they must also be numbered, as P1 to P4 are."""
    known = rows - column["missing"]
    if column["type"] != "categorical" or column["distinct"] < known or known < max(rows / 2, 3):
        return False
    matches = [_NUMBERED.fullmatch(to_text(each["value"])) for each in column["top"]]
    prefixes = {match and match[1] for match in matches}
    return known >= _FEWEST_NAMES or (len(prefixes) == 1 and None not in prefixes)


def _numbers_rows(column: Profile, rows: int, has_header: bool) -> bool:
    """Whole numbers under a name such as "id", or under no name, as a saved index is."""
    name, distinct = column["name"], column["distinct"]
    if column["type"] != "numeric" or not column.get("whole") or distinct < 3:
        return False
    is_index = vocabulary.is_row_index(name) or (has_header and bool(_UNNAMED.fullmatch(name)))
    if distinct == rows:
        return is_index or vocabulary.is_id(name) or vocabulary.names_people(name)
    starts_afresh = column["min"] in (0, 1) and distinct > 0.5 * float(column["max"])
    return is_index and starts_afresh and distinct >= max(rows / _MOST_STACKED_FILES, rows**0.5)
