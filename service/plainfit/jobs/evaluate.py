"""The job that evaluates a stored version on a dataset."""

from plainfit.datasets.labelled_rows import labelled_table
from plainfit.jobs.context import JobContext, Outcome
from plainfit.prediction import model_cache
from plainfit.prediction.options import check_two_classes
from plainfit.records import Json
from plainfit.training.segment_columns import segment_table
from plainfit.training.spec import Evaluate
from plainfit.training.tables import with_weights
from plainfit.training.trained_rows import TrainedRows
from plainfit_models.evaluation import report
from plainfit_models.evaluation.decisions import Costs, DecisionRule
from plainfit_models.evaluation.plan import Plan
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.report import later_scores


def evaluate(job: JobContext) -> Outcome:
    """With no costs of its own, the request is priced by any that the version was trained with."""
    version, asked = job.find_version(), job.request
    loaded, options = model_cache.load(job.store, version), Evaluate(**asked.get("evaluate", {}))
    model, sequence = loaded.model, loaded.reader.sequence
    with job.open_dataset(asked["dataset"]) as (_, stored):
        test = labelled_table(stored, model.schema, version.readings, sequence, job.run.warnings)
        test = model.scored_rows(test, job.is_log(asked["dataset"]))
        test = with_weights(test, stored, version.record["request"].get("weight"))
        segments = segment_table(stored, options)
    trained = TrainedRows.of(job, version, loaded, model.schema)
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
    own_scores = later_scores(model, test) if isinstance(model, Forecaster) else {}
    evaluation = report.evaluate_stored(model, plan, rule, trained.table, own_scores, job.run)
    evaluation["warnings"] = trained.about_overlap(test) + evaluation["warnings"] + job.run.warnings
    return Outcome(lambda _: evaluation)


def _costs(request: Json) -> Costs | None:
    return Costs(**request["costs"]) if request.get("costs") else None
