"""Every algorithm by its name, and the way from a request's JSON to a learner."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from plainfit_models.algorithms.adaboost import AdaBoost
from plainfit_models.algorithms.c45 import C45
from plainfit_models.algorithms.candidate_elimination import CandidateElimination
from plainfit_models.algorithms.case_based import CaseBased
from plainfit_models.algorithms.gaussian_bayes import GaussianBayes
from plainfit_models.algorithms.gaussian_mixture import GaussianMixture
from plainfit_models.algorithms.generalized_linear import GeneralizedLinear
from plainfit_models.algorithms.gradient_boosting import GradientBoosting
from plainfit_models.algorithms.hierarchical import Hierarchical
from plainfit_models.algorithms.hmm import HMM
from plainfit_models.algorithms.id3 import ID3
from plainfit_models.algorithms.kmeans import KMeans
from plainfit_models.algorithms.knn import KNN
from plainfit_models.algorithms.latent_class import LatentClass
from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.algorithms.locally_weighted_regression import LocallyWeightedRegression
from plainfit_models.algorithms.logistic_regression import LogisticRegression
from plainfit_models.algorithms.multinomial_mixture import MultinomialMixture
from plainfit_models.algorithms.naive_bayes import NaiveBayes
from plainfit_models.algorithms.neural_network import NeuralNetwork
from plainfit_models.algorithms.outliers import Outliers
from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.algorithms.rbf_network import RBFNetwork
from plainfit_models.algorithms.regression_tree import RegressionTree
from plainfit_models.algorithms.svm import SVM
from plainfit_models.algorithms.text_linear import TextLinear
from plainfit_models.core import params
from plainfit_models.core.errors import Refusal, suggestion
from plainfit_models.core.learner import Learner
from plainfit_models.forecasting.autoregression import Autoregression
from plainfit_models.forecasting.exponential_smoothing import ExponentialSmoothing
from plainfit_models.forecasting.intermittent import Intermittent
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive
from plainfit_models.forecasting.theta import Theta
from plainfit_models.meta.auto import Auto
from plainfit_models.meta.bayes_optimal import BayesOptimal
from plainfit_models.meta.ensemble import Ensemble
from plainfit_models.meta.feature_selection import FeatureSelection
from plainfit_models.meta.grid_search import GridSearch
from plainfit_models.meta.subsample import Subsample
from plainfit_models.meta.transformed_target import TransformedTarget

_ALL: tuple[type[Learner], ...] = (
    Auto,
    NaiveBayes,
    ID3,
    C45,
    AdaBoost,
    LogisticRegression,
    LinearRegression,
    GeneralizedLinear,
    GaussianBayes,
    RegressionTree,
    RandomForest,
    GradientBoosting,
    NeuralNetwork,
    SVM,
    KNN,
    LocallyWeightedRegression,
    RBFNetwork,
    CaseBased,
    CandidateElimination,
    TextLinear,
    KMeans,
    Hierarchical,
    GaussianMixture,
    LatentClass,
    MultinomialMixture,
    HMM,
    Outliers,
    SeasonalNaive,
    ExponentialSmoothing,
    Theta,
    Intermittent,
    Autoregression,
    FeatureSelection,
    GridSearch,
    BayesOptimal,
    Ensemble,
    TransformedTarget,
    Subsample,
)
LEARNERS = {learner.name: learner for learner in _ALL}
COURSE: set[type[Learner]] = {
    NaiveBayes,
    ID3,
    C45,
    AdaBoost,
    GaussianBayes,
    SVM,
    KNN,
    LocallyWeightedRegression,
    RBFNetwork,
    CaseBased,
    CandidateElimination,
    BayesOptimal,
}
"""The algorithms that are mostly chosen to study them, which the pages list apart."""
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
    return learner(**values)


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
def defaults() -> tuple[Learner, ...]:
    """Each algorithm that is not made of others, with its default parameters."""
    return tuple(
        learner()
        for learner in LEARNERS.values()
        if learner.__module__.startswith("plainfit_models.algorithms.")
    )
