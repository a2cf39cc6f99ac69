"""Seeded series whose true continuation is known, as tables and as files."""

import csv
import io
from datetime import date

import numpy as np

from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table

SHOPS = {"north": 100, "south": 2000}
ITEMS = {"tea": 1, "jam": 0.4}


def month(index):
    """The first day of a month, counted from January 2020."""
    return date(2020 + index // 12, index % 12 + 1, 1).isoformat()


def expected_sales(shop, item, index):
    return SHOPS[shop] * ITEMS[item] * (1 + index / 100) * (1 + 0.3 * np.sin(index * np.pi / 6))


def sales(months=range(48), seed=0):
    """Rows of four series with a trend, a season and 3% of noise."""
    rng = np.random.default_rng(seed)
    return [
        {
            "shop": shop,
            "item": item,
            "month": month(index),
            "sold": round(float(expected_sales(shop, item, index) * rng.normal(1, 0.03)), 1),
        }
        for index in months
        for shop in SHOPS
        for item in ITEMS
    ]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def days(moments):
    return np.array(moments, dtype="datetime64[s]").astype(np.int64) / 86_400


def series_table(y, **columns):
    """A column named "time" holds dates. Other text is categorical."""
    features, values = [], {"y": list(y)}
    for name, cells in columns.items():
        cells = list(cells)
        if name == "time":
            features.append(Column(name, "date"))
            cells = days(cells).tolist()
        elif isinstance(cells[0], str):
            features.append(Column(name, "categorical", tuple(sorted(set(cells)))))
        else:
            features.append(Column(name, "numeric"))
        values[name] = cells
    return Table.of(Schema(tuple(features), "forecast", Column("y", "numeric")), values)


def monthly(*series, **columns):
    """A table of these series, which all start in January 2020."""
    names = [f"s{index}" for index, y in enumerate(series) for _ in y]
    time = [month(index) for y in series for index in range(len(y))]
    return series_table(np.concatenate(series), name=names, time=time, **columns)
