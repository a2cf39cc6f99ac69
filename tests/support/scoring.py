"""Short ways to score a table, and to look at the result."""

import io

import openpyxl

QUICKLY = {"evaluate": {"method": "none"}}


def score(server, version, dataset, **request):
    body = {"model": version["name"], "dataset": dataset["id"], **request}
    return server.result(server.api.post("/predictions", json=body))


def score_file(server, version, content, **fields):
    sent = {
        "files": {"file": ("new rows.csv", content)},
        "data": {"model": version["name"], **fields},
    }
    return server.api.post("/predictions?wait=60", **sent)


def column(server, dataset, name="prediction"):
    return [row[name] for row in server.rows(dataset)]


def warned(result):
    return [(each["code"], each.get("row_indices")) for each in result["warnings"]]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()
