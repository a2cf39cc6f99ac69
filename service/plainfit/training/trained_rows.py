"""The rows that a stored version was trained on, so that a later score is not flattered."""

from typing import NamedTuple, Self

from plainfit.datasets.labelled_rows import labelled_table
from plainfit.errors import Outage, Problem
from plainfit.jobs.context import JobContext
from plainfit.prediction.model_cache import LoadedModel
from plainfit.store.versions import StoredVersion
from plainfit.training.tables import with_weights
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation import cautions, metrics
from plainfit_models.evaluation.overlap import rows_trained_on
from plainfit_models.forecasting.forecaster import Forecaster


class TrainedRows(NamedTuple):
    """The `table` is the version's dataset or, where that is deleted or damaged, its sample."""

    reference: str
    model: Model
    table: Table
    is_whole: bool

    @classmethod
    def of(
        cls, job: JobContext, version: StoredVersion, loaded: LoadedModel, schema: Schema
    ) -> Self:
        sample = cls(version.reference, loaded.model, loaded.artifact.sample, is_whole=False)
        if isinstance(loaded.model, Forecaster):  # It holds its series' past itself.
            return sample
        try:
            with job.open_dataset(version.record["dataset"]) as (_, stored):
                table = labelled_table(stored, schema, version.readings, loaded.reader.sequence, [])
                table = with_weights(table, stored, version.record["request"].get("weight"))
        except Outage:
            raise
        except Problem:
            return sample
        return sample._replace(table=table, is_whole=True)

    def about_overlap(self, test: Table) -> list[DataWarning]:
        """Rows are known by their values, so it does not matter how they came to be tested."""
        if isinstance(self.model, Forecaster):
            return cautions.about_overlap(test, self.model.rows_trained_on(test), self.reference)
        if not metrics.is_supervised(self.model.schema):
            return []
        shared = rows_trained_on(self.table, test)
        return cautions.about_overlap(test, shared, self.reference, self.is_whole)
