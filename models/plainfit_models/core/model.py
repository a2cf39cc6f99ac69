"""A model: immutable plain data that predicts, explains and describes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from plainfit_models.core.attribution import Attribution, by_revealing
from plainfit_models.core.descriptions import Clusters, Description
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.explanations import (
    Contribution,
    Contributions,
    Explanation,
    reversed_contributions,
    weightiest_words,
)
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.intervals import Intervals
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.core.usual_inputs import UsualInputs


@dataclass(frozen=True, eq=False)
class Model(Stored, ABC):
    """What a learner found. It reads the features of its `schema` from a table, by name.

    Several threads use one model at once. The tables that it is given have at least one row.
    The last three fields are added to the outermost model, once it has been evaluated. `predict`
    answers every row, and its caller withholds answers that are less sure than `abstain_below`.
    """

    schema: Schema
    intervals: Intervals | None = field(default=None, kw_only=True)
    usual_inputs: UsualInputs | None = field(default=None, kw_only=True)
    abstain_below: float | None = field(default=None, kw_only=True)

    @property
    def labels(self) -> tuple[Value, ...]:
        """What the codes in its predictions stand for: classes, clusters or states."""
        return self.schema.classes

    @abstractmethod
    def predict(self, table: Table) -> Predictions: ...

    @abstractmethod
    def describe(self) -> Description: ...

    def ranges(self, table: Table, answers: Array, level: float) -> Array | None:
        """(rows, 2): what holds the truth for the share `level` of rows, if the model can say."""
        return self.intervals.around(table, answers, level) if self.intervals else None

    def input_warnings(self, table: Table, earlier: list[DataWarning]) -> list[DataWarning]:
        """How these rows are unlike those that it was trained and tested on."""
        found = self.usual_inputs.warnings(table, earlier) if self.usual_inputs else []
        growth = self.intervals and self.intervals.growth
        return found + growth.warnings(table) if growth else found

    def scored_rows(self, table: Table, are_logged: bool = False) -> Table:
        """Labelled rows with the targets that its answers estimate, such as a month's total."""
        return table

    def explain(self, table: Table) -> list[Explanation]:
        """One explanation a row: by default, what the answer loses without each column."""
        answers = self.predict(table)
        rows = np.arange(len(table))

        def score(predictions: Predictions) -> Array:
            if predictions.probabilities is not None:
                return np.asarray(predictions.probabilities[rows, answers.values])
            return predictions.values if not self.labels else predictions.values == answers.values

        whole = score(answers).astype(np.float64)
        losses = [whole - score(self.predict(table.blank(c))) for c in self.schema.features]
        amounts = np.array(losses).reshape(-1, len(table)).T
        unit = f"change in {'probability' if self.labels else 'prediction'} from knowing the column"
        return [
            self.contributions(table, row, amounts[row], unit, answers.values[row])
            for row in range(len(table))
        ]

    def attribute(self, table: Table, toward: Array) -> Attribution:
        """Each column's part in the number predicted, or in the probability of the class `toward`.

        A row's parts add up to its answer, less a base that does not depend on its values.
        """
        return by_revealing(
            lambda rows: self.predict(rows).figures(toward), table, self.schema.features
        )

    def explain_as_answered(self, table: Table, answers: Array) -> list[Explanation]:
        """`explain`, for answers of two classes that a threshold may have changed."""
        return [
            reversed_contributions(each, self.labels[answer])
            if each["kind"] == "contributions" and each["toward"] != self.labels[answer]
            else each
            for each, answer in zip(self.explain(table), answers.tolist(), strict=True)
        ]

    def explain_toward(self, table: Table, toward: Array) -> list[Explanation]:
        """Contributions toward each row's class in `toward`, whatever was answered."""
        if len(self.labels) == 2:
            own = self.explain_as_answered(table, toward)
            if own[0]["kind"] == "contributions":
                return own
        return self.explain_answers(table, toward)

    def explain_answers(self, table: Table, toward: Array | None = None) -> list[Explanation]:
        """Explanations from `attribute`, which add up to the number or the probability itself."""
        answers = self.predict(table)
        toward = answers.values if toward is None else toward
        found = self.attribute(table, toward)
        bases = answers.figures(toward) - found.total()
        unit = "probability" if self.labels else "the target's own units"
        return self.explanations(table, found, bases, unit, toward)

    def explanations(
        self,
        table: Table,
        found: Attribution,
        bases: Array,
        unit: str,
        toward: Array,
        against: Array | None = None,
    ) -> list[Explanation]:
        """An attribution as one explanation a row. `toward` and `against` are labels' codes."""
        nothing = np.zeros(len(table))
        amounts = np.array([found.amounts.get(c.name, nothing) for c in self.schema.features]).T
        explanations = list[Explanation]()
        for row in range(len(table)):
            shown = self.contributions(table, row, amounts[row], unit, toward[row])
            shown["base"] = float(bases[row])
            if against is not None:
                shown["against"] = self.labels[against[row]]
            for item in shown["contributions"]:
                if parts := found.parts.get(item["column"]):
                    item["parts"] = {name: float(each[row]) for name, each in parts.items()}
                if words := found.words.get(item["column"]):
                    item["words"] = weightiest_words(list(words[row]), list(words[row].values()))
            explanations.append(shown)
        return explanations

    def contributions(
        self, table: Table, row: int, amounts: Array, unit: str, toward: int
    ) -> Contributions:
        """One row's explanation from one amount for each feature; `toward` is a label's code."""
        items = [
            Contribution(
                column=column.name, value=column.show(table[column.name][row]), contribution=amount
            )
            for column, amount in zip(self.schema.features, amounts.tolist(), strict=True)
        ]
        return {
            "kind": "contributions",
            "toward": self.labels[toward] if self.labels else None,
            "unit": unit,
            "contributions": sorted(items, key=lambda item: -abs(item["contribution"])),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        if self.abstain_below is not None:
            is_classifier = self.schema.traits.answers_classes
            checks.require(is_classifier and 0 <= self.abstain_below <= 1, "abstain_below")
        columns = {column.name: column for column in self.schema.features}
        for factor in self.intervals.factors if self.intervals else ():
            column = Column("", "numeric") if factor.column is None else columns[factor.column]
            if factor.edges is None:
                fits = column.type == "categorical" and len(factor.factors) > len(column.levels)
            else:
                fits = column.is_number and len(factor.factors) > len(factor.edges) + 1
            checks.require(fits, "intervals")
        if growth := self.intervals and self.intervals.growth:
            checks.require(columns[growth.column].is_number, "intervals")

    def check_outputs(self, outputs: int, checks: FieldChecks) -> None:
        """Require one output for a number or for two classes, or else one for each `present`."""
        if not self.labels:
            checks.require(outputs == 1, "schema")
            return
        present = checks.indices("present", len(self.labels), ANY_LENGTH)
        checks.require(len(np.unique(present)) == len(present) > 0, "present")
        checks.require(outputs == len(present) or (outputs, len(present)) == (1, 2), "present")


@dataclass(frozen=True, eq=False)
class Clustering(Model):
    """A model whose labels are the clusters 0, 1, … of the rows that it was fitted on."""

    @abstractmethod
    def clusters(self, k: int | None = None) -> Clusters:
        """The training rows' clusters. Only a hierarchy can be cut at another `k`."""

    @abstractmethod
    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        """The silhouette on these rows, and the model's own objective."""
