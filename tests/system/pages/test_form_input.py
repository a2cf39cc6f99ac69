"""What is typed into a form is read as it was meant, and no message names what a page lacks."""

import ast
import re

import pytest

from plainfit.web.api.schemas.datasets import Upload
from plainfit.web.api.schemas.predictions import FileScoring
from plainfit.web.api.schemas.training import Evaluate, Training
from plainfit.web.ui import parameters
from plainfit.web.ui.sequences import read_steps
from plainfit.web.ui.words import reworded
from plainfit_models import catalog
from plainfit_models.core.schema import Column
from tests.support.tables import ROOT

SOURCES = [
    *(
        ROOT / "service" / "plainfit" / each
        for each in ("tabular", "datasets", "training", "prediction")
    ),
    ROOT / "models" / "plainfit_models" / "evaluation",
]
OPTIONS = {name for schema in (Upload, Training, Evaluate, FileScoring) for name in schema().fields}
NEVER_MET = {
    'Send either a "dataset" or "log": true, or else "new_rows": true.',
    '"7" needs "log".',
}
"""These refuse requests that no form can make."""


def sentences(path):
    """The file's messages, with 7 in place of each value that is put into one."""
    tree = ast.parse(path.read_text())
    inner = {
        id(child)
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr | ast.JoinedStr)
        for child in ast.iter_child_nodes(node)
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(
                each.value if isinstance(each, ast.Constant) else "7" for each in node.values
            )
        elif (
            isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in inner
        ):
            yield node.value


def test_no_message_keeps_an_option_of_the_api():
    option = re.compile(rf'"(evaluate\.)?({"|".join(OPTIONS)})"|\?\w+=')
    messages = [
        text
        for folder in SOURCES
        for path in folder.rglob("*.py")
        for text in sentences(path)
        if " " in text and option.search(text) and text not in NEVER_MET
    ]
    assert len(messages) > 20
    assert [said for said in map(reworded, messages) if option.search(said)] == []


@pytest.mark.parametrize(
    ("algorithm", "name", "typed", "meant"),
    [
        ("svm", "c", ".1", 0.1),
        ("svm", "c", "0,125", 0.125),
        ("svm", "c", "0.125", 0.125),
        ("svm", "c", "1.125", 1.125),
        ("svm", "c", "1e-3", 0.001),
        ("adaboost", "rounds", "1,000", 1000),
        ("neural_network", "hidden", "16 8", [16, 8]),
        ("neural_network", "hidden", "128,128", [128, 128]),
        ("neural_network", "hidden", "[16, 8]", [16, 8]),
        ("neural_network", "hidden", "none", []),
        ("c45", "confidence", "None", None),
        ("knn", "scale", "none", "none"),
        ("kmeans", "k", "Auto", "auto"),
        ("hmm", "states", "hot day, cold", ["hot day", "cold"]),
        ("hmm", "states", '["1", "2"]', ["1", "2"]),
        ("kmeans", "init", "[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
        ("ensemble", "members", "knn, c45", [{"algorithm": "knn"}, {"algorithm": "c45"}]),
    ],
)
def test_a_parameter_is_read_as_it_was_meant_and_written_so_again(algorithm, name, typed, meant):
    [schemas] = (
        each["params"]["properties"] for each in catalog.listing() if each["name"] == algorithm
    )
    assert parameters.read(typed, schemas[name]) == meant
    assert parameters.read(parameters.written(meant), schemas[name]) == meant


def test_a_cell_that_says_null_is_quoted_as_it_was_typed():
    warning = 'In "null", "null" (3) became missing.'
    assert reworded(warning) == warning
    assert reworded('In "time", "step" is no date.') == 'In "time", "step" is no date.'
    assert reworded("It must be a number or null.") == "It must be a number or none."


@pytest.mark.parametrize(
    ("typed", "steps"),
    [
        ("walk go shopping clean", ["walk", "go shopping", "clean"]),
        ("walk, Go shopping,clean", ["walk", "Go shopping", "clean"]),
        ("go shopping", ["go shopping"]),
        ("wash, dry walk", ["wash, dry", "walk"]),
        ("wash, dry\ngo swimming\n", ["wash, dry", "go swimming"]),
    ],
)
def test_a_sequence_keeps_a_value_with_a_space_or_a_comma_whole(typed, steps):
    doing = Column("doing", "categorical", ("clean", "go", "go shopping", "walk", "wash, dry"))
    assert read_steps(typed, [doing]) == [[step] for step in steps]


def test_a_step_of_several_columns_may_hold_a_comma_or_a_blank():
    columns = [Column("doing", "categorical", ("wash, dry",)), Column("hours", "numeric")]
    steps = read_steps("wash, dry, 2\ngo swimming,\n,3", columns)
    assert steps == [["wash, dry", "2"], ["go swimming", ""], ["", "3"]]
