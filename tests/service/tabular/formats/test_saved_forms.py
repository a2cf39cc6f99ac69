"""A table gives the same dataset however it was saved."""

import csv
import gzip
import io
import json
import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from tests.service.tabular.reading import read

CLEAN = {
    "name": ["Zoë", "Smith, Al", 'say "hi"', "two\nlines", "Émile", "Bo"],
    "price": [1234.5, 2, None, -0.25, 1000000, 7.125],
    "day": ["2024-01-13", "2024-02-01", "2023-12-31", None, "2024-03-04", "2024-05-06"],
    "y": ["no", "yes", "no", "yes", "yes", "no"],
}


def text(number=str, day="%Y-%m-%d", missing="", pad="", columns=CLEAN, **dialect):
    def cell(name, value):
        if value is None:
            return missing
        spelt = {"price": number, "day": lambda v: date.fromisoformat(v).strftime(day)}.get(
            name, str
        )
        return f"{pad}{spelt(value)}{pad}"

    writer = csv.writer(buffer := io.StringIO(), **{"lineterminator": "\n"} | dialect)
    writer.writerow(columns)
    writer.writerows(
        zip(*([cell(name, v) for v in values] for name, values in columns.items()), strict=True)
    )
    return buffer.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def frame():
    return pd.DataFrame(CLEAN).assign(day=lambda table: pd.to_datetime(table.day))


def workbook(engine, **options):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine=engine) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="empty")
        frame().to_excel(writer, sheet_name="data", index=False, **options)
    return buffer.getvalue()


def old_workbook():
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for column, (name, values) in enumerate(CLEAN.items()):
        for row, value in enumerate([name, *values]):
            sheet.write(row, column, value)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet():
    pl.DataFrame(CLEAN, strict=False).with_columns(pl.col("day").str.to_date()).write_parquet(
        buffer := io.BytesIO()
    )
    return buffer.getvalue()


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/table", content)
        archive.writestr("__MACOSX/._table", "junk")
    return buffer.getvalue()


RECORDS = [dict(zip(CLEAN, row, strict=True)) for row in zip(*CLEAN.values(), strict=True)]
ARFF = """% A comment
@RELATION 'a table'
@attribute name string
@attribute "price" REAL % another
@attribute day date "dd.MM.yy"
@attribute y {no, 'yes'}
@data
Zoë,1234.5,13.01.24,no
'Smith, Al', 2, "01.02.24", yes
{0 "say \\"hi\\"", 1 ?, 2 31.12.23}
'two\\nlines',-.25,?,yes
\\u00c9mile\t1e6\t04.03.24\tyes
Bo,7.125,06.05.24,no
""".replace("\\u00c9mile", "'\\u00c9mile'")
FORMS = {
    "clean": text,
    **{f"delimiter {d!r}": lambda d=d: text(delimiter=d) for d in ";\t| "},
    "decimal comma": lambda: text(german, delimiter=";"),
    "decimal comma in quotes": lambda: text(lambda v: str(v).replace(".", ",")),
    "dollars": lambda: text(lambda v: f"${v:,}" if v > 0 else f"(${-v})"),
    "euros": lambda: text(lambda v: german(v).replace(".", "\xa0") + " €", delimiter=";").encode(
        "cp1252"
    ),
    "full-width digits": lambda: text(lambda v: "".join(chr(ord(c) + 0xFEE0) for c in str(v))),
    "percent": lambda: text(lambda v: f"{v}%"),
    **{
        name: lambda name=name: text().encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    },
    "crlf": lambda: text().replace("\n", "\r\n"),
    "cr": lambda: text().replace("\n", "\r"),
    "no last line end": lambda: text().rstrip(),
    "padded": lambda: text(pad="  "),
    "padded quotes": lambda: text(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "all quoted": lambda: text(quoting=csv.QUOTE_ALL),
    "backslashes": lambda: text().replace('""hi""', '\\"hi\\"'),
    "empty rows": lambda: "\n" + text().replace("no\n", "no\n\n,,,\n"),
    "empty columns": lambda: text(columns={"": [None] * 6, **CLEAN, " ": [None] * 6}),
    "trailing delimiter": lambda: text().replace("no\n", "no,\n").replace("yes\n", "yes,\n"),
    "title": lambda: "Sales, by name\n\n" + text(),
    "padded title": lambda: "Sales,,,\nMade on:,2024-01-01,,\n,,,\n" + text(),
    "comments": lambda: "# a, b, c, d\n# more\n" + text().replace("Bo,", "# late\nBo,"),
    "sep line": lambda: "sep=;\n" + text(delimiter=";"),
    "repeated header": lambda: text().replace("Bo,", "name,price,day,y\nBo,"),
    "totals": lambda: text() + "Total,1001243.375,,\n",
    "note": lambda: text() + "\nSource: the shop,,,\n",
    "units": lambda: text().replace("y\n", "y\n,EUR,,\n", 1),
    **{f"missing {m}": lambda m=m: text(missing=m) for m in ("NA", "?", "null", "-", "#N/A")},
    **{
        f"date {d}": lambda d=d: text(day=d)
        for d in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%b %d, %Y",
            "%d-%b-%y",
            "%A, %d %B %Y",
            "%Y/%m/%d 00:00",
        )
    },
    "gzip": lambda: gzip.compress(text().encode()),
    "zip": lambda: zipped(text()),
    "xlsx": lambda: workbook("openpyxl", startrow=2, startcol=1),
    "zipped xlsx": lambda: zipped(workbook("openpyxl")),
    "ods": lambda: workbook("odf"),
    "xls": old_workbook,
    "parquet": parquet,
    "json": lambda: json.dumps(RECORDS, indent=1),
    "json under a key": lambda: json.dumps({"count": 6, "rows": RECORDS}),
    "json lines": lambda: "\n".join(
        json.dumps({k: v for k, v in r.items() if v is not None or k != "day"}) for r in RECORDS
    ),
    **{
        f"pandas {o}": lambda o=o: frame().to_json(orient=o, date_format="iso")
        for o in ("split", "columns", "index")
    },
    "arff": lambda: ARFF,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_rows(form):
    found = read(FORMS[form]())
    assert found.columns == CLEAN
    assert list(found.types.values()) == ["categorical", "numeric", "date", "categorical"]


@pytest.mark.parametrize(
    "form",
    [form for form, make in FORMS.items() if "two\nlines" in str(make())] + ["xlsx", "parquet"],
)
def test_the_fast_path_reads_as_the_careful_one(form, monkeypatch):
    content = FORMS[form]()
    content = content.replace("two\nlines", "one line") if isinstance(content, str) else content
    expected = read(content)
    monkeypatch.setattr("plainfit.tabular.sql.MANY_ROWS", 0)
    assert read(content) == expected


@pytest.mark.parametrize("padding", [" ", "\t", "\xa0", "\u3000", " \t"])
def test_the_fast_path_trims_and_replaces(padding, monkeypatch):
    monkeypatch.setattr("plainfit.tabular.sql.MANY_ROWS", 0)
    content = "a,b,c\n1,x y,u\n2_,_z,old\n_3_,_,_old_\n4,z,\n".replace("_", padding)
    found = read(content, replace={"c": {"old": "new", "": "none"}})
    assert found.columns == {
        "a": [1, 2, 3, 4],
        "b": ["x y", "z", None, "z"],
        "c": ["u", "new", "new", "none"],
    }


def test_every_form_gives_the_same_predictions(server):
    version = server.train(server.upload(text()), "logistic_regression", "y")
    expected = server.predict(version, RECORDS)["probabilities"]
    for form in (
        "clean",
        "padded title",
        "utf-16",
        "cr",
        "totals",
        "gzip",
        "xlsx",
        "ods",
        "arff",
        "json lines",
        "date %b %d, %Y",
    ):
        response = server.api.post(
            f"{server.path(version)}/predict", files={"file": ("rows", FORMS[form]())}
        )
        assert response.json()["probabilities"] == expected, form


words = st.text("abcé名 ,;|\t\"\n'", min_size=1, max_size=8).map(lambda word: f"w{word}x")
numbers = st.integers(-(10**8), 10**8).map(
    lambda cents: cents / 100 if cents % 100 else cents // 100
)


@given(
    st.lists(st.tuples(words, numbers, numbers | st.none()), min_size=3, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([str, german, "{:,}".format]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_random_tables_in_random_dialects(rows, delimiter, number, end, quoting, encoding):
    columns = dict(
        zip(
            ("word", "price", "other"),
            map(list, zip(("wx", 0.5, 1), *rows, strict=True)),
            strict=True,
        )
    )
    content = text(
        number, columns=columns, delimiter=delimiter, lineterminator=end, quoting=quoting
    )
    assert read(content.encode(encoding)).columns == columns


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("usual", ["plain", "é€é€é"])
def test_accents_stay_whole_wherever_a_large_file_has_them(encoding, usual):
    words = [usual * 50] * 21_000 + ["Zoé"]
    content = "n,word\n" + "\n".join(f"{n % 7},{word}" for n, word in enumerate(words))
    assert read(content.encode(encoding)).columns["word"] == words


def test_a_large_file_may_have_long_cells():
    words = ["x" * 900_000 if n % 2000 == 1999 else "y" for n in range(21_000)]
    content = "n,word\n" + "".join(f"{n % 7},{word}\n" for n, word in enumerate(words))
    assert read(content).columns["word"] == words
