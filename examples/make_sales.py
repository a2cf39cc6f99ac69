"""Write the sales tables: synthetic monthly sales of two imaginary shops.

`sales.csv` ends in December 2025, and `sales-january.csv` has the month after it.
"""

import csv
import math
import random
from pathlib import Path

SHOPS = {"north": (1.0, 0.006), "south": (2.2, -0.002)}
"""Each shop's size, and its growth in a month."""
ITEMS = {"tea": (120, 0.25, 0), "lemonade": (80, 0.6, 6), "coffee": (300, 0.08, 11)}
"""Each item's usual sales, the strength of its season, and its best month from 0."""


def sale(month: int, shop: str, item: str, rng: random.Random) -> dict[str, object]:
    (size, growth), (usual, strength, best) = SHOPS[shop], ITEMS[item]
    season = 1 + strength * math.cos((month - best) * math.pi / 6)
    promoted = rng.random() < 0.15
    mean = size * usual * (1 + growth * month) * season * (1.3 if promoted else 1)
    return {
        "month": f"{2022 + month // 12}-{month % 12 + 1:02}-01",
        "shop": shop,
        "item": item,
        "promotion": "yes" if promoted else "no",
        "sold": round(mean * rng.gauss(1, 0.04)),
    }


if __name__ == "__main__":
    rng = random.Random(0)
    for name, months in (("sales.csv", range(48)), ("sales-january.csv", [48])):
        rows = [
            sale(month, shop, item, rng) for month in months for shop in SHOPS for item in ITEMS
        ]
        with Path(__file__).with_name(name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
