"""Unusual rows, found by predicting each column from the others."""

from dataclasses import dataclass, replace

import numpy as np

from plainfit_models.anomalies.detector import MOST_ROWS, Detector
from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.errors import Refusal
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES, Schema, Value
from plainfit_models.core.table import Array, Table

_FOLDS = 3
_FEWEST_ROWS = 10
_ROWS_AT_ONCE = 4096
_ROUNDING_ERROR = 1e-9
_STRANGEST_LISTED = 20


@dataclass(frozen=True)
class Outliers(Learner):
    """Finds rows that hold a rare value, or values that do not go together.

    A row's score is Σ ln(1 + 0.02 · misfit · (1 + rarity)) over its columns. The misfit is
    P(value) / P(value | the other columns), by a small forest, and the rarity says how far the
    value lies from the column's others.
    """

    name = "outliers"
    tasks = ("anomaly",)
    column_types = (*NUMBER_TYPES, "categorical")

    share: float = param(
        0.01, above=0, maximum=0.5, help="The share of the training rows to be called unusual."
    )

    def takes_weights(self) -> bool:
        """Rarity is measured by rows, whatever they weigh."""
        return False

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if rows < _FEWEST_ROWS:
            detail = f"outliers needs {_FEWEST_ROWS} rows to learn what is usual, and has {rows}."
            raise Refusal("too_few_rows", detail)

    def gives_probabilities(self) -> bool:
        return False

    def seconds(self, schema: Schema, rows: int) -> float:
        columns = len(schema.features)
        return 0.01 * columns + 1e-6 * min(rows, MOST_ROWS) * columns**2 + 1e-6 * rows * columns

    def memory(self, schema: Schema, rows: int) -> float:
        return super().memory(schema, rows) + 500.0 * min(rows, 2000) * len(schema.features)

    def fit(self, table: Table, run: Run) -> Model:
        fingerprints = _fingerprints(table, table.schema)
        # One copy of a repeated row is held out. The others show that the row is usual.
        is_first = np.zeros(len(table), dtype=bool)
        is_first[np.unique(fingerprints, return_index=True)[1]] = True
        detectors = []
        for fold in range(_FOLDS):
            learned = ~(is_first & (fingerprints % _FOLDS == fold))
            rows = table.take(learned) if learned.any() else table
            detectors.append(Detector.fit(rows, run.part(fold / _FOLDS, (fold + 1) / _FOLDS)))
            run.trace(fold=fold + 1, rows=len(rows), leaves=int(detectors[-1].trees.is_leaf.sum()))
        model = OutlierModel(table.schema, detectors, self.share, np.inf, [])
        amounts = model.strangeness(table)
        scores = amounts.sum(axis=1)
        usual = np.quantile(
            scores, 1 - self.share, method="inverted_cdf", weights=table.row_weights
        )
        threshold = float(usual) + _ROUNDING_ERROR
        shown = {"scores": scores.tolist()} if run.full_trace else {}
        run.trace(threshold=threshold, unusual_rows=int((scores > threshold).sum()), **shown)
        return replace(model, threshold=threshold, strangest=_strangest(table, amounts))


def _fingerprints(table: Table, schema: Schema) -> Array:
    """A hash of each row's values. Stored models depend on it, so it may never change."""
    cells = table.numbers(schema.features)
    hashes = np.zeros(len(table), np.uint64)
    # Every gap gets the same bits, and so do 0 and −0.
    for bits in np.where(np.isnan(cells), np.inf, cells + 0.0).T.view(np.uint64):
        hashes = (hashes ^ bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    return hashes


def _strangest(table: Table, amounts: Array) -> list[list[Value | None]]:
    """The rows of the highest scores: index, score, and the strangest column with its value."""
    scores, listed = amounts.sum(axis=1), []
    for row in np.argsort(-scores, kind="stable")[:_STRANGEST_LISTED]:
        column = table.schema.features[amounts[row].argmax()]
        value = column.show(table[column.name][row])
        listed.append([int(table.rows[row]), float(scores[row]), column.name, value])
    return listed


@dataclass(frozen=True, eq=False)
class OutlierModel(Model, kind="outliers"):
    """A row is unusual if its score is above `threshold`.

    A row's fingerprint chooses which of the `detectors` scores it, and that one did not learn
    from it. So a strange training row cannot vouch for itself, and one threshold suits both the
    training rows and new ones.
    """

    detectors: list[Detector]
    share: float
    threshold: float
    strangest: list[list[Value | None]]

    @property
    def labels(self) -> tuple[Value, ...]:
        return (False, True)

    def strangeness(self, table: Table) -> Array:
        """Each column's part in each row's score, as (rows, columns)."""
        folds = _fingerprints(table, self.schema) % len(self.detectors)
        amounts = np.empty((len(table), len(self.schema.features)))
        for fold, detector in enumerate(self.detectors):
            rows = np.flatnonzero(folds == fold)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                block = rows[start : start + _ROWS_AT_ONCE]
                found = detector.strangeness(table.take(block))
                amounts[block] = np.transpose([found[c.name] for c in self.schema.features])
        return amounts

    def predict(self, table: Table) -> Predictions:
        scores = self.strangeness(table).sum(axis=1)
        return Predictions((scores > self.threshold).astype(np.int64), scores=scores)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        """Each column's part in the score. Toward `false` the signs are turned."""
        amounts = self.strangeness(table).T * np.where(toward, 1, -1)
        return Attribution(dict(zip((c.name for c in self.schema.features), amounts, strict=True)))

    def explain(self, table: Table) -> list[Explanation]:
        """Whatever the answer, the columns that make the row strangest come first."""
        unusual = np.ones(len(table), dtype=np.int64)
        found = self.attribute(table, unusual)
        return self.explanations(table, found, np.zeros(len(table)), "outlier score", unusual)

    def describe(self) -> descriptions.Description:
        rule = {"share": self.share, "unusual above a score of": self.threshold}
        headings = ["row", "score", "strangest column", "value"]
        return {
            "rule": descriptions.facts("What is called unusual", rule),
            "strangest": descriptions.listing(
                "The most unusual training rows", headings, self.strangest
            ),
            "relations": descriptions.listing(
                "What each column is checked against", ["column", "chiefly"], self._relations()
            ),
        }

    def _relations(self) -> list[list[str | None]]:
        """Each column, and the other one that tells most about it."""
        indices = {column.name: index for index, column in enumerate(self.schema.features)}
        gains = np.zeros((len(indices), len(indices)))
        for detector in self.detectors:
            owners = [indices[marginal.column.name] for marginal in detector.marginals]
            np.add.at(gains, np.ix_(owners, owners), detector.gains())
        names = list(indices)
        return [
            [name, names[row.argmax()] if row.any() else None]
            for name, row in zip(names, gains, strict=True)
        ]

    def check_fields(self, checks: FieldChecks) -> None:
        """A row is scored by one detector, so a trial of the model may miss the others."""
        super().check_fields(checks)
        checks.require(self.detectors, "detectors")
        missing = Table.of(self.schema, {column.name: [None] for column in self.schema.features})
        for detector in self.detectors:
            checks.require(
                detector.strangeness(missing).keys() == missing.columns.keys(), "detectors"
            )
