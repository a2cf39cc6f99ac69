"""The parts of dates as further columns, for algorithms that read a table column by column.

The algorithm sees a wider table. Its explanations are folded back onto the user's columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from plainfit_models.core import descriptions
from plainfit_models.core.explanations import Contributions, Explanation, Neighbours, Path
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.calendar import calendar_part
from plainfit_models.preprocessing.cycles import LEVELS, Part, level_codes, part_name
from plainfit_models.preprocessing.seasonality import find_cycles

Form = Literal["thresholds", "categories"]
"""How parts are encoded. A tree cuts an hour or a day of the year at thresholds, while counting and
matching need categories."""


@dataclass(frozen=True)
class DatePart(Stored, kind="date_part"):
    """One `part` of the column `date`, as the derived `column`."""

    date: Column
    part: Part
    column: Column

    @classmethod
    def of(cls, date: Column, part: Part, form: Form) -> "DatePart":
        name = part_name(date, part)
        if form == "categories" or part == "weekday":
            return cls(date, part, Column(name, "categorical", LEVELS[part]))
        return cls(date, part, Column(name, "time" if part == "hour" else "numeric"))

    def cells(self, table: Table) -> Array:
        days = table[self.date.name]
        if not self.column.is_number:
            return level_codes(self.date, days, self.part)
        assert self.part != "hour_of_week"
        values = calendar_part(days, self.part)
        return (values * 3600).round() if self.part == "hour" else values

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.date.type == "date", "date")
        checks.require(
            self.column.is_number or self.column.levels == LEVELS.get(self.part), "column"
        )


def find_date_parts(table: Table, form: Form) -> tuple[DatePart, ...]:
    """Find the parts of dates that the target follows, skipping any whose name a column has."""
    dates = [column for column in table.schema.features if column.type == "date"]
    cycles = find_cycles(table) if dates else ()
    parts = [
        DatePart.of(date, part, form)
        for date in dates
        for part in _in_form({cycle.part for cycle in cycles if cycle.column == date}, form)
    ]
    return tuple(part for part in parts if part.column.name not in table.columns)


def _in_form(parts: set[Part], form: Form) -> list[Part]:
    """Adapt a set of parts to the form that an algorithm needs.

    A tree combines weekday and hour itself. As categories, no evidence may count twice.
    """
    if form == "thresholds" and "hour_of_week" in parts:
        parts = (parts - {"hour_of_week"}) | {"weekday", "hour"}
    if form == "categories" and "hour_of_week" in parts:
        parts = parts - {"weekday", "hour"}
    if form == "categories" and "day_of_year" in parts:
        parts = (parts - {"day_of_year"}) | {"month"}
    return sorted(parts)


def with_parts(table: Table, parts: Sequence[DatePart]) -> Table:
    features = (*table.schema.features, *(part.column for part in parts))
    columns = table.columns | {part.column.name: part.cells(table) for part in parts}
    return replace(table, schema=replace(table.schema, features=features), columns=columns)


def fit_with_date_parts(
    fit: Callable[[Table, Run], Model], table: Table, run: Run, form: Form
) -> Model:
    """`fit` on the table and the parts of its dates. With no parts, its own model is returned."""
    if parts := find_date_parts(table, form):
        return DatePartsModel(table.schema, fit(with_parts(table, parts), run), parts)
    return fit(table, run)


@dataclass(frozen=True, eq=False)
class DatePartsModel(Model, kind="date_parts"):
    """Wraps a model, `inner`, that reads the user's columns and then the derived `parts`."""

    inner: Model
    parts: tuple[DatePart, ...]

    @cached_property
    def _derived(self) -> dict[str, DatePart]:
        return {part.column.name: part for part in self.parts}

    def predict(self, table: Table) -> Predictions:
        return self.inner.predict(with_parts(table, self.parts))

    def explain(self, table: Table) -> list[Explanation]:
        explanations = self.inner.explain(with_parts(table, self.parts))
        for row, explanation in enumerate(explanations):
            if explanation["kind"] == "contributions":
                if "base" not in explanation:  # They are no sum, so a date is left out whole.
                    return super().explain(table)
                self._fold_contributions(explanation)
            elif explanation["kind"] == "path":
                self._fold_path(explanation, table, row)
            elif explanation["kind"] == "neighbours":
                self._fold_neighbours(explanation)
        return explanations

    def _fold_contributions(self, explanation: Contributions) -> None:
        items = {item["column"]: item for item in explanation["contributions"]}
        for name, part in self._derived.items():
            amount, date = items.pop(name)["contribution"], items[part.date.name]
            date.setdefault("parts", {"trend": date["contribution"]})[part.part] = amount
            date["contribution"] += amount
        ranked = sorted(items.values(), key=lambda item: -abs(item["contribution"]))
        explanation["contributions"] = ranked

    def _fold_path(self, explanation: Path, table: Table, row: int) -> None:
        for step in explanation["steps"]:
            if part := self._derived.get(step["column"]):
                step["column"] = part.date.name
                step["value"] = part.date.show(table[part.date.name][row])

    def _fold_neighbours(self, explanation: Neighbours) -> None:
        """Merge each date's parts into it: its similarity is the mean of its trend's and theirs."""
        for neighbour in explanation["neighbours"]:
            values, similarities = neighbour["values"], neighbour["similarities"]
            by_column: dict[str, list[float | None]] = {}
            for name, similarity in similarities.items():
                by_column.setdefault(self._source(name), []).append(similarity)
            neighbour["values"] = {name: values[name] for name in by_column}
            neighbour["similarities"] = {name: _mean(each) for name, each in by_column.items()}

    def _source(self, name: str) -> str:
        return self._derived[name].date.name if name in self._derived else name

    def describe(self) -> descriptions.Description:
        description = self.inner.describe()
        for shown in description.values():
            if shown["kind"] == "tree":
                self._fold_tree(shown)
            elif shown["kind"] == "table" and shown["columns"][0] == "column":
                self._fold_shares(shown)
        return description

    def _fold_tree(self, tree: descriptions.Tree) -> None:
        """Name the date in each node that splits on a part of it.

        The branches' words keep the part and its threshold.
        """
        for node in tree["nodes"]:
            if node.get("attribute") in self._derived:
                node["attribute"] = self._source(node["attribute"])
                node.pop("threshold", None)

    def _fold_shares(self, listing: descriptions.Listing) -> None:
        """In a listing of one figure for each column, add each part's figure to its date's."""
        totals: dict[str, float] = {}
        for name, share in listing["rows"]:
            source = self._source(str(name))
            totals[source] = totals.get(source, 0.0) + float(share or 0)
        ranked = sorted(totals, key=lambda name: -totals[name])
        listing["rows"] = [list[Value | None]((name, totals[name])) for name in ranked]


def _mean(figures: list[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None
