"""Prometheus metrics of drift. They come from the database, so they cover every machine."""

import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily

from plainfit.errors import Problem
from plainfit.monitoring.report import drift_report, summed
from plainfit.store import Store, counts

_MOST_COLUMNS = 20
"""Only a version's most drifted columns are reported, lest a wide model swamp Prometheus."""
_OF_VERSIONS = {
    "plainfit_monitored_rows": "Rows counted in the last 24 hours.",
    "plainfit_drifted": "1 if any column, or the answers, drifted in the last 24 hours.",
    "plainfit_prediction_drift_distance": "The largest share of the answers that moved.",
    "plainfit_predictions_drifted": "1 if the answers drifted.",
    "plainfit_log_dropped_rows": "Rows that the log had no room for in the last 24 hours.",
}
_OF_COLUMNS = {
    "plainfit_column_drift_distance": "The largest share of a column's rows that moved.",
    "plainfit_column_drifted": "1 if the column drifted.",
    "plainfit_column_missing_share": "The share of rows in which the column is missing.",
    "plainfit_column_unseen_share": "The share of rows with a category that training never held.",
}


class Drift:
    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        of_versions = _gauges(_OF_VERSIONS, "model", "version")
        of_columns = _gauges(_OF_COLUMNS, "model", "version", "column")
        now = time.time()
        with suppress(Problem), self.store.database.open() as connection:
            for name, version in counts.called_since(connection, now - counts.DAY):
                if not (baseline := counts.baseline(connection, name, version)):
                    continue
                counted = summed(connection, name, version, now - counts.DAY, now)
                report, labels = drift_report(baseline, counted.bins), [name, str(version)]
                answers = report["predictions"]
                figures = report["drifted"], answers["distance"], answers["drifted"]
                _add(of_versions, labels, counted.by_day.total(), *figures, counted.dropped)
                for column in report["columns"][:_MOST_COLUMNS]:
                    _add(
                        of_columns,
                        [*labels, column["column"]],
                        column["distance"],
                        column["drifted"],
                        column["missing"],
                        column["unseen"],
                    )
        yield from of_versions + of_columns


def _gauges(described: dict[str, str], *labels: str) -> list[GaugeMetricFamily]:
    return [GaugeMetricFamily(name, help, labels=labels) for name, help in described.items()]


def _add(gauges: list[GaugeMetricFamily], labels: list[str], *figures: float) -> None:
    for gauge, figure in zip(gauges, figures, strict=True):
        gauge.add_metric(labels, float(figure))
