"""The job that evaluates a stored version on a dataset."""

from plainfit.datasets.labelled_rows import labelled_table
from plainfit.errors import Outage, Problem
from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import model_cache
from plainfit.prediction.options import check_two_classes
from plainfit.records import Json
from plainfit.store import versions
from plainfit.training.segment_columns import segment_table
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit.training.tables import with_weights
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation import report
from plainfit_models.evaluation.decisions import Costs, DecisionRule
from plainfit_models.evaluation.plan import Plan


def evaluate(job: JobContext) -> Outcome:
    """With no costs of its own, the request is priced by any that the version was trained with."""
    version, asked = job.find_version(), job.request
    loaded, options = model_cache.load(job.store, version), Evaluate(**asked.get("evaluate", {}))
    model, sequence = loaded.model, loaded.reader.sequence
    with job.open_dataset(asked["dataset"]) as (_, stored):
        test = labelled_table(stored, model.schema, version.readings, sequence, job.run.warnings)
        test = with_weights(
            model.scored_rows(test), stored, version.record["request"].get("weight")
        )
        segments = segment_table(stored, options)
    trained = training_rows(job, version, model.schema)
    rule = DecisionRule(asked.get("threshold"), _costs(asked))
    if rule != DecisionRule():
        has_probabilities = model.predict(test.take(slice(1))).probabilities is not None
        check_two_classes(has_probabilities, "costs" if rule.costs else "threshold")
    plan = Plan(
        "test_set",
        test=test,
        importance=bool(options.importance),
        segments=segments,
        costs=rule.costs or _costs(version.record["request"]),
        abstain_below=model.abstain_below,
    )
    evaluation = report.evaluate_stored(model, plan, rule, trained, job.run)
    evaluation["warnings"] += job.run.warnings
    return Outcome(lambda _: evaluation)


def training_rows(job: JobContext, version: versions.StoredVersion, schema: Schema) -> Table | None:
    """As they would be scored. None if the version's dataset is deleted or damaged."""
    request = TrainingRequest.from_json(version.record["request"])
    try:
        with job.open_dataset(version.record["dataset"]) as (_, stored):
            table = labelled_table(stored, schema, version.readings, request.sequence, [])
            if schema.traits.forecasts:
                table = model_cache.load(job.store, version).model.scored_rows(table)
            return with_weights(table, stored, request.weight)
    except Outage:
        raise
    except Problem:
        return None


def _costs(request: Json) -> Costs | None:
    return Costs(**request["costs"]) if request.get("costs") else None
