"""What each stored kind's fields must have in common, beyond their types.

Compiled loops check no bounds, so a kind that reaches one, or that walks its own indices, needs a
rule here. For the others a rule catches what NumPy would quietly broadcast, or would refuse only
for some rows. A rule may rely on the parts of its kind, which have passed theirs.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from plainfit_models.algorithms.adaboost import AdaBoostModel
from plainfit_models.algorithms.candidate_elimination import MOST_ATTRIBUTES, VersionSpace
from plainfit_models.algorithms.case_based import CaseBase
from plainfit_models.algorithms.hierarchical import Hierarchy
from plainfit_models.algorithms.hmm import HiddenMarkovModel
from plainfit_models.algorithms.kmeans import KMeansModel
from plainfit_models.algorithms.knn import KNNModel
from plainfit_models.algorithms.locally_weighted_regression import LocalRegressionModel
from plainfit_models.algorithms.logistic_regression import LogisticRegressionModel
from plainfit_models.algorithms.neural_network import Network
from plainfit_models.algorithms.outliers import OutlierModel
from plainfit_models.algorithms.rbf_network import RBFNetworkModel
from plainfit_models.algorithms.svm import SVMModel
from plainfit_models.anomalies.detector import TREES, Detector
from plainfit_models.anomalies.marginals import CLASSES, Levels, Numbers
from plainfit_models.artifact import Artifact
from plainfit_models.core.constant import Constant
from plainfit_models.core.intervals import ErrorFactor, Intervals
from plainfit_models.core.model import Model
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table
from plainfit_models.core.usual_inputs import UsualInputs
from plainfit_models.evaluation.calibration import CalibrationMap
from plainfit_models.export import tree_structure
from plainfit_models.export.arrays import ANY_LENGTH, ArrayChecks, are_dates, has_form
from plainfit_models.export.errors import require
from plainfit_models.export.field_types import field_values
from plainfit_models.export.parts import parts_of
from plainfit_models.geometry.neighbours import NeighbourIndex
from plainfit_models.linear.scores import LinearPredictor
from plainfit_models.meta.bayes_optimal import PosteriorVote
from plainfit_models.meta.ensemble import EnsembleModel
from plainfit_models.meta.rare_classes import Thresholded
from plainfit_models.preprocessing.cycles import LEVELS, PERIODS, Cycle
from plainfit_models.preprocessing.date_parts import DatePart, DatePartsModel
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.preprocessing.target_encoding import TargetEncoding
from plainfit_models.probability.bayes_rule import NaiveBayesModel
from plainfit_models.probability.factors import (
    BagOfWordsFactor,
    CategoricalFactor,
    Factor,
    GaussianFactor,
)
from plainfit_models.probability.gaussians import Gaussians
from plainfit_models.probability.markov import HMMParameters
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.boosting.model import BoostedTrees
from plainfit_models.trees.decision.tree import DecisionTree, FlatTrees
from plainfit_models.trees.inputs import TreeInputs
from plainfit_models.trees.text_score import TextScore
from plainfit_models.trees.tree_model import TreeModel

Rule = TypeVar("Rule", bound=Callable[[Any, ArrayChecks], None])
_RULES: dict[type, Callable[[Any, ArrayChecks], None]] = {
    BinaryTrees: tree_structure.check_binary_trees,
    TreeInputs: tree_structure.check_tree_inputs,
    FlatTrees: tree_structure.check_flat_trees,
}


def check_structure(part: Stored) -> None:
    """By the rules of its class and of that one's bases, the most general first."""
    for base in reversed(type(part).__mro__):
        if rule := _RULES.get(base):
            rule(part, ArrayChecks(part))


def check_columns(whole: Stored, known: Mapping[str, Column] | None = None) -> None:
    """Every part must take a column to be what the model's own schema says, levels and all."""
    if isinstance(whole, Artifact):
        known = {column.name: column for column in whole.model.schema.features}
    assert known is not None
    if isinstance(whole, DatePartsModel):
        derived = {part.column.name: part.column for part in whole.parts}
        require(len(derived.keys() - known.keys()) == len(whole.parts), "two columns share a name")
        known = {**known, **derived}
    for part in whole.features if isinstance(whole, Schema) else parts_of(whole):
        if isinstance(part, Column):
            require(known.get(part.name) == part, f'its parts disagree about "{part.name}"')
        else:
            check_columns(part, known)


def _rule(*classes: type) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(classes, rule))
        return rule

    return register


@_rule(Stored)
def _any_kind(part: Stored, its: ArrayChecks) -> None:
    for field, value in field_values(part).items():
        its.require(not (isinstance(value, float) and np.isnan(value)), field)
    # Only their holder knows how many inputs binary trees are given, so it must have a rule.
    if any(isinstance(each, BinaryTrees) for each in parts_of(part)):
        its.require(isinstance(part, TreeModel | Detector), "trees")


@_rule(Artifact)
def _artifact(artifact: Artifact, its: ArrayChecks) -> None:
    model, sample = artifact.model, artifact.sample
    its.require(model.schema.features and len(sample), "sample")
    its.require(set(sample.schema.features) == set(model.schema.features), "sample")
    its.require(bool(model.labels) == (model.schema.task != "regression"), "model")


@_rule(Column)
def _column(column: Column, its: ArrayChecks) -> None:
    its.require(column.type != "identifier", "type")
    its.require(column.type == "categorical" or not column.levels, "levels")
    its.require(len(set(map(to_text, column.levels))) == len(column.levels), "levels")


@_rule(Schema)
def _schema(schema: Schema, its: ArrayChecks) -> None:
    its.require(len({c.name for c in schema.features}) == len(schema.features), "features")
    its.require(schema.target or schema.task not in ("classification", "regression"), "target")
    if schema.positive is not None:
        its.require(schema.positive in (0, 1) and len(schema.classes) == 2, "positive")
    # Only a sequence's factors have a place for a symbol that was never seen.
    its.require(schema.task == "sequence" or not any(c.symbols for c in schema.features), "task")


@_rule(Table)
def _table(table: Table, its: ArrayChecks) -> None:
    count = len(its.of_type("rows", np.integer, ANY_LENGTH))
    for column in table.schema.features:
        its.require(_are_cells(table[column.name], column, count), "columns")
    its.require(all(cells.shape == (count,) for cells in table.columns.values()), "columns")
    if table.target is not None:
        target = table.schema.target
        its.require(target and _are_cells(table.target, target, count), "target")
    if table.weights is not None:
        its.positive("weights", count)
    for field in ("groups", "order"):
        if getattr(table, field) is not None:
            its.of_type(field, np.number, count)
    if table.offsets is not None:
        offsets = its.indices("offsets", count + 1, ANY_LENGTH)
        rises = len(offsets) > 1 and (np.diff(offsets) > 0).all()
        its.require(rises and offsets[0] == 0 and offsets[-1] == count, "offsets")


def _are_cells(cells: Array, column: Column, count: int) -> bool:
    if column.type == "date" and not are_dates(cells):
        return False
    if column.is_number:
        return has_form(cells, np.float64, count) and not (abs(cells) > LARGEST_NUMBER).any()
    if column.type == "text":
        return has_form(cells, np.object_, count) and all(type(cell) is str for cell in cells)
    last = len(column.levels) + column.symbols
    return has_form(cells, np.signedinteger, count) and bool(((cells >= 0) & (cells <= last)).all())


@_rule(Model)
def _model(model: Model, its: ArrayChecks) -> None:
    columns = {column.name: column for column in model.schema.features}
    for factor in model.intervals.factors if model.intervals else ():
        column = Column("", "numeric") if factor.column is None else columns[factor.column]
        if factor.edges is None:
            fits = column.type == "categorical" and len(factor.factors) > len(column.levels)
        else:
            fits = column.is_number and len(factor.factors) > len(factor.edges) + 1
        its.require(fits, "intervals")
    if model.schema.task in ("classification", "regression"):
        for part in parts_of(model):
            if isinstance(part, Model | FlatTrees):
                its.require(part.schema.classes == model.schema.classes, "schema")


@_rule(ErrorFactor)
def _error_factor(factor: ErrorFactor, its: ArrayChecks) -> None:
    its.non_negative("factors", ANY_LENGTH)
    if factor.edges is not None:
        its.numbers("edges", ANY_LENGTH)


@_rule(Intervals)
def _intervals(intervals: Intervals, its: ArrayChecks) -> None:
    its.non_negative("scores", ANY_LENGTH)


@_rule(UsualInputs)
def _usual_inputs(usual: UsualInputs, its: ArrayChecks) -> None:
    extremes = its.numbers("extremes", len(usual.numbers), 2)
    for column, ends in zip(usual.numbers, extremes, strict=True):
        its.require(column.is_number and _are_cells(ends, column, 2), "extremes")


@_rule(Constant)
def _constant(model: Constant, its: ArrayChecks) -> None:
    its.require(0 <= model.answer < len(model.labels), "answer")


@_rule(Cycle)
def _cycle(cycle: Cycle, its: ArrayChecks) -> None:
    its.require(cycle.column.type in ("date", "time"), "column")
    its.require(cycle.part in (PERIODS if cycle.harmonic else LEVELS), "part")


@_rule(DatePart)
def _date_part(part: DatePart, its: ArrayChecks) -> None:
    its.require(part.date.type == "date", "date")
    its.require(part.column.is_number or part.column.levels == LEVELS.get(part.part), "column")


@_rule(DesignMatrix)
def _design(design: DesignMatrix, its: ArrayChecks) -> None:
    """SciPy's compiled products trust the terms of a sparse matrix to be within its width."""
    numbers = len(design.schema.numbers)
    its.numbers("means", numbers)
    its.numbers("shifts", numbers)
    its.positive("spreads", numbers)
    its.require(design.vocabularies.keys() == {c.name for c in design.schema.texts}, "vocabularies")
    its.require(all(cycle.column in design.schema.features for cycle in design.cycles), "cycles")


@_rule(LinearPredictor)
def _linear(linear: LinearPredictor, its: ArrayChecks) -> None:
    outputs = len(its.numbers("intercepts", ANY_LENGTH))
    its.numbers("weights", linear.design.width, outputs)
    its.of_type("deviations", np.float64, linear.design.width)
    if linear.means is not None:
        its.numbers("means", linear.design.width)


def _check_outputs(model: Model, outputs: int, its: ArrayChecks) -> None:
    """There is one for a number, and one for each class `present`, or the second of two."""
    if not model.labels:
        its.require(outputs == 1, "schema")
        return
    present = its.indices("present", len(model.labels), ANY_LENGTH)
    its.require(len(np.unique(present)) == len(present) > 0, "present")
    its.require(outputs == len(present) or (outputs, len(present)) == (1, 2), "present")


@_rule(LogisticRegressionModel)
def _logistic(model: LogisticRegressionModel, its: ArrayChecks) -> None:
    _check_outputs(model, len(model.linear.intercepts), its)


@_rule(Network)
def _network(model: Network, its: ArrayChecks) -> None:
    width = model.design.width
    for weights, biases in model.layers:
        its.require(has_form(weights, np.number, width, ANY_LENGTH), "layers")
        width = weights.shape[1]
        its.require(has_form(biases, np.number, width), "layers")
        its.require(np.isfinite(weights).all() and np.isfinite(biases).all(), "layers")
    _check_outputs(model, width, its)


@_rule(RBFNetworkModel)
def _rbf_network(model: RBFNetworkModel, its: ArrayChecks) -> None:
    centres = its.numbers("centres", ANY_LENGTH, model.metric.design.width)
    outputs = len(its.numbers("intercepts", ANY_LENGTH))
    its.numbers("weights", len(centres), outputs)
    _check_outputs(model, outputs, its)


@_rule(SVMModel)
def _svm(model: SVMModel, its: ArrayChecks) -> None:
    machines = len(its.indices("pairs", len(model.labels), ANY_LENGTH, 2))
    its.numbers("signed", len(model.support), machines)
    its.numbers("intercepts", machines)


@_rule(TargetEncoding)
def _target_encoding(encoding: TargetEncoding, its: ArrayChecks) -> None:
    its.require(its.numbers("statistics", ANY_LENGTH, ANY_LENGTH).shape[1] > 1, "statistics")


@_rule(TextScore)
def _text_score(score: TextScore, its: ArrayChecks) -> None:
    its.require(its.numbers("weights", len(score.vocabulary), ANY_LENGTH).shape[1], "weights")


@_rule(TreeModel)
def _tree_model(model: TreeModel, its: ArrayChecks) -> None:
    """TreeSHAP's kernel reads one mix for each output."""
    trees = model.trees
    outputs = int(trees.outputs.max()) + trees.values.shape[1]
    its.require(model.inputs.schema.features == model.schema.features, "inputs")
    its.require(trees.inputs.max() < len(model.inputs.inputs), "trees")
    its.require(trees.values.dtype == np.float64, "trees")
    its.require(trees.values.shape[1] == 1 or not trees.outputs.any(), "trees")
    its.require(len(np.unique(trees.outputs)) == trees.outputs.max() + 1, "trees")
    _check_outputs(model, outputs, its)
    its.require(not model.labels or (outputs == 1) == (len(model.present) <= 2), "present")
    if isinstance(model, BoostedTrees):
        its.numbers("start", outputs)
        its.require((model.link == "logit") == bool(model.labels), "link")


@_rule(DecisionTree)
def _decision_tree(model: DecisionTree, its: ArrayChecks) -> None:
    forest = model.forest
    its.require(forest.schema.features == model.schema.features, "forest")
    its.require(len(forest.roots) == 1, "forest")


@_rule(AdaBoostModel)
def _adaboost(model: AdaBoostModel, its: ArrayChecks) -> None:
    its.require(model.forest.schema.features == model.schema.features, "forest")
    its.numbers("alphas", len(model.forest.roots))
    its.of_type("present", np.bool_, len(model.labels))


@_rule(CategoricalFactor)
def _frequencies(factor: CategoricalFactor, its: ArrayChecks) -> None:
    column, cuts = factor.column, factor.cuts
    its.require(column.type == "categorical" if cuts is None else column.is_number, "column")
    if cuts is not None:
        its.require((np.diff(its.numbers("cuts", ANY_LENGTH)) >= 0).all(), "cuts")
    size = len(column.levels) if cuts is None else len(cuts) + 1
    groups = its.non_negative("probabilities", size, ANY_LENGTH).shape[1]
    if factor.unseen is not None:
        its.non_negative("unseen", groups)


@_rule(GaussianFactor)
def _gaussian_factor(factor: GaussianFactor, its: ArrayChecks) -> None:
    its.require(factor.column.is_number, "column")
    its.non_negative("variances", len(its.numbers("means", ANY_LENGTH)))


@_rule(BagOfWordsFactor)
def _bag_of_words(factor: BagOfWordsFactor, its: ArrayChecks) -> None:
    its.require(factor.column.type == "text", "column")
    its.non_negative("probabilities", len(factor.vocabulary), ANY_LENGTH)


def _check_groups(factors: tuple[Factor, ...], groups: int, its: ArrayChecks) -> None:
    for factor in factors:
        column = factor.column
        missing = Table.of(Schema((column,), "clustering"), {column.name: [None]})[column.name]
        its.require(factor.log_likelihoods(missing).shape == (1, groups), "factors")


@_rule(NaiveBayesModel)
def _naive_bayes(model: NaiveBayesModel, its: ArrayChecks) -> None:
    _check_groups(model.factors, len(its.non_negative("priors", len(model.labels))), its)


@_rule(HMMParameters)
def _chain(chain: HMMParameters, its: ArrayChecks) -> None:
    """The kernels take every array to have a place for each state."""
    states = len(its.non_negative("start", ANY_LENGTH))
    its.non_negative("transitions", states, states)
    its.require(states and chain.factors, "factors")
    _check_groups(chain.factors, states, its)


@_rule(HiddenMarkovModel)
def _hidden_markov_model(model: HiddenMarkovModel, its: ArrayChecks) -> None:
    its.require(len(model.states) == len(model.chain.start), "states")


@_rule(Gaussians)
def _gaussians(gaussians: Gaussians, its: ArrayChecks) -> None:
    groups, numbers = its.numbers("means", ANY_LENGTH, ANY_LENGTH).shape
    its.numbers("covariances", groups, numbers, numbers)


def _check_remembered(model: Model, rows: Table, k: int, its: ArrayChecks) -> None:
    its.require(k > 0, "k")
    its.require(len(rows) and rows.schema.target == model.schema.target, "schema")
    is_known = rows.y < len(model.labels) if model.labels else np.isfinite(rows.y)
    its.require(is_known.all(), "schema")


@_rule(NeighbourIndex)
def _neighbour_index(index: NeighbourIndex, its: ArrayChecks) -> None:
    its.require(len(index.table), "table")


@_rule(KNNModel, LocalRegressionModel)
def _by_neighbours(model: KNNModel | LocalRegressionModel, its: ArrayChecks) -> None:
    _check_remembered(model, model.memory.table, model.k, its)
    if isinstance(model, LocalRegressionModel):
        its.require(model.l2 >= 0, "l2")


@_rule(CaseBase)
def _case_base(model: CaseBase, its: ArrayChecks) -> None:
    _check_remembered(model, model.cases, model.k, its)
    its.non_negative("weights", len(model.schema.features))


@_rule(Hierarchy)
def _hierarchy(model: Hierarchy, its: ArrayChecks) -> None:
    """Each cluster but the last is merged once, after it was made."""
    rows = len(model.memory.table)
    its.indices("assignments", rows, rows)
    merged = its.numbers("merges", rows - 1, 4)[:, :2]
    its.require(np.array_equal(np.sort(merged, axis=None), np.arange(2 * rows - 2)), "merges")
    its.require((merged.max(axis=1) < rows + np.arange(rows - 1)).all(), "merges")


@_rule(KMeansModel)
def _kmeans(model: KMeansModel, its: ArrayChecks) -> None:
    centres = its.numbers("centres", len(model.summary), model.metric.design.width)
    its.indices("assignments", len(centres), ANY_LENGTH, dtype=np.integer)


@_rule(VersionSpace)
def _version_space(model: VersionSpace, its: ArrayChecks) -> None:
    its.require(len(model.specific) == len(model.schema.features) <= MOST_ATTRIBUTES, "specific")
    its.indices("members", 2**MOST_ATTRIBUTES, ANY_LENGTH)


@_rule(EnsembleModel, PosteriorVote)
def _of_members(model: EnsembleModel | PosteriorVote, its: ArrayChecks) -> None:
    its.require(len(model.names) == len(model.models), "names")
    its.require(its.non_negative("weights", len(model.models)).any(), "weights")
    if isinstance(model, EnsembleModel):
        its.require(model.temperature > 0, "temperature")


@_rule(Thresholded)
def _thresholded(model: Thresholded, its: ArrayChecks) -> None:
    its.require(len(model.labels) == 2 and 0 <= model.threshold <= 1, "threshold")


@_rule(CalibrationMap)
def _calibration_map(found: CalibrationMap, its: ArrayChecks) -> None:
    pieces = len(its.numbers("rises", ANY_LENGTH))
    its.require((np.diff(its.numbers("knots", pieces + 1)) > 0).all(), "knots")


@_rule(Levels)
def _level_marginal(marginal: Levels, its: ArrayChecks) -> None:
    count = len(its.non_negative("rarities", ANY_LENGTH))
    its.indices("ranks", count, count)
    its.require(marginal.column.type == ("date" if marginal.part else "categorical"), "column")


@_rule(Numbers)
def _number_marginal(marginal: Numbers, its: ArrayChecks) -> None:
    its.require(marginal.column.is_number, "column")
    its.require(len(its.numbers("edges", ANY_LENGTH)) < CLASSES, "edges")
    its.require(len(its.numbers("quantiles", ANY_LENGTH)), "quantiles")


@_rule(Detector)
def _detector(detector: Detector, its: ArrayChecks) -> None:
    count, trees = len(detector.marginals), detector.trees
    its.non_negative("shares", count, CLASSES)
    its.require(trees.inputs.max() < count and trees.values.shape[1] == CLASSES, "trees")
    outputs = np.repeat(np.arange(count), TREES) * CLASSES
    its.require(np.array_equal(trees.outputs, outputs), "trees")


@_rule(OutlierModel)
def _outliers(model: OutlierModel, its: ArrayChecks) -> None:
    """A row is scored by one detector, so a trial of the model may miss the others."""
    its.require(model.detectors, "detectors")
    missing = Table.of(model.schema, {column.name: [None] for column in model.schema.features})
    for detector in model.detectors:
        its.require(detector.strangeness(missing).keys() == missing.columns.keys(), "detectors")
