"""Every algorithm by its name, and the way from a request's JSON to a learner."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from plainfit_models.core import params
from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.learner import Learner

_PLACES = (
    "meta.auto:Auto",
    "algorithms.naive_bayes:NaiveBayes",
    "algorithms.id3:ID3",
    "algorithms.c45:C45",
    "algorithms.adaboost:AdaBoost",
    "algorithms.logistic_regression:LogisticRegression",
    "algorithms.gaussian_bayes:GaussianBayes",
    "algorithms.neural_network:NeuralNetwork",
    "algorithms.svm:SVM",
    "algorithms.knn:KNN",
    "algorithms.locally_weighted_regression:LocallyWeightedRegression",
    "algorithms.rbf_network:RBFNetwork",
    "algorithms.case_based:CaseBased",
    "algorithms.candidate_elimination:CandidateElimination",
    "algorithms.kmeans:KMeans",
    "algorithms.hierarchical:Hierarchical",
    "algorithms.gaussian_mixture:GaussianMixture",
    "algorithms.latent_class:LatentClass",
    "algorithms.hmm:HMM",
    "meta.feature_selection:FeatureSelection",
    "meta.grid_search:GridSearch",
    "meta.bayes_optimal:BayesOptimal",
)


def _load() -> dict[str, type[Learner]]:
    found = {}
    for place in _PLACES:
        module, name = place.split(":")
        try:
            learner = getattr(import_module(f"plainfit_models.{module}"), name)
        except Exception:  # until every algorithm is written
            continue
        found[learner.name] = learner
    return found


LEARNERS = _load()
DEEPEST_NESTING = 3


def parse(spec: Mapping[str, Any], depth: int = 1) -> Learner:
    """The learner that `{"algorithm": …, "params": {…}}` names, or a `Refusal`."""
    name, given = spec["algorithm"], spec.get("params", {})
    if name not in LEARNERS:
        detail = f'There is no algorithm "{name}". {suggestion(name, LEARNERS)}'
        raise Refusal("unknown_algorithm", detail, "algorithm")
    if set(spec) - {"algorithm", "params"} or not isinstance(given, dict):
        detail = f'A learner is {{"algorithm": "{name}", "params": {{…}}}}, with no other key.'
        raise Refusal("invalid_parameter", detail, "params")
    if depth > DEEPEST_NESTING:
        detail = f"Learners may be nested {DEEPEST_NESTING} deep at most."
        raise Refusal("invalid_parameter", detail, "params")
    learner = LEARNERS[name]
    values = params.parse(learner, given, lambda inner: parse(inner, depth + 1))
    schema = params.json_schema(learner)
    for required in schema["required"]:
        if required not in values:
            wanted = params.in_words(schema["properties"][required])
            detail = f'{name} needs the parameter "{required}": {wanted}.'
            raise Refusal("invalid_parameter", detail, f"params.{required}")
    return learner(**values).with_catalog(_defaults())


def listing() -> list[dict[str, Any]]:
    """What `GET /algorithms` shows."""
    return [
        {
            "name": name,
            "summary": (learner.__doc__ or "").strip().splitlines()[0],
            "tasks": list(learner.tasks),
            "params": params.json_schema(learner),
        }
        for name, learner in LEARNERS.items()
    ]


@cache
def _defaults() -> tuple[Learner, ...]:
    """Each algorithm that is not made of others, with its default parameters."""
    return tuple(
        learner()
        for learner in LEARNERS.values()
        if learner.__module__.startswith("plainfit_models.algorithms.")
    )
