"""One exporter for each stored kind of model. Each does in a graph what its `predict` does."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from plainfit_models.algorithms.adaboost import AdaBoostModel
from plainfit_models.algorithms.generalized_linear import GeneralizedLinearModel
from plainfit_models.algorithms.kmeans import KMeansModel
from plainfit_models.algorithms.linear_regression import LinearRegressionModel
from plainfit_models.algorithms.logistic_regression import LogisticRegressionModel
from plainfit_models.algorithms.neural_network import Network
from plainfit_models.algorithms.random_forest import RandomForestModel
from plainfit_models.algorithms.regression_tree import RegressionTreeModel
from plainfit_models.core.constant import Constant
from plainfit_models.core.exposure import PerExposure
from plainfit_models.core.model import Model
from plainfit_models.core.table import Array
from plainfit_models.evaluation.calibration import LEAST_PROBABILITY
from plainfit_models.export.onnx import preprocessing, trees
from plainfit_models.export.onnx.graph import Tensor
from plainfit_models.export.onnx.preprocessing import Rows, design_times
from plainfit_models.geometry.distances import HALF_ROOT
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.linear.solvers import LARGEST_LOG
from plainfit_models.meta.bayes_optimal import PosteriorVote
from plainfit_models.meta.ensemble import EnsembleModel
from plainfit_models.meta.rare_classes import Calibrated, Thresholded
from plainfit_models.meta.transformed_target import LOG_HEADROOM, TransformedModel
from plainfit_models.meta.wrapping import Chosen, ChosenClustering
from plainfit_models.preprocessing.date_parts import DatePartsModel
from plainfit_models.probability.bayes_rule import NaiveBayesModel, log_priors
from plainfit_models.probability.factors import CategoricalFactor, Factor, GaussianFactor, log
from plainfit_models.trees.boosting.model import BoostedTrees


class Outputs(NamedTuple):
    """`values` is (rows, 1): numbers, or labels' codes. `probabilities` is (rows, labels)."""

    values: Tensor
    probabilities: Tensor | None = None

    @classmethod
    def most_probable(cls, probabilities: Tensor) -> Self:
        """Ties go to the first label, and rounding error does not break a tie."""
        return cls((probabilities * 1e12).op("Round").op("ArgMax", axis=1), probabilities)

    @classmethod
    def from_log_scores(cls, scores: Tensor) -> Self:
        odds = (scores - scores.reduce("Max")).op("Exp")
        return cls.most_probable(odds / odds.reduce("Sum"))

    def figures(self) -> Tensor:
        """What an ensemble averages."""
        return self.probabilities or self.values


Exporter = TypeVar("Exporter", bound=Callable[[Any, Rows], Outputs])
EXPORTERS: dict[str, Callable[[Any, Rows], Outputs]] = {}


def outputs_of(model: Model, rows: Rows) -> Outputs:
    return EXPORTERS[model.kind](model, rows)


def _exports(*classes: type[Model]) -> Callable[[Exporter], Exporter]:
    def register(exporter: Exporter) -> Exporter:
        EXPORTERS.update({each.kind: exporter for each in classes})
        return exporter

    return register


def _over_classes(scores: Tensor, outputs: int, present: Array, classes: int) -> Outputs:
    """The last classes that are `present` have the scores. Of two, the first may have none."""
    absent = np.full(classes, -np.inf)
    absent[present] = 0
    return Outputs.from_log_scores(scores @ np.eye(classes)[present[-outputs:]] + absent)


def _linear_scores(linear: LinearPredictor, rows: Rows) -> Tensor:
    return design_times(linear.design, rows, linear.weights, linear.intercepts)


@_exports(Constant)
def _constant(model: Constant, rows: Rows) -> Outputs:
    return Outputs.most_probable(rows.repeated(np.eye(len(model.labels))[model.answer]))


@_exports(LinearRegressionModel)
def _linear_regression(model: LinearRegressionModel, rows: Rows) -> Outputs:
    return Outputs(_linear_scores(model.linear, rows))


@_exports(GeneralizedLinearModel)
def _generalized_linear(model: GeneralizedLinearModel, rows: Rows) -> Outputs:
    scores = _linear_scores(model.linear, rows)
    return Outputs(scores.op("Clip", -LARGEST_LOG, LARGEST_LOG).op("Exp"))


@_exports(PerExposure)
def _per_exposure(model: PerExposure, rows: Rows) -> Outputs:
    return Outputs(outputs_of(model.rate, rows).values * rows[str(model.schema.exposure)])


@_exports(LogisticRegressionModel)
def _logistic_regression(model: LogisticRegressionModel, rows: Rows) -> Outputs:
    scores = _linear_scores(model.linear, rows)
    return _over_classes(scores, len(model.linear.intercepts), model.present, len(model.labels))


@_exports(Network)
def _network(model: Network, rows: Rows) -> Outputs:
    if model.compression:
        rows = preprocessing.compressed(model.compression, rows)
    first, *rest = model.layers
    scores = design_times(model.design, rows, *first)
    for weights, biases in rest:
        active = scores.op({"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}[model.activation])
        scores = active @ weights + biases
    if not model.labels:
        return Outputs(scores * model.spread + model.shift)
    return _over_classes(scores, len(model.layers[-1][1]), model.present, len(model.labels))


@_exports(NaiveBayesModel)
def _naive_bayes(model: NaiveBayesModel, rows: Rows) -> Outputs:
    scores = rows.repeated(log_priors(model.priors))
    for factor in model.factors:
        scores += _log_likelihoods(factor, rows[factor.column.name])
    return Outputs.from_log_scores(scores)


def _log_likelihoods(factor: Factor, cells: Tensor) -> Tensor:
    if isinstance(factor, GaussianFactor):
        varies = factor.variances > 0
        spreads = np.sqrt(np.where(varies, factor.variances, 1))
        z = ((cells - factor.means).op("Abs") / spreads).op("Min", 1e100)
        logs: Tensor = z * z * -0.5 - np.log(spreads * np.sqrt(2 * np.pi))
        return (logs * varies).filled(0, where_missing=cells)
    assert isinstance(factor, CategoricalFactor)
    if (cuts := factor.cuts) is not None:
        intervals = cells.op("Greater", np.append(cuts, np.inf)).as_double().reduce("Sum")
        cells = intervals.filled(len(cuts) + 1, where_missing=cells).as_index()
    says_nothing = np.zeros(factor.probabilities.shape[1])
    return cells.look_up(np.vstack([log(factor.probabilities), says_nothing]))


@_exports(KMeansModel)
def _kmeans(model: KMeansModel, rows: Rows) -> Outputs:
    """‖x − c‖², less what the levels add to ‖x‖², which is the same for every centre."""
    design, numbers = model.metric.design, len(model.metric.design.means)
    weights = -2 * HALF_ROOT * model.centres.T
    weights[:numbers] = 0
    squared = design_times(design, rows, weights, (model.centres[:, numbers:] ** 2).sum(axis=1))
    if numbers:
        points = preprocessing.scaled_numbers(design, rows).op("Unsqueeze", np.array([2]))
        gaps = points - model.centres.T[:numbers]
        if model.skips_missing:
            cells = rows.graph.beside([rows[column.name] for column in design.number_columns])
            gaps = gaps.filled(0, where_missing=cells.op("Unsqueeze", np.array([2])))
        squared += (gaps * gaps).reduce("Sum", keep_axis=False)
    return Outputs(squared.op("ArgMin", axis=1))


@_exports(BoostedTrees)
def _boosted_trees(model: BoostedTrees, rows: Rows) -> Outputs:
    scores = trees.binary_tree_sums(model.trees, model.inputs, rows) + model.start
    if model.link == "logit":
        return _over_classes(scores, len(model.start), model.present, len(model.labels))
    return Outputs(scores.op("Exp") if model.link == "log" else scores)


@_exports(RandomForestModel, RegressionTreeModel)
def _averaged_trees(model: RandomForestModel | RegressionTreeModel, rows: Rows) -> Outputs:
    means = trees.binary_tree_sums(model.trees, model.inputs, rows) / len(model.trees)
    if not model.labels:
        return Outputs(means)
    if len(model.present) == 2:
        means = rows.graph.beside([means.op("Neg") + 1, means])
    return Outputs.most_probable(means @ np.eye(len(model.labels))[model.present])


@_exports(AdaBoostModel)
def _adaboost(model: AdaBoostModel, rows: Rows) -> Outputs:
    votes = trees.votes(model.forest, model.alphas, rows)
    return Outputs.from_log_scores(votes * model.sharpness + np.where(model.present, 0, -np.inf))


@_exports(DatePartsModel)
def _with_date_parts(model: DatePartsModel, rows: Rows) -> Outputs:
    parts = {part.column.name: preprocessing.date_part(part, rows) for part in model.parts}
    return outputs_of(model.inner, rows.with_columns(parts))


@_exports(Chosen, ChosenClustering)
def _chosen(model: Chosen, rows: Rows) -> Outputs:
    return outputs_of(model.inner, rows)


@_exports(Calibrated)
def _calibrated(model: Calibrated, rows: Rows) -> Outputs:
    own = outputs_of(model.inner, rows).figures()
    others = own @ (1 - np.eye(len(model.labels)))
    log_own, log_others = (each.op("Max", LEAST_PROBABILITY).op("Log") for each in (own, others))
    log_odds, mapped = log_own - log_others, list[Tensor]()
    for code, each in enumerate(model.calibration.maps):
        scores = log_odds.op("Gather", np.array([code]), axis=1)
        ramps = ((scores - each.knots[:-1]) / np.diff(each.knots)).op("Clip", 0, 1)
        mapped.append((ramps @ each.rises[:, None] + each.intercept).op("Sigmoid"))
    chances = rows.graph.beside(mapped)
    return Outputs.most_probable(chances / chances.reduce("Sum"))


@_exports(Thresholded)
def _thresholded(model: Thresholded, rows: Rows) -> Outputs:
    probabilities, positive = outputs_of(model.inner, rows).figures(), model.schema.positive or 0
    chance = probabilities.op("Gather", np.array([positive]), axis=1)
    reached = chance.op("GreaterOrEqual", model.threshold)
    return Outputs(reached.where(np.array(positive), np.array(1 - positive)), probabilities)


def members_of(model: EnsembleModel | PosteriorVote) -> list[tuple[Model, float]]:
    """Those whose weight can change an answer, each with that weight."""
    pairs = zip(model.models, model.weights.tolist(), strict=True)
    return [(member, weight) for member, weight in pairs if weight > 1e-15]


def _weighted_sum(model: EnsembleModel | PosteriorVote, rows: Rows) -> Tensor:
    terms = [outputs_of(member, rows).figures() * weight for member, weight in members_of(model)]
    return rows.graph.op("Sum", *terms)


@_exports(EnsembleModel)
def _ensemble(model: EnsembleModel, rows: Rows) -> Outputs:
    mean = _weighted_sum(model, rows)
    if not model.labels:
        return Outputs(mean.op("Max", 0) if model.non_negative else mean)
    if model.temperature == 1:
        return Outputs.most_probable(mean)
    raised = (mean / mean.reduce("Max")).op("Pow", 1 / model.temperature)
    return Outputs.most_probable(raised / raised.reduce("Sum"))


@_exports(PosteriorVote)
def _posterior_vote(model: PosteriorVote, rows: Rows) -> Outputs:
    return Outputs.most_probable(_weighted_sum(model, rows))


@_exports(TransformedModel)
def _transformed(model: TransformedModel, rows: Rows) -> Outputs:
    answers, transform = outputs_of(model.inner, rows).values, model.transform
    if transform.column is not None:
        answers += (rows[transform.column] - transform.centre).filled(0) * transform.slope
    if transform.shift is not None:
        bounded = answers.op("Min", transform.highest + LOG_HEADROOM)
        answers = bounded.op("Exp") * model.smearing - transform.shift
    return Outputs(answers.op("Max", 0) if model.non_negative else answers)
