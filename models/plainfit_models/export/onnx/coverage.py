"""Which models can be written exactly as ONNX. Telling builds no graph, so it is quick."""

from plainfit_models.algorithms.adaboost import AdaBoostModel
from plainfit_models.algorithms.kmeans import KMeansModel
from plainfit_models.clustering.hierarchy import Dendrogram
from plainfit_models.core.model import Model
from plainfit_models.export.onnx.exporters import EXPORTERS, members_of
from plainfit_models.export.onnx.graph import cannot_export
from plainfit_models.export.parts import parts_of
from plainfit_models.meta.bayes_optimal import PosteriorVote
from plainfit_models.meta.ensemble import EnsembleModel
from plainfit_models.trees.decision.routes import SPREAD

OUTPUTS = ("prediction", "probabilities")


def check_covered(model: Model) -> None:
    if model.abstain_below:
        raise cannot_export('An ONNX graph cannot leave a row unanswered, as "abstain_below" asks.')
    for column in model.schema.features:
        if column.type == "text":
            raise cannot_export(f'ONNX export does not cover text, which "{column.name}" holds.')
        if column.name in OUTPUTS:
            raise cannot_export(f'The column "{column.name}" has the name of an ONNX output.')
    _check_algorithms(model)


def _check_algorithms(model: Model) -> None:
    """Of the model, and of each that its answers come from."""
    if model.kind not in EXPORTERS:
        raise cannot_export(f"ONNX export does not cover {_algorithm_of(model)}.")
    inner = [part for part in parts_of(model) if isinstance(part, Model)]
    match model:
        case KMeansModel(metric=metric) if metric.distance != "euclidean" or metric.design.cycles:
            raise cannot_export("ONNX export covers only the plain Euclidean distance of k-means.")
        case AdaBoostModel(forest=forest):
            if (forest.routes == SPREAD).any():
                raise cannot_export("ONNX's trees cannot send a missing value down every branch.")
            inner = []
        case EnsembleModel() | PosteriorVote():
            inner = [member for member, _ in members_of(model)]
    for each in inner:
        _check_algorithms(each)


def _algorithm_of(model: Model) -> str:
    """An algorithm's models are in its own file. Decision trees and hierarchies are not."""
    if model.schema.traits.forecasts:
        return 'forecasts. For a model that it covers, train with "task": "regression"'
    if model.kind == "decision_tree":
        return '"id3" and "c45"'
    if isinstance(model, Dendrogram):
        return '"hierarchical"'
    return f'"{type(model).__module__.rpartition(".")[2]}"'
