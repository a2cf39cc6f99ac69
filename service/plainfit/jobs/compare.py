"""The job that compares two versions on the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from plainfit.datasets.labelled_rows import rows_with_target, whole_table
from plainfit.datasets.storage import StoredRows
from plainfit.jobs.context import JobContext, Outcome
from plainfit.monitoring.log_table import APART, ROWS, log_table
from plainfit.prediction import model_cache
from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Comparison
from plainfit.store import versions
from plainfit.store.versions import StoredVersion
from plainfit.tabular.grid import quoted
from plainfit.tabular.values.categories import folded
from plainfit.training.new_rows import held_out_answers, rows_added
from plainfit.training.objections import Evidence, objection
from plainfit.training.spec import TrainingRequest
from plainfit.training.tables import with_weights
from plainfit.training.trained_rows import TrainedRows
from plainfit_models.clustering.numbering import renumbered_like
from plainfit_models.core.errors import DataWarning, Refusal
from plainfit_models.core.schema import Schema, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import comparison, metrics
from plainfit_models.evaluation.comparison import Answered


@dataclass
class Contender:
    """`schema` is the model's, with any classes that only its rival knows."""

    version: StoredVersion
    loaded: LoadedModel
    schema: Schema

    @property
    def request(self) -> TrainingRequest:
        return TrainingRequest.from_json(self.version.record["request"])

    def read(self, stored: StoredRows, warnings: list[DataWarning]) -> Table:
        """The rows that it can read."""
        sequence = self.loaded.reader.sequence
        found: list[DataWarning] = []
        table = whole_table(stored, self.schema, self.version.readings, sequence, found)
        warnings += [w | {"detail": f"For {self.version.reference}: {w['detail']}"} for w in found]
        if not len(table):
            detail = f"{self.version.reference} can read none of the rows. {found[0]['detail']}"
            raise Refusal("too_few_rows", detail, "dataset")
        return table

    def trained_rows(self, job: JobContext) -> TrainedRows:
        return TrainedRows.of(job, self.version, self.loaded, self.schema)

    def answer(self, table: Table, is_log: bool) -> Answered:
        model = self.loaded.model
        table = model.scored_rows(table, is_log)
        answers = model.predict(replace(table, schema=model.schema, target=None))
        if self.schema != model.schema:
            answers = comparison.with_classes(answers, len(self.schema.classes))
        return Answered(table, answers)

    def as_shown(self, answered: Answered) -> Array:
        """The answers in a form that does not depend on how the model numbers its classes.

        A row that it is too unsure to answer has None.
        """
        answers = answered.answers
        if not self.loaded.labels:
            return answers.values
        shown: Array = np.array(list(map(folded, self.loaded.labels)), object)[answers.values]
        if least := self.loaded.model.abstain_below:
            shown[answers.confidences < least] = None
        return shown


def compare(job: JobContext) -> Outcome:
    contenders, warnings = _contenders(job), job.run.warnings
    job.run.progress(0.1, "predicting")
    with _rows(job, contenders[0].loaded.name) as (stored, row_count):
        tables = [each.read(stored, warnings) for each in contenders]
        evidence = Evidence(None, row_count, len(tables[0]), len(tables[1]), 0)
        weight = contenders[1].request.weight or contenders[0].request.weight
        tables = [with_weights(table, stored, weight) for table in tables]
    is_log = "dataset" not in job.request or job.is_log(job.request["dataset"])
    first, second = map(Contender.answer, contenders, tables, (is_log, is_log))
    on_new_rows = job.request.get("new_rows")
    if on_new_rows:
        second = _on_new_rows(job, contenders, first, second)
    shared, *indices = np.intersect1d(first.table.rows, second.table.rows, return_indices=True)
    if not len(shared):
        raise Refusal("too_few_rows", "There is no row that both versions can read.", "dataset")
    examples = first.table.examples()[indices[0]]
    pair = [first.take(indices[0]), second.take(indices[1])]
    result = Comparison(
        row_count=len(shared),
        metric=None,
        better=None,
        changed=_changed(*map(Contender.as_shown, contenders, pair)),
        models=[{"model": each.version.reference, "metrics": {}} for each in contenders],
        difference=None,
        objection=None,
        warnings=warnings,
    )
    if all(each.schema.traits.finds_clusters for each in contenders):
        before, after = (each.answers.values for each in pair)
        result["changed"] = _changed_clusters(before, after, warnings)
    if len(labelled := _labelled(pair, warnings)):
        pair = [each.take(labelled) for each in pair]
        _judge(result, contenders, pair, examples[labelled], job.request.get("metric"))
        evidence = evidence._replace(scored=pair[1].table)
    if len(labelled) and not on_new_rows:
        job.run.progress(0.7, "looking for rows that were trained on")
        of_first, of_second = (
            contender.trained_rows(job).about_overlap(rows_with_target(answered.table, []))
            for contender, answered in zip(contenders, (first, second), strict=True)
        )
        warnings += of_first + of_second
        evidence = evidence._replace(trained_on_by_second=sum(w["count"] for w in of_second))
    result["objection"] = objection(result, evidence)
    return Outcome(lambda _: result)


def _on_new_rows(
    job: JobContext, contenders: list[Contender], first: Answered, second: Answered
) -> Answered:
    """The second version's held-out answers, to the rows that the first was not trained on."""
    old, new = contenders
    if not (trained := old.trained_rows(job)).is_whole:
        detail = f"The dataset of {old.version.reference} is gone, so no row is known to be new."
        raise Refusal("unknown_dataset", detail, "new_rows")
    added = rows_added(trained.table, rows_with_target(first.table, []))
    rows, answers = held_out_answers(
        job, new.version.record, new.loaded.model, np.intersect1d(added, second.table.rows)
    )
    table = second.table.take(np.isin(second.table.rows, rows))
    return Answered(table, comparison.with_classes(answers, len(new.schema.classes)))


@contextmanager
def _rows(job: JobContext, name: str) -> Iterator[tuple[StoredRows, int]]:
    """The request's dataset, or else this name's log with its outcomes, and the number of rows."""
    request, folder = job.request, job.scratch
    if "dataset" in request:
        with job.open_dataset(request["dataset"]) as (dataset, stored):
            yield stored, dataset["row_count"]
        return
    summary = log_table(job.store, name, folder, request.get("since"), request.get("until"), APART)
    with StoredRows(folder / ROWS, summary["columns"], folder) as stored:
        yield stored, summary["row_count"]


def _contenders(job: JobContext) -> list[Contender]:
    with job.store.database.open() as connection:
        found = [versions.find(connection, each) for each in job.request["models"]]
    models = [model_cache.load(job.store, version) for version in found]
    contenders = []
    for version, own, rival in zip(found, models, models[::-1], strict=True):
        schema, known = own.model.schema, set(map(folded, own.labels))
        unknown = [label for label in rival.labels if folded(label) not in known]
        if unknown and schema.target and metrics.is_supervised(schema):
            listed = ", ".join(quoted(to_text(label)) for label in unknown[:5])
            detail = f"{version.reference} never answers {listed}, so it gets such rows wrong."
            job.run.warnings.append({"code": "classes_changed", "detail": detail})
            target = replace(schema.target, levels=(*schema.target.levels, *unknown))
            schema = replace(schema, target=target, positive=None)
        contenders.append(Contender(version, own, schema))
    return contenders


def _changed(first: Array, second: Array) -> float:
    """The share of rows whose answers differ by more than rounding."""
    same = first == second if first.dtype == object else np.isclose(first, second, 1e-9, 0)
    return float(np.mean(~same))


def _changed_clusters(first: Array, second: Array, warnings: list[DataWarning]) -> float:
    """The share of rows that change cluster, once each cluster is paired with its best match."""
    matched = renumbered_like(second, first)
    if ((matched >= 0) & (matched != second)).any():
        detail = "The versions give their matching clusters different numbers."
        warnings.append({"code": "classes_changed", "detail": detail})
    return float(np.mean(matched != first))


def _labelled(pair: list[Answered], warnings: list[DataWarning]) -> Array:
    """The indices of the rows whose target both versions can read."""
    tables = [each.table for each in pair]
    for table in tables:
        goal = table.schema.target
        if not goal or table.target is None or not metrics.is_supervised(table.schema):
            return np.arange(0)
        if (np.isnan(table.y) if goal.is_number else table.y == len(goal.levels)).all():
            return np.arange(0)
    rows = np.intersect1d(
        rows_with_target(tables[0], warnings).rows, rows_with_target(tables[1], []).rows
    )
    return np.flatnonzero(np.isin(tables[0].rows, rows))


def _priced(contenders: list[Contender], pair: list[Answered]) -> list[Answered]:
    """Both at the second version's costs, or else the first's, and with its positive class."""
    request = next((each.request for each in contenders[::-1] if each.request.costs), None)
    if request is None or request.positive is None:
        return pair
    priced = []
    for table, answers, _ in pair:
        positive = [folded(label) for label in table.schema.classes].index(folded(request.positive))
        schema = replace(table.schema, positive=positive)
        priced.append(Answered(replace(table, schema=schema), answers, request.rule.costs))
    return priced


def _judge(
    result: Comparison,
    contenders: list[Contender],
    pair: list[Answered],
    examples: Array,
    asked: str | None,
) -> None:
    first, second = _priced(contenders, pair)
    thresholds = {each.version.record.get("threshold", 0.5) for each in contenders}
    metric = comparison.choose_metric(first, second, asked, thresholds_differ=len(thresholds) > 1)
    value, low, high = comparison.difference(metric, first, second, examples)
    result["row_count"], result["metric"] = len(examples), metric
    result["difference"] = {"value": value, "interval": [low, high]}
    for model, (table, answers, costs) in zip(result["models"], (first, second), strict=True):
        model["metrics"] = metrics.of_answers(table, answers)
        if costs:
            model["metrics"]["cost"] = costs.of_answers(table, answers.values)["per_row"]
    if not low <= 0 <= high:
        second_wins = (value < 0) == (metric in metrics.LOWER_IS_BETTER)
        result["better"] = result["models"][second_wins]["model"]
