"""Making an upload's replacements in its cells, before their columns are judged."""

import math
from collections.abc import Mapping
from contextlib import suppress

from plainfit.datasets.profile import Profile, type_to_read
from plainfit.tabular.grid import Grid, quoted
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.recipe import Invalid, Recipe
from plainfit.tabular.staging.interface import Cells
from plainfit.tabular.values.dates import parse_date
from plainfit.tabular.values.typed import MARK, as_cell, is_marked, unmarked
from plainfit_models.core.schema import Column

Changes = dict[str, str | None]


def replace_cells(
    cells: Cells, grid: Grid, options: ReadOptions, like: Mapping[str, Profile]
) -> dict[str, Changes]:
    """Returns each column's replacements without padding, and with None for an empty cell."""
    made = {}
    for name, asked in options.replace.items():
        changes = {old.strip(): (new or "").strip() or None for old, new in asked.items()}
        index, made[name] = grid.names.index(name), changes
        if name in like:
            changes = {old: _as_in_dataset(old, new, like[name]) for old, new in changes.items()}
        # A typed cell is found by its value, so 2.50 is 2.5.
        recipe = Recipe(Column(name, "text"), {"replace": changes})
        typed = filter(is_marked, cells.whole_tally(index).counts) if grid.is_typed else ()
        keys = {unmarked(text): recipe.replaced_text(as_cell(text)) for text in typed}
        by_value = {text: changes[key] for text, key in keys.items() if key is not None}
        count = cells.replace(index, by_value | changes)
        detail = f"In {quoted(name)}, {count:,} values were replaced."
        grid.warnings.append({"code": "replaced", "detail": detail, "column": name, "count": count})
    return made


def _as_in_dataset(old: str, new: str | None, column: Profile) -> str | None:
    """The dataset's own replacement as a typed cell, since the new file's notation may differ."""
    name, kind, reading = column["name"], type_to_read(column), column["read_as"]
    if not new or reading.get("replace", {}).get(old) != new:
        return new
    with suppress(Invalid):
        if kind == "numeric":
            number = Recipe(Column(name, "numeric"), reading).read(old)
            return new if math.isnan(number) else repr(number) + MARK
        if kind == "date" and (parsed := parse_date(new, reading.get("date_format", ""))):
            return Recipe(Column(name, "date"), reading).local_moment(parsed).isoformat() + MARK
    return new
