"""Parameters that cannot work are refused in words that name the cause."""

from dataclasses import replace

import numpy as np
import pytest

from plainfit_models import catalog
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.evaluation import theory
from plainfit_models.evaluation.decisions import DecisionRule
from plainfit_models.evaluation.plan import Plan, check_plan
from plainfit_models.meta.rare_classes import Adjusted
from tests.models.contract import cases
from tests.support.tables import fit, table_of, table_of_matrix

KNN, MEANS = {"algorithm": "knn"}, [[9, 30], [14, 50]]
START = {"start": [1, 0], "transitions": [[0.5, 0.5], [0.5, 0.5]]}
NESTED = {"algorithm": "grid_search", "params": {"learner": KNN}}
SHAPES = {"round": 0.5, "square": 0.5}


def emitting(emissions):
    return {"init": START | {"emissions": emissions}}


@pytest.mark.parametrize(
    ("algorithm", "params", "words"),
    [
        ("candidate_elimination", {"values": {"color": []}}, 'Did you mean "colour"'),
        ("candidate_elimination", {"values": {"colour": "red"}}, "must be a list"),
        ("case_based", {"weights": {"sizes": 1}}, 'Did you mean "size"'),
        ("case_based", {"weights": {"size": -1}}, "0 or more"),
        ("gaussian_mixture", {"init": {"mean": MEANS}}, 'Did you mean "means"'),
        ("gaussian_mixture", {"init": {"means": 3}}, "must be a list"),
        ("gaussian_mixture", {"init": {"means": [[1], [2]]}}, "2 × 2 numbers"),
        ("gaussian_mixture", {"init": {"means": [["a", 1], [1, 2]]}}, "2 × 2 numbers"),
        ("gaussian_mixture", {"init": {"means": MEANS, "weights": [1, 1]}}, "add up to 1"),
        ("gaussian_mixture", {"init": {"means": MEANS}, "fixed": ["weights"]}, "must give it"),
        ("gaussian_mixture", {"init": {"means": MEANS, "covariances": [[1, 0]] * 2}}, "definite"),
        ("hierarchical", {"k": 2, "height": 1}, "not both"),
        ("hierarchical", {"linkage": "ward", "distance": "gower"}, "needs the euclidean"),
        ("hmm", {"states": ["a", "a"]}, "its own name"),
        ("hmm", emitting([SHAPES, SHAPES]), "a list for each column"),
        ("hmm", emitting({"shapes": [SHAPES, SHAPES]}), 'Did you mean "shape"'),
        ("hmm", emitting({"shape": [SHAPES]}), "a list of 2 objects"),
        ("hmm", emitting({"shape": [{"round": 1}] * 2}), 'no probability for its value "square"'),
        ("hmm", emitting({"size": [{"mean": 1, "variance": 0}] * 2}), "above 0"),
        ("kmeans", {"init": [[1, 2]]}, "must give these columns"),
        ("kmeans", {"init": [[9, 0, 30, 0, 0, 0]]}, '"colour" does not hold'),
        ("bayes_optimal", {"hypotheses": []}, "at least one"),
        ("bayes_optimal", {"hypotheses": [KNN], "priors": [1, 2]}, "one for each"),
        ("bayes_optimal", {"hypotheses": [{"algorithm": "kmeans"}]}, "does not classify"),
        ("grid_search", {}, 'needs the parameter "learner"'),
        ("grid_search", {"learner": KNN | {"k": 1}}, "learner"),
        ("grid_search", {"learner": KNN, "grid": {"k": 3}}, "must be a list"),
        ("grid_search", {"learner": KNN, "grid": {c: [*range(9)] for c in "abcdef"}}, "samples"),
        ("grid_search", {"learner": KNN, "metric": "rmse"}, "is not a metric"),
        ("grid_search", {"learner": NESTED | {"params": {"learner": NESTED}}}, "nested 3 deep"),
        ("neural_network", {"optimizer": "sgd", "learning_rate": 100, "l2": 1e9}, "without bound"),
    ],
)
def test_a_parameter(algorithm, params, words):
    task = catalog.LEARNERS[algorithm].tasks[0]
    values = cases.mixed_values(task)
    with pytest.raises(Refusal, match=words):
        learner = catalog.parse({"algorithm": algorithm, "params": params})
        table = table_of(values, "y" if task == "classification" else None, task, ["note"])
        usable = [c.name for c in table.schema.features if learner.can_use(c) and c.name != "y"]
        cases.fit(learner, table.select(usable))


def test_a_table_that_the_parameters_do_not_suit():
    wide = table_of({f"c{j}": ["a", "b"] for j in range(22)}, "c0")
    with pytest.raises(Refusal, match="20 attributes at most"):
        fit("candidate_elimination", wide)
    with pytest.raises(Refusal, match="at least one positive"):
        fit("candidate_elimination", wide.select(["c1"]).take(slice(1)))
    line = table_of_matrix(np.arange(1100)[:, None])
    with pytest.raises(Refusal, match="leaves 1,100 clusters"):
        fit("hierarchical", line, height=1e-9)
    with pytest.raises(Refusal, match="k must be from 1 to 5"):
        fit("hierarchical", line.take(slice(5))).clusters(6)
    with pytest.raises(Refusal, match="the states are its values"):
        fit("hmm", cases.table_for(catalog.parse({"algorithm": "hmm"}), "sequence"), states=2)


@pytest.mark.parametrize(
    ("plan", "examples", "words"),
    [
        (Plan("cross_validation"), 9, "10 folds need"),
        (Plan("holdout"), 1, "two rows"),
        (Plan("leave_one_out"), 10**5, "ten folds"),
        (Plan("holdout", importance=True), 50, "predicts a target"),
        (Plan("forward", folds=2), 4, "all one row, group, moment"),
    ],
)
def test_an_evaluation(plan, examples, words):
    learner, table = catalog.parse({"algorithm": "hierarchical"}), table_of_matrix(np.eye(4))
    with pytest.raises(Refusal, match=words):
        check_plan(learner, table.schema, examples, plan)
        plan.repetitions(replace(table, order=np.zeros(4)), Run().rng)


def test_a_question_of_theory():
    with pytest.raises(Refusal, match="Give either"):
        theory.sample_size(0.1, 0.05, hypotheses=9, vc_dimension=3)
    with pytest.raises(Refusal, match="2 posteriors and 1 predictions"):
        theory.bayes_optimal([0.5, 0.5], ["p"])
    with pytest.raises(Refusal, match=r"not 0\.9"):
        theory.bayes_optimal([0.5, 0.4], ["p", "n"])


def test_leaving_one_out_too_slowly_names_the_algorithm_inside_a_calibration():
    schema = table_of({"x": [0, 1], "y": ["no", "yes"]}, "y", "classification").schema
    calibrated = Adjusted(catalog.parse({"algorithm": "knn"}), False, DecisionRule(calibrate=True))
    with pytest.raises(Refusal, match="would fit knn 100,000 times"):
        check_plan(calibrated, schema, 100_000, Plan("leave_one_out"))
