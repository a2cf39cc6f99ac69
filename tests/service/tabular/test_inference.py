"""What the reader decides, what it reports, and what it asks about."""

import io

import pandas as pd
import pytest

from plainfit.errors import Problem
from tests.service.tabular.reading import read
from tests.support.tables import public_file

PUBLIC_ROWS = {
    "adult.data": 32_561,
    "adult.test": 16_281,
    "weather.nominal.arff": 14,
    "weather.numeric.arff": 14,
    "contact-lenses.arff": 24,
    "iris.arff": 150,
    "vote.arff": 435,
    "soybean.arff": 683,
    "labor.arff": 57,
    "diabetes.arff": 768,
    "credit-g.arff": 1000,
    "cpu.arff": 209,
    "ReutersCorn-train.arff": 1554,
    "ReutersCorn-test.arff": 604,
    "SMSSpamCollection": 5574,
    "faithful.csv": 272,
    "winequality-red.csv": 1599,
    "titanic.csv": 891,
    "enjoysport.csv": 4,
    "pos-train.csv": 106_715,
    "pos-test.csv": 25_094,
    "arff-forms/FilterTest.arff": 21,
    "arff-forms/heart-c.arff": 12,
    "arff-forms/airline.arff": 144,
    "arff-forms/issue69.arff": 4,
}


def public(name, **options):
    return read(public_file(name).read_bytes(), **options)


def column(*cells, **options):
    found = read("x;other\n" + "".join(f"{cell};a\n" for cell in cells), **options)
    return found.columns["x"], found.types["x"], found.warnings


def refusal(content, **options):
    with pytest.raises(Problem) as caught:
        read(content, **options)
    return caught.value


@pytest.mark.parametrize("name", PUBLIC_ROWS)
def test_public_files_need_no_options(name):
    assert {len(cells) for cells in public(name).columns.values()} == {PUBLIC_ROWS[name]}


def test_public_files_that_are_no_tables_are_refused():
    assert (
        "relational"
        in refusal(public_file("arff-forms/SimpleStringTimeSeries.arff").read_bytes()).detail
    )
    assert "not a table" in refusal(public_file("adult.names").read_bytes()).detail


def test_sparse_and_weighted_arff():
    dense = public("weather.numeric.arff").columns
    both = public("arff-forms/weather.sparse-weighted.arff").columns
    assert public("arff-forms/weather.sparse.arff").columns == dense
    assert public("arff-forms/weather.weighted.arff").columns == both
    assert both.pop("(weight)") == [{"yes": 0.777778, "no": 1.4}[play] for play in dense["play"]]
    assert both == dense


def test_a_question_mark_among_words_is_flagged_with_the_option_that_keeps_it():
    assert '"missing"' in public("pos-test.csv").warnings["missing_marker"]["detail"]
    assert public("pos-test.csv", missing=[]).columns["word"].count("?") == 168


@pytest.mark.parametrize(
    ("cells", "values", "kind"),
    [
        (["00501", "10001"], ["00501", "10001"], "categorical"),
        (["1234567890123456789", "2"], ["1234567890123456789", "2"], "categorical"),
        (["2"] * 30_000 + ["2.75"], [2] * 30_000 + [2.75], "numeric"),
        (["1", "NA", "3"], [1, None, 3], "numeric"),
        (["ZA", "NA", "DE"], ["ZA", "NA", "DE"], "categorical"),
        (["male", "NA", "female"], ["male", None, "female"], "categorical"),
        (["None", "Some", "yes"], ["None", "Some", "yes"], "categorical"),
        (["1", "2", "3", "5+"] * 9, ["1", "2", "3", "5+"] * 9, "categorical"),
        (["1.2.10", "2.3.11"], ["1.2.10", "2.3.11"], "categorical"),
        (["1.234", "12,5"], [1234, 12.5], "numeric"),
        (["1'234.5", "1,23,456.5", "5-", "−2"], [1234.5, 123456.5, -5, -2], "numeric"),
        (
            ["2024-01-02T03:04:05Z", "2024-01-02 03:04:05+01:00"],
            ["2024-01-02T03:04:05", "2024-01-02T03:04:05"],
            "date",
        ),
        (range(1, 61), list(range(1, 61)), "identifier"),
        (range(1, 50), list(range(1, 50)), "numeric"),
        (range(1950, 2020), list(range(1950, 2020)), "numeric"),
        ([f"A-{n}" for n in range(60)], [f"A-{n}" for n in range(60)], "identifier"),
        (
            [f"this is note {n}" for n in range(60)],
            [f"this is note {n}" for n in range(60)],
            "text",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_types_are_decided_over_every_row(cells, values, kind):
    assert column(*cells)[:2] == (values, kind)


def test_stray_words_are_reported_with_their_line():
    values, kind, warnings = column(*range(20, 2, -1), "tbd", 4)
    assert (values[-2:], kind, warnings["stray_values"]["line"]) == ([None, 4], "numeric", 20)
    assert read("a,b\nx,1\ny,2\nSum,3\n").warnings["skipped_row"]["line"] == 4
    assert read("film,year\nAlien,1979\nUp,2009\nTotal Recall,1990\n").columns["year"] == [
        1979,
        2009,
        1990,
    ]


def test_options_override_the_guesses():
    assert column("00501", "x", types={"x": "numeric"})[0] == [501, None]
    assert column("20240131", types={"x": "date"})[0] == ["2024-01-31"]
    assert column(1, -999, 3, missing=["-999"])[0] == [1, None, 3]
    assert column("n/k", 2, "", replace={"x": {"n/k": None, "": "0"}})[0] == [None, 2, 0]
    assert read("1,2\n3,4\n", header=True).columns == {"1": [3], "2": [4]}
    assert read("a,b\n3,4\n", names=["p", "q"], header=True).columns == {"p": [3], "q": [4]}
    assert read("p,q\n3,4\n", names=["p", "q"]).columns == {"p": [3], "q": [4]}


@pytest.mark.parametrize(
    ("cell", "option", "answers"),
    [
        ("01/02/2024", "date_format", {"dmy": "2024-02-01", "%m/%d/%Y": "2024-01-02"}),
        ("1,234", "decimal", {".": 1234, ",": 1.234}),
        ("1.234", "decimal", {".": 1.234, ",": 1234}),
    ],
)
def test_what_is_ambiguous_is_asked(cell, option, answers):
    problem = refusal(f"x;y\n{cell};a\n")
    assert f'"{option}"' in problem.detail and problem.errors[0]["line"] == 2
    assert {given: column(cell, **{option: given})[0][0] for given in answers} == answers


def test_one_column_settles_another():
    found = read("a;b;c;d\n1.234;0,5;01/02/2024;25/12/2024\n")
    assert (found.columns["a"], found.columns["c"]) == ([1234], ["2024-02-01"])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1,x\n2,y\n", ["column_1", "column_2"]),
        ("red,big\nred,small\nblue,big\nred,big\nblue,small\n", ["column_1", "column_2"]),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"]),
        ("country,2019,2020\nPeru,5,6\nChad,7,8\n", ["country", "2019", "2020"]),
        (",name\n0,Al\n1,Bo\n", ["column_1", "name"]),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["column_1", "x", "y"]),
        ("name\nJohn Smith\nJane Doe\n", ["name"]),
        ("price\n1,5\n2,25\n", ["price"]),
        ("# x y\n1 2\n3 4\n", ["x", "y"]),
        ("Made,today\n\nname,age\nAl,3\nBo,4\n", ["name", "age"]),
        ("x    y\n 1    2.5\n10   13.5\n", ["x", "y"]),
    ],
)
def test_the_header_is_found(content, names):
    assert list(read(content).columns) == names


def test_stray_quotes_do_not_merge_rows():
    assert read('kind\ttext\na\t"so he said\nb\tfine\na\ta 5"\n').columns["text"] == [
        '"so he said',
        "fine",
        'a 5"',
    ]


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_rows", 3),
        ("a,b\n1,2\n3\n", "ragged_rows", 3),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "ragged_rows", 2),
        ('a,b\n"x,y",1\n"z,2\nw,3\n', "bad_quoting", 3),
        ('{"a": 1}\n{"a": }\n', "invalid_json", 2),
        ("@relation r\n@attribute a {x}\n@data\ny\n", "invalid_arff", 4),
        ('// Exported today\n[\n{"a": 1}]', "invalid_json", 1),
        ("a,b\n", "empty_file", None),
        ("[]", "empty_file", None),
        (b"PK\x03\x04broken", "damaged_file", None),
        (b"PAR1broken", "damaged_file", None),
        (b"\xd0\xcf\x11\xe0broken", "damaged_file", None),
        (b"\x1f\x8b\x08cut", "damaged_file", None),
        ("<!DOCTYPE html><p>Not found</p>", "unsupported_format", None),
    ],
)
def test_a_broken_file_is_refused_with_its_line(content, code, line):
    problem = refusal(content)
    assert (problem.code, problem.errors[0]["line"] if problem.errors else None) == (code, line)


def test_a_sheet_is_chosen():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name in ("First", "Second"):
            pd.DataFrame({name: [1, 2], "ok": [True, False]}).to_excel(
                writer, sheet_name=name, index=False
            )
    assert "Second" in read(book.getvalue()).warnings["several_sheets"]["detail"]
    assert read(book.getvalue(), sheet="second").columns == {"Second": [1, 2], "ok": [True, False]}
    assert "Second" in refusal(book.getvalue(), sheet="Secnod").detail


@pytest.mark.parametrize("kind", [None, "numeric", "date", "text"])
def test_a_named_column_with_no_values_is_kept(kind):
    found = read("a,b,c\n1,,x\n2,,y\n", types={"b": kind} if kind else {})
    assert (found.columns["b"], found.types["b"]) == ([None, None], kind or "categorical")


@pytest.mark.parametrize(
    "sentence", ["配送很快质量也很好", "配送が速くて品質も良い", "ส่งเร็วมากและคุณภาพดี"]
)
def test_sentences_without_spaces_are_text(sentence):
    rows = "".join(f"{sentence}{row},北京,{row % 3}\n" for row in range(60))
    assert read(f"review,city,y\n{rows}").types == {
        "review": "text",
        "city": "categorical",
        "y": "numeric",
    }
