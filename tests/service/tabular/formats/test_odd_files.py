"""Other alphabets, and files that are odd or damaged."""

import io
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import openpyxl
import polars as pl
import pytest

from plainfit.datasets.storage import StoredRows
from plainfit.datasets.upload import read_file
from plainfit.errors import Problem
from plainfit.names import is_name, name_from_file
from plainfit.settings import Settings
from plainfit.tabular import sql
from plainfit.tabular.options import ReadOptions
from tests.service.tabular.reading import read

WORDS = [
    ("cp1251", "Иван Москва Ольга Казань"),
    ("koi8-r", "Иван Москва Ольга Казань"),
    ("cp1250", "Łódź Gdańsk Wrocław Częstochowa"),
    ("cp1250", "Dvořák Plzeň Jiří Přerov"),
    ("gbk", "北京 上海 广州 销售"),
    ("big5", "台北 高雄 銷售 金額"),
    ("cp932", "東京 大阪 売上 データ"),
    ("cp1252", "Muñoz España Logroño Peña"),
    ("cp1252", "Tromsø Bodø Sæther"),
    ("cp1252", "crème Hélène où"),
    ("cp1252", "São Conceição"),
    ("cp1252", "m² 20°C µg"),
    ("cp1252", "Peña"),
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_a_code_page_is_guessed_with_a_warning(encoding, words):
    cells = ["London"] * 50 + words.split()
    content = ("city;n\n" + "".join(f"{cell};1\n" for cell in cells)).encode(encoding)
    found = read(content)
    assert found.columns["city"] == cells
    assert found.read_as["encoding"] in found.warnings["guessed_encoding"]["detail"]
    assert "guessed_encoding" not in read(content, encoding=encoding).warnings


@pytest.mark.parametrize("options", [{}, {"encoding": "cp950"}], ids=["guessed", "given"])
def test_big5_with_a_euro_sign(options):
    items = ["咖啡", "紅茶", "蛋糕", "麵包", "牛奶", "果汁"]
    content = "品名,價格\n" + "".join(f"{item},€{n + 3}\n" for n, item in enumerate(items))
    found = read(content.encode("cp950"), **options)
    assert found.columns == {"品名": items, "價格": [3, 4, 5, 6, 7, 8]}


def test_a_price_list_in_pounds():
    items = ["Tea", "Coffee", "Scone", "Sandwich", "Soup", "Cake"] * 5
    prices = [7 * n + 3.5 for n in range(30)]
    rows = (f"{item},£{price:.2f}\n" for item, price in zip(items, prices, strict=True))
    found = read(("item,price\n" + "".join(rows)).encode("cp1252"))
    assert found.columns == {"item": items, "price": prices}


@pytest.mark.parametrize("word", ["plain", "Москва"])
def test_ascii_and_unicode_are_no_guess(word):
    found = read(f"city,n\n{word},1\n")
    assert (found.read_as["encoding"], found.warnings) == ("utf-8", {})


def test_different_files_get_different_recognisable_names():
    files = ["売上データ.csv", "Продажи.csv", "Größe.xlsx", "公式.csv", "攻势.csv", "Ж" * 40 + "1"]
    names = [name_from_file(file) for file in [*files, "Ж" * 40 + "2"]]
    assert len(set(names)) == len(names) and all(map(is_name, names))
    assert "deta" in names[0] and names[1:3] == ["Prodazhi", "Grosse"]
    assert name_from_file("") == name_from_file("!.csv") == "dataset"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"note": "one\rtwo", "n": 1}, {"note": "three", "n": 2}]),
        "@relation r\n@attribute note string\n@attribute n real\n@data\n'one\\rtwo',1\nthree,2\n",
    ],
    ids=["json", "arff"],
)
def test_a_carriage_return_in_the_first_row(content, either_size):
    assert read(content).columns == {"note": ["one\rtwo", "three"], "n": [1, 2]}


def test_half_a_surrogate_pair_becomes_a_question_mark():
    found = read('[{"a\\ud800": "b\\udfff", "c": ["\\ud800"]}]')
    assert found.columns == {"a?": ["b?"], "c": ['["?"]']}
    assert found.profiles["a?"]["top"] == [{"value": "b?", "count": 1}]


@pytest.mark.parametrize(("value", "form"), [(-1e15, "yyyy-mm-dd"), (1e15, "[h]:mm:ss")])
def test_an_impossible_date_is_refused_with_its_line(value, form):
    page = (book := openpyxl.Workbook()).active
    for row in (["day", "n"], [1, 1], [value, 2]):
        page.append(row)
    page["A3"].number_format = form
    book.save(buffer := io.BytesIO())
    with pytest.raises(Problem) as caught:
        read(buffer.getvalue())
    assert (caught.value.code, caught.value.errors[0]["line"]) == ("damaged_file", 3)


def parquet(columns):
    pl.DataFrame(columns).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def test_damaged_parquet_is_refused_or_read(either_size):
    whole = parquet({"n": range(200), "word": [f"w{n % 7}" for n in range(200)]})
    rng, codes = random.Random(0), set()
    for start in range(4, len(whole) - 12, len(whole) // 12):
        try:
            read(whole[:start] + rng.randbytes(8) + whole[start + 8 :])
        except Problem as problem:
            codes.add(problem.code)
    assert codes == {"damaged_file"}


def test_parquets_last_rows_can_be_left_out(either_size):
    assert read(parquet({"n": [5, 6, 7]}), skip_last_rows=2).columns == {"n": [5]}


def test_parquets_nan_and_empty_text_are_missing(either_size):
    columns = {"x": [2.0, float("nan")], "price": [Decimal("1.50"), None], "word": ["a", ""]}
    assert read(parquet(columns)).columns == {
        "x": [2, None],
        "price": [1.5, None],
        "word": ["a", None],
    }


def test_parquets_instants_are_read_as_text_in_utc_is(either_size):
    found = read(parquet({"at": [datetime(2024, 7, 1, 9, tzinfo=UTC), None], "n": [1, 2]}))
    expected = read("at,n\n2024-07-01T09:00Z,1\n,2\n")
    assert found.columns == expected.columns
    offsets = (each.profiles["at"]["read_as"]["utc_offsets"] for each in (found, expected))
    assert len(set(map(tuple, offsets))) == 1


def test_parquets_lists_are_left_out():
    found = read(parquet({"tags": [["a"], []], "n": [1, 2], "pairs": [[[1]], None]}))
    assert found.columns == {"n": [1, 2]}
    assert found.warnings["skipped_column"]["column"] == "pairs"


@pytest.mark.parametrize(
    "content", [parquet({"n": [1, 2, 4]}), b"n\n1\n2\n4\n"], ids=["parquet", "csv"]
)
def test_the_name_of_a_folder_adds_no_column(tmp_path, content, either_size):
    (folder := tmp_path / "env=it's" / "c0=5").mkdir(parents=True)
    (folder / "file").write_bytes(content)
    columns = read_file(folder / "file", folder / "rows", ReadOptions(), Settings())["columns"]
    with StoredRows(folder / "rows", columns, folder) as stored:
        assert list(stored.rows()) == [(1,), (2,), (4,)]


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Tue Mar 05 13:30:00 UTC 2024", "2024-03-05T13:30:00"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Jul 05 13:30:00 PDT 2024", "2024-07-05T13:30:00"),
        ("yyyy-MM-dd HH:mm z", "2024-03-05 13:30 GMT+02:00", "2024-03-05T13:30:00"),
        ("yyyy-DDD", "2024-060", "2024-02-29"),
        ("EEEE, d MMMM yyyy 'at' h a", "Tuesday, 5 March 2024 at 1 PM", "2024-03-05T13:00:00"),
    ],
)
def test_arffs_date_patterns(pattern, cell, moment):
    content = f'@relation r\n@attribute day date "{pattern}"\n@data\n"{cell}"\n'
    assert read(content).columns == {"day": [moment]}


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (64, 12)])
def test_each_of_duckdbs_threads_has_125_megabytes(cores, threads, monkeypatch, tmp_path):
    connect = duckdb.connect
    monkeypatch.setattr(
        duckdb, "connect", lambda config: connect(config=config | {"threads": cores})
    )
    with sql.connect(tmp_path) as database:
        assert sql.one(database, "SELECT current_setting('threads')") == (threads,)
